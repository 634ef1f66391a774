import assert from 'node:assert/strict';
import { selfJoinToWindow } from '../../src/rewrites/self-join/to-window';
import { rewriteText } from '../harness/product';
import { itRewritesAlike } from './support/generated';

const STEPS = [
  (b) => `${b}.d1 = DATE_SUB(a.d1, INTERVAL 1 DAY)`,
  (b) => `${b}.d1 = DATE_ADD(a.d1, INTERVAL 2 DAY)`,
  (b) => `${b}.v = a.v + 1`,
  (b) => `a.j = ${b}.j + 1`,
];

/** Joins to neighbouring rows among other joins, filters and groups, where a row may have several neighbours. */
function neighbours({ pick, chance, some }) {
  const source = pick(['d.a', 'd.a', 'base']);
  const isNearMiss = chance(12);
  const aliases = some(1, isNearMiss ? 1 : 3, (index) => `b${index}`);
  const joins = aliases.map((b) => {
    const terms = [...(chance(70) ? [`${b}.k = a.k`] : []), pick(STEPS)(b), ...(chance(20) ? [`${b}.s != a.s`] : [])];
    return `${pick(['LEFT JOIN', 'LEFT JOIN', 'JOIN'])} ${source} AS ${b} ON ${terms.join(' AND ')}`;
  });
  const c = '(SELECT id AS c_id, k AS c_k FROM d.c) AS c';
  const first = pick([
    `${source} AS a`,
    `${c}\nLEFT JOIN ${source} AS a ON a.k = c.c_k`,
    `${source} AS a\nJOIN ${c} ON a.k = c.c_k`,
  ]);
  const [items, tail] = isNearMiss
    ? [pick(['TO_JSON_STRING(b0) AS whole', 'b0.*']), '']
    : pick([
        [`a.id, ${aliases.map((b) => `${b}.id AS ${b}_id`).join(', ')}`, ''],
        ['a.*, b0.s AS other', ''],
        ['a.k, COUNT(b0.id) AS n', '\nGROUP BY a.k'],
      ]);
  const where = pick(['a.v > 0', 'b0.id IS NULL', 'a.id != 2']);
  const head = source === 'base' ? 'WITH base AS (SELECT * FROM d.a WHERE id != 3)\n' : '';
  return { sql: `${head}SELECT ${items}\nFROM ${first}\n§${joins.join('\n')}\nWHERE ${where}${tail}`, isNearMiss };
}

/** Columns that are computed from a table and joined back on its `id`, which is unique here or NULL. */
function columns({ pick, chance, some }) {
  const values = [
    'v + 1',
    "CASE WHEN t.v > 2 THEN 'high' END",
    'RANK() OVER (PARTITION BY k ORDER BY v)',
    'SUM(v) OVER ()',
    'NULL',
  ];
  const miss = chance(20) && pick(['LIMIT 3', 'QUALIFY ROW_NUMBER() OVER (ORDER BY id) < 4']);
  const isUsing = chance(40);
  const key = isUsing ? 'id' : pick(['id', 'row_id']);
  const isFiltered = chance(35);
  const query = `SELECT t.id AS ${key}, ${isFiltered ? `${pick(values.slice(2, 4))} AS w, ` : ''}${some(1, 3, (index) => `${pick(values)} AS c${index}`).join(', ')}\nFROM base AS t ${isFiltered ? pick(['WHERE v > 0', 'WHERE k = 1 OR v < 3']) : ''} ${miss || ''}`;
  const isCte = chance(70);
  const base = 'base AS (SELECT NULLIF(id, 2) AS id, ANY_VALUE(k) AS k, ANY_VALUE(v) AS v FROM d.a GROUP BY 1)';
  const on = isUsing ? 'USING (id)' : `ON m.${key} = a.id${chance(20) ? ' AND m.c0 IS NOT NULL' : ''}`;
  const sql = `WITH ${base}${isCte ? `,\nm AS (\n${query}\n)` : ''}
SELECT ${pick(['a.id, c0', 'c0, TO_JSON_STRING((SELECT AS STRUCT a.*)) AS whole', 'a.*, m.c0', 'a.v, m.*', ...(isUsing ? ['*'] : [])])}
FROM base AS a
§${pick(['LEFT JOIN', 'JOIN'])} ${isCte ? 'm' : `(${query}) AS m`} ${on}${pick(['', '\nWHERE a.v > 0', '\nLEFT JOIN (SELECT 1 AS one) ON a.k = one'])}`;
  return { sql, isNearMiss: Boolean(miss) };
}

describe('Self-joins whose rows carry their partners', () => {
  itRewritesAlike('finds neighbours among other joins', selfJoinToWindow, neighbours, {
    count: 120,
    floor: 0.8,
    kinds: ['case'],
  });
  itRewritesAlike('computes columns without the join', selfJoinToWindow, columns, { count: 100, floor: 0.9, kinds: ['case'] });

  it('refuses where another branch of a template has a star, which would show the array', () => {
    const sql = `SELECT {% if x %} a.id {% else %} a.* {% endif %}, c FROM d.a AS a
JOIN (SELECT id, v + 1 AS c FROM d.a) AS m ON m.id = a.id`;
    assert.throws(() => rewriteText(selfJoinToWindow, sql), /A template decides which columns a `\*` returns/);
  });

  it('assumes that the key is unique, unless the SQL shows it', () => {
    const over = (source) => `WITH t AS (${source}) SELECT t.v, m.c FROM t JOIN (SELECT id, v + 1 AS c FROM t) AS m USING (id)`;
    assert.deepEqual(rewriteText(selfJoinToWindow, over('SELECT id, v FROM d.a')).assumes, [
      'No two rows of `t` have the same `id`.',
    ]);
    assert.deepEqual(rewriteText(selfJoinToWindow, over('SELECT id, SUM(v) AS v FROM d.a GROUP BY id')).assumes, []);
  });
});
