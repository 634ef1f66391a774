import assert from 'node:assert/strict';
import { splitText } from '../harness/product';
import { datasetOf, runScript } from '../judge/judge';
import { evaluated, itKeepsResults } from './judged';

const FARM = `
  CREATE TABLE d.sown AS SELECT 5 AS month, DATE '2025-05-05' AS day, '2025-05-05' AS label, '~north' AS plot, TIMESTAMP '2025-05-05 12:00:00' AS seen, [1, 2] AS beds, STRUCT([3] AS beds) AS spare;
  CREATE TABLE d.rain AS SELECT month, day, DATETIME(day) AS noted, label, TIMESTAMP(DATETIME(day, TIME(hour, 0, 0))) AS seen FROM UNNEST([
    STRUCT(5 AS month, DATE '2025-05-05' AS day, '2025-05-05' AS label, 12 AS hour), (13, DATE '9999-12-31', 'never', 23), (0, DATE '0001-01-01', '', 0)]);
  CREATE TABLE d.plot (name STRING COLLATE 'und:ci');
  INSERT d.plot VALUES ('~north');`;

const joined = (keys, condition) => `SELECT s.month FROM d.sown s JOIN d.rain r ON ${keys} WHERE ${condition}`;

/** The filters that staging puts on the second input. */
async function carriedBy(sql, options) {
  const { plan, outcome } = await evaluated(FARM, sql, options);
  assert.deepEqual(outcome.result.rows, ['["5"]']);
  return plan.staging.stages[1].filters.map(({ text }) => plan.writer.fragment(text));
}

async function assertStops(sql, message, options) {
  const { script } = await splitText(sql);
  await assert.rejects(runScript(await datasetOf(FARM), script, options), message);
  assert.ok(script.search(message) < script.indexOf('CREATE'));
}

describe('A carried filter raises no error on rows that never join:', () => {
  for (const [key, condition] of [
    ['label', "DATE(s.label) >= '2025-01-01'"],
    ['label', "CAST(s.label AS DATE) >= '2025-01-01'"],
    ['label', 'EXTRACT(YEAR FROM DATE(s.label)) = 2025'],
    ['label', "s.label = 'soon' OR DATE(s.label) >= '2025-01-01'"],
    ['month', "DATE(2025, s.month, 1) >= '2025-01-01'"],
  ]) {
    it(condition, async () => {
      assert.deepEqual(await carriedBy(joined(`s.${key} = r.${key}`, condition), { hasMetadata: true }), []);
    });
  }

  for (const [key, condition] of [
    ['day', "DATE_ADD(s.day, INTERVAL 1 DAY) > '2025-01-01'"],
    ['day', "DATE_TRUNC(s.day, WEEK) > '2025-01-01'"],
    ['day', "DATE_TRUNC(s.day, WEEK(FRIDAY)) > '2025-01-01'"],
    ['seen', "DATE(s.seen, 'Asia/Tokyo') > '2025-01-01'"],
    ['seen', "EXTRACT(DATE FROM s.seen AT TIME ZONE 'Asia/Tokyo') > '2025-01-01'"],
  ]) {
    it(`${condition}, which overflows at the calendar's ends`, async () => {
      const sql = joined(`s.${key} = r.${key}`, condition);
      await assert.rejects(evaluated(FARM, sql), { code: 'unassigned-filter', message: /never join/ });
      // Metadata shows that the table has no partitions to miss.
      assert.deepEqual(await carriedBy(sql, { hasMetadata: true }), []);
      for (const hasMetadata of [true, false]) {
        assert.deepEqual(await carriedBy(`${sql} AND r.month >= 0`, { hasMetadata }), ['r.month >= 0']);
      }
    });
  }

  it('nor does one that a later query puts on a function of the key', () =>
    assert.rejects(
      splitText(
        "SELECT * FROM (SELECT DATE_ADD(s.day, INTERVAL 1 DAY) AS due FROM d.sown s JOIN d.rain r USING (day)) WHERE due > '2025-01-01'",
      ),
      { message: /never join/ },
    ));

  it('and one that cannot raise still crosses', async () => {
    for (const hasMetadata of [true, false]) {
      const carried = (keys, condition) => carriedBy(joined(keys, condition), { hasMetadata });
      assert.deepEqual(await carried('s.seen = r.seen', "DATE(s.seen) = '2025-05-05'"), ["DATE(r.seen) = '2025-05-05'"]);
      assert.deepEqual(await carried('s.day = r.day', "DATE_TRUNC(s.day, MONTH) = '2025-05-01'"), [
        "DATE_TRUNC(r.day, MONTH) = '2025-05-01'",
      ]);
      assert.deepEqual(await carried("DATE(s.seen, 'Asia/Tokyo') = r.day", "DATE(s.seen, 'Asia/Tokyo') = '2025-05-05'"), [
        "r.day = '2025-05-05'",
      ]);
    }
  });
});

describe('A filter crosses between a DATE and a DATETIME in a form that suits both:', () => {
  const DAYS = "IN UNNEST(GENERATE_DATE_ARRAY('2025-05-01', '2025-05-09'))";
  for (const [condition, carried] of [
    [`s.day ${DAYS}`, `DATE(r.noted) ${DAYS}`],
    ["DATE_DIFF(s.day, '2025-05-01', DAY) < 9", "DATE_DIFF(DATE(r.noted), '2025-05-01', DAY) < 9"],
    ["DATE_DIFF(s.day, DATE '2025-05-01', DAY) < 9", "DATE_DIFF(r.noted, DATE '2025-05-01', DAY) < 9"],
    ["s.day > '2025-05-01'", "r.noted > '2025-05-01'"],
  ]) {
    it(condition, async () => {
      assert.deepEqual(await carriedBy(joined('s.day = r.noted', condition), { hasMetadata: true }), [carried]);
    });
  }

  itKeepsResults(FARM, [
    joined('s.day = r.noted', `s.day ${DAYS}`),
    joined('s.day = r.noted', "s.day > '2025-05-01'"),
    joined('s.day = r.noted', "DATE_DIFF(s.day, '2025-05-01', DAY) < 9 AND r.month > 0"),
    joined('s.day = r.noted', "EXTRACT(DATE FROM r.noted) > '2025-05-01' AND s.month > 0"),
    [
      joined('s.day = r.noted', 'r.noted > @since AND s.month > 0'),
      undefined,
      { parameters: { since: "'2025-05-01 08:00:00'" } },
    ],
  ]);
});

describe('Without types, the script checks the keys before it reads a row:', () => {
  const COLLATED = "SELECT s.month FROM d.sown s JOIN d.plot p ON s.plot = p.name WHERE s.plot > '2025-01-01'";

  it('it stops at a collation, and metadata settles that', async () => {
    await assertStops(COLLATED, /`s.plot` and `p.name` have a collation/);
    assert.deepEqual(await carriedBy(COLLATED, { hasMetadata: true }), []);
  });

  it('it stops at text under a date function', () =>
    assertStops(joined('s.label = r.label', "DATE(s.label) > '2025-01-01'"), /`r.label` are text/));

  it('it stops at text under a union, which another operand may collate', () =>
    assertStops(
      "SELECT * FROM (SELECT s.plot FROM d.sown s, d.rain UNION ALL SELECT name FROM d.plot) WHERE plot < '2025-01-01'",
      /`s.plot` are text/,
    ));

  it('it stops where a parameter is compared with keys of two types', () =>
    assertStops(joined('s.day = r.noted', 's.day = @day'), /differ in type/, { parameters: { day: "'2025-05-05'" } }));

  it('it passes dates and plain text', async () => {
    const parameters = { day: "'2025-05-05'" };
    for (const key of ['day', 'label']) {
      for (const value of ['@day', "'2025-05-05'"])
        assert.deepEqual(await carriedBy(joined(`s.${key} = r.${key}`, `s.${key} = ${value}`), { parameters }), [
          `r.${key} = ${value}`,
        ]);
    }
  });

  it('it is left out where the filter or the metadata settles the type', async () => {
    const scriptFor = async (date, hasMetadata) =>
      (await evaluated(FARM, joined('s.day = r.day', `s.day > ${date}`), { hasMetadata })).script;
    assert.doesNotMatch(await scriptFor("DATE '2025-01-01'", false), /unknown type/);
    assert.doesNotMatch(await scriptFor("'2025-01-01'", true), /unknown type/);
  });

  itKeepsResults(FARM, [
    "WITH wet AS (SELECT * FROM d.rain) SELECT s.month FROM d.sown s JOIN (SELECT day FROM wet) USING (day) WHERE day > '2025-01-01'",
    "WITH x AS (SELECT * FROM d.rain), y AS (SELECT * FROM x) SELECT * FROM (WITH x AS (SELECT * FROM d.sown) SELECT x.month FROM x JOIN y USING (day) WHERE day > '2025-01-01')",
    "SELECT day FROM d.sown FULL JOIN d.rain USING (day) WHERE day > '2025-01-01'",
  ]);
});

describe('An array path may start with a quoted table path:', () => {
  for (const [sql, rows] of [
    ['SELECT bed FROM `d.sown` JOIN `d.rain` USING (day), `d.sown`.beds AS bed ORDER BY bed', ['["1"]', '["2"]']],
    ['SELECT bed FROM `d.sown` JOIN `d.rain` USING (day), `d.sown`.spare.beds AS bed', ['["3"]']],
    ['SELECT (SELECT SUM(bed) FROM `d.sown`.beds AS bed) AS n FROM `d.sown` JOIN `d.rain` USING (day)', ['["3"]']],
  ]) {
    it(sql, async () => {
      for (const hasMetadata of [true, false])
        assert.deepEqual((await evaluated(FARM, sql, { hasMetadata })).outcome.result.rows, rows);
    });
  }
});

describe('A join that a conditional expression may skip is refused:', () => {
  const COUNT = '(SELECT COUNT(*) FROM d.sown s JOIN d.rain r ON s.day = r.day)';
  for (const sql of [
    `DECLARE n INT64; SET n = IF(TRUE, 1, ${COUNT})`,
    `DECLARE n INT64; SET n = COALESCE(n, 1 + ${COUNT})`,
    `SELECT CASE WHEN TRUE THEN 1 WHEN ${COUNT} > 0 THEN 2 END AS n`,
    `SELECT CASE 1 WHEN 2 THEN ${COUNT} END AS n`,
    `SELECT IFERROR(${COUNT}, 0) AS n`,
    `WITH counted AS ${COUNT} SELECT IFNULL(1, (SELECT * FROM counted)) AS n`,
  ])
    it(sql, () => assert.rejects(splitText(sql), { code: 'statement-kind', message: /may skip this join/ }));

  describe('and one that always runs is not:', () => {
    itKeepsResults(FARM, [
      `SELECT IF(${COUNT} > 0, 1, 2) AS n`,
      `SELECT COALESCE(${COUNT}, 0) AS n`,
      `SELECT CASE WHEN ${COUNT} > 0 THEN 1 END AS n`,
      `WITH counted AS ${COUNT} SELECT IFNULL(1, (SELECT * FROM counted)) AS n FROM counted`,
    ]);
  });
});

it('The check of keys repeats the filter, which a table may require', async () => {
  const { script } = await splitText("SELECT a.day FROM d.t a JOIN d.t b ON a.day = b.day WHERE a.day >= '2026-01-02'");
  for (const alias of ['a', 'b']) assert.ok(script.includes(`WHERE FALSE AND ${alias}.day >= '2026-01-02' LIMIT 0`), script);
});

describe('A column does not take the place of a variable in a carried filter:', () => {
  const SHOP = `CREATE TABLE d.visits AS SELECT 1 AS id, DATE '2025-03-01' AS day;
    CREATE TABLE d.members AS SELECT 1 AS id, DATE '2025-06-01' AS since, DATE '2025-03-01' AS seen;`;
  const SINCE = "DECLARE since DATE DEFAULT '2025-01-01';";
  const SEEN = 'WITH j AS (SELECT m.seen FROM d.visits v §JOIN d.members m ON v.id = m.id)';
  for (const sql of [
    `${SINCE} ${SEEN} SELECT * FROM j WHERE seen >= since`,
    `${SINCE} SELECT v.id FROM d.visits v JOIN d.visits w ON v.day = w.day AND v.day >= since §JOIN d.members m ON m.seen = v.day`,
  ]) {
    it(sql, async () => {
      assert.equal((await evaluated(SHOP, sql, { hasMetadata: true })).outcome.result.rows.length, 1);
      await assert.rejects(runScript(await datasetOf(SHOP), (await splitText(sql)).script), /since is ambiguous/);
    });
  }

  it('nor does an alias', () =>
    assert.rejects(splitText(`DECLARE m DATE; ${SEEN} SELECT * FROM j WHERE seen >= m`), /would hide the variable/));
});
