import assert from 'node:assert/strict';
import fc from 'fast-check';
import { NO_TABLES } from '../../src/catalog/metadata';
import { Refusal } from '../../src/rewrites/refusal';
import { readScript } from '../../src/semantics/script';
import { outcomeOf, withWarehouse } from '../harness/compare';
import { splitText as split } from '../harness/product';
import { generateCase } from './generator';

const CASES = Number(process.env.BQOPT_CASES ?? 300);
const SEED = Number(process.env.BQOPT_SEED ?? 1);

describe('Random joins over hostile data', () => {
  it(`give the same result when split, in ${CASES} cases`, async function () {
    this.timeout(0);
    const tally = { split: 0, withRows: 0, refused: 0 };
    const kinds = new Set();
    await withWarehouse('', (warehouse) => {
      const property = fc.asyncProperty(fc.gen(), async (generate) => {
        const {
          setUp,
          sql,
          options: { metadata, ...options },
        } = generateCase(generate);
        await warehouse.load(setUp);
        const rewritten = await split(sql, { ...options, catalog: metadata ? warehouse.catalog : NO_TABLES }).catch((error) => {
          if (!(error instanceof Refusal)) throw error;
        });
        if (!rewritten) return void tally.refused++;

        const original = options.destination
          ? `CREATE TABLE ${options.destination} AS ${rewritten.original}`
          : rewritten.original;
        const isOrdered = readScript(original).statements[0].query.orderBy.length > 0;
        try {
          const expected = await outcomeOf(warehouse, original, { isOrdered });
          await warehouse.load(setUp);
          assert.deepEqual(await outcomeOf(warehouse, rewritten.script, { isOrdered }), expected);
          if ((expected.result ?? expected.tables['d.result'])?.rows.length > 0) tally.withRows++;
        } catch (error) {
          throw new Error(`${error.message}\n\n${setUp}\n\n${sql}\n\n${rewritten.script}`, { cause: error });
        }
        tally.split++;
        kinds.add(rewritten.plan.finish.kind).add(`by ${rewritten.plan.strategy.buckets}`);
      });
      return fc.assert(property, { seed: SEED, numRuns: CASES, unbiased: true, endOnFailure: true, includeErrorInReport: true });
    });

    if (process.env.BQOPT_CASES) console.log(tally);
    // Neither refusing nor comparing empty results can pass.
    assert.ok(tally.split >= CASES * 0.8, `only ${tally.split} were split`);
    assert.ok(tally.withRows >= CASES * 0.35, `only ${tally.withRows} gave rows`);
    assert.deepEqual([...kinds].sort(), [
      'by hash',
      'by lookup',
      'by rows',
      'distinct',
      'general',
      'partial',
      'rows',
      'top-k',
      'top-n',
    ]);
  });
});
