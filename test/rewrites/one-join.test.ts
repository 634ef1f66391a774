import assert from 'node:assert/strict';
import { NO_TABLES } from '../../src/catalog/metadata';
import { oneJoin } from '../../src/rewrites/one-join/one-join';
import { readScript } from '../../src/semantics/script';
import { findingsOf } from '../../src/service/findings';
import { rewriteText } from '../harness/product';
import { check, SHOP } from '../rules/marks';
import { itRewritesAlike, rewrittenAlike } from './support/generated';

const KEYS = [
  '#.k = a.k',
  '#.k = a.k',
  'a.j = #.j',
  '#.s = a.s',
  '(#.k = a.j - 1)',
  'CAST(#.v AS STRING) = a.s',
  '#.n1 = a.k',
  '#.f1 = a.f1',
  '#.k = IFNULL(a.k, 1)',
];
const FILTERS = [
  '#.v > 3',
  '#.v IS NULL',
  "#.s = 'x'",
  '#.j IN (0, 1)',
  '#.j = 2',
  "(#.s = 'y' OR #.v < 0)",
  'DIV(8, #.j) > 2',
  '#.id BETWEEN 2 AND 6',
  'NOT #.v = 1',
  "DATE(#.ts1) = '1970-01-01'",
];
const BETWEEN = ['JOIN', 'LEFT JOIN', 'LEFT JOIN', 'RIGHT JOIN', 'FULL JOIN'];
const NEAR_MISSES = {
  'another outer value': (join) => ({ ...join, keys: ['#.k = a.v'] }),
  'another table': (join) => ({ ...join, source: 'd.c' }),
  'no filter': (join) => ({ ...join, filters: [], isInWhere: false }),
  'a full join': (join) => ({ ...join, type: 'FULL JOIN' }),
  'a range': (join) => ({ ...join, more: ['#.v < a.v'] }),
  'an OR': (join) => ({ ...join, filters: ['#.v = 1 OR #.v = 2'], isInWhere: false }),
  'a random filter': (join) => ({ ...join, filters: ['#.v > RAND()'] }),
};

function repeatedJoins(dice) {
  const kind = dice.pick(['columns', 'columns', 'count', 'star', 'one star']);
  const miss = dice.chance(15) && dice.pick(Object.values(NEAR_MISSES));
  const isRisky = !miss && dice.chance(8);
  const keys = isRisky
    ? [dice.pick(['#.s = a.ci', '#.ci = a.s', '#.i1 = a.f1'])]
    : dice.some(1, dice.pick([1, 1, 2]), () => dice.pick(KEYS));
  const source = kind.endsWith('star') || dice.chance(25) ? 'facts' : 'd.b';
  const common = dice.chance(25) ? ['#.id != 3'] : [];
  const joins = dice.some(2, miss ? 2 : 4, (index) => ({
    type: dice.chance(80) ? 'LEFT JOIN' : 'JOIN',
    source,
    keys,
    filters: [...dice.some(1, dice.pick([1, 1, 2]), () => dice.pick(FILTERS)), ...common],
    more: dice.chance(15) ? [`${index > 0 ? 'x0' : 'a'}.v > 1`] : [],
    isInWhere: dice.chance(8),
  }));
  if (miss) joins.push(miss(joins.pop()));
  const where = [];
  const lines = joins.map(({ type, source, keys, filters, more, isInWhere }, index) => {
    const named = (terms) => terms.map((term) => term.replaceAll('#', `x${index}`));
    if (isInWhere) where.push(...named(filters));
    const parts = dice.chance(50) ? [keys, isInWhere ? [] : filters] : [isInWhere ? [] : filters, keys];
    return `${type} ${source} AS x${index} ON ${named([...parts.flat(), ...more]).join('\n  AND ')}`;
  });
  if (dice.chance(30))
    lines.splice(
      dice.int(1, 3),
      0,
      `${dice.pick(BETWEEN)} (SELECT k AS c_k FROM d.c) AS c ON c_k = ${dice.pick(['a.k', 'x0.j'])}`,
    );
  if (dice.chance(15)) where.push('x1.id IS NULL');
  const items = {
    columns: `a.id, ${joins.map((_, index) => `x${index}.${dice.pick(['v', 'k', 's', 'ts1'])} AS c${index}`).join(', ')}`,
    count: 'COUNT(*) AS n, COUNT(x0.k) AS m, SUM(x1.v) AS total',
    star: '* EXCEPT (id)',
    'one star': 'a.id AS outer_id, x1.*',
  }[kind];
  const cte = source === 'facts' ? 'WITH facts AS (SELECT id, k, j, v, s, ci, n1, i1, f1, ts1 FROM d.b)\n' : '';
  const filter = where.length > 0 ? `\nWHERE ${where.join(' AND ')}` : '';
  const select = `SELECT ${items}\nFROM d.a AS a\n${lines.join('\n')}${filter}`;
  // A table and a view take no two columns of one name.
  const sql = cte + (kind === 'star' ? `SELECT TO_JSON_STRING(t) AS whole FROM (${select}\n) AS t` : select);
  return { sql, kind, isNearMiss: Boolean(miss), breaksAssumptions: isRisky };
}

const SET_UP = `
  CREATE TABLE d.e (id INT64, label STRING, f FLOAT64);
  INSERT d.e VALUES (1, 'a', 1), (2, 'b', 2), (NULL, 'c', NULL), (4, 'd', 4);
  CREATE TABLE d.v (entity INT64, attr INT64, value STRING, tags ARRAY<INT64>, ci STRING COLLATE 'und:ci', unused INT64);
  INSERT d.v VALUES (1, 1, 'x', [1, 2], 'x', 0), (1, 1, 'y', [], 'X', 0), (1, 2, NULL, [3], 'y', 0), (2, 3, 'z', [4], 'y', 0), (NULL, 1, 'n', [], 'n', 0);`;
const join = (alias, attr, table = 'd.v', outer = 'e.id') =>
  `LEFT JOIN ${table} ${alias} ON ${alias}.entity = ${outer} AND ${alias}.attr = ${attr}`;
const [A, B, C] = [join('a', 1), join('b', 2), join('c', 3)];
const FROM = `FROM d.e ${A} ${B} ${C}`;
const unknown = (sql) => rewriteText(oneJoin, sql, { catalog: NO_TABLES });

describe('One join', () => {
  itRewritesAlike('keeps the result of repeated joins', oneJoin, repeatedJoins, {
    count: 200,
    floor: 0.7,
    kinds: ['columns', 'count', 'star', 'one star'],
  });

  for (const sql of [
    `SELECT label, a.value, b.VALUE AS second ${FROM}`,
    `SELECT b.ci, a.ci = 'X' AS same ${FROM}`,
    `SELECT a.value FROM d.e LEFT JOIN d.v a ON (a.attr = 1 AND (e.id = a.entity AND TRUE)) ${B} ${C}`,
    `SELECT tag ${FROM}, a.tags AS tag`,
    `SELECT (SELECT SUM(t) FROM b.tags AS t) AS total, ARRAY_LENGTH(c.tags) AS n ${FROM}`,
    `SELECT b.value AS value ${FROM} ORDER BY value, c.value`,
    `SELECT a.value FROM d.e ${A} LEFT JOIN (SELECT 'x' AS value) USING (value) ${B} ${C}`,
    `SELECT v.value FROM d.e LEFT JOIN d.v ON v.entity = e.id AND v.attr = 1 ${B} ${C}`,
    `SELECT a.value FROM d.e AS o LEFT JOIN (d.e ${A} ${B} ${C}) ON o.id = c.entity`,
    `SELECT \`order\`.value FROM d.e ${join('`order`', 1)} ${B} ${C}`,
    `DECLARE wanted INT64 DEFAULT 2; SELECT b.value FROM d.e ${A} ${join('b', 'wanted')} ${C}`,
  ])
    for (const hasMetadata of [true, false])
      it(`rewrites ${sql}, ${hasMetadata ? 'with' : 'without'} metadata`, async () => {
        const made = await rewrittenAlike(oneJoin, SET_UP, sql, { hasMetadata });
        assert.equal(made.sql.match(/d\.v\b/g).length, 1);
        assert.doesNotMatch(made.sql, /ARRAY_AGG\(\w+\)/);
        assert.equal(made.assumes.length === 0, hasMetadata);
      });

  it('collects the columns that a macro names', () => {
    const { sql, assumes } = unknown(`SELECT {{ clean('b.value') }} AS x ${FROM}`);
    assert.match(sql, /STRUCT\(a\.value, a\.attr\)/);
    assert.match(assumes.join(), /templates read no column/);
  });

  for (const [sql, reason] of [
    [`SELECT TO_JSON_STRING(b) ${FROM}`, /whole row/],
    [`SELECT 1 ${FROM.replaceAll('e.id', 'e.label').replaceAll('entity', 'ci')}`, /collation/],
    [`SELECT 1 ${FROM.replaceAll('e.id', 'e.f')}`, /FLOAT64/],
    [`SELECT 1 ${FROM} NATURAL JOIN d.e AS o`, /NATURAL/],
  ])
    it(`refuses ${sql}`, () => assert.rejects(rewrittenAlike(oneJoin, SET_UP, sql), reason));

  for (const [sql, reason] of [
    [`SELECT b._TABLE_SUFFIX ${FROM}`, /is a pseudo-column/],
    [`SELECT 1 FROM d.e ${A} AND unused = 0 ${B} ${C}`, /unclear whether/],
    [`SELECT 1 FROM d.e {% if x %} ${A} {% endif %} ${B} ${C}`, /template/],
    [`SELECT 1 FROM d.e ${A} {% set t = 1 %} ${B} ${C}`, /template/],
    [`SELECT 1 ${FROM} AND {{ more() }}`, /template/],
    [`SELECT 1 ${FROM} WHERE e.id = ?`, /positional/],
  ])
    it(`refuses ${sql} without metadata`, () => assert.throws(() => unknown(sql), reason));

  it('is a hint on a table of unknown size, however many joins there are', () => {
    const severityOf = (sql) => findingsOf(readScript(sql)).find(({ rule }) => rule === 'repeated-join').severity;
    const withMore = (count) => `SELECT 1 ${FROM} ${Array.from({ length: count }, (_, n) => join(`g${n}`, n + 4)).join(' ')}`;
    assert.deepEqual([0, 20].map(withMore).map(severityOf), ['hint', 'hint']);
  });
});

const thrice = (table) => ['a', 'b', 'c'].map((alias, index) => join(alias, index, table)).join(' ');
check(
  'repeated-join',
  [
    `SELECT 1 ${FROM.replace('LEFT JOIN d.v a', '«$&»')}`,
    `SELECT 1 FROM d.e ${A.replace('LEFT JOIN d.v a', '«$&»')} ${B}`,
    `SELECT 1 FROM d.e ${A} ${join('c', 3, 'd.v', 'e.parent')}`,
    `SELECT 1 FROM d.e ${A} FULL JOIN d.o ON o.id = e.id ${C}`,
    `SELECT 1 FROM d.e ${thrice('shop.pages').replaceAll('entity', 'section').replaceAll('attr', 'section')}`,
    `WITH few AS (SELECT 1 AS entity, 2 AS attr) SELECT 1 FROM d.e ${thrice('few')}`,
  ],
  { catalog: SHOP },
);
