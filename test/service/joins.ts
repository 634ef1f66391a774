/** Joins for the tests of how rewrites reach the user. Those on `shop` have metadata in `examples/tables`. */

export const RANGE = `SELECT s.id, r.country
FROM shop.sessions AS s
JOIN shop.ip_ranges AS r
  ON s.ip BETWEEN r.first_ip AND r.last_ip`;

export const UNTYPED = `SELECT v.id, b.country
FROM net.visits AS v
JOIN net.blocks AS b
  ON v.address BETWEEN b.low AND b.high`;

export const NO_GAIN = `SELECT k.page, s.earliest
FROM shop.clicks AS k
JOIN (SELECT customer_id, MIN(started_at) AS earliest, MAX(ended_at) AS latest FROM shop.sessions GROUP BY customer_id) AS s
  ON s.customer_id = k.customer_id AND k.clicked_at BETWEEN s.earliest AND s.latest`;

export const EITHER = `SELECT a.id, b.id AS other
FROM shop.customers AS a
JOIN shop.customers AS b ON a.email = b.email OR a.phone = b.phone`;

export const KEYED = `SELECT k.page, c.region
FROM shop.clicks AS k
JOIN shop.customers AS c ON k.customer_id = c.id`;

export const CORRELATED = `SELECT
  s.id,
  (
    SELECT k.page
    FROM shop.clicks AS k
    WHERE k.customer_id = s.customer_id AND k.clicked_at <= s.started_at
    ORDER BY k.clicked_at DESC
    LIMIT 1
  ) AS page
FROM shop.sessions AS s`;

export const REGEX = "SELECT name FROM d.t WHERE REGEXP_CONTAINS(name, '^a')";
export const NOT_IN = 'SELECT id FROM d.t AS t WHERE t.id NOT IN (SELECT id FROM d.u)';
