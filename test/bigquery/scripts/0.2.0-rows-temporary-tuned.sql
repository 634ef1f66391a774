-- Split by BigQuery Optimizer.
-- The join runs in 4 chunks, by rows of `a`. Each chunk reads its share of
--   `a`, and reads again all of `b` and the stored subquery results.
-- Each chunk stores only its first rows, and the last statement picks the first
--   of those.
-- This price is from before tuning. More chunks bill more, and fewer less:
-- Bytes, price and temporary storage are unknown, as no size is known for `a`
--   and `b`. On demand, with 16 chunks, the script bills at least 520 MiB:
--   staging, then every chunk's reads in full.
BEGIN
  DECLARE bqopt_chunk_size INT64 DEFAULT 40; -- Buckets in a chunk, out of 160. Lower it if a chunk spills.
  DECLARE bqopt_start INT64 DEFAULT 0;

  CREATE OR REPLACE TEMP TABLE bqopt_subquery AS
  SELECT (SELECT MIN(x) FROM d.c) AS bqopt_value;

  CREATE OR REPLACE TEMP TABLE bqopt_a
  PARTITION BY RANGE_BUCKET(bqopt_bucket, GENERATE_ARRAY(0, 160, 1)) AS
  SELECT a.id, a.k, a.x, CAST(FLOOR(RAND() * 160) AS INT64) AS bqopt_bucket
  FROM d.a AS a
  WHERE a.x > (SELECT bqopt_value FROM bqopt_subquery);

  CREATE OR REPLACE TEMP TABLE bqopt_b AS
  SELECT b.x, b.k
  FROM d.b AS b;

  CREATE OR REPLACE TEMP TABLE bqopt_result AS
  SELECT * FROM (
    SELECT a.id, b.x FROM (SELECT * EXCEPT (bqopt_bucket) FROM bqopt_a WHERE bqopt_bucket BETWEEN bqopt_start AND bqopt_start + bqopt_chunk_size - 1) AS a LEFT JOIN bqopt_b AS b ON a.k = b.k WHERE a.x > (SELECT bqopt_value FROM bqopt_subquery) ORDER BY 1, 2
    LIMIT 5
  ) WHERE FALSE LIMIT 0;

  WHILE bqopt_start < 160 DO
    INSERT INTO bqopt_result
    SELECT a.id, b.x FROM (SELECT * EXCEPT (bqopt_bucket) FROM bqopt_a WHERE bqopt_bucket BETWEEN bqopt_start AND bqopt_start + bqopt_chunk_size - 1) AS a LEFT JOIN bqopt_b AS b ON a.k = b.k WHERE a.x > (SELECT bqopt_value FROM bqopt_subquery) ORDER BY 1, 2
    LIMIT 5;

    SET bqopt_start = bqopt_start + bqopt_chunk_size;
  END WHILE;

  DROP TABLE bqopt_subquery;
  DROP TABLE bqopt_a;
  DROP TABLE bqopt_b;

  CREATE TEMP TABLE pairs AS SELECT id, x
  FROM bqopt_result ORDER BY 1, 2 LIMIT 5;
  DROP TABLE bqopt_result;
END;
