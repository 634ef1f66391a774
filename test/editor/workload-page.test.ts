import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { launchBrowser, screenshot } from './browser';
import { EMPTY_REPORT, monthReport } from './workload-report';

const PAGE = 'test/editor/out/workload.html';
const VIEW = /(?<=id="view">).*(?=<\/script>)/;
const MARKUP = '</script><img src=x onerror="console.log(1)"><b>bold</b><!--';

const bqopt = (...words) => spawnSync(process.execPath, ['dist/bqopt.js', ...words], { maxBuffer: 1e8, encoding: 'utf8' }).stdout;

describe('The workload report', () => {
  let browser, page, complaints, planPage, planView;

  async function open(html) {
    writeFileSync(PAGE, html);
    await page.goto('about:blank');
    await page.goto(`file://${process.cwd()}/${PAGE}`);
    await page.locator('h1:visible').waitFor();
  }
  const show = (report) =>
    open(planPage.replace(VIEW, () => JSON.stringify({ kind: 'workload', report }).replaceAll('<', '\\u003c')));

  /** With a stand-in for the editor, which answers `ready` with the view and keeps the state. */
  async function showInEditor(view, saved = undefined) {
    await page.addInitScript(`
      window.messages = [];
      window.acquireVsCodeApi = () => ({
        getState: () => JSON.parse(sessionStorage.state ?? 'null') ?? ${JSON.stringify(saved)},
        setState: (state) => (sessionStorage.state = JSON.stringify(state)),
        postMessage: (message) => (message.type === 'ready' ? postMessage(${JSON.stringify(view)}, '*') : messages.push(message)),
      });`);
    await open(planPage);
  }
  const button = (name) => page.getByRole('button', { name });
  const textOf = async (part) => (await page.locator(`${part}:visible`).first().innerText()).replace(/\s+/g, ' ');
  const names = () => page.locator('.ranking .row-name').allInnerTexts();
  const headings = () => page.locator('h2:visible').allInnerTexts();
  const focused = () => page.evaluate('document.activeElement.innerText');

  before(async () => {
    mkdirSync('test/editor/out', { recursive: true });
    planPage = bqopt('plan', '--format', 'html', 'examples/nearby-places.job.json');
    planView = JSON.parse(VIEW.exec(planPage)[0]);
    browser = await launchBrowser();
  });
  beforeEach(async () => {
    page = await browser.newPage({ viewport: { width: 1280, height: 900 }, timezoneId: 'America/Los_Angeles' });
    complaints = [];
    page.on('console', (message) => complaints.push(message.text())).on('pageerror', (error) => complaints.push(error.message));
    page.on('request', (request) => request.url().endsWith(PAGE) || complaints.push(request.url()));
  });
  afterEach(async () => {
    await page.close();
    assert.deepEqual(complaints, []);
  });
  after(() => browser.close());

  it('gives the period in UTC, and says how sure the cost is, what is on a reservation and at what prices', async () => {
    await show(monthReport());
    assert.equal(await textOf('h1'), 'BigQuery spend, Sep 1 – 30, 2026');
    assert.equal(
      await textOf('.tiles > div'),
      'Cost at least $7,701.38 $7,001.38 on demand $700.00 on reservations Unknown for 2 jobs',
    );
    assert.match(await textOf('header'), /\$6\.25 per TiB on demand .* \$0\.06 per hour on a reservation/);
    assert.match(await textOf('.changes tbody'), /^All jobs \$4,000\.00 \$3,000\.00 −\$1,000\.00 25% less Shrunk/);
    assert.match(await textOf('.changes tbody'), /Gone reports\.unlisted \$100\.00 4 runs no runs −\$100\.00$/);
  });

  it("stacks each day to its total, and gives a day's figures to the pointer and the keyboard", async () => {
    await show(monthReport());
    assert.deepEqual(await page.locator('.tick text').allTextContents(), ['$0', '$100', '$200', '$300']);
    const heights = await page
      .locator('.point')
      .first()
      .locator('.part')
      .evaluateAll((parts) => parts.map((part) => parseFloat(part.getAttribute('height'))));
    assert.deepEqual(
      heights.map((percent) => Math.round(percent * 3)),
      [60, 30, 20, 15, 12, 120],
    );
    await page.locator('.point').nth(15).hover();
    assert.match(
      await textOf('.tip'),
      /^Sep 16 66 jobs \$256\.71 reports\.query_0 \$60\.00 .* All other queries \$119\.71 Edited: reports\.query_0$/,
    );
    await page.locator('.plot').press('End');
    await page.locator('.plot').press('ArrowLeft');
    assert.match(await textOf('.tip'), /^Sep 29 /);
  });

  it('comes back from a plan to the same sort, filter, scroll and focus', async () => {
    await show(monthReport({ plan: planView.jobs[0] }));
    await page.getByRole('searchbox').fill('ETL@ orders');
    await button('Runs').click();
    await button('Runs').click();
    const before = await names();
    assert.deepEqual(before.slice(0, 2), ['reports.query_0', 'reports.query_2']);
    await page.locator('.ranking td').first().click({ trial: true });
    const top = await page.evaluate('scrollY');
    await page.locator('.ranking td').first().click();
    assert.match(
      await textOf('.group-findings'),
      /Every partition is read unpruned-partitions .*sales\.sql:2 .*Saves about \$1,500\.00\. .* This fix assumes: created_at is in UTC/,
    );
    await button('Open its plan').click();
    await page.locator('.graph').waitFor();
    await button('← Query').click();
    assert.equal(await focused(), 'Open its plan');
    await button('← BigQuery spend').click();
    assert.deepEqual([await names(), await page.evaluate('scrollY')], [before, top]);
    assert.match(await focused(), /^reports\.query_0/);
  });

  it("leads from a user to that user's queries and back, by the keyboard", async () => {
    await show(monthReport({ count: 4 }));
    assert.deepEqual(await page.locator('.switch button').allInnerTexts(), ['Queries', 'Users', 'Labels', 'Tables']);
    await button('Users').click();
    await button('dashboards@example.com').press('Enter');
    assert.deepEqual(await names(), ['reports.query_1', 'reports.query_3']);
    await page.keyboard.press('Enter');
    assert.equal(await focused(), 'dashboards@example.com');
  });

  it("follows a browser's Reload and Back", async () => {
    await show(monthReport());
    await page.getByRole('searchbox').fill('total_17');
    await button('reports.query_17').click();
    await page.reload();
    assert.equal(await textOf('h1'), 'reports.query_17');
    await page.goBack();
    await page.locator('.ranking').waitFor();
    assert.deepEqual(await names(), ['reports.query_17']);
  });

  it('sorts and filters all of a thousand queries, and draws only the first', async () => {
    await show(monthReport({ count: 1000 }));
    await button('Runs').click();
    assert.deepEqual([(await names()).length, (await names())[0]], [10, 'reports.query_999']);
    await button('Show 100 more').click();
    assert.equal((await names()).length, 110);
    await page.getByRole('searchbox').fill('no such thing');
    assert.match(await textOf('.ranking'), /0 of 1,000 match/);
  });

  it('offers nothing outside the editor that only the editor can do', async () => {
    await show(monthReport());
    await page.getByText('Show the DDL').click();
    const dead = /Change period|sales\.sql:2|Add a range|new editor|Open its plan|unlisted/;
    assert.equal(await button(dead).count(), 0);
    await page.locator('.fix-first').getByText('reports.query_0').click();
    assert.equal(await button(dead).count(), 0);
    assert.match(await textOf('.group-findings'), /Fix: Add a range of days/);
  });

  it('copies DDL as it is', async () => {
    const report = monthReport({ text: MARKUP });
    await show(report);
    await page.getByText('Show the DDL').click();
    await button('Copy DDL').click();
    await page.getByText('Copied').waitFor();
    await page.context().grantPermissions(['clipboard-read']);
    assert.equal(await page.evaluate('navigator.clipboard.readText()'), report.tableAdvice[0].ddl);
  });

  it('asks the editor for the line, the rewrite, the DDL, the plan and another period', async () => {
    const report = monthReport();
    await showInEditor({ kind: 'workload', report, origin: 'shop' });
    await page.getByText('Show the DDL').click();
    for (const name of ['sales.sql:2', 'Add a range', 'Open in a new editor', 'Change period']) await button(name).click();
    await page.locator('.ranking').getByText('reports.query_1', { exact: true }).click();
    assert.match(await textOf('.found'), /^WHERE/);
    for (const name of ['Add a range', 'Open its plan']) await button(name).click();
    const rewrite = { type: 'rewriteFinding', line: 2, rule: 'unpruned-partitions', rewrite: 'partition-range', origin: 'shop' };
    assert.deepEqual(await page.evaluate('messages'), [
      { type: 'openFile', file: 'scheduled/sales.sql', line: 2, origin: 'shop' },
      { ...rewrite, file: 'scheduled/sales.sql' },
      { type: 'openQuery', sql: report.tableAdvice[0].ddl },
      { type: 'changePeriod', origin: 'shop' },
      { ...rewrite, sql: report.groups[1].sql },
      { type: 'openRun', key: 'run1', origin: 'shop' },
    ]);
  });

  it('opens on the query that the editor names, and keeps later choices through a reload', async () => {
    await showInEditor({ kind: 'workload', report: monthReport(), group: 'key3' });
    assert.equal(await textOf('h1'), 'reports.query_3');
    await button('← BigQuery spend').click();
    await button('Labels').click();
    await page.waitForFunction('JSON.parse(sessionStorage.state).choices.workload.by');
    await page.reload();
    await page.locator('.ranking').waitFor();
    assert.deepEqual(await names(), ['team=growth']);
  });

  it('still opens a list of jobs with the choices that 0.2.0 saved', async () => {
    const [today] = planView.jobs;
    const job = { ...today, stages: today.stages.map((stage) => ({ ...stage, sql: undefined, candidates: undefined })) };
    const choices = { job: 1, stage: job.stages[0].id, sort: { column: 'Rows in', isAscending: true } };
    await showInEditor(undefined, { view: { kind: 'jobs', jobs: [job, job] }, choices });
    assert.deepEqual([await textOf('.detail h2'), await textOf('[aria-sort=ascending]')], [job.stages[0].name, 'Rows in']);
    assert.match(await textOf('.sql'), /Finding the lines.*ST_DISTANCE/);
    await button('← All jobs').click();
    assert.equal(await textOf('h1'), '2 jobs');
  });

  it('still opens a tuning that 0.2.0 saved, which cannot say where its script is', async () => {
    const trials = [{ size: 50, runMs: 36_000, queuedMs: 0, throughput: 1.39 }];
    const tuning = { trials, best: 50, buckets: 4000, bytesBilled: 1024 ** 3, conclusion: '50 is the fastest.' };
    await showInEditor(undefined, { view: { kind: 'tuning', tuning }, choices: {} });
    assert.equal(
      await textOf('.tuning'),
      'Chunk size 50 50 is the fastest. Size Chunks Relative speed Time for one chunk 50 80 100% Chosen 36 s The trials billed 1 GiB.',
    );
  });

  it('keeps markup as text, and long names inside a narrow column', async () => {
    await page.setViewportSize({ width: 320, height: 900 });
    await show(monthReport({ text: MARKUP + 'x'.repeat(200) }));
    const check = async (...parts) => {
      for (const part of parts) assert.ok((await textOf(part)).includes(MARKUP), part);
      assert.equal(await page.locator('img, b').count(), 0);
      const wide =
        "[document.documentElement, ...document.querySelectorAll('.scroller')].some((e) => e.scrollWidth > e.clientWidth)";
      assert.equal(await page.evaluate(wide), false);
    };
    await page.getByText('Show the DDL').click();
    await page.locator('.plot').press('End');
    await check('.tip', '.series', '.fix-first', '.ranking', '.changes', '.ddl', '.queues', '.notes');
    await page.locator('.ranking td').first().click();
    await check('h1', '.group-findings', '.facts', '.sql');
  });

  it('tells an edit before both periods from a change between them, and subtracts the figures as shown', async () => {
    const report = monthReport();
    const [before, after] = [1.414, 1.426].map((dollars) => ({ dollars, runs: 7 }));
    Object.assign(report.changes.statements[0], { before, after });
    await show(report);
    assert.match(await textOf('.changes tr:has(.tag)'), /\$1\.41 7 runs \$1\.43 7 runs \+\$0\.02 /);
    assert.equal(await page.locator('.worse').count(), 0);
    Object.assign(report.changes.statements[0], { isEditOnly: true, perRun: { before: 10, after: 1 } });
    await show(report);
    assert.match(await textOf('.changes tr:has(.tag)'), /^Edited .*\. 90% less for each run$/);
  });

  it('says that there are no jobs, and nothing else', async () => {
    await show(EMPTY_REPORT);
    assert.equal(await textOf('main'), 'BigQuery spend There are no jobs.');
  });

  const showJobs = (jobs) => {
    writeFileSync('test/editor/out/jobs.jsonl', jobs.map((job) => JSON.stringify(job)).join('\n'));
    return open(bqopt('workload', '--format', 'html', 'test/editor/out/jobs.jsonl'));
  };

  it('shows one job without a time or SQL, and leaves out what needs them', async () => {
    await showJobs([{ job_id: 'a', total_bytes_billed: String(2 * 1024 ** 4) }]);
    assert.match(await textOf('header'), /have no times Cost \$12\.50 .* Slot time unknown/);
    assert.deepEqual(await headings(), ['Where the money goes']);
    await page.locator('.ranking td').first().click();
    assert.match(await textOf('.sql'), /came without their SQL/);
  });

  it('counts jobs where no cost is known, never shows $0, and keeps their markup as text', async () => {
    const job = { query: `SELECT '${MARKUP}'`, user_email: MARKUP, labels: [{ key: 'team', value: MARKUP }] };
    await showJobs([1, 2, 9].map((day) => ({ ...job, job_id: `j${day}`, creation_time: `2026-09-0${day} 10:00:00 UTC` })));
    assert.match(await textOf('.tiles'), /^Cost unknown/);
    assert.equal((await headings())[0], 'Jobs by day');
    assert.doesNotMatch(await textOf('main'), /\$0|NaN|undefined/);
    await button('Labels').click();
    assert.deepEqual(await names(), [`team=${MARKUP}`]);
    assert.equal(await page.locator('img, b').count(), 0);
  });

  it('leads from the top of the example month to its file and fix', async () => {
    await open(
      bqopt(...'workload examples/workload/jobs.jsonl --sql examples --tables examples/tables --format html'.split(' ')),
    );
    assert.match(await textOf('.fix-first li'), /sales-today\.sql:\d+ .*Fix: /);
    await screenshot(page, 'workload');
  });
});
