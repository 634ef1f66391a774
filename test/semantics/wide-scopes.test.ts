import assert from 'node:assert/strict';
import { split } from '../../src/rewrites/split/split';
import { columnOf } from '../../src/semantics/scope/model';
import { readScript } from '../../src/semantics/script';
import { Semantics } from '../../src/semantics/semantics';
import { rewriteText } from '../harness/product';

/** More than the sizes up to which lists are searched and not shared. */
const MANY = 40;
const many = (write) => Array.from({ length: MANY }, (_, index) => write(index + 1));
const COLUMNS = many((n) => `a${n}`).join(', ');
const JOINS = `FROM d.t0 ${many((n) => `JOIN d.t${n} ON t${n}.id = t0.id`).join(' ')}`;

function semanticsOf(sql) {
  const script = readScript(sql);
  return new Semantics(script, script.units[0]);
}

describe('Many inputs and columns', () => {
  it('gives an input its own uses and those that it shares, in the order written', () => {
    const semantics = semanticsOf(`SELECT ${COLUMNS} ${JOINS} WHERE z > 0 AND t2.a1 > 0`);
    const [, first, second] = semantics.inputs;
    const keysOf = (input) => semantics.usesOf(input).map(({ name }) => name.key);
    assert.deepEqual(keysOf(first), [...many((n) => `a${n}`).slice(1), 'id', 'z']);
    assert.deepEqual(keysOf(second), [...many((n) => `a${n}`), 'id', 'z', 'a1']);
    assert.deepEqual([semantics.usesOfColumn(first, 'a1').length, semantics.usesOfColumn(first, 'a2').length], [0, 1]);
  });

  it('gives a CTE none of the columns that are added after it, or beside it', () => {
    const chain = many((n) => `c${n} AS (SELECT *, a1 + 1 AS b${n} FROM c${n - 1})`).join(', ');
    const { inputs } = semanticsOf(
      `WITH c0 AS (SELECT ${COLUMNS} FROM d.t), ${chain}, other AS (SELECT *, 1 AS own FROM c1) SELECT 1 FROM c${MANY}, c2, other`,
    );
    const known = ({ shape }) => ['a1', 'b1', 'b2', 'b3', 'own'].filter((key) => columnOf(shape, key)).join(' ');
    assert.deepEqual(inputs.slice(-3).map(known), ['a1 b1 b2 b3', 'a1 b1 b2', 'a1 b1 own']);
  });

  for (const [item, checked] of [
    ['b + 1', undefined],
    ['b IS NULL', 'b'],
    ['TO_JSON(b)', '[[:word:]]+'],
  ])
    it(`has the split check ${checked ?? 'nothing'} for a NULL array in each table, for \`${item}\` among unqualified columns`, () => {
      const { sql } = rewriteText(split, `SELECT ${COLUMNS}, ${item} AS tested ${JOINS}`);
      const names = [...sql.matchAll(/\(\?i\)\[< \]\((.*)\) ARRAY</g)].map(([, name]) => name);
      assert.deepEqual(names, checked ? Array(MANY + 1).fill(checked) : []);
    });

  it('buckets every table of a chain of FULL JOINs by its key', () => {
    const semantics = semanticsOf(`SELECT id FROM d.t0 ${many((n) => `FULL JOIN d.t${n} USING (id)`).join(' ')}`);
    const { keys } = split.plan(semantics, split.sites(semantics)[0]).strategy;
    assert.deepEqual(
      [...keys.values()].flat().map(({ text }) => text.join('')),
      ['t0.id', ...many((n) => `t${n}.id`)],
    );
  });
});
