-- This definition says how the table is partitioned. Table metadata or a connection would too.
CREATE TABLE shop.orders (region STRING, total NUMERIC, ordered_at TIMESTAMP)
PARTITION BY DATE(ordered_at);

-- The partitioning column is inside a function, so BigQuery reads every partition.
SELECT region, SUM(total) AS total
FROM shop.orders
WHERE FORMAT_TIMESTAMP('%Y-%m', ordered_at) = '2026-03'
GROUP BY region;

-- The ORDER BY has no effect, and the pattern needs no regular expression. Both have a safe fix.
SELECT page, COUNT(*) AS clicks
FROM (SELECT page FROM shop.clicks WHERE customer_id = 7 ORDER BY clicked_at)
WHERE REGEXP_CONTAINS(page, r'^/cart')
GROUP BY page;

-- The join repeats each customer for every page that they saw, so the sum is too high.
SELECT c.region, SUM(c.spent) AS spent FROM shop.customers AS c
JOIN (SELECT DISTINCT customer_id, page FROM shop.clicks) AS seen
  ON seen.customer_id = c.id
GROUP BY c.region;
