import assert from 'node:assert/strict';
import { oneUnnest } from '../../src/rewrites/rows/one-unnest';
import { rewriteText } from '../harness/product';
import { check } from '../rules/marks';
import { hostileArrays } from './support/arrays';
import { itRewritesAlike, rewrittenAlike } from './support/generated';

const lookup = (key, array = 'params') => `(SELECT value FROM UNNEST(${array}) WHERE key = '${key}')`;
const lookups = (keys, make = lookup) => [...keys].map((key) => `${make(key)} AS ${key}`).join(', ');
const macro = (key) => `{{ unnest_key('params', '${key}') }}`;

check('repeated-unnest', [
  `SELECT «${lookup('a')}» AS a, ${lookups('bcd')} FROM t`,
  `SELECT «${macro('a')}» AS a, ${lookups('bcde', macro)} FROM t`,
  `SELECT ${lookups('abc')} FROM t`,
  `SELECT ${lookups('abcde', (key) => lookup(key, `${key}_list`))} FROM t`,
  `SELECT ${lookups('abcde', (key) => `{{ unnest_key('${key}s', 'x') }}`)} FROM t`,
]);

describe('Reading an array once', () => {
  it('keeps the name of a field that an element gives', async () => {
    const field = (alias, value) => `(SELECT STRUCT(${alias}) FROM UNNEST(xs) AS ${alias} WHERE ${alias} = ${value}) AS ${alias}`;
    const setUp = 'CREATE TABLE d.t AS SELECT [1, 2] AS xs';
    const { sql } = await rewrittenAlike(oneUnnest, setUp, `SELECT ${['a', 'b', 'c'].map(field)} FROM d.t`);
    assert.match(sql, /STRUCT\(bqopt_element AS b\)/);
  });

  it('merges aggregates that have no filter', async () => {
    const setUp = 'CREATE TABLE d.t AS SELECT [1, 9] AS xs UNION ALL SELECT []';
    const values = ['MAX(x)', 'AVG(x)', 'COUNT(*)', 'COUNTIF(x > 7)'].flatMap((value) => [
      `${value} FROM UNNEST(xs) AS x`,
      `${value} FROM UNNEST(xs) AS x WHERE x < 5`,
    ]);
    const { sql } = await rewrittenAlike(
      oneUnnest,
      setUp,
      `SELECT ${values.map((value, at) => `(SELECT ${value}) AS c${at}`)} FROM d.t`,
    );
    assert.equal(sql.match(/UNNEST\(xs\)/g).length, 1);
  });

  it('heeds a template that may add a `*`, or go on with the last join', () => {
    assert.match(
      rewriteText(oneUnnest, `SELECT ${lookups('abc')}, {{ columns() }} FROM t`).assumes.join(),
      /not write an unqualified `\*`/,
    );
    const adding = (text) => `SELECT ${lookups('abc')} FROM t JOIN u ON u.k = t.k \${when(incremental(), \`${text} u.v > 0\`)}`;
    assert.throws(() => rewriteText(oneUnnest, adding('AND')), /template/);
    assert.deepEqual(rewriteText(oneUnnest, adding('WHERE')).assumes, []);
  });

  it('says what it assumes of LIMIT 1 and of a value that can fail', () => {
    const risky = "(SELECT CAST(value AS INT64) FROM UNNEST(params) WHERE key = 'c' LIMIT 1) AS c";
    assert.deepEqual(rewriteText(oneUnnest, `SELECT ${lookups('abc')} FROM t`).assumes, []);
    assert.match(
      rewriteText(oneUnnest, `SELECT ${lookups('ab')}, ${risky} FROM t`).assumes.join(),
      /LIMIT 1.*CAST.*raises no error/,
    );
  });

  it('is not recommended in a view, whose readers may not need the array', () =>
    assert.match(
      rewriteText(oneUnnest, `CREATE VIEW v AS SELECT ${lookups('abc')} FROM t`).benefit.whyNoGain,
      /be billed for it/,
    ));

  itRewritesAlike('gives the same rows', oneUnnest, generate, {
    count: 80,
    floor: 0.8,
    kinds: ['case'],
    makeData: hostileArrays,
  });
});

function generate({ pick, chance, some }) {
  const array = pick(['params', 't.params']);
  const aliases = pick([[''], ['p'], ['', 'p', 'q']]);
  const columns = some(3, 6, (index) => {
    const alias = pick(aliases);
    const own = alias && chance(70) ? `${alias}.` : '';
    const [value, isAggregate] = pick([
      [`${own}value.text`],
      [`${own}value`],
      [`COALESCE(${own}value.whole, SAFE_CAST(value.text AS INT64), t.k)`],
      ['COUNT(*)', true],
      [`${pick(['SUM', 'MAX', 'COUNT'])}(${own}value.whole)`, true],
    ]);
    const test = isAggregate ? pick(["key > 'b'", 'value.whole = t.k OR key IS NULL']) : `${own}key = '${pick([...'abcdefg'])}'`;
    const subquery = `(SELECT ${value} FROM UNNEST(${array})${alias && ` AS ${alias}`} WHERE ${test}${pick(['', ' LIMIT 1'])})`;
    return value.endsWith('value') ? `${subquery}.whole AS c${index}` : `${subquery} AS c${index}`;
  });
  const list = columns.join(',\n  ');
  const from = `FROM ${pick(['d.a AS t', 'd.b AS t', 'd.a AS t, UNNEST(xs) AS x', '(SELECT ck FROM d.c) AS c LEFT JOIN d.b AS t ON ck = t.id'])}`;
  return {
    sql: pick([
      `SELECT\n  t.id,\n  ${list}\n${from}${pick(['', '\nWHERE t.k > 0'])}`,
      `SELECT\n  * EXCEPT (params, xs, ys, cs, rs),\n  ${list}\n${from}`,
      `SELECT\n  ${list},\n  COUNT(*) AS n\n${from}\nGROUP BY ${columns.map((_, index) => pick([index + 1, `c${index}`]))}`,
      `SELECT\n  ${list.replace(/^(.*) AS (c\d)(,?)$/gm, 'MAX($1) AS $2$3')}\n${from}\nGROUP BY t.k`,
    ]),
  };
}
