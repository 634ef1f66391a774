import assert from 'node:assert/strict';
import { filterVariable } from '../../src/rewrites/filter-variable/filter-variable';
import { attempt, Refusal } from '../../src/rewrites/refusal';
import { assertShare, itHolds } from '../harness/cases';
import { rewriteText } from '../harness/product';
import { bytesRead } from '../judge/bytes-read';
import { Dataset } from '../judge/dataset';
import { datasetOf } from '../judge/judge';
import { verdictOn } from '../judge/verdict';
import { SHOP } from '../rules/marks';
import { datedTables, layouts, PLACES, rulesIn, TEN_DAYS } from './support/dated-tables';

const FILTERS = {
  scalar: [
    '# >= (SELECT MAX(#) FROM @)',
    '(SELECT MIN(#) FROM @) < #',
    '# = (SELECT # FROM @ ORDER BY id LIMIT 1)',
    '# > COALESCE((SELECT MIN(#) FROM @), "2024-01-03")',
  ],
  two: [
    '# BETWEEN (SELECT MIN(#) FROM @) AND (SELECT MAX(#) FROM @)',
    '# > (SELECT MIN(#) FROM @) AND # <= (SELECT MAX(#) FROM @)',
  ],
  list: [
    '# IN (SELECT # FROM @)',
    '# IN (SELECT MAX(#) FROM @ GROUP BY v)',
    '# IN (SELECT # FROM @ UNION ALL SELECT NULL)',
    'DATE(#) IN (SELECT day FROM @)',
  ],
  joined: ['# >= m.first_seen', 'm.last_seen = #', '# BETWEEN m.first_seen AND IFNULL(m.last_seen, "2024-01-03")'],
  array: ['# IN UNNEST(ARRAY(SELECT # FROM @ WHERE # IS NOT NULL))'],
};

function statementOf(dice) {
  const kind = dice.pick(Object.keys(FILTERS));
  const [table, column] = dice.pick([
    ['d.facts', 'day'],
    ['d.events', 'ts'],
  ]);
  const verb = dice.pick(['SELECT', 'SELECT', 'CTE', 'CTE', ...(kind === 'joined' ? [] : ['UPDATE', 'DELETE']), 'DECLARE']);
  const source =
    verb === 'CTE'
      ? 'picked'
      : dice.pick(['d.fresh', 'd.fresh', '(SELECT * FROM d.fresh WHERE v > 99)', '(SELECT * FROM d.fresh -- note\n)']);
  const filter = [dice.pick(FILTERS[kind]), ...dice.some(0, 1, () => 'v > 1')]
    .join(' AND ')
    .replaceAll('#', column)
    .replaceAll('@', source);
  const joined =
    kind === 'joined'
      ? `${dice.pick([',', ' CROSS JOIN'])} (SELECT MIN(${column}) AS first_seen, MAX(${column}) AS last_seen FROM ${source}) AS m`
      : '';
  const sql = {
    SELECT: `CREATE OR REPLACE TEMP TABLE found AS SELECT id FROM ${table}${joined} WHERE ${filter};\nINSERT d.fresh (v) SELECT id FROM found`,
    CTE: `CREATE OR REPLACE TEMP TABLE found AS\nWITH fresh AS (SELECT * FROM d.fresh),\npicked AS (SELECT * FROM fresh WHERE v > 1),\nold AS (SELECT * FROM ${table})\nSELECT id FROM ${joined ? table : 'old'}${joined} WHERE ${filter}${dice.pick(['', ' UNION ALL SELECT v FROM fresh'])};\nINSERT d.fresh (v) SELECT id FROM found`,
    UPDATE: `UPDATE ${table} SET v = v + 1 WHERE ${filter}`,
    DELETE: `DELETE FROM ${table} WHERE ${filter}`,
    DECLARE: `BEGIN\nDECLARE total DEFAULT (SELECT SUM(v) FROM ${table}${joined} WHERE ${filter});\nINSERT d.fresh (v) VALUES (total);\nEND`,
  }[verb];
  return { kind, verb, sql };
}

describe('filter-variable', () => {
  it('assumes that the subquery does not fail for rows that the statement skipped', () => {
    const sql = "SELECT id FROM shop.orders WHERE DATE(ordered_at) = (SELECT MAX(PARSE_DATE('%F', r.day)) FROM d.runs AS r)";
    assert.match(rewriteText(filterVariable, sql, { catalog: SHOP }).assumes.join(), /No row causes an error in `PARSE_DATE/);
  });

  itHolds(
    'leaves the same tables',
    80,
    async ({ dice, dataset, catalog }, tally) => {
      const { kind, verb, sql } = statementOf(dice);
      const text = dice.pick(PLACES)(sql);
      const known = layouts(dice.chance(50) ? catalog : undefined);
      const made = attempt(() => rewriteText(filterVariable, text, { catalog: known }));
      if (made instanceof Refusal) return tally.add(`refused: ${made.code}`);
      const report = `\n\n${text}\n\n${made.sql}`;
      assert.ok(
        !rulesIn(made.sql, known).includes(`${kind === 'joined' ? 'missing' : 'subquery'}-partition-filter`),
        `The finding stays.${report}`,
      );
      assert.ok(made.sql.split('-- note').length >= text.split('-- note').length, report);
      const verdict = await verdictOn(dataset, text, made.sql);
      assert.equal(verdict.kind, 'same', `${verdict.reason}${report}`);
      const isChanged = JSON.stringify(verdict.outcome.tables) !== JSON.stringify(dataset.snapshot());
      tally.add('same', ...(isChanged ? [`changed rows: ${kind}`, `changed rows: ${verb}`] : []));
    },
    (tally, count) => {
      assertShare(tally, 'same', count);
      for (const each of ['SELECT', 'CTE', 'UPDATE', 'DELETE', 'DECLARE', ...Object.keys(FILTERS)])
        assertShare(tally, `changed rows: ${each}`, 1);
    },
    datedTables,
  );

  for (const filter of [
    'day >= (SELECT MIN(day) FROM d.fresh)',
    'day IN (SELECT day FROM d.fresh)',
    'CAST(day AS DATE) IN (SELECT day FROM d.fresh)',
  ]) {
    it(`reads 2 partitions of 10 for ${filter}`, async () => {
      const dataset = await datasetOf(TEN_DAYS);
      const sql = `SELECT v FROM d.facts WHERE ${filter}`;
      const made = rewriteText(filterVariable, sql, { catalog: layouts() });
      const [before, after] = [await bytesRead(dataset, sql), await bytesRead(dataset, made.sql)];
      assert.deepEqual([before.tables['d.facts'].partitions, after.tables['d.facts'].partitions], [10, 2]);
      assert.ok(after.bytes < before.bytes / 3);
    });
  }

  it('reads one table of a wildcard, with no metadata', async () => {
    const fields = [
      { name: 'n', type: 'INT64' },
      { name: '_TABLE_SUFFIX', type: 'STRING' },
    ];
    const shards = ['20240108', '20240109', '20240110'].map((suffix) => [{ int64Value: 1 }, { stringValue: suffix }]);
    const dataset = await datasetOf(TEN_DAYS, new Dataset().addTable('d.e_*', fields, shards));
    const sql = "SELECT n FROM `d.e_*` WHERE _TABLE_SUFFIX = (SELECT FORMAT_DATE('%Y%m%d', MAX(day)) FROM d.fresh)";
    const made = rewriteText(filterVariable, sql);
    assert.equal((await verdictOn(dataset, sql, made.sql)).kind, 'same');
    assert.equal((await bytesRead(dataset, made.sql)).tables['d.e__'].partitions, 1);
  });

  const QUERY = 'SELECT id FROM shop.orders o WHERE ordered_at > (SELECT MAX(started_at) FROM shop.outages)';
  const rewritten = (sql, context?) => rewriteText(filterVariable, sql, { catalog: SHOP, context });

  it('assumes nothing of an INSERT from other tables, and says what else needs care', () => {
    assert.deepEqual(rewritten(`INSERT t ${QUERY}`).assumes, []);
    assert.match(rewritten(QUERY).assumes.join(), /cannot have a destination table/);
    assert.match(
      rewritten(QUERY.replace('MAX(started_at) FROM shop.outages', 'MAX(ordered_at) FROM shop.orders')).assumes.join(),
      /Nothing else writes/,
    );
    assert.match(
      rewritten(QUERY.replace('started_at) FROM shop.outages', 'ordered_at) FROM unknown')).assumes.join(),
      /`ordered_at` is a column of the subquery's own tables/,
    );
  });

  for (const [sql, reason, context] of [
    [`CREATE VIEW v AS ${QUERY}`, /A view cannot/],
    [QUERY, /A view cannot/, { model: 'view' }],
    [QUERY, /cannot have a destination table/, { model: 'whole' }],
    [`CREATE TABLE FUNCTION f() AS ${QUERY}`, /as an argument/],
    [`WHILE EXISTS (${QUERY}) DO SELECT 1; END WHILE`, /condition of `WHILE`/],
    [QUERY.replace('outages', 'outages x WHERE x.id = o.id'), /reads `o.id`/],
    [QUERY.replace('>', 'NOT IN'), /would skip few|no site/],
    [
      `WITH r AS (SELECT started_at FROM shop.outages WHERE RAND() < 0.5) ${QUERY.replace('shop.outages', 'r')} UNION ALL SELECT 1 FROM r`,
      /read twice/,
    ],
    [QUERY.replace(/WHERE.*/, '{% if x %} $& {% endif %} LIMIT 1'), /template/],
  ])
    it(`refuses ${sql} ${JSON.stringify(context ?? '')}`, () => assert.throws(() => rewritten(sql, context), reason));
});

describe('filter-variable, for a joined row', () => {
  const reading = (row, join = ', m') =>
    `WITH m AS (SELECT MAX(day) AS latest FROM d.fresh${row}) SELECT f.id FROM d.facts AS f${join} WHERE f.day >= m.latest`;

  it('reads 1 partition of 10', async () => {
    const { sql } = rewriteText(filterVariable, reading(''), { catalog: layouts() });
    assert.equal((await bytesRead(await datasetOf(TEN_DAYS), sql)).tables['d.facts'].partitions, 1);
  });

  it('keeps the key of an outer join', () => {
    const sql = 'SELECT f.id FROM (SELECT MAX(day) AS latest FROM d.fresh) m LEFT JOIN d.facts f ON m.latest = f.day';
    assert.match(rewriteText(filterVariable, sql, { catalog: layouts() }).sql, /ON f\.day = bqopt_day AND m\.latest = f\.day/);
  });

  for (const sql of [reading(' GROUP BY id'), reading(' HAVING COUNT(*) > 5'), reading('', ' LEFT JOIN m ON f.id = 1')])
    it(`has no site in ${sql}`, () => assert.throws(() => rewriteText(filterVariable, sql, { catalog: layouts() }), /no site/));
});
