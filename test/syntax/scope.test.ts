import assert from 'node:assert/strict';
import { catalogOf, NO_TABLES } from '../../src/catalog/metadata';
import { readScript } from '../../src/semantics/script';

const column = (name) => ({ name, type: 'INT64', repeated: false, fields: [] });
const FACTS = catalogOf([
  { path: ['p', 'd', 'a'], type: 'TABLE', columns: ['k', 'x'].map(column) },
  { path: ['p', 'd', 'b'], type: 'TABLE', columns: ['k', 'y'].map(column) },
]);

/** What the last name marked `§` refers to. */
function meaningOf(marked, catalog = NO_TABLES) {
  const { resolution } = readScript(marked.replace('§', ''), catalog).units.at(-1);
  const use = [...resolution.uses.values()].find(({ path }) => path.start === marked.indexOf('§'));
  return (
    use &&
    `${use.kind} ${use.name.value} of ${use.owner.inputs.map(({ alias }) => alias?.value).join(use.owner.certain ? ' and ' : ' or ') || 'nothing'}`
  );
}

describe('A name', () => {
  const cases = [
    ['SELECT §A.s.f FROM d.a, d.b', 'column s of a'],
    ['SELECT §x FROM d.a, d.b', 'column x of a or b'],
    ['SELECT §y FROM d.a, d.b', 'column y of b', FACTS],
    ['SELECT §x FROM d.a, d.b WHERE b.x > 0', 'column x of b'],
    ['SELECT §x FROM (SELECT 1 AS y) u, d.a', 'column x of a'],
    ['WITH u AS (SELECT * EXCEPT (x) FROM (SELECT 1 AS x, 2 AS y)) SELECT §x FROM u, d.a', 'column x of a'],
    ['SELECT §a FROM d.a', 'row a of a'],
    ['SELECT §k FROM d.a RIGHT JOIN d.b USING (k)', 'column k of b'],
    ['SELECT §k FROM d.a FULL JOIN d.b USING (k)', 'column k of a and b'],
    ['SELECT a.x + 1 AS x FROM d.a ORDER BY §x', 'alias x of nothing'],
    ['SELECT a.x + 1 AS x FROM d.a WHERE §x > 0', 'column x of a'],
    ['SELECT (SELECT §y FROM d.a) FROM d.b', 'column y of a or b'],
    ['SELECT (SELECT §y FROM d.a) FROM d.b', 'column y of b', FACTS],
    ['SELECT 1 FROM d.a JOIN d.b ON §z = 1 CROSS JOIN d.c', 'column z of a or b'],
    ['SELECT 1 FROM d.a, §a.tags', 'column tags of a'],
    ['SELECT §`p.d.a`.x FROM `p.d.a`, d.b', 'column x of p.d.a'],
    ['SELECT §a FROM `p.d.a`', 'column a of p.d.a'],
    ['SELECT §a FROM `p.d`.a', 'row a of a'],
    ['SELECT §a FROM p.`d.a`', 'column a of d.a'],
    ['SELECT §_TABLE_SUFFIX FROM d.a, `d.events_*` e', 'column _TABLE_SUFFIX of e'],
    ['DECLARE v INT64; SELECT §v FROM d.a', 'variable v of a'],
    ['DECLARE x INT64; SELECT §x FROM d.a', 'column x of a', FACTS],
    ['CREATE TABLE d.a AS SELECT 1 AS y; SELECT §x FROM d.a, d.c', 'column x of a or c', FACTS],
    ['SELECT WITH(v AS 1, §v + 1) FROM d.a', undefined],
  ];
  for (const [sql, expected, catalog] of cases)
    it(`${sql}${catalog ? ', with metadata' : ''}`, () => assert.equal(meaningOf(sql, catalog), expected));

  it('means the same among many inputs, which are looked up in an index', () => {
    const others = Array.from({ length: 30 }, (_, index) => `(SELECT 1 AS other_${index}) CROSS JOIN `).join('');
    for (const [sql, expected, catalog] of cases)
      assert.equal(meaningOf(sql.replaceAll('FROM ', `FROM ${others}`), catalog), expected, sql);
  });

  it('of a table means a CTE only after that CTE is defined', () => {
    const { resolution } = readScript('WITH t AS (SELECT * FROM t) SELECT * FROM T').units[0];
    assert.deepEqual(
      resolution.scopes.map(({ inputs }) => inputs[0].kind),
      ['table', 'cte'],
    );
  });

  it('without its dataset has metadata only where one table fits', () => {
    const catalog = catalogOf(['d', 'e'].map((dataset) => ({ path: ['p', dataset, 't'], columns: [] })));
    assert.deepEqual(
      [['t'], ['e', 't'], ['q', 'e', 't']].map((path) => catalog.table(path)?.path[1]),
      [undefined, 'e', undefined],
    );
  });
});
