import assert from 'node:assert/strict';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { Optimizer } from '../../src/service/optimizer';

const TIB = 1024 ** 4;
const TOTALS = "SELECT region, SUM(total) AS sales FROM shop.orders WHERE day = '2026-06-01' GROUP BY region";
const DBT = { 'dbt_project.yml': 'name: shop\n' };
const MODEL =
  "{{ config(materialized='table') }}\n\nSELECT region, SUM(total) AS sales\nFROM {{ ref('orders') }}\nGROUP BY region";
const COMPILED = 'SELECT region, SUM(total) AS sales FROM `p`.`marts`.`orders` GROUP BY region';
const node = (id, sql) => `/* {"app": "dbt", "node_id": "${id}"} */\n${sql}`;
const build = (table, query = COMPILED) => `create or replace table \`p\`.\`marts\`.\`${table}\` OPTIONS() as (\n${query}\n);`;

describe("a workload's files and findings", () => {
  let root;
  before(() => (root = mkdtempSync(path.join(tmpdir(), 'bqopt-'))));
  after(() => rmSync(root, { recursive: true }));

  /** A job is its SQL, or a record's fields. */
  async function reportOn(files, jobs, { tables = undefined, ...request } = {}) {
    const folder = mkdtempSync(path.join(root, 'sql-'));
    for (const [name, text] of Object.entries<string>(files)) {
      mkdirSync(path.dirname(path.join(folder, name)), { recursive: true });
      writeFileSync(path.join(folder, name), text);
    }
    const optimizer = new Optimizer();
    if (tables) await optimizer.loadTables(tables, 'throw');
    const history = await optimizer.workloads.read([]);
    const usual = { type: 'QUERY', state: 'done', isDryRun: false, isCacheHit: false, tables: [], bytesBilled: TIB };
    for (const [index, job] of jobs.entries())
      history.add({
        ...usual,
        id: `job_${index}`,
        createdMs: Date.UTC(2026, 5, 1 + index),
        ...(typeof job === 'string' ? { sql: job } : job),
      });
    const report = await optimizer.workloads.report(history, { folders: [folder], ...request });
    const short = (file) => path.relative(folder, file).replaceAll(path.sep, '/');
    const places = report.groups.map(({ file, line, match, possibleFiles = [] }) =>
      file ? `${short(file)}:${line} ${match}` : possibleFiles.map(short).sort().join(' or '),
    );
    return { ...report, places };
  }

  const SCRIPT = `DECLARE last DATE DEFAULT (SELECT MAX(day) FROM shop.days);
BEGIN
  FOR r IN (SELECT name FROM shop.regions) DO
    IF r.name != '' THEN
      DELETE FROM shop.sales WHERE region = r.name;
    END IF;
  END FOR;
  ${TOTALS};
END`;
  const TEMPLATE =
    "SELECT id, total FROM `{{ params.project }}.shop.orders_{{ ds_nodash }}`\nWHERE day = '{{ ds }}' AND total > {{ least }}{% if paid %} AND is_paid{% endif %} ORDER BY id";
  const INSERT = `INSERT INTO reports.sales ${TOTALS}`;
  const EDITED = TOTALS.replace('GROUP', 'AND is_paid GROUP');
  const STAGED =
    'merge into `p`.`marts`.`sales` as d using (select * from `p`.`marts`.`sales__dbt_tmp`) as s on false when not matched then insert row';
  const dataform = (name) => ({
    dataform_workflow_execution_action_id_schema: 'marts',
    dataform_workflow_execution_action_id_name: name,
  });
  const SQLX =
    'config { type: "table", name: "sales" }\nSELECT region, SUM(total) AS sales, ${f.margin()} FROM ${ref("orders")} GROUP BY 1';

  const CASES = [
    [
      'a statement among others',
      { 'a.sql': `SELECT 1;\n\n-- Sales\n${TOTALS};\nSELECT 2` },
      `/* run 7 */ ${TOTALS.replaceAll(' ', '\n')}`,
      'a.sql:4 exact',
    ],
    ['a file with a byte-order mark and CRLF', { 'a.sql': `\uFEFF\r\n${TOTALS}\r\n` }, TOTALS, 'a.sql:2 exact'],
    [
      'other values, lists and shards',
      { 'a.sql': 'SELECT a FROM d.e_20260101 WHERE b IN (1, 2) AND c > -1' },
      'select a from `d.e_20260607` where b in (7) and c > 5',
      'a.sql:1 similar',
    ],
    [
      'an exact text before a similar one',
      { 'a.sql': TOTALS.replace('06-01', '05-01'), 'b.sql': TOTALS },
      TOTALS,
      'b.sql:1 exact',
    ],
    [
      'the file with more of its values',
      { 'de.sql': `${TOTALS} HAVING region = 'DE'`, 'us.sql': `${TOTALS} HAVING region = 'US'` },
      `${TOTALS.replace('01', '09')} HAVING region = 'US'`,
      'us.sql:1 similar',
    ],
    ['no file where two fit', { 'a.sql': TOTALS, 'b.sql': TOTALS }, TOTALS, 'a.sql or b.sql'],
    ['the copy with its comment', { 'a.sql': `-- A\n${TOTALS}`, 'b.sql': `-- B\n${TOTALS}` }, `-- B\n${TOTALS}`, 'b.sql:2 exact'],
    [
      'a file that leaves out the project',
      { 'a.sql': TOTALS },
      TOTALS.replace('shop.orders', '`my-project-7.shop.orders`'),
      'a.sql:1 similar',
    ],
    ['a job that leaves out the project', { 'a.sql': TOTALS.replace('shop.', 'my-project.shop.') }, TOTALS, 'a.sql:1 similar'],
    [
      'a file that names the project of only some tables',
      { 'a.sql': 'SELECT o.id, z.name FROM `{{ project }}.shop.orders` o, shop.items JOIN public.geo.zones z USING (zone)' },
      'SELECT o.id, z.name FROM `p`.`shop`.`orders` o, `p.shop.items` JOIN public.geo.zones z USING (zone)',
      'a.sql:1 similar',
    ],
    [
      'the file that names the project before one that does not',
      { 'a.sql': TOTALS, 'b.sql': TOTALS.replace('shop.', 'prod.shop.') },
      TOTALS.replace('shop.', 'prod.shop.').replace('06-01', '06-02'),
      'b.sql:1 similar',
    ],
    ['no file for another project', { 'a.sql': TOTALS.replace('shop.', 'dev.shop.') }, TOTALS.replace('shop.', 'prod.shop.'), ''],
    ['no file for another dataset', { 'a.sql': TOTALS }, TOTALS.replace('shop.', 'prod.store.'), ''],
    ['no file for another table', { 'a.sql': TOTALS }, TOTALS.replace('orders', 'refunds'), ''],
    [
      'no file for other SQL in a string',
      { 'a.sql': "SELECT * FROM EXTERNAL_QUERY('db', 'SELECT a FROM orders')" },
      "SELECT * FROM EXTERNAL_QUERY('db', 'SELECT a FROM refunds')",
      '',
    ],
    ['no file for another filter', { 'a.sql': TOTALS }, EDITED, ''],
    ['no file for a query that only holds its text', { 'a.sql': TOTALS }, `SELECT MAX(sales) FROM (${TOTALS})`, ''],
    ['no file for half of a union', { 'a.sql': TOTALS }, `CREATE TABLE d.t AS (${TOTALS}) UNION ALL (SELECT 'a', 1)`, ''],
    ['a child inside a loop', { 'a.sql': SCRIPT }, 'DELETE FROM shop.sales WHERE region = r.name', 'a.sql:5 exact'],
    ["a loop's query", { 'a.sql': SCRIPT }, 'SELECT name FROM shop.regions', 'a.sql:3 exact'],
    ["a variable's query", { 'a.sql': SCRIPT }, '(SELECT MAX(day) FROM shop.days)', 'a.sql:1 exact'],
    ['a whole script', { 'a.sql': SCRIPT, 'b.sql': TOTALS }, SCRIPT, 'a.sql:1 exact'],
    [
      'a query stored as a table',
      { 'a.sql': TOTALS },
      `CREATE OR REPLACE TABLE d.t PARTITION BY day AS (${TOTALS})`,
      'a.sql:1 exact',
    ],
    ['an inserted query', { 'a.sql': TOTALS }, `INSERT d.t (region, sales) ${TOTALS}`, 'a.sql:1 exact'],
    [
      'a merged query',
      { 'a.sql': TOTALS },
      `MERGE d.t USING (${TOTALS}) s ON FALSE WHEN NOT MATCHED THEN INSERT ROW`,
      'a.sql:1 exact',
    ],
    ['the statement before the query in it', { 'a.sql': TOTALS, 'b.sql': INSERT }, INSERT, 'b.sql:1 exact'],
    [
      'a parameter that was filled in',
      { 'a.sql': TOTALS.replace("'2026-06-01'", '@run_date') },
      TOTALS.replace("'2", "DATE '2"),
      'a.sql:1 similar',
    ],
    [
      'Jinja with a block',
      { 'a.sql': TEMPLATE },
      "SELECT id, total FROM `my-project.shop.orders_20260601` WHERE day = '2026-06-01' AND total > 5 AND is_paid ORDER BY id",
      'a.sql:1 similar',
    ],
    [
      'Jinja without its block',
      { 'a.sql': TEMPLATE },
      "SELECT id, total FROM `p.shop.orders_20260601` WHERE day = '2026-06-01' AND total > 5 ORDER BY id",
      'a.sql:1 similar',
    ],
    ["Python's placeholders", { 'a.sql': TOTALS.replace('shop', '{dataset}') }, TOTALS, 'a.sql:1 similar'],
    [
      'no file for a template that fits anything',
      { 'a.sql': 'SELECT COUNT(*) FROM {{ table }}' },
      'SELECT COUNT(*) FROM d.t',
      '',
    ],
    [
      'no file where a value would be a clause',
      { 'a.sql': 'SELECT id, name, region FROM shop.{{ table }}' },
      'SELECT id, name, region FROM shop.t WHERE a',
      '',
    ],
    [
      'SQL that is cut in a string',
      { 'a.sql': `SELECT 1;\n${TOTALS}` },
      { sql: TOTALS.slice(0, 72), isSqlCut: true },
      'a.sql:2 similar',
    ],
    [
      'wrapped SQL that is cut without a mark',
      { 'a.sql': TOTALS },
      `CREATE TABLE d.t AS (${TOTALS.slice(0, 60)}`,
      'a.sql:1 similar',
    ],
    [
      'no file where two begin alike',
      { 'a.sql': TOTALS, 'b.sql': EDITED },
      { sql: TOTALS.slice(0, 72), isSqlCut: true },
      'a.sql or b.sql',
    ],
    ['no file for a few words', { 'a.sql': TOTALS }, { sql: TOTALS.slice(0, 20), isSqlCut: true }, ''],
    [
      'an edited statement by its table',
      { 'a.sql': `DELETE reports.sales WHERE TRUE;\n${INSERT}` },
      `INSERT INTO reports.sales ${EDITED}`,
      'a.sql:2 destination',
    ],
    ['no file for other SQL into that table', { 'a.sql': INSERT }, 'INSERT INTO reports.sales SELECT x, y FROM backup.copy', ''],
    ['a job with no SQL by its table', { 'a.sql': INSERT }, { destination: 'p.reports.sales' }, 'a.sql:1 destination'],
    [
      'a folder named after the table',
      { 'reports/sales/query.sql': TOTALS, 'old/sales/query.sql': TOTALS },
      { sql: EDITED, destination: 'p.reports.sales$20260601' },
      'reports/sales/query.sql:1 destination',
    ],
    ['no file of another dataset', { 'old/sales/query.sql': TOTALS }, { sql: EDITED, destination: 'p.reports.sales' }, ''],
    ['no file that the project leaves out', { 'bqopt.json': '{"exclude": ["old"]}', 'old/a.sql': TOTALS }, TOTALS, ''],
    [
      'a dbt model, and not its compiled copy',
      { ...DBT, 'models/sales.sql': MODEL, 'target/run/shop/models/sales.sql': build('sales') },
      node('model.shop.sales', build('sales')),
      'models/sales.sql:3 model',
    ],
    [
      'a dbt model by its label',
      { ...DBT, 'models/sales.sql': MODEL, 'models/sales_eu.sql': MODEL },
      { labels: { node_id: 'model_shop_sales_eu' } },
      'models/sales_eu.sql:3 model',
    ],
    [
      'a dbt model with no comment',
      { ...DBT, 'models/sales.sql': MODEL, 'target/compiled/shop/models/sales.sql': COMPILED },
      build('sales'),
      'models/sales.sql:3 similar',
    ],
    [
      'a dbt model by its alias',
      { ...DBT, 'models/a.sql': MODEL.replace("'table'", "'table', alias='sales'") },
      build('sales', COMPILED.replace('GROUP', 'WHERE a GROUP')),
      'models/a.sql:3 model',
    ],
    [
      "the merge of a model's staged rows",
      { ...DBT, 'models/sales.sql': MODEL },
      node('model.shop.sales', STAGED),
      'models/sales.sql:1 model',
    ],
    ['no model of another package', { ...DBT, 'models/sales.sql': MODEL }, node('model.other.sales', build('sales')), ''],
    [
      'no model for its test',
      { ...DBT, 'models/sales.sql': MODEL },
      node('test.shop.unique_sales_region.ab12', `select count(*) from (${COMPILED})`),
      '',
    ],
    [
      'no model for a hook that changes its table',
      { ...DBT, 'models/sales.sql': MODEL },
      node('model.shop.sales', 'MERGE `p`.`marts`.`sales` USING ops.fixes ON is_wrong WHEN MATCHED THEN DELETE'),
      '',
    ],
    [
      'no model for its hook',
      { ...DBT, 'models/sales.sql': MODEL },
      node('model.shop.sales', build('copy', 'SELECT * FROM `p`.`marts`.`sales`')),
      '',
    ],
    [
      'a test with a file',
      { ...DBT, 'tests/no_losses.sql': MODEL },
      node('test.shop.no_losses', `select count(*) from (${COMPILED})`),
      'tests/no_losses.sql:3 model',
    ],
    [
      'a Dataform action',
      { 'workflow_settings.yaml': '', 'definitions/a.sqlx': SQLX },
      { labels: dataform('sales') },
      'definitions/a.sqlx:2 model',
    ],
  ];
  for (const [name, files, job, place] of CASES)
    it(`finds ${name}`, async () => assert.deepEqual((await reportOn(files, [job])).places, [place]));

  const HIDDEN =
    "SELECT region, SUM(total) FROM shop.orders\nWHERE CAST(ordered_at AS STRING) LIKE '2026-06-01%' GROUP BY region";
  const STAR = 'SELECT * FROM shop.visits';
  const tables = 'examples/tables';
  const summaryOf = ({ findings }) => findings.map(({ rule, severity, line }) => `${rule} ${severity} ${line}`);

  it("gives a statement's own findings, at their lines in the file, with rewrites", async () => {
    const { groups } = await reportOn({ 'a.sql': `${STAR};\n${HIDDEN}` }, [HIDDEN], { tables });
    assert.deepEqual(summaryOf(groups[0]), ['unprunable-filter warning 3']);
    assert.deepEqual(
      groups[0].findings[0].rewrites.map(({ name }) => name),
      ['partition-range'],
    );
  });

  it("follows the project's rules, also for a query with no file", async () => {
    const rulesOf = async (files) => (await reportOn(files, [HIDDEN], { tables })).groups.flatMap(summaryOf);
    assert.deepEqual(await rulesOf({}), ['unprunable-filter warning 2']);
    assert.deepEqual(await rulesOf({ 'bqopt.json': '{"rules": {"unprunable-filter": "off"}}' }), []);
  });

  it('raises a hint on an expensive query, and lowers a warning on a cheap one', async () => {
    const { groups, fixFirst } = await reportOn(
      {},
      [
        { sql: STAR, bytesBilled: 100 * TIB },
        { sql: HIDDEN, bytesBilled: 1e8 },
      ],
      { tables },
    );
    assert.deepEqual(groups.map(summaryOf), [['select-star info 1'], ['unprunable-filter hint 2']]);
    assert.deepEqual(
      fixFirst.map(({ rule, spend }) => [rule, spend.dollars]),
      [['select-star', 625]],
    );
  });

  it('raises a finding that lacked a size where the runs are large', async () => {
    const sql = 'SELECT id FROM shop.visits WHERE id NOT IN (SELECT id FROM shop.bots)';
    const findingsAt = async (bytesBilled) => (await reportOn({}, [{ sql, bytesBilled }])).groups[0].findings;
    const [[large], [cheap]] = [await findingsAt(TIB / 10), await findingsAt(1e8)];
    assert.deepEqual([large.severity, cheap.severity], ['info', 'hint']);
    assert.match(large.message, /Write `NOT EXISTS`\. That also keeps the rows whose tested value is NULL\.$/);
  });

  it('finds a sort that only the bill shows to be large', async () => {
    const sorted = { sql: 'SELECT id FROM shop.visits ORDER BY id', tables: ['p.shop.visits'] };
    const rulesAt = async (bytesBilled) => (await reportOn({}, [{ ...sorted, bytesBilled }])).groups.flatMap(summaryOf);
    assert.deepEqual([await rulesAt(TIB), await rulesAt(1e8)], [['large-sort info 1'], []]);
  });

  it('saves only what was billed on demand, and gives no ceiling of the whole bill', async () => {
    const reserved = { sql: HIDDEN, reservation: 'p:US.etl', slotMs: 1e9 };
    const savingOf = async (...jobs) => (await reportOn({}, jobs, { tables })).groups[0].findings[0].saving;
    const { dollars, accuracy, how } = await savingOf({ sql: HIDDEN, bytesBilled: 4 * TIB }, reserved);
    assert.ok(dollars > 0 && dollars < 4 * 6.25, String(dollars));
    assert.equal(accuracy, 'at most');
    assert.match(how, /^1 run billed 4 TiB\./);
    assert.equal(await savingOf(reserved), undefined);
    assert.equal(await savingOf({ sql: HIDDEN, bytesBilled: TIB / 1024 }), undefined);
  });

  it('gives no saving where no size is known', async () => {
    const { fixFirst } = await reportOn({}, ['SELECT * FROM shop.visits', 'SELECT * FROM shop.visits']);
    assert.deepEqual(
      fixFirst.map(({ rule, saving }) => [rule, saving]),
      [['select-star', undefined]],
    );
  });

  it('ranks a finding by all the queries that come from its statement', async () => {
    const jobs = [`INSERT d.a ${HIDDEN}`, `INSERT d.b ${HIDDEN}`, `INSERT d.a ${HIDDEN}`, { sql: STAR, bytesBilled: 2.5 * TIB }];
    const { fixFirst } = await reportOn({ 'a.sql': HIDDEN }, jobs, { tables });
    assert.deepEqual(
      fixFirst.map(({ rule, spend, groups }) => [rule, spend.dollars, groups.length]),
      [
        ['unprunable-filter', 18.75, 2],
        ['select-star', 15.625, 1],
      ],
    );
  });

  it("does not blame a file's findings for what its old text cost", async () => {
    const [old, now] = [HIDDEN.replace(/WHERE.*%'/, ''), HIDDEN].map((query) => `INSERT reports.sales ${query}`);
    const { places, fixFirst } = await reportOn({ 'a.sql': now }, [old, old, now], { tables });
    assert.deepEqual([places, fixFirst.map(({ spend }) => spend.dollars)], [['a.sql:1 destination', 'a.sql:1 exact'], [6.25]]);
  });

  it('checks the SQL that ran where a template hides its table', async () => {
    const { groups } = await reportOn({ 'a.sql': HIDDEN.replace('shop.orders', '{{ params.table }}') }, [HIDDEN], { tables });
    assert.deepEqual(summaryOf(groups[0]), ['unprunable-filter warning undefined']);
    assert.match(groups[0].findings[0].message, /^In the SQL that ran: /);
  });

  it("leads from the worst run's plan to the join in the file", async () => {
    const { workloads } = new Optimizer();
    const history = await workloads.read([{ name: 'job', path: 'examples/nearby-places.job.json' }]);
    const { groups, fixFirst } = await workloads.report(history, { folders: ['examples/nearby-places.sql'] });
    const { line, rewrites } = groups[0].findings.find(({ rule }) => rule === 'spill');
    assert.deepEqual([line, rewrites.map(({ name }) => name), groups[0].worstRun.plan.stages.length > 0], [9, ['split'], true]);
    assert.equal(fixFirst.filter((finding) => finding.line === 9).length, 1);
    const titles = Object.fromEntries(groups[0].findings.map(({ rule, title }) => [rule, title]));
    assert.deepEqual(
      [titles['expensive-join'], titles.spill],
      ['A join produces too many pairs of rows', '5.96 TiB spilled to disk'],
    );
  });

  it('follows a query with no destination across an edit, by its file', async () => {
    const runs = (sql, bytesBilled, user = 'etl@example.com') => Array(7).fill({ sql, bytesBilled, user });
    const reportAfter = (old) => reportOn({ 'a.sql': EDITED }, [...old, ...runs(EDITED, TIB / 5)]);
    const { places, changes } = await reportAfter(runs(TOTALS, TIB));
    assert.deepEqual(places, ['a.sql:1 edited', 'a.sql:1 exact']);
    assert.deepEqual(
      changes.statements.map(({ kind, saving }) => [kind, Math.round(saving.dollars)]),
      [['shrunk', 35]],
    );
    for (const other of [runs(TOTALS, TIB, 'analyst@example.com'), runs(TOTALS.replace('orders', 'refunds'), TIB)])
      assert.deepEqual((await reportAfter(other)).places, ['', 'a.sql:1 exact']);
  });

  it('leads to the file whose exact text ran, where the last run fits several', async () => {
    const [eu, us, asia] = ['EU', 'US', 'ASIA'].map((region) => `SELECT a FROM d.sales WHERE region = '${region}'`);
    assert.deepEqual((await reportOn({ 'eu.sql': eu, 'us.sql': us }, [us, eu, asia])).places, ['eu.sql:1 similar']);
  });

  it('finds a text that was cut to a round length or before dots, and no shorter query', async () => {
    const wide = `SELECT ${Array.from({ length: 60 }, (_, at) => `column${at}`).join(', ')} FROM d.wide`;
    const placeOf = async (sql) => (await reportOn({ 'wide.sql': wide }, [sql])).places[0];
    for (const cut of [wide.slice(0, 200), `${wide.slice(0, 203)}...`]) assert.equal(await placeOf(cut), 'wide.sql:1 similar');
    assert.equal(await placeOf(wide.slice(0, 201)), '');
  });

  it("leads a query in a model's name to the model, unless another job builds it", async () => {
    const [files, other] = [{ ...DBT, 'models/sales.sql': MODEL }, node('model.shop.sales', 'SELECT x FROM d.y')];
    assert.deepEqual((await reportOn(files, [other])).places, ['models/sales.sql:1 model']);
    const both = await reportOn(files, [other, node('model.shop.sales', build('sales'))]);
    assert.deepEqual(both.places.sort(), ['', 'models/sales.sql:3 model']);
  });

  it('sums by the tables that the SQL names, where the jobs list none', async () => {
    const { tables, notes } = await reportOn({}, [
      TOTALS,
      'WITH c AS (SELECT a FROM `p.shop.orders`) SELECT a FROM c, shop.users',
    ]);
    assert.deepEqual(
      tables.map(({ name, runs, dollars }) => [name, runs, dollars]),
      [
        ['p.shop.orders', 2, 12.5],
        ['shop.users', 1, 6.25],
      ],
    );
    assert.match(notes.join(), /tables were taken from the SQL\./);
  });

  it("names a query by its file, and dates an edited query's old text", async () => {
    const { groups } = await reportOn({ 'sales.sql': EDITED }, [TOTALS, TOTALS, EDITED]);
    assert.deepEqual(
      groups.map(({ title }) => title),
      ['sales.sql (until Jun 2)', 'sales.sql'],
    );
  });

  it('says when no query is in the files', async () => {
    assert.match((await reportOn({}, [TOTALS])).notes.join(), /None of these queries was found/);
  });

  it('says when the jobs ran, for a period that has none', async () => {
    const { notes } = await reportOn({}, [TOTALS], { period: { startMs: Date.UTC(2026, 6) } });
    assert.deepEqual(notes, ['No job ran in this period. The jobs are from Jun 1, 2026.']);
  });

  it('stops when it is cancelled', async () => {
    const cancelling = new AbortController();
    const onStep = (step) => step.startsWith('Finding') && cancelling.abort();
    await assert.rejects(reportOn({ 'a.sql': TOTALS }, [TOTALS], { onStep, signal: cancelling.signal }), { name: 'AbortError' });
  });
});
