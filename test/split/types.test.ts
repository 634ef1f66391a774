import assert from 'node:assert/strict';
import { metadataOf } from '../harness/judged';
import { splitText } from '../harness/product';
import { datasetOf, runScript } from '../judge/judge';
import { evaluated, itKeepsResults } from './judged';

const SHOP = `
  CREATE TABLE d.size AS SELECT id, id * 10 AS size, DATE '2025-03-01' + id AS day, NUMERIC '0' AS fee, 'Oslo' AS town FROM UNNEST([1, 2, 3]) AS id;
  CREATE TABLE d.box AS SELECT id, id + 5 AS depth, DATETIME(DATE '2025-03-01' + id) AS sent, 0.0 AS rate FROM UNNEST([2, 3, 4]) AS id;
  CREATE TABLE d.depot (id INT64, place STRING COLLATE 'und:ci');
  INSERT d.depot VALUES (1, 'OSLO');`;

describe('A path in one pair of backticks is its own alias:', () => {
  itKeepsResults(SHOP, [
    'SELECT size, depth FROM `p.d.size` JOIN `p.d.box` USING (id) WHERE id > 1',
    'SELECT size, depth FROM `p.d.size` FULL JOIN `d.box` USING (id)',
    'SELECT * FROM `p.d.size` JOIN p.`d.box` USING (id)',
    'SELECT * FROM `p.d.size` CROSS JOIN `p.d.box`',
    'SELECT `p.d.size`.id, depth FROM `p.d.size` JOIN `p.d.box` ON `p.d.size`.id < `p.d.box`.id',
    'SELECT size.size FROM `p.d`.size JOIN `p.d.box` USING (id)',
  ]);

  it('and its input is still chosen by its short name', async () => {
    const { summary } = await evaluated(SHOP, 'SELECT depth FROM `p.d.size`, `p.d.box`', { bucket: 'box' });
    assert.match(summary.work[0], /by rows of `box`/);
  });
});

describe('A filter crosses a key or a union only where the types allow:', () => {
  const parameters = { town: "'Oslo'" };
  itKeepsResults(SHOP, [
    'SELECT s.id FROM d.size s JOIN d.box b ON s.fee = b.rate WHERE b.rate < 1e-12',
    'SELECT s.id FROM d.size s JOIN d.box b ON s.day = b.sent WHERE EXTRACT(MINUTE FROM b.sent) = 0',
    ["SELECT s.id FROM d.size s JOIN d.box b ON s.day = b.sent WHERE b.sent < '2025-03-03 08:00:00'", 'unassigned-filter'],
    "SELECT s.id FROM d.size s JOIN d.box b ON s.day = b.sent WHERE b.sent < DATETIME '2025-03-03 08:00:00'",
    "SELECT p.id FROM d.depot p JOIN d.size s ON IF(p.place = s.town, TRUE, FALSE) WHERE p.place = 'oslo'",
    ['SELECT * FROM (SELECT s.fee FROM d.size s, d.box UNION ALL SELECT rate FROM d.box) WHERE fee < 1e-12', 'unassigned-filter'],
    "SELECT * FROM (SELECT s.town FROM d.size s, d.box UNION ALL SELECT place FROM d.depot) WHERE town = 'oslo'",
    "SELECT * FROM (SELECT s.day FROM d.size s, d.box UNION ALL SELECT sent FROM d.box) WHERE day > '2025-03-03'",
    ['SELECT a.id FROM d.size a JOIN d.size b USING (town) WHERE a.town = @town', undefined, { parameters }],
  ]);

  const filteredStages = async (condition, before = '') => {
    const { plan } = await splitText(
      `${before}SELECT a.x, b.y FROM d.a a JOIN d.b b ON a.created_at = b.created_at WHERE ${condition}`,
    );
    return plan.staging.stages.filter(({ filters }) => filters.length > 0).length;
  };
  it('so a date crosses with no metadata', async () => {
    for (const date of ["'2025-03-01'", "DATE '2025-03-01'", 'CURRENT_DATE() - 1', 'DATE_SUB(@day, INTERVAL 1 DAY)'])
      assert.equal(await filteredStages(`a.created_at >= ${date}`), 2, date);
    assert.equal(await filteredStages('DATE(a.created_at) = @day'), 2);
    assert.equal(await filteredStages('a.created_at = @day AND DATE(a.seen) = @DAY'), 2);
    assert.equal(await filteredStages('a.created_at = since', 'DECLARE since DATE; '), 2);
  });
  it("and a column's name decides nothing", async () => {
    assert.equal(await filteredStages('a.created_at = since', 'DECLARE since STRING; '), 1);
  });
});

describe('No partial sum overflows where the whole does not:', () => {
  const LEDGER = `
    CREATE TABLE d.entry AS SELECT n, s * 8000000000000000000 AS cents, NUMERIC '8e28' AS big, s * BIGNUMERIC '4e38' AS huge, INTERVAL n DAY AS wait
      FROM UNNEST([1, 2, 3, 4]) AS n, UNNEST([IF(n < 3, 1, -1)]) AS s;
    CREATE TABLE d.copy AS SELECT n FROM UNNEST([1, 2, 3]) AS n;`;
  const sumOf = (aggregate) => `SELECT ${aggregate} AS v FROM d.entry e, d.copy c`;
  const options = { chunks: 40 };
  const aggregates = ['SUM(e.cents)', 'AVG(ABS(e.cents))', 'AVG(e.big)', 'SUM(e.huge)', 'SUM(e.wait)', 'AVG(NULL)', 'SUM(NULL)'];
  itKeepsResults(
    LEDGER,
    aggregates.map((aggregate) => [sumOf(aggregate), undefined, options]),
  );

  it('so a sum of unknown type waits for the end, and the header says how to avoid that', async () => {
    const { plan, summary } = await evaluated(LEDGER, sumOf('SUM(e.n)'));
    assert.equal(plan.finish.kind, 'general');
    assert.match(summary.work.at(-1), /partial sums instead, if the type in `SUM\(e.n\)` were known/);
    for (const aggregate of ['SUM(CAST(e.n AS INT64))', 'SUM(IF(e.n > 1, 1, 0))'])
      assert.equal((await evaluated(LEDGER, sumOf(aggregate))).plan.finish.kind, 'partial');
  });
});

describe('A merged sum', () => {
  const stockOf = (amount) => `
    CREATE TABLE d.stock AS SELECT n, ${amount} AS amount FROM UNNEST([1, 2, 4]) AS n;
    CREATE TABLE d.shelf AS SELECT 1 AS least;
    CREATE VIEW d.stocked AS SELECT * FROM d.stock;`;
  const FROM = 'FROM d.stock s JOIN d.shelf f ON s.n >= f.least';
  const AMOUNTS = ['n', "n / NUMERIC '8'", "n / BIGNUMERIC '3'", 'n / 8'];

  it('takes no type from the metadata of a view whose table the script replaces', async () => {
    const sql = `CREATE OR REPLACE TABLE d.stock AS SELECT 1 AS n, 2.5 AS amount;
      SELECT SUM(amount) AS total FROM d.stocked s §JOIN d.shelf f ON s.n >= f.least`;
    const { plan } = await splitText(sql, { catalog: metadataOf(await datasetOf(stockOf('n'))) });
    assert.equal(plan.finish.kind, 'general');
  });

  for (const believed of AMOUNTS.slice(0, 2)) {
    it(`does not compile where the type is no longer that of ${believed}`, async () => {
      const sql = `SELECT AVG(s.amount + 1) AS mean ${FROM}`;
      const { script } = await evaluated(stockOf(believed), sql, { hasMetadata: true });
      for (const actual of AMOUNTS.filter((amount) => amount !== believed))
        await assert.rejects(runScript(await datasetOf(stockOf(actual)), script), /does not coerce/, actual);
    });
  }

  it('is stored once for SUM and AVG, on lines that stay short', async () => {
    const sql = `SELECT f.least, SUM(s.amount) AS total, AVG(amount) AS mean, COUNT(s.amount) AS n, AVG(s.n) - AVG(s.amount) / SUM(s.n) AS odd ${FROM} GROUP BY 1 HAVING AVG(s.n) > 0 AND AVG(s.amount) > 0 ORDER BY AVG(s.n)`;
    const { script } = await evaluated(stockOf(AMOUNTS[1]), sql, { hasMetadata: true });
    assert.doesNotMatch(script, /bqopt_(sum|count)_3|.{111}| $/m);
  });
});

describe('A LIMIT and OFFSET that add up to more than an INT64', () => {
  it('are left for the end', async () => {
    const { script } = await splitText('SELECT depth FROM d.size, d.box ORDER BY depth LIMIT 9223372036854775806 OFFSET 2');
    assert.deepEqual(script.match(/LIMIT [1-9].*/g), ['LIMIT 9223372036854775806 OFFSET 2;']);
  });
});

describe('A subquery in ON that reads no table gets none:', () => {
  itKeepsResults(SHOP, [
    'WITH gap AS (SELECT 1 AS n) SELECT s.id FROM d.size s JOIN d.box b ON s.id + (SELECT n FROM gap) < b.id',
    'WITH one AS (SELECT 1 AS n), gap AS (SELECT * FROM one) SELECT s.id, b.id AS other FROM d.size s LEFT JOIN d.box b ON s.id = b.id AND b.id IN (WITH two AS (SELECT 2 AS m) SELECT n + m FROM gap, two)',
    'WITH gap AS (SELECT 1 AS n) SELECT s.id FROM d.size s JOIN d.box b ON EXISTS (SELECT 1 FROM gap g WHERE s.id + g.n = b.id)',
  ]);
  it('and a random one is refused', () =>
    assert.rejects(splitText('SELECT 1 AS n FROM d.size s JOIN d.box b ON s.id < (SELECT RAND())'), { code: 'unrepeatable' }));
});

describe("A view's NULL array", () => {
  const VIEWS = `
    CREATE TABLE d.cart AS SELECT id, ARRAY<INT64>[] AS parts FROM UNNEST([1, 2]) AS id;
    CREATE TABLE d.one AS SELECT 1 AS least;
    CREATE VIEW d.open AS SELECT id, IF(id = 1, parts, NULL) AS parts, STRUCT(IF(id = 1, parts, NULL) AS spare) AS more FROM d.cart;`;
  const FROM = 'FROM d.open o JOIN d.one n ON o.id >= n.least';
  itKeepsResults(VIEWS, [
    `SELECT COUNT(*) AS n ${FROM} GROUP BY o.parts`,
    `SELECT DISTINCT o.parts ${FROM}`,
    `SELECT COUNT(o.parts) AS n ${FROM}`,
    `WITH u AS (SELECT id, parts AS kept FROM d.open) SELECT COUNT(*) AS n FROM u JOIN d.one n ON u.id >= n.least GROUP BY u.kept`,
  ]);

  for (const sql of [
    `SELECT COUNT(*) AS n ${FROM} GROUP BY parts`,
    `SELECT COUNT(*) AS n ${FROM} GROUP BY o.more`,
    `SELECT o.more.spare IS NULL AS none ${FROM}`,
    `SELECT TO_JSON_STRING(o) AS json ${FROM}`,
    `SELECT COUNT(parts) AS n FROM (SELECT * ${FROM})`,
    `SELECT COUNT(*) AS n FROM (SELECT DISTINCT o.* EXCEPT (id) ${FROM})`,
  ]) {
    it(`stops the script where no flag can keep it, and a table's array does not: ${sql}`, async () => {
      await assert.rejects(runScript(await datasetOf(VIEWS), (await splitText(sql)).script), /Cannot store a NULL array/);
      await evaluated(VIEWS.replace('CREATE VIEW', 'CREATE TABLE'), sql);
    });
  }

  it('is no concern where a column is known to be no array', async () => {
    const sql = `WITH u AS (SELECT id + 1 AS next, MAX(id) AS top, ANY_VALUE(id) AS some_id FROM d.open GROUP BY 1)
      SELECT u.next, IFNULL(u.top, u.some_id) AS n, o.id, COUNT(least) AS c FROM u LEFT JOIN d.open o ON u.next > 0, d.one GROUP BY 1, 2, 3`;
    assert.doesNotMatch((await evaluated(VIEWS, sql, { hasMetadata: true })).script, /_is_null|TYPEOF/);
  });
});
