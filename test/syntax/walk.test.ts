import assert from 'node:assert/strict';
import { readScript } from '../../src/semantics/script';
import { childrenOf, walk } from '../../src/syntax/walk';

describe('Walking a tree', () => {
  it('visits each node once, after its parent and in the order of its fields', () => {
    const [statement] = readScript(`
      SELECT t.a.b AS c, WITH(v AS x + 1, v * 2), ARRAY_AGG(x ORDER BY y LIMIT 1) OVER (PARTITION BY z), * REPLACE (1 AS k)
      FROM d.t AS t WHERE a = @p AND (b OR DATE_TRUNC(c, DAY) IS NULL) ORDER BY s COLLATE 'und:ci'`).statements;
    const below = (node, parent) => [[node, parent], ...childrenOf(node).flatMap((child) => below(child, node))];
    const visited = [];
    walk(statement, (node, parent) => visited.push([node, parent]));
    assert.ok(visited.length > 50);
    assert.deepEqual(visited, below(statement, undefined));
  });
});
