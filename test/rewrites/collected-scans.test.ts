import assert from 'node:assert/strict';
import { onePass } from '../../src/rewrites/one-pass/one-pass';
import { rewriteText } from '../harness/product';
import { itRewritesAlike } from './support/generated';

const FILTERS = ['v > 2', 'v < 0', "s = 'x'", '(j = 1 OR v IS NULL)', 'v != 0', 'FALSE', 'j IN (2, 3)'];

/** Queries of one table that pick rows, the first row of a key or distinct keys, joined to another table or to the first of them. */
function generate({ pick, chance, some, int }) {
  const kind = pick(['rows', 'rows', 'first rows', 'all columns', 'distinct']);
  const keys = kind === 'all columns' ? pick([['k'], ['k', 'j']]) : pick([['k'], ['k', 'j'], ['s'], ['f1'], ['MOD(v, 3)']]);
  const names = keys.map((key, index) => (kind === 'all columns' ? key : `key${index}`));
  const [hasOther, isUsing, isCte] = [chance(60), chance(40), chance(70)];
  const nearMiss = chance(15) && pick(['limit', 'other key', 'right join', ...(kind === 'first rows' ? ['partition'] : [])]);
  const ctes = [];
  const members = some(2, nearMiss ? 2 : 4, (index) => {
    const value = kind === 'distinct' ? pick(['TRUE', "'yes'"]) : pick(['v', 'v + j', 'NULL', 'STRUCT(v AS v).v']);
    const items =
      kind === 'all columns' ? '*' : [...keys.map((key, place) => `${key} AS ${names[place]}`), `${value} AS n${index}`];
    const terms = some(0, 2, () => pick(FILTERS));
    // `id` settles every tie but those of equal rows.
    const order = `ORDER BY ${pick(['v', 'v DESC', '-j', 'ts1 DESC'])}, id`;
    const partition = nearMiss === 'partition' ? [...keys, 'i1'] : keys;
    const isTop = kind === 'first rows' && !keys.includes('f1') && (nearMiss === 'partition' || chance(80));
    const query = [
      `SELECT ${kind === 'distinct' || (isTop && chance(20)) ? 'DISTINCT ' : ''}${[items].flat().join(', ')}`,
      'FROM d.a',
      ...(terms.length > 0 ? [`WHERE ${terms.join(' AND ')}`] : []),
      ...(isTop ? [`QUALIFY ROW_NUMBER() OVER (PARTITION BY ${partition.join(', ')} ${order}) = 1`] : []),
      ...(nearMiss === 'limit' ? ['ORDER BY 1 LIMIT 3'] : chance(10) ? ['ORDER BY 1'] : []),
    ].join('\n');
    if (isCte) ctes.push(`m${index} AS (\n${query}\n)`);
    return { name: `m${index}`, input: isCte ? `m${index}` : `(\n${query}\n) AS m${index}`, isTop };
  });
  const other = `(SELECT ${['id AS other', 'i1 AS spare', ...keys.map((key, index) => `${key} AS ${names[index]}`)].join(', ')} FROM d.b) AS o`;
  const joins = members.map(({ name, input }, place) => {
    if (place === 0 && !hasOther) return input;
    const partner = hasOther && (place === 0 || chance(80)) ? 'o' : 'm0';
    const isLast = place === members.length - 1;
    const extra = kind !== 'distinct' && hasOther && chance(20) ? ' AND o.other > 2' : '';
    const on =
      nearMiss === 'other key' && isLast
        ? `ON ${name}.${names[0]} IS NULL`
        : isUsing
          ? `USING (${names.join(', ')})`
          : `ON ${names.map((key) => `${name}.${key} = ${partner}.${key}`).join(' AND ')}${extra}`;
    const type = nearMiss === 'right join' && isLast ? 'RIGHT JOIN' : pick(['LEFT JOIN', 'LEFT JOIN', 'JOIN']);
    return `${place === 0 ? `${other}\n` : ''}${type} ${input} ${on}`;
  });
  const values = members.map(({ name }, index) =>
    kind === 'all columns' ? `${name}.v AS v${index}` : pick([`n${index}`, `${name}.n${index}`]),
  );
  const shown =
    kind !== 'all columns' && chance(25)
      ? pick([isUsing ? '*' : 'm0.*', `m${int(0, 1)}.*`])
      : [...values, `m1.${names[0]} AS shown`].join(', ');
  const sql = `${ctes.length > 0 ? `WITH ${ctes.join(',\n')}\n` : ''}SELECT ${shown}\nFROM ${joins.join('\n')}`;
  return { kind, sql, isNearMiss: nearMiss === 'partition' ? members.every(({ isTop }) => isTop) : Boolean(nearMiss) };
}

describe('One pass for queries that pick rows', () => {
  itRewritesAlike('gives the same rows', onePass, generate, {
    count: 200,
    floor: 0.7,
    kinds: ['rows', 'first rows', 'all columns', 'distinct'],
  });

  const joined = (first, second, shown = 'a.v, b.v AS w') =>
    `WITH a AS (${first}), b AS (${second}) SELECT ${shown} FROM u LEFT JOIN a ON a.k = u.k LEFT JOIN b ON b.k = u.k`;
  const top = (order) => `SELECT k, v FROM t QUALIFY ROW_NUMBER() OVER (PARTITION BY k ORDER BY ${order}) = 1`;

  it('takes the first and the last row in one aggregation', () => {
    const { sql, assumes } = rewriteText(onePass, joined(top('ts'), top('ts DESC')));
    assert.match(sql, /ARRAY_AGG\(STRUCT\(k, v\) ORDER BY ts LIMIT 1\)[^]*ARRAY_AGG\(STRUCT\(k, v\) ORDER BY ts DESC LIMIT 1\)/);
    assert.deepEqual(assumes, ['Both sides of the joins on `k` have the same type, and no collation.']);
  });

  for (const [sql, reason] of [
    [joined(top('ts NULLS LAST'), top('ts DESC')), /cannot be used in the `ORDER BY`/],
    [joined(top('ts'), top('v'), 'TO_JSON_STRING(a)'), /whole row/],
    [joined('SELECT * FROM t WHERE x', 'SELECT * FROM t WHERE y', 'a.*'), /may read any column/],
    [joined('SELECT * FROM t WHERE x', 'SELECT * FROM t WHERE y', 'a.v, name'), /Qualify `name`/],
  ])
    it(`refuses ${sql}`, () => assert.throws(() => rewriteText(onePass, sql), reason));
});
