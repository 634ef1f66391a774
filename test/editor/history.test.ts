import assert from 'node:assert/strict';
import { cpSync, existsSync, readdirSync } from 'node:fs';
import path from 'node:path';
import { screenshot } from './browser';
import { answer, closeAll, openFile, panelOf, runCommand, startWorkbench, takeStep } from './workbench';

describe('A user with a month of jobs', () => {
  let workbench, page;
  const lens = (text) => page.locator('.codelens-decoration a', { hasText: text }).first();
  const row = (text) => page.locator('.customview-tree .monaco-list-row', { hasText: text }).first();
  const topFix = () => panelOf(page).locator('.fix-first .problem', { hasText: 'sales-today.sql' }).first();
  const storage = () => path.join(workbench.folder, '../data/User/globalStorage/bqopt.bigquery-optimizer/history');
  const TOTALS = /\d+.runs,.\$[\d,]+.in.30.days.·.Last.run.*Jun.30.by/;

  before(async () => {
    workbench = await startWorkbench({ vsix: 'bigquery-optimizer.vsix', settings: { 'bqopt.tables': 'tables' } });
    page = workbench.page;
    cpSync('examples/workload/jobs.jsonl', path.join(workbench.folder, 'june.jsonl'));
    cpSync('examples/workload/scheduled', workbench.folder, { recursive: true });
    await workbench.open([]);
    await page.locator('.explorer-item').first().waitFor({ timeout: 90_000 });
  });
  afterEach(async function () {
    if (this.currentTest.state === 'failed') await screenshot(page, `failed ${this.currentTest.title}`);
  });
  after(() => workbench?.stop());

  it('takes the tour to the example month and a lens, which stores nothing', async () => {
    await runCommand(page, 'BigQuery Optimizer: Get Started');
    await takeStep(page, 'See where the money goes', 'Open a Cost Report');
    await page.locator('.tab.active', { hasText: 'Cost report' }).waitFor();
    await page.locator('.tab', { hasText: /Welcome|Walkthrough/ }).click({ button: 'middle' });
    await page.waitForFunction("document.querySelectorAll('iframe.webview').length === 1");
    await topFix()
      .getByRole('button', { name: /sales-today\.sql:\d/ })
      .first()
      .click();
    await lens(TOTALS).waitFor();
    await screenshot(page, 'report-example');
    assert.equal(existsSync(storage()), false);
    await closeAll(page);
  });

  it('imports an export from the explorer, and goes from the report to the preview of a fix', async () => {
    await page.locator('.explorer-item', { hasText: 'june.jsonl' }).click({ button: 'right' });
    const item = page.locator('.monaco-menu .action-menu-item', { hasText: 'Open Cost Report' });
    await item.hover();
    // A menu ignores a click that comes just after it opens.
    await item.click({ delay: 200 });
    await topFix().locator('.rewrite button').click();
    await page.locator('.monaco-diff-editor').waitFor();
    await page.locator('.tab.active', { hasText: /^Rewrite$/ }).waitFor();
    await screenshot(page, 'report-rewrite');
    await page.getByRole('button', { name: 'Discard Fix' }).click();
    await page.locator('.monaco-diff-editor').waitFor({ state: 'hidden' });
    await closeAll(page);
  });

  it('has the lens after a reload, opens its group, and changes the period', async () => {
    await Promise.all([page.waitForEvent('load'), runCommand(page, 'Developer: Reload Window')]);
    await page.locator('.explorer-item').first().waitFor({ timeout: 90_000 });
    await openFile(page, 'top-pages.sql');
    await lens(TOTALS).waitFor({ timeout: 90_000 });
    assert.match(await lens(TOTALS).getAttribute('title'), /UTC, by scheduler@example\.com/);
    await lens(/Report$/).click();
    await panelOf(page).locator('.one-query', { hasText: 'top_pages' }).waitFor();
    await screenshot(page, 'lens-to-group');
    await panelOf(page).locator('.back').click();
    await panelOf(page).getByRole('button', { name: 'Change period…' }).click();
    await answer(page, 'Cost report', 'last 7');
    await panelOf(page)
      .getByText(/Jun 2\d – 30, 2026/)
      .first()
      .waitFor();
    await closeAll(page);
  });

  it('sees the jobs offline, and filters them', async () => {
    await runCommand(page, 'Focus on BigQuery Jobs View');
    await row(/runs · \$/).click();
    await page.locator('.customview-tree .monaco-list-row[aria-level="2"]').first().waitFor();
    await screenshot(page, 'jobs-offline');
    await runCommand(page, 'Filter Jobs');
    await answer(page, 'Filter jobs', 'top_pages 2026-06-15');
    await page.locator('.customview-tree .monaco-list-row[data-index="0"]', { hasText: /Jun 15.*top_pages/ }).waitFor();
  });

  it('is asked before the history is deleted', async () => {
    await runCommand(page, 'Open Cost Report from Job History');
    const report = page.locator('.tab', { hasText: 'Cost report: example-project' });
    await report.waitFor();
    await openFile(page, 'top-pages.sql');
    await lens(TOTALS).waitFor();
    await runCommand(page, 'Clear Job History');
    const agree = page
      .locator('.monaco-dialog-box', { hasText: 'example-project' })
      .getByRole('button', { name: 'Clear History' });
    await agree.waitFor();
    await screenshot(page, 'clear-history');
    assert.deepEqual(readdirSync(storage()), ['project-example-project']);
    await agree.click();
    await page.locator('.notification-toast', { hasText: 'was cleared' }).waitFor();
    await lens(TOTALS).waitFor({ state: 'detached' });
    await report.waitFor({ state: 'detached' });
    assert.equal(existsSync(storage()), false);
  });
});
