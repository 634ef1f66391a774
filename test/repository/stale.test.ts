import assert from 'node:assert/strict';
import { edited } from '../../src/syntax/edit';
import { assertShare, itHolds } from '../harness/cases';
import { verdictOn } from '../judge/verdict';
import { AXES, hostileTables, TYPES } from '../rewrites/support/tables';
import { eachWithRepository } from './repository';

const SUGGESTION = /, according to ddl.sql/;

/** `x` and `y` are two columns of one type, and `n` a number. */
const QUERIES = [
  (x, y) => `SELECT a.id, b.id AS other FROM d.a AS a JOIN d.b AS b ON a.${x} BETWEEN b.${x} AND b.${y}`,
  (x, y) => `SELECT a.id, b.id AS other FROM d.a AS a LEFT JOIN d.b AS b ON a.${x} < b.${y} AND b.${x} < a.${y}`,
  (x, y, n) => `SELECT a.id, b.id AS other FROM d.a AS a JOIN d.b AS b ON ABS(a.${n} - b.${n}) <= 2`,
  (x) => `SELECT a.id, (SELECT MAX(b.${x}) FROM d.b AS b WHERE b.k = a.k AND b.${x} <= a.${x}) AS last FROM d.a AS a`,
  (x) => `SELECT a.id, a.k, MAX(b.${x}) AS last FROM d.a AS a JOIN d.b AS b ON b.k = a.k AND b.${x} <= a.${x} GROUP BY 1, 2`,
  (x) => `SELECT a.id, SUM(b.v) AS total FROM d.a AS a JOIN d.a AS b ON b.k = a.k AND b.${x} <= a.${x} GROUP BY a.id`,
  (x, y, n) => `SELECT a.id, COUNT(*) AS n FROM d.a AS a JOIN d.b AS b ON b.${n} BETWEEN a.${n} - 3 AND a.${n} GROUP BY a.id`,
  (x, y, n) => `SELECT b.s, SUM(a.${n}) AS total FROM d.a AS a JOIN d.b AS b ON a.k = b.k GROUP BY b.s`,
  () => 'SELECT a.id, b.id AS other FROM d.a AS a JOIN d.b AS b ON a.ci = b.ci OR a.j = b.j',
  (x, y) => `SELECT a.id, b_id FROM d.a AS a JOIN d.r ON ${x} BETWEEN b_${x} AND b_${y}`,
  (x, y) => `SELECT id, b_id FROM d.r RIGHT JOIN d.a ON ${x} < b_${y} AND b_${x} < ${y}`,
  (x) => `SELECT id, MAX(b_${x}) AS last FROM d.a JOIN d.r ON k = b_k AND b_${x} <= ${x} GROUP BY id`,
  () => 'SELECT id, b_id FROM d.a LEFT JOIN d.r ON k = b_k OR j = b_j',
  () => 'SELECT b_s, SUM(v) AS total FROM d.a JOIN d.r ON k = b_k GROUP BY b_s',
  () => 'SELECT DISTINCT id FROM d.a JOIN d.r ON k = b_k',
  () => 'SELECT DISTINCT a.id FROM d.a AS a JOIN d.b AS b ON a.k = b.k',
  ...['ts1', 'd1', 'dt1'].flatMap((time) => [
    () => `SELECT id FROM d.a WHERE CAST(${time} AS STRING) LIKE '1970-01-0%'`,
    () => `SELECT id FROM d.a WHERE EXTRACT(YEAR FROM ${time}) * 100 + EXTRACT(MONTH FROM ${time}) = 197001`,
    () => `SELECT id FROM d.a WHERE FORMAT_DATE('%Y-%m', DATE(${time})) = '1970-01'`,
    () => `SELECT id FROM d.a WHERE ${time} > (SELECT MIN(${time}) FROM d.b)`,
  ]),
  (x) => `SELECT * FROM d.a WHERE ${x} NOT IN (SELECT ${x} FROM d.b)`,
  () => "SELECT * FROM d.a WHERE REGEXP_CONTAINS(s, '^x')",
];

/** Columns have gone, moved to another table or changed their type, and the key and the layout are made up. */
function staleDdl(dice) {
  const types = [...Object.keys(AXES), 'STRING'];
  const swapped = Object.fromEntries(types.map((type) => [type, dice.chance(35) ? type : dice.pick(types)]));
  const columns = { a: [], b: [], r: [] };
  const partitioning = dice.pick([
    'ts1',
    'd1',
    'dt1',
    'DATE(ts1)',
    'DATE(dt1)',
    'DATE_TRUNC(ts1, MONTH)',
    'TIMESTAMP_TRUNC(d1, DAY)',
  ]);
  const share = dice.pick([0, 25]);
  for (const [table, prefix, other] of [
    ['a', '', 'r'],
    ['b', '', 'b'],
    ['r', 'b_', 'a'],
  ])
    for (const [name, type] of Object.entries(TYPES))
      if (dice.chance(95)) columns[dice.chance(share) ? other : table].push(`${prefix}${name} ${swapped[type]}`);
  return Object.entries(columns).map(
    ([table, list]) =>
      `CREATE TABLE d.${table} (${list.join(', ')}, PRIMARY KEY (k) NOT ENFORCED) PARTITION BY ${partitioning} CLUSTER BY k;`,
  );
}

/** With `d.r`, which is `d.b` under other names, so that a join needs no qualifiers. */
function tables(dice) {
  const renamed = Object.keys(TYPES).map((name) => `${name} AS b_${name}`);
  return { setUp: `${hostileTables(dice).setUp}\nCREATE TABLE d.r AS SELECT ${renamed.join(', ')} FROM d.b;` };
}

describe('Stale files in the repository', () => {
  const { write, read } = eachWithRepository();

  itHolds(
    'change no result: a rewrite gives the same, or names the file and does not compile',
    60,
    async ({ dice, dataset }, tally) => {
      const ddl = staleDdl(dice).join('\n');
      write({ 'ddl.sql': ddl });
      const [{ prefix }, number] = [dice.pick(Object.values(AXES)), dice.pick([AXES.INT64, AXES.FLOAT64, AXES.NUMERIC])];
      const sql = dice.pick(QUERIES)(`${prefix}1`, `${prefix}2`, `${number.prefix}1`);
      const file = await read(sql);
      const split = dice.chance(25) && (await file.splits.write({ chunks: 2 }));
      const results = [
        ...file
          .rewrites()
          .offers.flatMap(({ name, edit, assumes }) => (edit ? { name, text: edited(sql, [edit]), assumes } : [])),
        { name: 'safe fixes', text: file.safeFixes()?.text, assumes: [] },
        { name: 'split', text: split.text, assumes: [] },
      ];
      for (const { name, text, assumes } of results.filter(
        (each) => each.text && each.assumes.every((one) => SUGGESTION.test(one)),
      )) {
        const { kind, reason } = await verdictOn(dataset, sql, text);
        const allowed = ['same', 'original-fails', ...(assumes.length > 0 ? ['rejected'] : [])];
        assert.ok(allowed.includes(kind), `${name} ${kind}: ${reason}\n${ddl}\n${sql}\n${assumes}\n${text}`);
        tally.add(`${assumes.length > 0 ? 'suggested' : 'proven'}, ${kind}`, `${name}, ${kind}`);
      }
    },
    (tally) => ['proven, same', 'suggested, same', 'suggested, rejected'].forEach((kind) => assertShare(tally, kind, 1)),
    tables,
  );

  const RANGE =
    'WITH v AS (SELECT id, seen AS t FROM net.visits) SELECT v.id FROM v JOIN net.spans ON v.t BETWEEN spans.low AND spans.high';
  const binsOf = (file, types) => file.rewrites({ name: 'bins', types }).offers[0];

  it("give a rewrite a type as an assumption that names the file, unless the user's answer settles it", async () => {
    write({ 'ddl/visits.sql': 'CREATE TABLE net.visits (id INT64, seen DATE)' });
    const file = await read(RANGE);
    assert.deepEqual(binsOf(file).assumes, ['`v.t` has type DATE, according to ddl/visits.sql.']);
    const told = binsOf(file, { t: 'TIMESTAMP' });
    assert.deepEqual([told.assumes, told.edit.text.includes('UNIX_MICROS')], [[], true]);
  });

  it('place the unqualified columns of a join, which its rewrite states', async () => {
    write({ 'ddl.sql': 'CREATE TABLE d.v (ip INT64, n INT64); CREATE TABLE d.s (low INT64, high INT64)' });
    const file = await read('SELECT n FROM d.v JOIN d.s ON ip BETWEEN low AND high');
    assert.match(file.lint()[0].message, /--use bins/);
    assert.equal(binsOf(file).assumes[0], '`ip` is in `v`, `low` is in `s` and `high` is in `s`, according to ddl.sql.');
    assert.equal((await read('SELECT n FROM d.v, d.s WHERE ip = n')).lint()[0].rule, 'expensive-join');
  });

  it('leave the question open where their type would rule the rewrite out', async () => {
    write({ 'visits.sql': 'CREATE TABLE net.visits (id INT64, seen STRING)' });
    assert.deepEqual(binsOf(await read(RANGE)).question.columns, ['v.t', 'spans.low', 'spans.high']);
  });

  it('put their type first in the question of a split', async () => {
    write({ 'visits.sql': 'CREATE TABLE net.visits (id INT64, seen NUMERIC)' });
    const { refusal } = await (await read(RANGE)).splits.write({ strategy: 'range' });
    assert.equal(refusal.question.choices[0], 'NUMERIC');
  });

  it('are not taken for the whole list of columns, nor for the query of a view', async () => {
    write({ 'a.sql': 'CREATE TABLE d.t (id INT64); CREATE VIEW d.v AS SELECT id FROM d.t' });
    const starred = await read('SELECT * FROM d.t');
    assert.deepEqual([starred.lint()[0].rule, starred.safeFixes()], ['select-star', undefined]);
    assert.match(
      starred.rewrites().offers[0].assumes.join(),
      /^These are the columns in a.sql, so a column that was added later/,
    );
    const view = await (await read('SELECT id, COUNT(*) AS n FROM d.v GROUP BY id')).materialize('d.m');
    assert.match(JSON.stringify(view), /Not checked, because table metadata or a view's query is missing: `d.v`/);
  });
});
