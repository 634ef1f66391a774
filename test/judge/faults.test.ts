import assert from 'node:assert/strict';
import { datasetOf, runScript } from './judge';
import { verdictOn } from './verdict';

const SET_UP = `
  CREATE TABLE s.trips (rider INT64, fare NUMERIC, miles INT64, day DATE, city STRING);
  INSERT s.trips VALUES (7, 0, 6000000000000000000, '2023-06-01', 'Oslo'), (8, 0, -6000000000000000000, '2023-06-01', 'Oslo');
  CREATE TABLE s.riders (rider INT64, credit FLOAT64, joined DATETIME, week STRING COLLATE 'und:ci', stops ARRAY<INT64>);
  INSERT s.riders VALUES (7, 0, '2023-06-01', 'OSLO', []), (7, 0, '2023-06-01', 'OSLO', []);
  CREATE TABLE s.tip AS SELECT 7 AS rider, 3 AS tip;
  CREATE TABLE s.debts AS SELECT NUMERIC '7e28' AS owed FROM s.trips;
  CREATE VIEW s.routes AS SELECT stops FROM s.trips LEFT JOIN s.riders USING (rider);`;
const STAGED = 'CREATE TEMP TABLE staged AS SELECT';
const ORDERED =
  'CREATE TEMP AGGREGATE FUNCTION listed(n INT64) AS (ARRAY_AGG(n)); SELECT listed(rider) FROM (SELECT rider FROM s.trips';
const NOISY =
  'CREATE TEMP FUNCTION noisy(n INT64) AS (n + RAND()); SELECT COUNT(*) > 1750 FROM UNNEST(GENERATE_ARRAY(1, 4000)) WHERE';

/** Mistakes that a rewrite can make: the verdict, the original, and the rewrite cut down to its fault. */
const FAULTS = {
  'a quoted path taken to give a short alias': [
    /rejected: Unrecognized name: trips/,
    'SELECT fare FROM `p.s.trips` WHERE rider > 0',
    `${STAGED} * FROM \`p.s.trips\` WHERE trips.rider > 0; SELECT fare FROM staged`,
  ],
  'an alias that hides a column': [
    /differs/,
    'SELECT tip FROM `p.s.tip`',
    `${STAGED} * FROM \`p.s.tip\`; SELECT tip FROM staged AS tip`,
  ],
  'a type changed in an earlier statement': [/differs/, 'SELECT fare FROM s.trips; SELECT 1', 'SELECT 0.0 AS fare; SELECT 1'],
  'an average of NULL taken apart': [
    /rejected: .*literal NULL/,
    'SELECT AVG(NULL) AS mean FROM s.trips',
    `${STAGED} COUNT(NULL) AS n FROM s.trips; SELECT NULL / SUM(n) AS mean FROM staged`,
  ],
  'a partial sum that overflows': [
    /fails: .*overflow/,
    'SELECT SUM(miles) AS miles FROM s.trips, s.riders',
    `${STAGED} SUM(miles) AS part FROM s.trips, s.riders GROUP BY trips.rider; SELECT SUM(part) AS miles FROM staged`,
  ],
  'an average whose sum overflows': [
    /fails: .*overflow/,
    'SELECT AVG(owed) FROM s.debts',
    'SELECT SUM(owed) / COUNT(owed) FROM s.debts',
  ],
  'a filter carried from a DATETIME key to a DATE': [
    /rejected: EXTRACT from DATE/,
    'SELECT fare FROM s.trips JOIN s.riders ON day = joined WHERE EXTRACT(MINUTE FROM joined) = 0',
    `${STAGED} * FROM s.trips WHERE EXTRACT(MINUTE FROM day) = 0; SELECT fare FROM staged JOIN s.riders ON day = joined`,
  ],
  'a filter carried from a FLOAT64 key to a NUMERIC': [
    /differs/,
    'SELECT city FROM s.trips JOIN s.riders ON fare = credit WHERE credit < 1e-12',
    `${STAGED} * FROM s.trips WHERE fare < 1e-12; SELECT city FROM staged JOIN s.riders ON fare = credit`,
  ],
  'a filter carried from a collated key': [
    /differs/,
    "SELECT fare FROM s.trips JOIN s.riders ON city = week WHERE week = 'oslo'",
    `${STAGED} * FROM s.trips WHERE city = 'oslo'; SELECT fare FROM staged JOIN s.riders ON city = week`,
  ],
  'a filter taken under a union that collates': [
    /differs/,
    "SELECT * FROM (SELECT city FROM s.trips UNION ALL SELECT week FROM s.riders) WHERE city = 'oslo'",
    `${STAGED} city FROM s.trips WHERE city = 'oslo'; SELECT city FROM staged UNION ALL SELECT week FROM s.riders`,
  ],
  'a filter taken under a union that widens a number': [
    /differs/,
    'SELECT * FROM (SELECT fare FROM s.trips UNION ALL SELECT credit FROM s.riders) WHERE fare < 1e-12',
    `${STAGED} fare FROM s.trips WHERE fare < 1e-12; SELECT fare FROM staged UNION ALL SELECT credit FROM s.riders`,
  ],
  'a filter taken under a union that widens a date': [
    /rejected: Could not cast literal/,
    "SELECT * FROM (SELECT day FROM s.trips UNION ALL SELECT joined FROM s.riders) WHERE day < '2024-01-01 08:00:00'",
    `${STAGED} day FROM s.trips WHERE day < '2024-01-01 08:00:00'; SELECT day FROM staged UNION ALL SELECT joined FROM s.riders`,
  ],
  "a view's NULL array, stored": [
    /differs/,
    'SELECT COUNT(*) FROM s.routes GROUP BY stops',
    `${STAGED} stops FROM s.routes; SELECT COUNT(*) FROM staged GROUP BY stops`,
  ],
  'a constant in ON, stored': [
    /rejected: Unsupported subquery with table/,
    'WITH least AS (SELECT 1 AS n) SELECT fare FROM s.trips JOIN s.tip ON miles > (SELECT n FROM least)',
    `${STAGED} 1 AS n; SELECT fare FROM s.trips JOIN s.tip ON miles > (SELECT n FROM staged)`,
  ],
  "the order of a user's aggregate, dropped": [/differs/, `${ORDERED} ORDER BY rider DESC)`, `${ORDERED})`],
  // About 2,000 rows pass one call and 1,000 pass two, each within 250 in all but one run in 10^14.
  'a random function, called twice': [/differs/, `${NOISY} noisy(0) < 0.5`, `${NOISY} noisy(0) <= 0.5 AND noisy(0) < 0.5`],
};

describe('The judge finds', () => {
  for (const [name, [expected, original, rewritten]] of Object.entries(FAULTS)) {
    it(name, async () => {
      const dataset = await datasetOf(SET_UP);
      const { kind, reason } = await verdictOn(dataset, original, rewritten);
      assert.match(`${kind}: ${reason}`, new RegExp(`^${expected.source}`));
      assert.equal((await verdictOn(dataset, original, original)).kind, 'same');
    });
  }

  it('inputs that are read at two moments', async () => {
    const dataset = await datasetOf(SET_UP);
    const beforeStatement = (text, run) => text.startsWith('SELECT') && run('UPDATE s.tip SET rider = 8 WHERE TRUE');
    const script = `${STAGED} * FROM s.tip; SELECT COUNT(*) FROM staged JOIN s.tip USING (rider)`;
    const rowsOf = async (sql) => (await runScript(dataset, sql, { beforeStatement })).result.rows;
    assert.deepEqual([await rowsOf(script), await rowsOf(`BEGIN TRANSACTION; ${script}`)], [['["0"]'], ['["1"]']]);
  });
});
