import assert from 'node:assert/strict';
import { NO_TABLES } from '../../src/catalog/metadata';
import { mergeRange } from '../../src/rewrites/merge-range/merge-range';
import { attempt, Refusal } from '../../src/rewrites/refusal';
import { assertShare, itHolds } from '../harness/cases';
import { runAfter } from '../harness/compare';
import { rewriteText } from '../harness/product';
import { bytesRead } from '../judge/bytes-read';
import { datasetOf, runScript } from '../judge/judge';
import { verdictOn } from '../judge/verdict';
import { SHOP } from '../rules/marks';
import { datedTables, layouts, PLACES, rulesIn, TEN_DAYS } from './support/dated-tables';

const EXACT = {
  equal: ['t.day = s.day', '(s.day = t.day)', 't.day = DATE(s.ts)', 't.day = IFNULL(DATE(s.ts), s.day)'],
  'equal or NULL': ['t.day IS NOT DISTINCT FROM s.day', '(t.day = s.day OR (s.day IS NULL AND t.day IS NULL))'],
  ordered: ['t.day >= s.day', 's.day < t.day AND t.day <= DATE(s.ts)', 't.day BETWEEN s.day AND DATE(s.ts)'],
};
const SOURCES = [
  'd.fresh AS s',
  'd.fresh AS s',
  '(SELECT * FROM d.fresh WHERE v > 2) AS s',
  '(SELECT * FROM d.fresh WHERE FALSE) AS s',
  '(SELECT id AS n, id, day, ts, MAX(v) AS v FROM d.fresh GROUP BY n, id, day, ts) AS s',
  '(\n  WITH f AS (SELECT id, day, ts, v + 1 AS v FROM d.fresh) -- note\n  SELECT * FROM f\n) s',
];

function changeOf(dice) {
  const kind = dice.pick([...Object.keys(EXACT), 'equal', 'key alone']);
  const terms = [
    't.id = s.id',
    ...(kind in EXACT ? [dice.pick(EXACT[kind])] : []),
    ...dice.some(0, 1, () => dice.pick(['s.v > 1', 't.v != s.v', '(s.v < 4 OR s.v IS NULL)'])),
  ];
  const on = (dice.chance(50) ? terms : terms.toReversed()).join(dice.pick([' AND ', '\n  AND ']));
  const source = dice.pick(SOURCES);
  const verb = kind === 'key alone' ? 'MERGE' : dice.pick(['MERGE', 'MERGE', 'UPDATE', 'DELETE']);
  if (verb === 'UPDATE')
    return { kind, verb, sql: `UPDATE d.facts AS t SET v = s.v + 10, day = s.day FROM ${source} WHERE ${on}` };
  if (verb === 'DELETE')
    return { kind, verb, sql: `DELETE FROM d.facts AS t WHERE EXISTS (SELECT 1 FROM ${source} WHERE ${on})` };
  const matched = dice.pick(['WHEN MATCHED THEN UPDATE SET v = s.v + 10', 'WHEN MATCHED AND s.v > 3 THEN DELETE']);
  const insert = 'WHEN NOT MATCHED THEN INSERT (id, day, v) VALUES (s.id, s.day, s.v)';
  const bySource = "WHEN NOT MATCHED BY SOURCE AND t.day >= '2024-01-04' THEN DELETE";
  const clauses = dice.pick(
    kind === 'key alone' ? [[matched, insert]] : [[matched], [insert], [matched, insert], [matched, insert, bySource]],
  );
  return { kind, verb, sql: `MERGE INTO d.facts AS t\nUSING ${source}\nON ${on}\n${clauses.join('\n')}` };
}

describe('merge-range', () => {
  itHolds(
    'leaves the same tables',
    60,
    async ({ dice, data, dataset, catalog }, tally) => {
      const { kind, verb, sql } = changeOf(dice);
      const text = dice.pick(PLACES)(sql);
      const known = layouts(dice.chance(50) ? catalog : undefined);
      const made = attempt(() => rewriteText(mergeRange, text, { catalog: known }));
      if (made instanceof Refusal) return tally.add(`refused: ${made.code}`);
      const report = `\n\n${text}\n\n${made.sql}`;
      assert.equal(made.assumes.length > 0, kind === 'key alone', `${made.assumes}${report}`);
      assert.ok(!rulesIn(made.sql, known).includes('missing-partition-filter'), `The finding stays.${report}`);
      assert.equal(made.sql.split('-- note').length, text.split('-- note').length, report);
      if (kind === 'key alone' && data.rowsMove) return tally.add('assumption broken');
      const verdict = await verdictOn(dataset, text, made.sql);
      assert.ok(['same', 'same-columns'].includes(verdict.kind), `${verdict.kind}: ${verdict.reason}${report}`);
      // Google's evaluator has no MERGE.
      const [before, after] = verdict.outcome
        ? [dataset.snapshot(), verdict.outcome.tables]
        : [await runAfter(data.setUp, 'SELECT 1 AS n'), await runAfter(data.setUp, text)];
      if (!verdict.outcome) assert.deepEqual(await runAfter(data.setUp, made.sql), after, report);
      const rowsOf = (outcome) => JSON.stringify((outcome.tables ?? outcome)['d.facts'].rows);
      tally.add('same', ...(rowsOf(before) === rowsOf(after) ? [] : [`changed rows: ${verb}`, `changed rows: ${kind}`]));
    },
    (tally, count) => {
      assertShare(tally, 'same', 0.7 * count);
      for (const each of ['MERGE', 'UPDATE', 'DELETE', 'key alone', ...Object.keys(EXACT)])
        assertShare(tally, `changed rows: ${each}`, 1);
    },
    datedTables,
  );

  for (const sql of [
    'MERGE d.facts t USING d.fresh s ON t.id = s.id AND t.day = s.day WHEN MATCHED THEN UPDATE SET v = s.v',
    'MERGE d.facts t USING d.fresh s ON t.id = s.id WHEN NOT MATCHED THEN INSERT (id, day) VALUES (id, day)',
    'UPDATE d.facts t SET v = s.v FROM d.fresh s WHERE t.id = s.id AND t.day = s.day',
    'DELETE d.facts t WHERE EXISTS (SELECT 1 FROM d.fresh s WHERE t.id = s.id AND t.day = s.day)',
  ]) {
    it(`reads 2 partitions of 10 for ${sql}`, async () => {
      const dataset = await datasetOf(TEN_DAYS);
      const made = rewriteText(mergeRange, sql, { catalog: layouts() });
      const [before, after] = [await bytesRead(dataset, sql), await bytesRead(dataset, made.sql)];
      assert.deepEqual([before.tables['d.facts'].partitions, after.tables['d.facts'].partitions], [10, 2]);
      assert.ok(after.bytes < before.bytes / 3);
    });
  }

  it('is not misled by a NaN where the layout is stale, and reads the source once', async () => {
    const dataset = await datasetOf(`CREATE TABLE d.facts AS SELECT day FROM UNNEST([1, 2, 3]) AS day;
      CREATE TABLE d.s AS SELECT x FROM UNNEST([2, CAST('nan' AS FLOAT64)]) AS x`);
    const sql = 'DELETE d.facts t WHERE EXISTS (SELECT 1 FROM d.s WHERE s.x = t.day)';
    const made = rewriteText(mergeRange, sql, { catalog: layouts() });
    assert.equal((await runScript(dataset, made.sql)).tables['d.facts'].rows.length, 2);
    assert.equal(made.sql.match(/d\.s\b/g).length, 1);
  });

  it('stores a column of the source under another name if a table may not have its name', async () => {
    const dataset = await datasetOf(TEN_DAYS);
    const source = '(SELECT id, day AS _PARTITIONDATE, v FROM d.fresh) s';
    const sql = `UPDATE d.facts t SET v = s.v + 10 FROM ${source} WHERE t.id = s.id AND t.day = s._PARTITIONDATE`;
    const made = rewriteText(mergeRange, sql, { catalog: layouts() });
    assert.match(made.sql, /TABLE bqopt_source AS \(\s*SELECT\s+id,\s+_PARTITIONDATE AS bqopt_partition,/);
    assert.equal((await verdictOn(dataset, sql, made.sql)).kind, 'same');
    assert.equal((await bytesRead(dataset, made.sql)).tables['d.facts'].partitions, 2);
  });

  const MERGE =
    'MERGE shop.orders o USING n ON o.id = n.id AND o.ordered_at = n.ordered_at WHEN MATCHED THEN UPDATE SET total = n.total';
  const rewritten = (sql) => rewriteText(mergeRange, sql, { catalog: SHOP });

  it('keeps what reads @@row_count next to its statement', () => {
    assert.match(
      rewritten(`DECLARE n INT64;\n${MERGE};\nSET n = @@row_count;\nSELECT n`).sql,
      /n\.total;\n {2}SET n = @@row_count;\nEND;\n\nDROP TABLE bqopt_source;\nSELECT n$/,
    );
    assert.match(rewritten(`${MERGE};\nSELECT @@row_count`).sql, /SELECT @@row_count;\nEND$/);
  });

  it('copies no temporary table, and takes names that the file lacks', () => {
    const { sql } = rewritten(`CREATE TEMP TABLE n AS SELECT 1 AS bqopt_source;\n${MERGE}`);
    assert.equal(sql.match(/CREATE/g).length, 1);
    assert.match(sql, /BETWEEN bqopt2_min_ordered_at AND bqopt2_max_ordered_at/);
  });

  it("stores only the columns in use, under the source's own filter", () => {
    assert.match(
      rewritten(MERGE.replace('ON', "ON n.day = '2026-01-01' AND")).sql,
      /SELECT day, id, ordered_at, total\n {2}FROM n\n {2}WHERE n\.day = '2026-01-01'\n/,
    );
  });

  for (const [sql, assumption] of [
    [MERGE.replace('USING n', 'USING (SELECT * FROM shop.orders WHERE id = 1) n'), /Nothing else writes to `shop.orders`/],
    [
      `${MERGE.replace('USING n', 'USING (SELECT *, CURRENT_DATE() AS d FROM m) n')}, region = STRING(CURRENT_TIMESTAMP)`,
      /read the current time/,
    ],
    [MERGE.replace('AND o.ordered_at = n.ordered_at', '{% if x %} $& {% endif %}'), /A row's .* never changes/],
    [MERGE.replace('MATCHED', 'MATCHED AND n.tags IS NULL'), /`n.tags` is never a NULL array/],
  ])
    it(`says ${assumption}`, () => assert.match(rewritten(sql).assumes.join(), assumption));

  const byKey = (source, matched = 'WHEN MATCHED THEN UPDATE SET total = n.total') =>
    `MERGE shop.orders o USING ${source} n ON o.id = n.id ${matched} WHEN NOT MATCHED THEN INSERT (id, ordered_at) VALUES (n.id, n.at_time)`;

  it('goes by what the SQL shows of moving rows, and not by a name', () => {
    const sql = 'CREATE TABLE d.t (id INT64, updated_at DATE) PARTITION BY updated_at;\nMERGE d.t USING n ON t.id = n.id';
    const { assumes } = rewritten(`${sql} WHEN NOT MATCHED THEN INSERT (id, updated_at) VALUES (id, updated_at)`);
    assert.match(assumes.join(), /`updated_at` never changes/);
    assert.match(rewritten(byKey('(SELECT id, total, ANY_VALUE(t) AS at_time FROM m GROUP BY 1, 2)')).assumes.join(), /never/);
    assert.match(rewritten(byKey('m', 'WHEN MATCHED THEN UPDATE SET ordered_at = n.at_time')).assumes.join(), /never/);
  });

  it('says that `INSERT ROW` does not show the name of a column, and takes no cast value for an array', () => {
    assert.match(
      rewritten('MERGE shop.orders o USING n ON o.id = n.id WHEN NOT MATCHED THEN INSERT ROW').assumes.join(),
      /has a column named `ordered_at`/,
    );
    assert.deepEqual(rewritten(MERGE.replace('n.ordered_at', 'CAST(n.t AS TIMESTAMP)')).assumes, []);
  });

  for (const [sql, reason] of [
    [byKey('(SELECT id, total, CURRENT_TIMESTAMP() AS at_time FROM m)'), /CURRENT_TIMESTAMP\(\)` can differ/],
    [byKey('(SELECT *, @run_time AS at_time FROM m)'), /`@run_time` can differ/],
    [
      byKey('(WITH g AS (SELECT id, 1 AS total, MIN(t) AS t FROM m GROUP BY id) SELECT id, total, t AS at_time FROM g)'),
      /`MIN\(t\)`/,
    ],
    [byKey('(SELECT * FROM (SELECT *, MAX(t) OVER (PARTITION BY id) AS at_time FROM m))'), /can differ/],
    [byKey('m', 'WHEN MATCHED AND n.at_time > o.ordered_at THEN UPDATE SET total = 0'), /can change/],
    ...[
      'n.at_time BETWEEN o.ordered_at AND o.ordered_at + INTERVAL 2 DAY',
      'TIMESTAMP_ADD(o.ordered_at, INTERVAL n.days DAY) = n.at_time',
      'o.ordered_at + INTERVAL 1 DAY = n.at_time',
    ].map((test) => [byKey('m', `AND ${test} WHEN MATCHED THEN DELETE`), /can change/]),
    [byKey('m', 'WHEN MATCHED THEN UPDATE SET ordered_at = LEAST(o.ordered_at, n.at_time)'), /can change/],
    [byKey('m', 'WHEN MATCHED THEN UPDATE SET o.ordered_at = CURRENT_TIMESTAMP()'), /can change/],
    [
      'CREATE TABLE d.t (id INT64) PARTITION BY _PARTITIONDATE; MERGE d.t USING n ON t.id = n.id WHEN NOT MATCHED THEN INSERT ROW',
      /a later `_PARTITIONDATE`/,
    ],
    [`${MERGE} WHEN NOT MATCHED BY SOURCE THEN DELETE`, /can change rows in every partition/],
    ['MERGE shop.orders o USING n ON o.id = n.id WHEN MATCHED THEN DELETE', /does not compare or fill/],
    [
      'MERGE shop.orders o USING n ON o.id = n.id WHEN NOT MATCHED THEN INSERT (id, ordered_at) VALUES (id, CURRENT_TIMESTAMP())',
      /does not compare or fill/,
    ],
    [
      'MERGE shop.orders o USING n ON o.id = n.id OR o.ordered_at = n.ordered_at WHEN MATCHED AND n.id > ? THEN DELETE',
      /positional/,
    ],
    ['DELETE shop.orders o WHERE NOT EXISTS (SELECT 1 FROM n WHERE n.ordered_at = o.ordered_at)', /does not compare or fill/],
    ['DELETE shop.orders o WHERE EXISTS (SELECT COUNT(*) FROM n WHERE n.ordered_at = o.ordered_at)', /does not compare or fill/],
    [MERGE.replace('USING n', 'USING (SELECT id, ordered_at, total, 1 FROM m) n'), /column 4 has no name/],
    [MERGE.replace('USING n', 'USING (SELECT ordered_at, _PARTITIONTIME, {{ columns() }} AS id FROM m) n'), /cannot be stored/],
    [MERGE.replace('n.ordered_at', 'n._PARTITIONTIME'), /would not have `_PARTITIONTIME`/],
    [`REPEAT ${MERGE}; UNTIL @@row_count = 0 END REPEAT`, /@@row_count/],
  ])
    it(`refuses ${sql}`, () => assert.throws(() => rewritten(sql), reason));

  it('has no site without a known layout', () =>
    assert.throws(() => rewriteText(mergeRange, MERGE, { catalog: NO_TABLES }), /no site/));
});
