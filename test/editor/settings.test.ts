import assert from 'node:assert/strict';
import { existsSync, rmSync } from 'node:fs';
import path from 'node:path';
import { FakeBigQuery } from '../bigquery/fake';
import { writeFiles } from '../models/project';
import { resource } from '../tables/folder';
import { screenshot } from './browser';
import { answer, openFile, runCommand, startWorkbench } from './workbench';

const CONFIG = '{\n  // Ours\n  "rules": {\n    "large-sort": "error",\n  },\n}\n';

describe('A user who edits the settings', () => {
  let workbench, page, fake;
  const problems = (text) => page.locator('.markers-panel .monaco-list-row[aria-level="2"]', { hasText: text });

  before(async () => {
    fake = await FakeBigQuery.start();
    fake.tables['web.hits'] = resource('web.hits', { numRows: '9000000000', numBytes: '72000000000' });
    workbench = await startWorkbench({
      vsix: 'bigquery-optimizer.vsix',
      settings: { 'bqopt.tables': '${workspaceFolder}/meta/saved' },
      machineSettings: { 'bqopt.endpoint': fake.endpoint },
    });
    page = workbench.page;
    writeFiles(workbench.folder, { 'bqopt.json': CONFIG, 'near.sql': 'SELECT a.id FROM d.a AS a JOIN d.b AS b ON a.x < b.y' });
    writeFiles(workbench.folder, { 'sorted.sql': 'SELECT id FROM web.hits ORDER BY id' });
    await workbench.open([]);
    await openFile(page, 'near.sql');
    await runCommand(page, 'View: Focus Problems');
    await problems('expensive-join').waitFor({ timeout: 90_000 });
  });
  afterEach(async function () {
    if (this.currentTest.state === 'failed') await screenshot(page, `failed ${this.currentTest.title}`);
  });
  after(async () => {
    await workbench?.stop();
    fake?.stop();
  });

  it('pulls into the folder that a variable names, and follows what is there', async () => {
    await openFile(page, 'sorted.sql');
    await runCommand(page, 'Pull Table Metadata');
    await answer(page, '1/4');
    await answer(page, '2/4', 'example-project');
    await answer(page, '3/4');
    await answer(page, '4/4');
    await answer(page, 'Pull Table Metadata', 'web');
    await page.locator('.notification-toast', { hasText: /Saved 1 table.*meta\/saved/ }).waitFor();
    await runCommand(page, 'Disconnect from BigQuery');
    const saved = path.join(workbench.folder, 'meta', 'saved');
    assert.ok(existsSync(saved));
    const finding = page.locator('.markers-panel .monaco-list-row', { hasText: /9B rows/ });
    await finding.waitFor();
    rmSync(saved, { recursive: true });
    await finding.waitFor({ state: 'detached' });
  });

  it('sees a wrong value in bqopt.json marked, and no comment or trailing comma', async () => {
    writeFiles(workbench.folder, { 'bqopt.json': CONFIG.replace('error', 'fatal') });
    await page.locator('.notification-toast', { hasText: 'bqopt.json:4:19' }).waitFor();
    await openFile(page, 'bqopt.json');
    await problems('Value is not accepted').waitFor();
    await page.locator('.statusbar-item', { hasText: 'JSON with Comments' }).waitFor();
    await screenshot(page, 'commented-config');
    assert.equal(await problems(/comma|comment/i).count(), 0);
  });
});
