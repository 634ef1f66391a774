-- The layout of a table is known from its DDL, from saved metadata, or once you connect.
CREATE TABLE shop.orders (region STRING, total NUMERIC, ordered_at TIMESTAMP)
PARTITION BY DATE(ordered_at);

-- The function hides the partitioning column, so every day is read.
SELECT region, SUM(total) AS total
FROM shop.orders
WHERE EXTRACT(MONTH FROM ordered_at) = 3
GROUP BY region;

-- The sort is wasted, and the pattern is plain text. Both have a safe fix.
SELECT page, COUNT(*) AS clicks
FROM (SELECT page FROM shop.clicks WHERE customer_id = 7 ORDER BY clicked_at)
WHERE REGEXP_CONTAINS(page, r'^/cart')
GROUP BY page;

-- Each customer is counted once for every page that they saw.
SELECT c.region, SUM(c.spent) AS spent FROM shop.customers AS c
JOIN (SELECT DISTINCT customer_id, page FROM shop.clicks) AS seen
  ON seen.customer_id = c.id
GROUP BY c.region;
