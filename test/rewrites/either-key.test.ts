import assert from 'node:assert/strict';
import { eitherKey } from '../../src/rewrites/either-key/either-key';
import { rewriteText } from '../harness/product';
import { itRewritesAlike } from './support/generated';
import { queryJoining } from './support/joins';

const KEYS = [
  ...['k', 'j', 'v', 's', 's', 'ci', 'i1', 'n1', 'f1', 'd1', 'ts1', 'y1'].map((name) => `a.${name} = b.${name}`),
  'b.k = a.j',
  'a.ci = b.s',
  'a.i1 = b.f1',
  'a.d1 = b.dt1',
  'LOWER(a.s) = LOWER(b.s)',
  'a.v + 1 = b.k',
  'IFNULL(a.k, 0) = b.j',
  '(a.k, a.s) = (b.k, b.s)',
  'SAFE_CAST(a.s AS INT64) = b.v',
];
const BESIDE = ['a.v > 2', 'b.v IS NOT NULL', 'a.v < b.v', 'a.j = b.j', "b.s != ''"];
const WILDCARDS = ['b.k IS NULL', 'a.v = 3', 'a.k IS NULL AND b.v > 0'];
const NEAR_MISSES = [
  'a.k = b.k OR a.v < b.v',
  'a.k = b.k OR (a.k IS NULL AND b.k IS NULL)',
  'a.k = b.k OR a.j = CAST(b.j + RAND() AS INT64)',
  'NOT (a.k = b.k OR a.j = b.j)',
  'CASE WHEN a.v > 1 THEN a.k = b.k ELSE TRUE END',
  'a.k NOT IN (b.k, b.j)',
  'a.i1 IN (b.i1, b.f1)',
  '(a.k = b.k AND a.v > 1) OR (a.k = b.k AND b.v > 1)',
];

function eitherJoin(dice) {
  const kind = dice.pick(['keys', 'keys', 'keys', 'keys', 'wildcard', 'list', 'case', 'near miss']);
  const branch = () => (dice.chance(25) ? `(${dice.pick(KEYS)} AND ${dice.pick(BESIDE)})` : dice.pick(KEYS));
  const term = {
    keys: () => dice.some(2, 4, branch).join(' OR '),
    wildcard: () => [...dice.some(1, 2, branch), dice.pick(WILDCARDS)].join(' OR '),
    list: () =>
      dice.pick([
        'a.k IN (b.k, b.j)',
        'b.v IN (a.k, a.j, a.v) OR a.s = b.s',
        'a.d1 IN (b.d1, b.d2)',
        'a.k IN UNNEST([b.k, b.j])',
      ]),
    case: () =>
      dice.pick([
        `CASE WHEN ${dice.pick(BESIDE)} THEN ${branch()} ELSE ${branch()} END`,
        `CASE WHEN ${branch()} THEN TRUE WHEN ${dice.pick(BESIDE)} THEN ${branch()} ELSE FALSE END`,
        `IF(${dice.pick(WILDCARDS)}, ${branch()}, ${branch()}) OR ${branch()}`,
      ]),
    'near miss': () => dice.pick(NEAR_MISSES),
  }[kind]();
  const isNearMiss = kind === 'near miss' && !term.includes('f1');
  return {
    sql: queryJoining(dice, [term, ...(dice.chance(25) ? [dice.pick([...KEYS, 'a.v < b.v'])] : [])]),
    kind,
    isNearMiss,
    breaksAssumptions: term.includes('IN (b.i1'),
  };
}

describe('One equi-join for each branch', () => {
  itRewritesAlike('keeps the result of an OR join', eitherKey, eitherJoin, {
    count: 160,
    floor: 0.85,
    kinds: ['keys', 'wildcard', 'list', 'case'],
  });
});

describe('A join on either of two keys', () => {
  it('is not recommended beside an equality', () => {
    const whyNoGainOf = (more) =>
      rewriteText(eitherKey, `SELECT a.v FROM a JOIN b ON (a.k = b.k OR a.j = b.j) ${more}`).benefit.whyNoGain;
    assert.equal(whyNoGainOf(''), undefined);
    assert.match(whyNoGainOf('AND a.s = b.s'), /already hashes the join on `a.s = b.s`/);
  });
});
