// Synthetic tables and one join of each shape that a rewrite finds.

export const ROWS = 2000;
/** As with currencies or shops, and as with customers. */
const [FEW_KEYS, MANY_KEYS] = [5, 500];

/** Evenly spread from 0 up to `limit`, and the same in every run. */
const any = (name: string, limit: number): string => `MOD(ABS(FARM_FINGERPRINT(CONCAT('${name}', id))), ${limit})`;
/** From 1 to `limit`, with as many in each order of magnitude. */
const skewed = (name: string, limit: number): string => `CAST(POW(${limit}, ${any(name, 1000)} / 1000) AS INT64)`;
const anyTime = (name: string): string => `TIMESTAMP_ADD('2026-01-01', INTERVAL ${any(name, 365 * 86_400)} SECOND)`;
const table = (name: string, columns: string): string =>
  `CREATE TABLE d.${name} AS SELECT id, ${columns} FROM UNNEST(GENERATE_ARRAY(1, ${ROWS})) AS id;`;

/** Times lie in one year. A session lasts from a minute to a day, and a contract from a day to two months. */
export function tablesWith(keys = FEW_KEYS): string {
  const person = (name: string): string =>
    table(name, `CONCAT('e', ${any(`${name} email`, ROWS)}) AS email, CONCAT('p', ${any(`${name} phone`, ROWS)}) AS phone`);
  const session = (name: string): string =>
    table(
      name,
      `${any(`${name} k`, keys)} AS k, ${anyTime(name)} AS started,
       TIMESTAMP_ADD(${anyTime(name)}, INTERVAL ${skewed(`${name} length`, 1440)} MINUTE) AS ended`,
    );
  const event = (name: string): string =>
    table(name, `${any(`${name} k`, keys)} AS k, ${anyTime(name)} AS ts, ${any(`${name} amount`, 100)} AS amount`);
  const firstDay = `DATE '2021-01-01' + ${any('contract', ROWS)}`;
  return [
    ...['orders', 'rates'].map(event),
    ...['sessions', 'outages'].map(session),
    ...['customers', 'leads'].map(person),
    ...['likes', 'comments'].map((name) => table(name, `${skewed(name, 1000)} AS post`)),
    table('logins', `${any('user', FEW_KEYS)} AS k, TIMESTAMP_ADD('2026-01-01', INTERVAL ${any('login', 100 * 24)} HOUR) AS ts`),
    table('visits', `${any('ip', 2 ** 32)} AS ip`),
    table('networks', `id * 2000000 AS first_ip, id * 2000000 + ${skewed('network', 1_999_999)} AS last_ip`),
    table('calendar', "DATE '2021-01-01' + id AS day"),
    table('contracts', `${firstDay} AS first_day, ${firstDay} + ${skewed('contract length', 60)} AS last_day`),
  ].join('\n');
}

export interface JoinCase {
  rewrite: string;
  shape: string;
  sql: string;
  /** Whether its join has a key, so that it is also run with many small ones. */
  isKeyed: boolean;
  keys: number;
  /** What is run in place of an original that BigQuery, and so the judge, rejects. */
  timedAs?: string;
}

const casesOf = (rewrite: string, queries: Record<string, string>, keys = FEW_KEYS): JoinCase[] =>
  Object.entries(queries).map(([shape, sql]) => ({ rewrite, shape, sql, keys, isKeyed: sql.includes('a.k = b.k') }));
const EARLIER_RATES = 'd.orders a JOIN d.rates b ON a.k = b.k AND b.ts <= a.ts';
const withRate = (value: string, tail = ''): string =>
  `SELECT a.id, (SELECT ${value} FROM d.rates b WHERE a.k = b.k AND b.ts <= a.ts ${tail}) AS amount FROM d.orders a`;
const PARTLY_MATCHED = 'SELECT DISTINCT a.id FROM d.orders a JOIN d.rates b ON a.k = b.k + 2';
const NEWEST_FIRST = 'ROW_NUMBER() OVER (PARTITION BY a.id ORDER BY b.ts DESC, b.id)';

export const CASES: JoinCase[] = [
  ...casesOf('bins', {
    'point in an interval':
      'SELECT a.id, b.id AS other FROM d.visits a JOIN d.networks b ON a.ip BETWEEN b.first_ip AND b.last_ip',
    'point, outer': 'SELECT a.id, b.id AS other FROM d.orders a LEFT JOIN d.sessions b ON a.ts >= b.started AND a.ts < b.ended',
    'point, with a key':
      'SELECT a.id, b.id AS other FROM d.orders a JOIN d.sessions b ON a.k = b.k AND a.ts BETWEEN b.started AND b.ended',
    overlap: 'SELECT a.id, b.id AS other FROM d.sessions a JOIN d.outages b ON a.started < b.ended AND b.started < a.ended',
    band: 'SELECT a.id, b.id AS other FROM d.orders a JOIN d.rates b ON ABS(TIMESTAMP_DIFF(a.ts, b.ts, MINUTE)) <= 60',
    'band, with a key': `SELECT a.id, b.id AS other FROM d.orders a JOIN d.rates b
      ON a.k = b.k AND b.ts BETWEEN TIMESTAMP_SUB(a.ts, INTERVAL 1 DAY) AND a.ts`,
    calendar: `SELECT a.day, COUNT(b.id) AS active FROM d.calendar a
      LEFT JOIN d.contracts b ON a.day BETWEEN b.first_day AND b.last_day GROUP BY a.day`,
  }),
  // With fewer keys the evaluator runs out of memory as it ranks the original's pairs.
  ...casesOf(
    'as-of',
    {
      QUALIFY: `SELECT a.id, b.amount FROM ${EARLIER_RATES} QUALIFY ${NEWEST_FIRST} = 1`,
      'ranked, then filtered': `SELECT id, amount FROM (SELECT a.id, b.amount, ${NEWEST_FIRST} AS n FROM ${EARLIER_RATES}) WHERE n = 1`,
    },
    20,
  ),
  ...casesOf('as-of', {
    'MAX and a join back': `SELECT m.id, r.amount FROM (SELECT a.id, a.k, MAX(b.ts) AS ts FROM ${EARLIER_RATES} GROUP BY a.id, a.k) m
      JOIN d.rates r ON r.k = m.k AND r.ts = m.ts`,
  }),
  {
    ...casesOf('as-of', { 'subquery with LIMIT 1': withRate('b.amount', 'ORDER BY b.ts DESC LIMIT 1') })[0],
    timedAs: withRate('ARRAY_AGG(b.amount ORDER BY b.ts DESC LIMIT 1)[OFFSET(0)]'),
  },
  ...casesOf('rolling-window', {
    '30 days': `SELECT a.k, a.ts, SUM(b.amount) AS amount FROM d.orders a JOIN d.orders b
      ON a.k = b.k AND b.ts BETWEEN TIMESTAMP_SUB(a.ts, INTERVAL 30 DAY) AND a.ts GROUP BY a.k, a.ts`,
  }),
  ...casesOf('distinct-days', {
    '28-day active users, 4 rows each a day': `SELECT day, COUNT(DISTINCT b.k) AS active
      FROM UNNEST(GENERATE_DATE_ARRAY('2026-01-01', '2026-12-31')) AS day
      JOIN d.logins b ON DATE(b.ts) BETWEEN day - 27 AND day GROUP BY day`,
  }),
  ...casesOf('self-join-to-window', {
    'latest row': 'SELECT a.id FROM d.orders a LEFT JOIN d.orders b ON a.k = b.k AND b.ts > a.ts WHERE b.id IS NULL',
  }),
  ...casesOf('either-key', {
    inner: 'SELECT a.id, b.id AS other FROM d.customers a JOIN d.leads b ON a.email = b.email OR a.phone = b.phone',
    outer: 'SELECT a.id, b.id AS other FROM d.customers a LEFT JOIN d.leads b ON a.email = b.email OR a.phone = b.phone',
  }),
  ...casesOf('aggregate-first', {
    'SUM and COUNT':
      'SELECT a.k, SUM(b.amount) AS amount, COUNT(*) AS pairs FROM d.orders a JOIN d.rates b ON a.k = b.k GROUP BY a.k',
  }),
  ...casesOf('semi-join', {
    'a filter that every row passes': 'SELECT DISTINCT a.id FROM d.orders a JOIN d.rates b ON a.k = b.k',
    'a filter that two rows in five fail': PARTLY_MATCHED,
    'rows with no match': 'SELECT a.id FROM d.orders a LEFT JOIN d.rates b ON a.k = b.k + 2 WHERE b.id IS NULL',
  }),
  ...casesOf('unnest-last', {
    '99 percentiles': `SELECT k, p, ARRAY_AGG(amount ORDER BY amount)[OFFSET(DIV(COUNT(*) * p, 100))] AS amount
      FROM d.orders, UNNEST(GENERATE_ARRAY(1, 99)) AS p GROUP BY k, p`,
  }),
];

/** Joins that their rewrite takes, and makes little or no faster on the evaluator. */
export const UNHELPED: JoinCase[] = [
  ...CASES.filter(({ isKeyed }) => isKeyed).map((each) => ({ ...each, keys: MANY_KEYS })),
  ...casesOf('bins', {
    'half of all pairs match':
      'SELECT COUNT(*) AS pairs FROM d.calendar a JOIN d.contracts b ON a.day BETWEEN b.first_day AND b.last_day + 100000',
  }),
  ...casesOf('semi-join', {
    'EXISTS, which two rows in five fail': `${PARTLY_MATCHED} AND b.ts > a.ts`,
  }),
  ...casesOf('self-join-to-window', {
    totals: 'SELECT a.id, b.total FROM d.orders a JOIN (SELECT k, SUM(amount) AS total FROM d.orders GROUP BY k) b ON a.k = b.k',
  }),
];

export const [SPATIAL] = casesOf('outer-spatial', {
  'within a distance': 'SELECT a.id, b.id AS other FROM d.homes a LEFT JOIN d.shops b ON ST_DWITHIN(a.spot, b.spot, 25)',
});

/** It ends with its grouping, so that the salt can be added. */
export const [SKEWED] = casesOf('hot-keys', {
  inner: 'SELECT a.post, COUNT(*) AS pairs FROM d.likes a JOIN d.comments b ON a.post = b.post GROUP BY a.post',
});
