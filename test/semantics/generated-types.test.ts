import assert from 'node:assert/strict';
import { readScript } from '../../src/semantics/script';
import { Semantics } from '../../src/semantics/semantics';
import { formatType } from '../../src/semantics/types/type';
import { assertShare, itHolds } from '../harness/cases';
import { metadataOf } from '../harness/judged';
import { surroundingsOf } from '../harness/random-terms';
import { CannotAnalyze, Rejected } from '../judge/errors';
import { analyzeScript, datasetOf } from '../judge/judge';
import { generateQuery } from '../split/generator';
import { generateTypedQuery, TYPED_TABLE } from './expression-generator';

describe('Inferred types', () => {
  const withTypedTable = new WeakMap();

  async function checkExpression({ dice, dataset: base }, tally) {
    if (!withTypedTable.has(base)) withTypedTable.set(base, await datasetOf(TYPED_TABLE, base));
    const dataset = withTypedTable.get(base);
    await checkTypes(generateTypedQuery(dice), dataset, dice.chance(85) ? metadataOf(dataset) : undefined, tally);
  }

  const checkJoin = ({ dice, data, dataset, catalog }, tally) =>
    checkTypes(generateQuery(dice, data), dataset, dice.chance(85) ? catalog : undefined, tally);

  // To know nothing is allowed, but cannot pass.
  const conclude = (tally, count) => assertShare(tally, 'known', count * 0.4);
  itHolds("are the analyzer's for random expressions", 1500, checkExpression, conclude);
  itHolds("are the analyzer's for random joins", 200, checkJoin, conclude);
});

async function checkTypes(query, dataset, catalog, tally) {
  const { preamble, parameters } = surroundingsOf(query);
  const sql = preamble + query;
  const analysis = await analyzeScript(dataset, sql, { parameters }).catch((error) => {
    if (!(error instanceof Rejected || error instanceof CannotAnalyze)) throw error;
  });
  if (!analysis) return tally.add('not valid');

  const script = readScript(sql, catalog);
  const unit = script.units.at(-1);
  const context = `\n\n-- Query, ${catalog ? 'with' : 'without'} metadata\n${sql}`;
  assert.ok(!unit.problem, `${unit.problem?.message}${context}`);
  const inferred = new Semantics(script, unit).types.ofQuery(unit.statement.query)?.map(({ type }) => formatType(type));
  if (!inferred) return tally.add('unknown columns');
  const actual = analysis.result.map(({ type }) => type);
  const agrees = inferred.length === actual.length && inferred.every((type, index) => patternOf(type).test(actual[index]));
  assert.ok(agrees, `Inferred ${inferred.join('; ')} for ${actual.join('; ')}${context}`);
  tally.add(...inferred.map((type) => (type === '?' ? 'unknown' : type.includes('?') ? 'partly known' : 'known')));
}

/** A `?` is a part that is unknown. A type's text has no other character that is special in a pattern. */
function patternOf(type) {
  return new RegExp(`^${type.replace(/ COLLATE \?|\?/g, (unknown) => (unknown === '?' ? '.+' : "( COLLATE '[^']*')?"))}$`);
}
