import assert from 'node:assert/strict';
import { expensiveJoin } from '../../src/rules/joins/expensive-join';
import { readScript } from '../../src/semantics/script';
import { Semantics } from '../../src/semantics/semantics';
import { findingsOf } from '../../src/service/findings';

const NEIGHBOURS = /^Each row of .* square of the density/;
const EVERY_PAIR = /compares every pair/;
const SELF = 'FROM d.spots a JOIN `d.spots` b ON';

describe('A spatial join', () => {
  const spellings = [
    (distance) => `ST_DWITHIN(a.g, b.g, ${distance})`,
    (distance) => `ST_DISTANCE(a.g, b.g) <= ${distance}`,
    (distance) => `(${distance} > st_distance(b.g, a.g))`,
  ];
  const cases = [
    [(near) => `SELECT 1 ${SELF} ${near(500)} AND a.id <> b.id`, NEIGHBOURS],
    [(near) => `SELECT 1 FROM d.spots a, d.spots b WHERE ${near('@metres')} AND a.city_id = 1 AND b.city_id = 1`, NEIGHBOURS],
    [(near) => `WITH s AS (SELECT g FROM d.spots WHERE open) SELECT 1 FROM s a JOIN s b ON ${near(500)}`, NEIGHBOURS],
    [(near) => `SELECT 1 FROM d.spots a LEFT JOIN d.spots b ON ${near(500)}`, EVERY_PAIR],
    [(near) => `SELECT 1 ${SELF} ${near('a.radius')}`, EVERY_PAIR],
    [(near) => `SELECT 1 ${SELF} NOT ${near(500)}`, EVERY_PAIR],
    [(near) => `SELECT 1 ${SELF} ${near(500)} OR a.name < b.name`, EVERY_PAIR],
    [(near) => `SELECT 1 FROM d.spots a JOIN d.zones b ON ${near(500)}`],
    [(near) => `SELECT 1 ${SELF} ${near(0)}`],
    [(near) => `SELECT 1 ${SELF} ${near(500)} WHERE a.spot_id = 7`],
    [(near) => `SELECT 1 ${SELF} a.cell = b.cell AND ${near(500)}`],
    [() => 'SELECT 1 FROM d.spots a JOIN d.zones b ON ST_CONTAINS(b.g, a.g)'],
    [() => `SELECT 1 ${SELF} ST_TOUCHES(a.g, b.g)`],
    [() => `SELECT 1 ${SELF} ST_DISTANCE(a.g, b.g) >= 500`, EVERY_PAIR],
  ];
  for (const [write, expected] of cases) {
    for (const sql of new Set(spellings.map(write))) {
      it(sql, () => {
        const findings = findingsOf(readScript(sql));
        assert.deepEqual(
          findings.map(({ rule }) => rule),
          expected ? ['expensive-join'] : [],
        );
        if (expected) assert.match(findings[0].message, expected);
      });
    }
  }

  it('beside an equality is said to join on the equality, where its last run multiplied its rows', () => {
    const script = readScript(`SELECT 1 ${SELF} a.country = b.country AND ST_DWITHIN(a.g, b.g, 500)`);
    const fanOuts = new Map([[script.text.indexOf('JOIN'), 'It made 9B rows.']]);
    const [{ message }] = expensiveJoin.check(new Semantics(script, script.units[0], { fanOuts }));
    assert.match(message, /on the equality, with no spatial join.*9B rows/);
  });
});
