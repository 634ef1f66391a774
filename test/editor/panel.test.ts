import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { GIB, job, joinPlan, largePlan, ORDERS_SQL, scriptJobs, stage } from '../jobs/synthetic';
import { launchBrowser, screenshot } from './browser';

describe('The panel, as the page that bqopt writes', () => {
  let browser, page, complaints;

  async function show(command, ...jobs) {
    mkdirSync('test/editor/out', { recursive: true });
    const files = jobs.map(
      (content, index) => (
        writeFileSync(`test/editor/out/${index}.json`, JSON.stringify(content)),
        `test/editor/out/${index}.json`
      ),
    );
    writeFileSync(
      'test/editor/out/page.html',
      spawnSync(process.execPath, ['dist/bqopt.js', command, '--format', 'html', ...files], { maxBuffer: 1e8 }).stdout,
    );
    await page.goto(`file://${process.cwd()}/test/editor/out/page.html`);
    await page.locator('h1').waitFor();
  }
  const detailTitle = () => page.locator('.detail h2').innerText();

  before(async () => (browser = await launchBrowser()));
  beforeEach(async () => {
    page = await browser.newPage({ viewport: { width: 1280, height: 900 } });
    complaints = [];
    page.on('console', (message) => complaints.push(message.text())).on('pageerror', (error) => complaints.push(error.message));
    page.on('request', (request) => request.url().endsWith('page.html') || complaints.push(request.url()));
  });
  // A breach of the content security policy shows on the console.
  afterEach(async () => {
    await page.close();
    assert.deepEqual(complaints, []);
  });
  after(() => browser.close());

  it('opens a large plan fitted, with its repartition runs folded and its spills marked', async () => {
    const stages = largePlan(268);
    await show('plan', job(stages));
    const frame = await page.locator('.graph svg').boundingBox();
    const drawing = await page.locator('.graph svg > g').first().boundingBox();
    assert.ok(drawing.y >= frame.y && drawing.y + drawing.height <= frame.y + frame.height && drawing.width <= frame.width);
    assert.ok(Math.max(drawing.height / frame.height, drawing.width / frame.width) > 0.85);
    assert.equal(
      await page.locator('.node:not(.mover)').count(),
      stages.filter(({ name }) => !name.includes('Repartition')).length,
    );
    assert.equal(await page.locator('.node.mover .name').first().textContent(), 'Repartition × 3');
    assert.equal(
      await page.locator('.node.spilled').count(),
      stages.filter((each) => each.shuffleOutputBytesSpilled !== '0').length,
    );
    await screenshot(page, 'large-plan');
  });

  it('draws a chain of 3,000 stages with no node on another, and lists them in parts', async () => {
    const chain = Array.from({ length: 3000 }, (_, id) => stage(id, 'Join+', { inputs: id < 2 ? [] : [id - 1, id - 2] }));
    await show('plan', job(chain));
    const places = await page.locator('.node').evaluateAll((nodes) => nodes.map((node) => node.getAttribute('transform')));
    assert.equal(new Set(places).size, 3000);
    assert.equal(await page.locator('.stage-table tbody tr').count(), 500);
  });

  it('lists many jobs, and the runs of a long loop, in parts', async () => {
    const rows = Array.from({ length: 550 }, (_, index) => ({ job_id: `job_${index}`, query: 'SELECT 1', total_slot_ms: index }));
    await show('plan', rows);
    assert.equal(await page.locator('tbody tr').count(), 500);
    await page.getByText('Show 50 more').click();
    assert.equal(await page.locator('tbody tr').count(), 550);
    await show(
      'plan',
      rows.map((row) => ({ ...row, parent_job_id: 'script' })),
    );
    assert.deepEqual(
      [await page.locator('.run').count(), await page.locator('.more small').innerText()],
      [500, '500 of 550 shown'],
    );
  });

  it('links the findings, the graph, the timeline and the table by selection', async () => {
    await show('plan', job(joinPlan({ spilled: 9 * GIB })));
    assert.equal(await detailTitle(), 'S02: Join+');
    assert.match(await page.locator('.steps').innerText(), /ON customer_id = id/);
    await page.locator('.stage-table').getByText('S01: Input').click();
    const selected = await Promise.all(
      ['.node.selected .name', '.lane.selected span', '.detail h2'].map((part) => page.locator(part).first().textContent()),
    );
    assert.deepEqual(selected, ['S01: Input', 'S01: Input', 'S01: Input']);
    await page.locator('.finding .heading').first().click();
    assert.equal(await page.locator('tr.selected th').innerText(), 'S02: Join+');
  });

  it('shows the figures on the SQL, and selects between the text and the stages', async () => {
    await show('plan', job(joinPlan({ spilled: 9 * GIB }), { sql: ORDERS_SQL.replaceAll('\n', '\r\n') }));
    const row = (line) => page.locator(`.source [data-line="${line}"]`);
    assert.match(await page.locator('.source .row.hottest.selected .figure').first().innerText(), /^join 59% .* 9 GiB spilled/);
    assert.equal(await row(3).locator('mark').innerText(), 'JOIN shop.customers AS c ON o.customer_id = c.id');
    await row(2).locator('code').click();
    assert.equal(await page.locator('.node.selected .name').textContent(), 'S00: Input');
    await page.locator('.timeline').getByText('S01: Input').click();
    assert.deepEqual(await page.locator('.source mark').allInnerTexts(), ['shop.customers AS c']);

    await page.locator('.source').press('Tab');
    assert.match(await page.locator('.figure:focus').getAttribute('aria-label'), /^Line 3: scan 12% of slot time · 40M to 40M/);
    await page.keyboard.press('ArrowUp');
    assert.equal(await page.locator('tr.selected th').innerText(), 'S02: Join+');
    assert.equal(await page.locator('.figure:focus').getAttribute('aria-pressed'), 'true');
    await page.getByRole('group', { name: "The job's SQL" }).selectText();
    assert.equal((await page.evaluate('String(getSelection())')).trim(), ORDERS_SQL);
  });

  it('brings the selected operation into view in long SQL, also where that is one line', async () => {
    const columns = Array.from({ length: 300 }, (_, index) => `${index} AS column_${index},`).join('\n');
    const sql = ORDERS_SQL.replace('SELECT', `SELECT\n${columns}`);
    await page.setViewportSize({ width: 420, height: 1300 });
    for (const [name, text] of Object.entries({ 'long-sql': sql, 'one-line-sql': sql.replaceAll('\n', ' ') })) {
      await show('plan', job(joinPlan({ spilled: 9 * GIB }), { sql: text }));
      const [frame, figure] = await Promise.all(['.source', '.figure.hottest'].map((part) => page.locator(part).boundingBox()));
      assert.ok(figure.y > frame.y && figure.y + figure.height < frame.y + frame.height, name);
      assert.deepEqual(await page.evaluate('[scrollY, document.documentElement.scrollWidth]'), [0, 420]);
      assert.equal((await page.locator('.source code').allTextContents()).join(''), text.replaceAll('\n', ''));
      await screenshot(page, name);
    }
  });

  it('says why missing or legacy SQL has no figures', async () => {
    await show('plan', job(joinPlan(), { configuration: { query: {} } }));
    assert.match(await page.locator('.sql').innerText(), /has no SQL/);
    await show('plan', job(joinPlan(), { sql: 'SELECT id FROM [example-project:shop.orders]' }));
    assert.match(await page.locator('.sql').innerText(), /legacy SQL[^]*shop\.orders/);
    assert.equal(await page.locator('.figure').count(), 0);
  });

  it("tints the example's join in both themes", async () => {
    for (const colorScheme of ['light', 'dark']) {
      await page.emulateMedia({ colorScheme });
      await show('plan', JSON.parse(readFileSync('examples/nearby-places.job.json', 'utf8')));
      assert.deepEqual(await page.locator('.source .row.hottest code').allInnerTexts(), [
        'JOIN `geo.places` AS b',
        '  ON ST_DISTANCE(a.location, b.location) <= 5000',
      ]);
      await screenshot(page, `sql-${colorScheme}`);
    }
  });

  it('sorts the table and moves through the graph from the keyboard', async () => {
    await show('plan', job(joinPlan()));
    await page.getByRole('button', { name: 'Rows in' }).press('Enter');
    await page.getByRole('button', { name: 'Rows in' }).press('Enter');
    assert.deepEqual(await page.locator('.stage-table tbody th').allInnerTexts(), [
      'S1E: Output',
      'S01: Input',
      'S00: Input',
      'S02: Join+',
    ]);
    await page.locator('.graph svg').press('ArrowUp');
    assert.equal(await detailTitle(), 'S00: Input');
    await page.locator('.graph svg').press('ArrowDown');
    await page.locator('.graph svg').press('ArrowDown');
    assert.equal(await detailTitle(), 'S1E: Output');
  });

  it('fits a narrow column without scrolling sideways', async () => {
    await page.setViewportSize({ width: 320, height: 900 });
    await show('plan', job(joinPlan({ spilled: 9 * GIB }), { id: 'x'.repeat(200), sql: ORDERS_SQL }));
    assert.equal(await page.evaluate('document.documentElement.scrollWidth'), 320);
    await screenshot(page, 'narrow');
  });

  it("keeps a finding's title beside its sign and the timeline's labels apart, in a narrow column", async () => {
    await page.setViewportSize({ width: 260, height: 900 });
    await show('plan', job(joinPlan({ spilled: 9 * GIB }), { elapsedMs: 1_433_000 }));
    await page.evaluate("document.querySelector('.heading strong').append(' and a title that needs a second line')");
    const [sign, title] = await Promise.all(
      ['.heading .sign', '.heading strong'].map((part) => page.locator(part).first().boundingBox()),
    );
    assert.ok(title.x > sign.x + sign.width);
    assert.deepEqual(await page.locator('.axis small:visible').allInnerTexts(), ['0', '23 min 53 s']);
  });

  it('keeps the figures of a list in view beside a long id', async () => {
    await page.setViewportSize({ width: 640, height: 900 });
    await show('plan', [job(joinPlan(), { id: 'x'.repeat(200) }), job(joinPlan(), { id: 'short' })]);
    const last = await page.locator('thead th').last().boundingBox();
    assert.ok(last.x + last.width <= 640);
    await screenshot(page, 'job-list');
  });

  it('shows markup in names, steps, SQL and errors as text', async () => {
    const markup = '</script><img src=x onerror="console.log(1)"><b>bold</b><!--';
    const stages = [stage(0, markup, { spilled: 9 * GIB, steps: [`READ: $1:${markup} | FROM ${markup}`] })];
    await show('plan', job(stages, { id: markup, sql: markup, error: { reason: 'resourcesExceeded', message: markup } }));
    assert.equal(await page.locator('img, b').count(), 0);
    for (const part of ['h1', '.finding.open', '.steps', '.sql', '.stage-table'])
      assert.ok((await page.locator(part).textContent()).includes(markup), part);
  });

  it("shows a script's statements, each run of its loop, and a run's own plan", async () => {
    await show('plan', scriptJobs([0, 5 * GIB, 0]));
    const runs = await page.locator('.statements li').last().locator('.run').allInnerTexts();
    assert.deepEqual(
      runs.map((text) => text.replace(/\s+/g, ' ')),
      ['Run 1 20 s no spill', 'Run 2 1 min 10 s 5 GiB spilled', 'Run 3 22 s no spill'],
    );
    await screenshot(page, 'script');
    await page.getByText('Open its plan').click();
    assert.equal(await page.locator('.node.spilled').count(), 1);
    await page.getByText('← Script').click();
    assert.equal(await page.locator('.statements li').count(), 2);
  });

  it('lists several jobs, and explains one that has no plan', async () => {
    await show('plan', [job([], { id: 'cached', query: { cacheHit: true } }), job(joinPlan(), { id: 'expensive' })]);
    assert.match(await page.locator('tbody tr').first().innerText(), /^expensive/);
    await page.getByText('cached').click();
    assert.match(await page.locator('.notice').innerText(), /came from the cache/);
  });

  it("opens a script's finding, and not its run's first", async () => {
    const jobs = scriptJobs([9 * GIB]);
    jobs[1].statistics.query.queryPlan = joinPlan({ spilled: 9 * GIB, rows: [2e8, 6e9] });
    await show('plan', jobs);
    await page.locator('[data-rule=spill] .heading').click();
    await page.getByText('Open its plan').click();
    assert.deepEqual(
      await page.locator('.finding').evaluateAll((all) => all.map(({ className }) => className.includes('open'))),
      [false, true],
    );
  });

  it("keeps a list's sort and focus while a job is open, and gives its total", async () => {
    const jobs = Array.from({ length: 60 }, (_, index) =>
      job([], { id: `job_${index}`, elapsedMs: 1000 * (60 - index), query: { totalBytesBilled: String(index * 100 * GIB) } }),
    );
    await show('plan', jobs);
    assert.match(await page.locator('tbody tr').first().innerText(), /^job_59/);
    assert.match(await page.locator('.total').innerText(), /^Total: \$1,080/);
    await screenshot(page, 'job-list-total');
    await page.getByRole('button', { name: 'Time', exact: true }).click();
    await page.getByText('job_50').click();
    await page.keyboard.press('Enter');
    assert.match(await page.locator('tbody tr').first().innerText(), /^job_0/);
    assert.match(await page.locator(':focus').innerText(), /^job_50/);
    assert.ok((await page.locator(':focus').boundingBox()).y < 900);
  });

  it("brings a table row's details into view", async () => {
    await page.setViewportSize({ width: 700, height: 600 });
    await show('plan', job(largePlan(40)));
    await page.locator('.stage-table').getByText('S01: Input').click();
    await page.waitForFunction(
      "(({ top }) => top >= -1 && top < 500)(document.querySelector('.detail').getBoundingClientRect())",
    );
    assert.equal(await detailTitle(), 'S01: Input');
  });

  it('compares a query with a script', async () => {
    await show('compare', job(joinPlan({ spilled: 900 * GIB }), { elapsedMs: 600_000, sql: ORDERS_SQL }), scriptJobs([0, 0, 0]));
    assert.match(await page.locator('thead').innerText(), /synthetic_job\s+Jan 5, 2026, 09:00 UTC[^]*synthetic_script\s+Jan 5/);
    assert.match(await page.locator('.caveats').innerText(), /different queries/);
    assert.match(await page.locator('tr', { hasText: 'Time' }).first().innerText(), /10 min\s+2 min 30 s\s+75% less/);
    await screenshot(page, 'comparison');
  });
});
