import { check } from './marks';

const DAY = "DATE(t.block_timestamp) = '2026-01-01'";
const TRANSACTIONS = 'd.transactions AS t ON t.hash = e.transaction_hash';

check('unshared-date-filter', [
  `SELECT e.v FROM «d.pool_events» AS e JOIN ${TRANSACTIONS} WHERE ${DAY}`,
  `SELECT e.v FROM «d.pool_events» AS e LEFT JOIN d.tokens AS k ON k.id = e.token LEFT JOIN ${TRANSACTIONS} WHERE ${DAY}`,
  `SELECT e.v FROM d.pool_events AS e JOIN ${TRANSACTIONS} WHERE t.block_timestamp > '2000-01-01'`,
  `SELECT e.v FROM d.pool_events AS e JOIN d.visits AS t ON t.visit_id = e.attributed_visit_id WHERE ${DAY}`,
  `SELECT e.v FROM (SELECT DISTINCT transaction_hash, v FROM «d.pool_events») AS e JOIN ${TRANSACTIONS} WHERE ${DAY}`,
  `SELECT e.v FROM d.pool_events AS e LEFT JOIN ${TRANSACTIONS} AND ${DAY}`,
  `SELECT e.v FROM d.pool_events AS e JOIN ${TRANSACTIONS} WHERE ${DAY} AND DATE(e.block_timestamp) {day_filter}`,
  ...[
    'SELECT transaction_hash, SUM(v) OVER (ORDER BY n) AS v FROM d.pool_events',
    'SELECT transaction_hash, v FROM d.pool_events LIMIT 5000',
    'SELECT transaction_hash, v FROM d.pool_events WHERE partition_key >= @since',
    'SELECT transaction_hash, v FROM d.pool_events WHERE DATE(block_timestamp) {day_filter}',
  ].map((query) => `SELECT e.v FROM (${query}) AS e JOIN ${TRANSACTIONS} WHERE ${DAY}`),
]);

const branch = (source, table, rest = '') => `SELECT t.v FROM d.${source} AS a LEFT JOIN ${table} AS t ON t.k = a.k ${rest}`;

check('repeated-scan', [
  `${branch('mints', 'd.transfers')} UNION ALL ${branch('burns', '«d.transfers»')}`,
  `${branch('mints', 'd.transfers', 'JOIN d.pools AS p USING (pool)')} UNION ALL ${branch('burns', '«d.transfers»')}`,
  `${branch('mints', 'd.transfers', "AND t.day = '2026-01-01'")} UNION ALL ${branch('burns', 'd.transfers')}`,
  `${branch('mints', 'd.transfers', 'AND t.j = a.j')} UNION ALL ${branch('burns', 'd.transfers')}`,
  `${branch('mints', 'd.tokens')} UNION ALL ${branch('burns', 'd.tokens')}`,
]);

const summed = (keys, join) =>
  `WITH b AS (SELECT ${keys}, SUM(v) AS v FROM d.sales GROUP BY ${keys}) SELECT a.region, SUM(a.cost), SUM(b.v) FROM d.costs AS a ${join} GROUP BY 1`;

check('late-aggregation', [
  summed('shop_id, product_id', '«LEFT JOIN b USING (shop_id)»'),
  summed('shop_id, shop_name', 'LEFT JOIN b USING (shop_id)'),
  summed('shop_id, owner_id', 'LEFT JOIN b USING (shop_id)'),
  summed('shop_id, start_date', 'LEFT JOIN b USING (shop_id)'),
  summed('shop_id', 'LEFT JOIN b USING (shop_id)'),
]);

const returned = (total, join) => `SELECT day, ${total} FROM (SELECT u.day, r.user_id FROM d.users AS u ${join}) GROUP BY 1`;

check('late-deduplication', [
  returned('COUNT(DISTINCT user_id)', '«LEFT JOIN d.events_ios AS r ON r.user_id = u.user_id»'),
  returned('COUNT(user_id)', 'LEFT JOIN d.events_ios AS r ON r.user_id = u.user_id'),
]);
