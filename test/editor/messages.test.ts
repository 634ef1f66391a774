import assert from 'node:assert/strict';
import { rmSync } from 'node:fs';
import path from 'node:path';
import { writeFiles } from '../models/project';
import { screenshot } from './browser';
import {
  answer,
  closeAll,
  goTo,
  openActions,
  openFile,
  panelWith,
  runCommand,
  startWorkbench,
  takeRecommendedSplit,
} from './workbench';

const NEAR = 'SELECT a.id FROM d.a AS a\nJOIN d.b AS b ON a.x < b.y';

describe('What the editor tells the user', () => {
  let workbench, page;
  const toast = (text) => page.locator('.notification-toast', { hasText: text });
  const diff = () => page.locator('.monaco-diff-editor');
  const choices = () => page.locator('.quick-input-list .monaco-list-row');
  async function revertAndClose() {
    await runCommand(page, 'Revert and Close Editor');
    await page.locator('.tab.dirty').waitFor({ state: 'detached' });
    await runCommand(page, 'Clear All Notifications');
  }

  before(async () => {
    workbench = await startWorkbench({ vsix: 'bigquery-optimizer.vsix' });
    page = workbench.page;
    writeFiles(workbench.folder, {
      'near.sql': NEAR,
      'chart.sql': 'SELECT 1 AS first;\nSELECT region, COUNT(*) AS n FROM d.sales GROUP BY region;\nSELECT 3 AS last;\n',
      'other.sql': NEAR,
      'bqopt.json': { exclude: ['other.sql'] },
    });
    await workbench.open([]);
    await page.locator('.explorer-item').first().waitFor({ timeout: 90_000 });
  });
  afterEach(async function () {
    if (this.currentTest.state === 'failed') await screenshot(page, `failed ${this.currentTest.title}`);
  });
  after(() => workbench?.stop());

  it('has no backticks in a hover or in Problems', async () => {
    await openFile(page, 'near.sql');
    await page.locator('.squiggly-warning').first().waitFor({ timeout: 90_000 });
    await runCommand(page, 'View: Focus Problems');
    await page.locator('.markers-panel', { hasText: '“a” and “b”' }).waitFor();
    await openFile(page, 'near.sql');
    await goTo(page, 2, 3);
    await runCommand(page, 'Show or Focus Hover');
    await page.locator('.monaco-hover:visible', { hasText: '“a” and “b”' }).waitFor();
    await screenshot(page, 'problems');
    await page.keyboard.press('Escape');
    await runCommand(page, 'View: Toggle Panel Visibility');
  });

  it('recommends one split, gives no figure for an unknown price, and leaves nothing behind after Apply', async () => {
    await runCommand(page, 'Split Join');
    await page.locator('.quick-input-title', { hasText: '1/2' }).waitFor();
    await screenshot(page, 'split-destination');
    await answer(page, '1/2');
    await choices().getByText('Change the number of chunks').waitFor();
    const texts = await choices().allInnerTexts();
    assert.deepEqual(
      texts.map((text) => text.includes('Recommended')),
      texts.map((_, index) => index === 0),
    );
    assert.doesNotMatch(texts.join(), /bills/);
    await screenshot(page, 'split-choices');
    await takeRecommendedSplit(page, 8);
    const price = await (await panelWith(page, '.price')).locator('.price').innerText();
    assert.match(price, /The price is unknown/);
    assert.doesNotMatch(price, /MiB/);
    await screenshot(page, 'split-unknown-price');
    await page.getByRole('button', { name: 'Apply Split' }).click();
    await diff().waitFor({ state: 'hidden' });
    await page.locator('.view-line', { hasText: /Gives\s8\schunks/ }).waitFor();
    await page.locator('.tab', { hasText: '↔' }).waitFor({ state: 'detached' });
    assert.deepEqual(await page.locator('.tab').allInnerTexts(), ['near.sql']);
    assert.equal(await page.locator('.notification-toast').count(), 0);
    await revertAndClose();
  });

  it("keeps a fix's assumption in view, and closes the preview at a reload", async () => {
    await openFile(page, 'costly.sql');
    await page.locator('.squiggly-warning').first().waitFor();
    await goTo(page, 19, 2);
    await (await openActions(page)).getByText('Filter with EXISTS').waitFor();
    while (!(await page.locator('.action-widget .focused').innerText()).includes('EXISTS'))
      await page.keyboard.press('ArrowDown');
    await page.keyboard.press('Enter');
    const assumption = (await panelWith(page, '.assumptions')).getByText('sums and counts become smaller');
    await diff().locator('.modified .view-line').first().click();
    await page.keyboard.press('Escape');
    await runCommand(page, 'Clear All Notifications');
    assert.ok(await assumption.isVisible());
    await Promise.all([page.waitForEvent('load'), runCommand(page, 'Developer: Reload Window')]);
    await page.locator('.tab', { hasText: 'costly.sql' }).first().waitFor({ timeout: 90_000 });
    await page.locator('.tab', { hasText: '↔' }).waitFor({ state: 'detached' });
    await closeAll(page);
  });

  it('says what Apply All Safe Fixes did, or why it did nothing', async () => {
    await openFile(page, 'costly.sql');
    await runCommand(page, 'Apply All Safe Fixes');
    await toast('Applied 2 safe fixes: “Remove the ORDER BY” and “Use STARTS_WITH”').waitFor();
    await page.locator('.squiggly-warning').first().waitFor();
    await screenshot(page, 'safe-fixes');
    await runCommand(page, 'Apply All Safe Fixes');
    await toast('No finding in this file has a safe fix').waitFor();
    await revertAndClose();
    await openFile(page, 'other.sql');
    await runCommand(page, 'Apply All Safe Fixes');
    await toast('bqopt.json').waitFor();
    await revertAndClose();
  });

  it('names the file of a readiness report, and says when the report is out of date', async () => {
    await openFile(page, 'chart.sql');
    await goTo(page, 2, 5);
    await runCommand(page, 'Check BI Engine Readiness');
    await page.locator('.tab', { hasText: 'BI Engine: chart.sql' }).waitFor();
    let panel = await panelWith(page, '.report-source.current');
    await panel.getByText('For chart.sql').waitFor();
    await screenshot(page, 'readiness-current');

    await page.locator('.view-line', { hasText: 'first' }).click();
    await page.keyboard.press('Control+Home');
    await page.keyboard.press('Enter');
    await panel.getByText('out of date, because chart.sql has changed').waitFor();
    await screenshot(page, 'readiness-stale');
    await page.keyboard.press('Control+Z');
    await panel.locator('.report-source.current').waitFor();

    await page.keyboard.insertText('SELECT 0 AS zero;\nSELECT 0 AS zero;\nSELECT 0 AS zero;\n');
    await page.keyboard.press('Control+S');
    await panel.locator('.report-source.changed').getByText('Check again').click();
    await panel.locator('h1', { hasText: 'Line 5' }).waitFor();
    await panel.locator('.report-source.current').waitFor();

    writeFiles(workbench.folder, { 'sales.sql': 'CREATE TABLE d.sales (region JSON, day DATE) PARTITION BY day' });
    await panel.getByText('out of date, because table metadata has changed').waitFor();
    await panel.getByText('Check again').click();
    await panel.locator('.report-source.current').waitFor();

    await Promise.all([page.waitForEvent('load'), runCommand(page, 'Developer: Reload Window')]);
    panel = await panelWith(page, '.report-source.current');
    await page.locator('.view-line', { hasText: 'first' }).waitFor();
    rmSync(path.join(workbench.folder, 'chart.sql'));
    await panel.getByText('chart.sql no longer exists').waitFor();
    await closeAll(page);
  });

  it('gives each setting a readable title', async () => {
    await runCommand(page, 'Preferences: Open Settings (UI)');
    await page.locator('.settings-header .monaco-editor').click();
    await page.keyboard.insertText('@ext:bqopt.bigquery-optimizer');
    await page.locator('.setting-item-label', { hasText: 'On Demand Price' }).waitFor();
    await screenshot(page, 'settings');
    assert.doesNotMatch((await page.locator('.setting-item-label').allInnerTexts()).join(), /Ti B/);
  });
});
