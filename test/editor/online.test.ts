import assert from 'node:assert/strict';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { answerComparison, dryRun, failure, FakeBigQuery, publishedTrial, until } from '../bigquery/fake';
import { startProxy } from '../bigquery/proxy';
import { COMPILED, DBT_FILES, dbtRun, writeFiles } from '../models/project';
import { GIB, job, joinPlan } from '../jobs/synthetic';
import { screenshot } from './browser';
import {
  answer,
  closeAll,
  goTo,
  openActions,
  openFile,
  panelOf,
  runCommand,
  panelWith,
  startWorkbench,
  takeRecommendedSplit,
} from './workbench';

const example = (name) => JSON.parse(readFileSync(`examples/${name}`, 'utf8'));

describe('A user who connects', () => {
  let workbench, page, fake, decoy, proxy;
  const file = (name) => path.join(workbench.folder, name);
  const lens = (text) => page.locator('.codelens-decoration a', { hasText: text }).first();
  const line = (pattern) => page.locator('.view-line', { hasText: pattern }).first();
  const toast = (text) => page.locator('.notification-toast', { hasText: text });
  const status = (text) => page.locator('.statusbar-item', { hasText: text });
  const row = (text) => page.locator('.customview-tree .monaco-list-row', { hasText: text }).first();
  const dialog = (name) => page.locator('.monaco-dialog-box').getByRole('button', { name });
  const hover = async (...position) => {
    await goTo(page, ...position);
    await runCommand(page, 'Show or Focus Hover');
    return page.locator('.monaco-hover:visible').innerText();
  };
  async function quickOpen(name) {
    await page.keyboard.press('Control+P');
    await page.locator('.quick-input-box input').fill(file(name));
    await page.locator('.quick-input-list .monaco-list-row.focused', { hasText: path.basename(name) }).waitFor();
    await page.keyboard.press('Enter');
    await page.locator('.tab.active', { hasText: path.basename(name) }).waitFor();
  }
  async function connect(location) {
    await runCommand(page, 'Connect to BigQuery');
    await answerConnection(location);
  }
  async function answerConnection(location) {
    await answer(page, '1/4');
    await answer(page, '2/4', 'example-project');
    await answer(page, '3/4', location);
    await answer(page, '4/4', 'geo');
  }

  before(async () => {
    [fake, decoy] = [await FakeBigQuery.start(), await FakeBigQuery.start()];
    proxy = await startProxy([fake.endpoint]);
    fake.tables['geo.places'] = { ...example('tables/places.json'), clustering: { fields: ['country'] } };
    fake.pageSize = 3;
    const daily = (day) => job(joinPlan(), { id: `daily_${day}`, sql: `SELECT n FROM geo.visits WHERE day = ${day}` });
    fake.history = [
      daily(3),
      example('nearby-places.job.json'),
      daily(2),
      job(joinPlan({ spilled: 9e15 }), { id: 'old', sql: 'SELECT old FROM geo.visits' }),
    ];
    fake.onDryRun = (sql) => {
      if (sql.includes('nope')) return failure(400, 'invalidQuery', 'Unrecognized name: nope at [2:17]');
      return /LIMIT 10\b/.test(sql)
        ? dryRun(2048 * GIB, { totalBytesProcessedAccuracy: 'UPPER_BOUND' })
        : dryRun(sql.includes('@') ? 7 * GIB : 54 * GIB);
    };
    // The language server gives a loopback endpoint a stub login.
    workbench = await startWorkbench({
      vsix: 'bigquery-optimizer.vsix',
      machineSettings: { 'bqopt.endpoint': fake.endpoint },
      asksForTrust: true,
      settings: { 'security.workspace.trust.startupPrompt': 'never', 'http.proxy': proxy.url },
    });
    page = workbench.page;
    mkdirSync(file('.vscode'));
    writeFileSync(
      file('.vscode/settings.json'),
      JSON.stringify({ 'bqopt.endpoint': decoy.endpoint, 'bqopt.estimateAsYouType': true }),
    );
    writeFileSync(file('typed.sql'), "SELECT 1 FROM geo.places WHERE day = @day;\nSELECT\n\t'😀',\tnope FROM geo.places;\n");
    writeFiles(file('acme'), DBT_FILES);
    writeFiles(file('postgres'), { '.sqlfluff': 'dialect = postgres', 'secret.sql': 'SELECT secret FROM a, b;' });
    await workbench.open([]);
    await openFile(page, 'nearby-places.sql');
  });
  afterEach(async function () {
    if (this.currentTest.state === 'failed') await screenshot(page, `failed ${this.currentTest.title}`);
  });
  after(async () => {
    await workbench?.stop();
    for (const server of [fake, decoy]) server.stop();
    proxy.server.close().closeAllConnections();
  });

  it('has the marks, and no way to connect, in an untrusted workspace', async () => {
    await page.locator('.squiggly-warning').first().waitFor({ timeout: 90_000 });
    await status('Restricted Mode').waitFor();
    await page.keyboard.press('F1');
    await page.locator('.quick-input-box input').fill('>BigQuery Optimizer: ');
    await page.locator('.quick-input-list', { hasText: 'Open Job Plan' }).waitFor();
    assert.doesNotMatch(await page.locator('.quick-input-list').innerText(), /Connect|Estimate|Tune/);
    await page.keyboard.press('Escape');
    await status('Restricted Mode').click();
    await page
      .getByRole('button', { name: /^Trust\b/ })
      .first()
      .click();
    await status('Restricted Mode').waitFor({ state: 'detached' });
    await closeAll(page);
  });

  it('sees the last run offline, from a job file, with nothing sent', async () => {
    await openFile(page, 'nearby-places.job.json');
    await line(/bigquery#job/).waitFor();
    await runCommand(page, 'Open Job Plan');
    await panelOf(page).locator('.node.spilled').waitFor();
    await closeAll(page);
    await openFile(page, 'nearby-places.sql');
    await lens(/Last.run.*spilled.·.*·.Plan/).waitFor();
    assert.deepEqual(fake.requests, []);
    await Promise.all([page.waitForEvent('load'), runCommand(page, 'Developer: Reload Window')]);
    await status('BigQuery').waitFor({ timeout: 90_000 });
  });

  it('is told the fix for a wrong location, then connects and sees costs, metadata and the last run', async () => {
    await connect('US');
    await toast('Connect with the location EU').waitFor();
    assert.deepEqual(fake.dryRuns, ['SELECT 1']);
    await runCommand(page, 'Clear All Notifications');
    await connect('EU');
    await lens(/At.most.2.TiB.\(\$12\.50\)/).waitFor();
    await lens(/Last.run.*spilled/).waitFor();
    await status('54 GiB ($0.33)').waitFor();
    assert.match(await hover(15, 2), /over your limit of 1 TiB/);
    await page.keyboard.press('Escape');
    assert.match(await hover(8, 9), /240M rows · 89.4 GiB[^]*Clustered by country/);
    await screenshot(page, 'connected');
    await page.keyboard.press('Escape');
    assert.equal(fake.dryRuns.length, new Set(fake.dryRuns).size + 1);
    assert.deepEqual(decoy.requests, []);
    assert.ok(fake.requests.every(({ headers }) => headers['proxy-authorization']));
  });

  it('sends nothing of the closed files when checking the workspace', async () => {
    const sent = fake.requests.length;
    await runCommand(page, 'Check All SQL Files in the Workspace');
    await toast('in 6 files. Skipped 1 file.').waitFor();
    assert.deepEqual(fake.requests.slice(sent), []);
    await runCommand(page, 'Clear All Notifications');
  });

  it('sees the same figures, the tables and the findings in the panel', async () => {
    await lens(/54.GiB/).click();
    await panelOf(page).locator('.remark[data-rule=last-run-spill]').waitFor();
    assert.match(await panelOf(page).locator('main').innerText(), /^At most 2.05 TiB[^]*Reads example-project.geo.places/);
    await screenshot(page, 'estimate');
    await page.locator('.tab', { hasText: 'Estimate:' }).click({ button: 'middle' });
  });

  it('sees an error on its word, sets a parameter once, and never sees an answer for older text', async () => {
    await openFile(page, 'typed.sql');
    await lens(/Set.@day/).click();
    await answer(page, '@day', '2026-01-31');
    await lens(/7.GiB/).waitFor();
    assert.match(await hover(3, 9), /Unrecognized name: nope/);
    await screenshot(page, 'dry-run-error');
    await page.keyboard.press('Escape');

    let release;
    fake.intercept = ({ sql }, usual) => (sql?.endsWith('slow') ? new Promise((resolve) => (release = resolve)) : usual());
    await goTo(page, 4, 1);
    await page.keyboard.type('SELECT 1 AS slow');
    await until(() => release);
    await page.keyboard.type('er');
    await lens(/54.GiB/).waitFor();
    release(dryRun(999 * GIB));
    await page.keyboard.type(';');
    await status('54 GiB').waitFor();
    assert.equal(await lens(/999/).count(), 0);
    await runCommand(page, 'File: Revert File');
    await page.locator('.tab.dirty').waitFor({ state: 'detached' });
    await closeAll(page);
  });

  it('sorts the jobs, and opens one from the tree and one by its link', async () => {
    await runCommand(page, 'Focus on BigQuery Jobs View');
    await row('2 runs · $0.01').waitFor();
    await row('SELECT old').waitFor();
    await runCommand(page, 'Sort Jobs');
    await answer(page, 'Sort jobs', 'Spill');
    await page.locator('.customview-tree .monaco-list-row[data-index="0"]', { hasText: 'PiB spilled' }).click();
    await panelOf(page).locator('.id', { hasText: 'old' }).waitFor();
    await screenshot(page, 'jobs');
    await runCommand(page, 'View: Toggle Panel Visibility');
    await page.locator('.customview-tree').waitFor({ state: 'hidden' });
    await closeAll(page);
    await runCommand(page, 'Open Job by ID or Link');
    await answer(page, 'Open a job', 'https://console.cloud.google.com/bigquery?j=bq:EU:daily_2&page=queryresults');
    await panelOf(page).locator('.id', { hasText: 'daily_2' }).waitFor();
    await closeAll(page);
  });

  it('opens a cost report of the project, and is asked before the summary query bills', async () => {
    const askFor = async (command) => {
      await runCommand(page, command);
      await answer(page, 'Cost report', 'Between');
      await page.locator('.quick-input-message', { hasText: 'The first and the last day' }).waitFor();
      await answer(page, 'Cost report', '2026-01-01 2026-01-31');
    };
    fake.permission = 'list';
    fake.history.push({ ...job([], { id: 'scheduled' }), user_email: 'etl@example.com' });
    await askFor('Open Cost Report from BigQuery');
    await toast('Only your own jobs').waitFor();
    await panelOf(page).getByText('Only your own jobs').waitFor();
    await screenshot(page, 'report-own-jobs');
    fake.permission = 'listAll';
    fake.history.pop();
    await runCommand(page, 'Clear All Notifications');
    await closeAll(page);

    await askFor('Open Cost Report from a Billed Summary');
    await page.locator('.monaco-dialog-box', { hasText: /Estimate: .*stops it at/ }).waitFor();
    await screenshot(page, 'summary-question');
    await dialog('Cancel').click();
    await page.locator('.monaco-dialog-box').waitFor({ state: 'detached' });
    assert.equal(fake.started.size, 0);
  });

  it('splits the join that spilled, by the count that its run suggests, and sees the parts dry-run', async () => {
    await openFile(page, 'nearby-places.sql');
    await lens(/Last.run/).waitFor();
    await goTo(page, 9, 3);
    const [, chunks] = /Split join into (\d+) chunks, sized from its last run/.exec(
      (await (await openActions(page)).allInnerTexts()).join(),
    );
    await page.keyboard.press('Enter');
    await page.locator('.quick-input-list .monaco-list-row.focused', { hasText: `${chunks} chunks by` }).waitFor();
    await takeRecommendedSplit(page, 400);
    await (await panelWith(page, '.dry-run')).getByText('BigQuery accepts').waitFor();
    await screenshot(page, 'split-check');
    await page.getByRole('button', { name: 'Apply Split' }).click();
    await page.locator('.monaco-diff-editor').waitFor({ state: 'hidden' });
    await runCommand(page, 'Clear All Notifications');
  });

  const offer = async () => {
    await lens(/Tune.chunk.size/).click();
    await answer(page, 'Tune chunk size', '50, 250, 500');
    await page.locator('.monaco-dialog-box', { hasText: /Estimate: 378 GiB.*stops it at 756 GiB/ }).waitFor();
  };

  it('is asked before any trial runs, and can cancel one', async () => {
    await offer();
    await screenshot(page, 'tuning-question');
    await dialog('Cancel').click();
    assert.equal(fake.started.size, 0);

    fake.onRun = (sql) => (sql.includes('0 + 250 - 1') ? undefined : job(joinPlan(), { sql, elapsedMs: 1_200_000 }));
    await offer();
    await dialog('Run Trials').click();
    await toast('Size 250').waitFor();
    await lens(/Tune.chunk.size/).click();
    await toast('already running').waitFor();
    await toast('Size 250').getByRole('button', { name: 'Cancel' }).click();
    await until(() => [...fake.started.values()].at(-1).sql.startsWith('CALL'));
    assert.ok([...fake.started.values()].every(({ end, isCancelled }) => end ?? isCancelled));
    await panelOf(page)
      .locator('.bill', { hasText: /billed 14 GiB.*up to the limit of 756 GiB/ })
      .waitFor();
    await panelOf(page).getByText('stops a script after 24 hours').waitFor();
    await runCommand(page, 'Clear All Notifications');
    await screenshot(page, 'tuning-cancelled');
  });

  it('applies the size after a reload to a file that was closed, and tunes it to the end', async () => {
    await runCommand(page, 'File: Save All');
    await page.locator('.tab.dirty').waitFor({ state: 'detached' });
    await page.locator('.tab', { hasText: 'nearby-places.sql' }).click({ button: 'middle' });
    await page.locator('.tab', { hasText: 'nearby-places.sql' }).waitFor({ state: 'detached' });
    await Promise.all([page.waitForEvent('load'), runCommand(page, 'Developer: Reload Window')]);
    await panelOf(page).getByRole('button', { name: 'Set chunk size to 50' }).click({ timeout: 90_000 });
    await line(/DEFAULT\s50;/).waitFor();
    await page.locator('.tab', { hasText: 'Chunk size' }).click({ button: 'middle' });

    fake.onRun = publishedTrial;
    await offer();
    await dialog('Run Trials').click();
    await panelOf(page).locator('h1', { hasText: 'Chunk size 250' }).waitFor();
    await line(/DEFAULT\s250;/).waitFor();
    await screenshot(page, 'tuning');
  });

  it("sees a dbt model's cost and last run, and splits its compiled SQL into a new script", async () => {
    await runCommand(page, 'File: Save All');
    await page.locator('.tab.dirty').waitFor({ state: 'detached' });
    await closeAll(page);
    fake.history.unshift(dbtRun());
    await runCommand(page, 'Refresh Jobs');
    await runCommand(page, 'Focus on BigQuery Jobs View');
    await runCommand(page, 'Sort Jobs');
    await answer(page, 'Sort jobs', 'Spill');
    await row('40 GiB spilled').waitFor();
    await runCommand(page, 'View: Toggle Panel Visibility');
    await quickOpen('acme/models/regions.sql');
    await lens(/54.GiB/).waitFor();
    await lens(/Last.run.*40.GiB.spilled/).waitFor();
    assert.ok(fake.dryRuns.includes(COMPILED.trim()));
    await goTo(page, 4, 2);
    await openActions(page);
    await screenshot(page, 'dbt');
    // The split comes after the rewrite.
    await page.keyboard.press('ArrowDown');
    await page.locator('.action-widget .focused', { hasText: 'Split join' }).waitFor();
    await page.keyboard.press('Enter');
    await takeRecommendedSplit(page);
    await line(/Writes\sa\snew\stable\sbeside/).waitFor();
    await runCommand(page, 'Revert and Close Editor');
    await line(/in_shop/).click();
    await page.keyboard.type(' ');
    await lens(/source.is.newer/).waitFor();

    await quickOpen('postgres/secret.sql');
    await line(/secret/).waitFor();
    await quickOpen('typed.sql');
    await lens(/7.GiB/).waitFor();
    assert.ok(!fake.dryRuns.join().includes('secret'));
  });

  it('is told once when the login expires, stays connected after a reload, and sends nothing after disconnecting', async () => {
    await runCommand(page, 'File: Save All');
    await page.locator('.tab.dirty').waitFor({ state: 'detached' });
    await closeAll(page);
    fake.intercept = () => failure(401, 'authError', 'Invalid Credentials');
    await Promise.all([page.waitForEvent('load'), runCommand(page, 'Developer: Reload Window')]);
    await openFile(page, 'typed.sql');
    await lens(/login.has.expired/).waitFor({ timeout: 90_000 });
    assert.equal(await toast('login has expired').count(), 1);
    await toast('login has expired').getByRole('button', { name: 'Disconnect' }).click();
    await lens(/expired/).waitFor({ state: 'detached' });
    fake.requests = [];
    await openFile(page, 'nearby-places.sql');
    // The tab shows before its editor takes keys.
    await line(/Split\sby\sBigQuery/).click();
    await page.keyboard.press('Control+End');
    await page.locator('.squiggly-info').first().waitFor();
    assert.deepEqual(fake.requests, []);
  });

  it("previews a join's rewrite, connects to compare it, cancels once, sees the result, and applies it", async () => {
    const sql =
      'CREATE OR REPLACE TABLE shop.located AS\nSELECT s.id, r.country\nFROM shop.sessions AS s\nJOIN shop.ip_ranges AS r ON s.ip BETWEEN r.first_ip AND r.last_ip;\n';
    const schema = { fields: [{ name: 'id' }, { name: 'country' }] };
    const preview = panelOf(page).locator('.preview');
    const question = page.locator('.monaco-dialog-box', { hasText: /Estimate: 44 GiB.*stops it at 88 GiB/ });
    fake.intercept = (_, usual) => usual();
    fake.onDryRun = (sent) => dryRun((sent.includes('UNNEST') ? 12 : 10) * GIB, { schema });
    fake.started.clear();
    fake.requests = [];
    writeFileSync(file('.vscode/settings.json'), JSON.stringify({ 'bqopt.tables': 'tables' }));
    writeFileSync(file('located.sql'), sql);
    await closeAll(page);
    await quickOpen('located.sql');
    await line(/ip_ranges/).waitFor();
    await goTo(page, 4, 2);
    await page.locator('.squiggly-warning').first().waitFor();
    await openActions(page);
    await page.keyboard.press('Enter');
    assert.match(
      await preview.innerText(),
      /Why it is faster[^`]*When it is not faster[^`]*Pairs of rows[^`]*Connect to BigQuery/,
    );
    assert.deepEqual(fake.requests, []);
    await screenshot(page, 'rewrite-preview');

    const compare = () => preview.getByRole('button', { name: 'Compare on BigQuery' }).click();
    await compare();
    await answerConnection('EU');
    await question.waitFor();
    await preview.locator('.bytes', { hasText: /Before10 GiB.*After12 GiB/ }).waitFor();
    await screenshot(page, 'comparison-question');
    await dialog('Cancel').click();
    assert.equal(fake.started.size, 0);

    answerComparison(fake);
    const usual = fake.onRun;
    fake.onRun = (sent) => (/TABLE \w+_original/.test(sent) ? undefined : usual(sent));
    await compare();
    await question.waitFor();
    // VS Code shows no toast for a fourth notification within 800 ms, and a user reads the question first.
    await page.waitForTimeout(1500);
    await dialog('Run Comparison').click();
    await toast('Running the original').getByRole('button', { name: 'Cancel' }).click();
    assert.match(await preview.locator('.comparison').innerText(), /original was cancelled[^]*12 s[^]*billed 1 GiB/);
    await screenshot(page, 'comparison-cancelled');

    const compareAgain = async (verdict, found) => {
      answerComparison(fake, found);
      await compare();
      await dialog('Run Comparison').click();
      const result = preview.locator(`.comparison:has(.verdict.${verdict})`);
      await result.waitFor();
      await screenshot(page, `comparison-${verdict}`);
      return result.innerText();
    };
    const examples = [{ row: '(7, "<b>NL</b>")', surplus: 1 }];
    assert.match(
      await compareAgain('different', { missing: 1, extra: 1, examples }),
      /<b>NL<\/b>"\) 1 time more in the original/,
    );
    assert.match(await compareAgain('same'), /Same rows[^]*25 times as fast[^]*Slot time[^]*Bytes billed/);
    assert.doesNotMatch([...fake.started.values()].map((started) => started.sql).join(), /located/);

    // A button in a run's plan is no Discard.
    await preview.locator('.comparison th button').first().click();
    await panelOf(page).locator('.node', { hasText: 'Join' }).first().click();
    await panelOf(page).getByText('Show in SQL').first().click();
    // The fake's plan reads other tables, so the join may be in either of these, if it is a view.
    await page.locator('.quick-input-list-entry', { hasText: 'shop.sessions AS s' }).click();
    await page.locator('.tab', { hasText: 'Untitled' }).waitFor();
    await page.locator('.tab', { hasText: '↔ fix' }).click();
    // The tooltip of the tab that comes under the pointer would cover the button.
    await page.mouse.move(400, 700);
    await panelOf(page).getByText('← Comparison').click();

    await preview.getByRole('button', { name: 'Apply' }).click();
    await page.locator('.monaco-diff-editor').waitFor({ state: 'hidden' });
    await line(/GENERATE_ARRAY/).waitFor();
    await page.locator('.tab', { hasText: 'Compared: located.sql' }).waitFor();
    await preview.waitFor({ state: 'detached' });
    await panelOf(page).locator('.verdict.same').waitFor();
    await screenshot(page, 'comparison-applied');
  });
});
