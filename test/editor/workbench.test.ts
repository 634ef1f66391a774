import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { job, joinPlan, GIB, ORDERS_SQL } from '../jobs/synthetic';
import { screenshot } from './browser';
import {
  answer,
  chooseTheme,
  closeAll,
  goTo,
  openActions,
  openFile,
  panelOf,
  runCommand,
  startWorkbench,
  takeRecommendedSplit,
} from './workbench';

describe('The extension host suite', () => {
  it('passes in the workbench', async () => {
    const { page, open, stop } = await startWorkbench();
    try {
      let closingLine = '';
      await page.context().grantPermissions(['clipboard-read', 'clipboard-write']);
      await page.exposeFunction('codeAutomationLog', (_, [line, ...values]) => {
        if (/^\d+ passed/.test(line)) closingLine = line;
        else if (/^(\s|$)/.test(line ?? '')) console.log(line ?? '', ...values);
      });
      const exit = new Promise((resolve) => void page.exposeFunction('codeAutomationExit', resolve));
      await open([
        ['extensionDevelopmentPath', '.'],
        ['extensionTestsPath', 'test/editor/out/host.js'],
      ]);
      assert.equal(await exit, 0);
      // VS Code also reports 0 when its extension host dies.
      assert.match(closingLine, /^[1-9]\d* passed, 0 failed$/);
    } finally {
      await stop();
    }
  });
});

describe('A user of the installed package', () => {
  let workbench, page, original;
  const file = (name) => path.join(workbench.folder, name);
  const line = (pattern) => page.locator('.view-line', { hasText: pattern }).first();
  const toast = (text) => page.locator('.notification-toast', { hasText: text });

  before(async () => {
    workbench = await startWorkbench({ vsix: 'bigquery-optimizer.vsix', settings: { 'bqopt.tables': 'tables' } });
    page = workbench.page;
    original = readFileSync(file('nearby-places.sql'), 'utf8');
    writeFileSync(file('view.sql'), 'CREATE VIEW d.v AS\nSELECT a.id FROM d.events AS a\nJOIN d.b AS b ON a.k < b.k;\n');
    writeFileSync(file('orders.json'), JSON.stringify(job(joinPlan({ spilled: 40 * GIB }), { sql: ORDERS_SQL })));
    const collected = 'SELECT customer_id, ARRAY_AGG(page ORDER BY clicked_at)[OFFSET(0)] AS page FROM shop.clicks GROUP BY 1';
    writeFileSync(
      file('collected.json'),
      JSON.stringify(job([], { sql: collected, error: { reason: 'resourcesExceeded', message: 'Too much.' } })),
    );
    await workbench.open([]);
    await openFile(page, 'nearby-places.sql');
  });
  afterEach(async function () {
    if (this.currentTest.state === 'failed') await screenshot(page, `failed ${this.currentTest.title}`);
  });
  after(() => workbench?.stop());

  it('sees the join and the star marked', async () => {
    await page.locator('.squiggly-warning').first().waitFor({ timeout: 90_000 });
    await page.locator('.squiggly-info').first().waitFor();
    await goTo(page, 9, 3);
    await runCommand(page, 'Show or Focus Hover');
    assert.match(await page.locator('.monaco-hover:visible').innerText(), /Each row of “a” is paired with all of its neighbours/);
    await screenshot(page, 'mark');
    await page.keyboard.press('Escape');
  });

  it('takes the quick fix, sees the diff, applies it, and undoes it in one step', async () => {
    const actions = await openActions(page);
    assert.deepEqual(
      (await actions.allInnerTexts()).map((text) => text.trim()),
      [
        'Split join into chunks (range-partitioned script)',
        'Ignore expensive-join on this line',
        'Ignore expensive-join in this file',
        'Turn off expensive-join for this project',
      ],
    );
    await screenshot(page, 'quick-fix');
    await page.keyboard.press('Enter');
    await page
      .locator('.quick-input-list .monaco-list-row', { hasText: /Recommended, bills at least 200 GiB \(\$1\.22\)/ })
      .waitFor();
    await screenshot(page, 'split-prices');
    await page.locator('.quick-input-list .monaco-list-row', { hasText: 'Change the number of chunks' }).click();
    await answer(page, 'number of chunks', '0');
    await page.locator('.quick-input-message', { hasText: 'whole number from 1 to 4000' }).waitFor();
    await answer(page, 'number of chunks', '8');
    await takeRecommendedSplit(page);
    await line(/runs\sin\s8\schunks/).waitFor();
    await panelOf(page).locator('.price', { hasText: 'On demand' }).waitFor();
    await screenshot(page, 'preview');

    await panelOf(page).getByRole('button', { name: 'Apply' }).click();
    await page.locator('.monaco-diff-editor').waitFor({ state: 'hidden' });
    await page.locator('.squiggly-warning').first().waitFor({ state: 'detached' });
    await page.keyboard.press('Control+S');
    await page.locator('.tab.dirty').waitFor({ state: 'detached' });
    assert.match(readFileSync(file('nearby-places.sql'), 'utf8'), /WHILE bqopt_start < 80 DO/);

    await page.keyboard.press('Control+Z');
    await page.locator('.tab.dirty').waitFor();
    await page.keyboard.press('Control+S');
    await page.locator('.tab.dirty').waitFor({ state: 'detached' });
    assert.equal(readFileSync(file('nearby-places.sql'), 'utf8'), original);
  });

  it('is told why a join cannot be split', async () => {
    await openFile(page, 'view.sql');
    await line(/CREATE\sVIEW/).waitFor();
    await goTo(page, 3, 2);
    await page.locator('.squiggly-warning').first().waitFor();
    const actions = await openActions(page, 'Control+Shift+R');
    assert.match(await actions.first().getAttribute('class'), /option-disabled/);
    assert.match(await actions.first().innerText(), /A view cannot contain a script/);
    await screenshot(page, 'disabled');
    await page.keyboard.press('Escape');
    await openActions(page);
    await page.keyboard.press('Enter');
    await toast('A view cannot contain a script').waitFor();
    await runCommand(page, 'Clear All Notifications');
  });

  it('opens a plan, and goes from its spill to the split of the join in the open file', async () => {
    await openFile(page, 'nearby-places.sql');
    await openFile(page, 'nearby-places.job.json');
    await line(/bigquery#job/).waitFor();
    await runCommand(page, 'Open Job Plan');
    const panel = panelOf(page);
    await panel.locator('.node.spilled').waitFor();
    assert.equal(await panel.locator('.node.spilled .name').textContent(), 'S02: Join+');

    await panel.locator('.finding[data-rule=spill] .heading').click();
    await panel.locator('.finding.open').getByText('Show in SQL').click();
    await page.locator('.selected-text').first().waitFor();
    await line(/ST_DISTANCE/).waitFor();
    await runCommand(page, 'Toggle Primary Side Bar Visibility');
    await page.locator('.explorer-item').first().waitFor({ state: 'hidden' });
    await screenshot(page, 'panel');
    await panel.locator('.finding.open').getByText('Split this join').click();
    await takeRecommendedSplit(page);
    await line(/runs\sin\s12\schunks/).waitFor();
    await page.getByRole('button', { name: 'Discard Split' }).click();
    await page.locator('.monaco-diff-editor').waitFor({ state: 'hidden' });
  });

  it('finds the panel as it was after a reload, and in each theme', async () => {
    await Promise.all([page.waitForEvent('load'), runCommand(page, 'Developer: Reload Window')]);
    await panelOf(page).locator('.finding.open[data-rule=spill]').waitFor({ timeout: 90_000 });
    for (const [theme, bodyClass] of [
      ['Light Modern', 'vscode-light'],
      ['Dark High Contrast', 'vscode-high-contrast'],
    ]) {
      await chooseTheme(page, theme, bodyClass);
      await screenshot(page, `panel-${bodyClass}`);
    }
  });

  it("goes from what a rule found in a job's SQL to its rewrite", async () => {
    await runCommand(page, 'View: Close All Editors');
    await runCommand(page, 'View: Show Explorer');
    await openFile(page, 'collected.json');
    await line(/bigquery#job/).waitFor();
    await runCommand(page, 'Open Job Plan');
    await panelOf(page).locator('.finding[data-rule=unlimited-array-agg] .heading').click();
    await panelOf(page).locator('.finding.open').getByText('Rewrite…').click();
    await page.locator('.quick-input-list .monaco-list-row', { hasText: 'Add LIMIT to ARRAY_AGG' }).waitFor();
    await page.keyboard.press('Escape');
    await runCommand(page, 'Revert and Close Editor');
    await page.locator('.tab.dirty').waitFor({ state: 'detached' });
  });

  it("is shown the job's own text where no open file has the statement", async () => {
    await runCommand(page, 'View: Close All Editors');
    await runCommand(page, 'View: Show Explorer');
    await openFile(page, 'orders.json');
    await line(/bigquery#job/).waitFor();
    await runCommand(page, 'Open Job Plan');
    await panelOf(page).locator('.finding.open').getByText('Split this join').click();
    await answer(page, '1/2', 'shop.regions');
    await takeRecommendedSplit(page);
    await line(/partial\saggregates/).waitFor();
    await page.getByRole('button', { name: 'Apply Split' }).click();
    await page.locator('.monaco-diff-editor').waitFor({ state: 'hidden' });
    await line(/Split\sby\sBigQuery/).waitFor();
    await runCommand(page, 'Revert and Close Editor');
    await page.locator('.tab.dirty').waitFor({ state: 'detached' });
  });

  it('keeps a plan in view that was opened in an empty window', async () => {
    await closeAll(page);
    await page.locator('.explorer-item', { hasText: 'orders.json' }).click({ button: 'right' });
    // A menu ignores a click that comes just after it opens.
    await page.locator('.monaco-menu .action-menu-item', { hasText: 'Open Job Plan' }).click({ delay: 200 });
    await panelOf(page).locator('.finding.open').getByText('Show in SQL').click();
    await page.locator('.statusbar-item', { hasText: 'selected' }).waitFor();
    assert.equal(await page.locator('.tab.active', { hasText: 'Plan:' }).count(), 1);
    await runCommand(page, 'Revert and Close Editor');
    await page.locator('.tab.dirty').waitFor({ state: 'detached' });
  });

  it('applies the safe fixes, reviews another, silences a rule, and sets one in bqopt.json', async () => {
    await closeAll(page);
    await openFile(page, 'costly.sql');
    await page.locator('.squiggly-warning').first().waitFor();
    await screenshot(page, 'rules');
    await runCommand(page, 'Apply All Safe Fixes');
    await line(/STARTS_WITH/).waitFor();
    await runCommand(page, 'Apply All Safe Fixes');
    await toast('No finding in this file has a safe fix').waitFor();
    await goTo(page, 19, 2);
    await openActions(page);
    await page.keyboard.press('Enter');
    await panelOf(page).locator('.assumptions', { hasText: 'sums and counts become smaller' }).waitFor();
    await line(/EXISTS/).waitFor();
    await page.locator('.statusbar-item', { hasText: 'Ln 18, Col 1' }).waitFor();
    await screenshot(page, 'review');
    await runCommand(page, 'Split Join');
    await toast('This is a preview').waitFor();
    await page.getByRole('button', { name: 'Apply Fix' }).click();
    await page.locator('.monaco-diff-editor').waitFor({ state: 'hidden' });
    await goTo(page, 8, 10);
    await openActions(page);
    await page.keyboard.press('ArrowDown');
    await page.locator('.action-widget .focused', { hasText: 'on this line' }).waitFor();
    await page.keyboard.press('Enter');
    await line(/bqopt-ignore\sunprunable-filter/).waitFor();
    await page.locator('.squiggly-warning').first().waitFor({ state: 'detached' });
    writeFileSync(file('bqopt.json'), JSON.stringify({ rules: { 'unorganized-table': 'error' } }));
    await page.locator('.squiggly-error').first().waitFor();
  });

  it('checks a query for BI Engine, and gets a materialized view or what forbids one', async () => {
    await runCommand(page, 'Clear All Notifications');
    await goTo(page, 6, 1);
    await runCommand(page, 'Create a Materialized View');
    await answer(page, 'materialized view', 'shop.march');
    await line(/CREATE\sMATERIALIZED\sVIEW/).waitFor();
    await openFile(page, 'nearby-places.sql');
    await goTo(page, 3, 1);
    await runCommand(page, 'Create a Materialized View');
    await page
      .locator('.monaco-dialog-box', { hasText: 'Line 9: A materialized view cannot have a join of a table to itself' })
      .getByRole('button', { name: 'Go to the First' })
      .click();
    // The editor takes the focus when the cursor moves, which would close the palette.
    await page.locator('.monaco-dialog-box').waitFor({ state: 'detached' });
    await page.locator('.statusbar-item', { hasText: 'Ln 9, Col 1' }).waitFor();
    await runCommand(page, 'Check BI Engine Readiness');
    await panelOf(page).locator('h1', { hasText: 'obstacles to BI Engine' }).waitFor();
    await screenshot(page, 'readiness');
  });

  it('generates a check query', async () => {
    await runCommand(page, 'Generate a Check Query');
    await answer(page, '1/2', 'geo.before');
    await answer(page, '2/2', 'geo.after');
    await line(/geo\.after/).waitFor();
  });
});
