import assert from 'node:assert/strict';
import fc from 'fast-check';
import { joinSites } from '../../src/semantics/joins/sites';
import { splitJoin } from '../../src/service/splits';
import { readScript } from '../../src/semantics/script';
import { readAgain } from '../../src/syntax/second-reader';
import { findAll } from '../../src/syntax/walk';
import { diceOf } from '../harness/cases';
import { generateData } from '../harness/random-data';
import { generateCase } from '../split/generator';

describe('The second reader', () => {
  it('sees the same joins and tables in every generated query that it reads', async () => {
    let read = 0;
    const agrees = fc.asyncProperty(fc.gen(), async (generate) => {
      const dice = diceOf(generate);
      const sql = generateCase(dice, generateData(dice)).sql.replace('§', '');
      const statement = readScript(sql).statements.at(-1);
      const reading = await readAgain(sql.slice(statement.start, statement.end));
      if (!reading) return;
      read++;
      const joins = findAll(statement, 'join');
      assert.deepEqual(
        reading.joins.sort(),
        joins
          .map(({ type }) => type)
          .filter((type) => type !== 'COMMA')
          .sort(),
      );
      // It reads a comma join after an ON as more of the condition, and so misses that table.
      if (joins.some(({ type }) => type === 'COMMA')) return;
      const tables = [...findAll(statement, 'table').map(({ name }) => name), statement.target ?? []].flat();
      assert.deepEqual(reading.tables.sort(), tables.map(({ parts }) => parts.at(-1)).sort());
    });
    await fc.assert(agrees, { seed: 1, numRuns: 300, unbiased: true, endOnFailure: true, includeErrorInReport: true });
    assert.ok(read > 100, `it read only ${read}`);
  });

  it('withholds a split when our tree has other outer joins', async () => {
    const script = readScript('SELECT a.x, b.y FROM d.a AS a LEFT JOIN d.b AS b ON a.x < b.y');
    const [site] = joinSites(script);
    site.join.node.type = 'INNER';
    await assert.rejects(splitJoin(script, site), { code: 'second-reader', message: /one counts 0 `LEFT JOIN` and the other 1/ });
  });

  it('abstains where it takes a keyword for an alias', async () => {
    assert.equal(await readAgain('SELECT x FROM a RIGHT JOIN b ON x < y'), undefined);
  });

  it('gives up on what would take it hours', async () => {
    assert.equal(await readAgain(`SELECT ${'CAST('.repeat(40)}1${' AS INT64)'.repeat(40)}`), undefined);
  });
});
