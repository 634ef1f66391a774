-- Split by BigQuery Optimizer.
-- The join runs in 16 chunks, by rows of `a`. Each chunk reads its share of
--   `a`, and reads again all of `b`.
-- Each chunk stores partial aggregates, and the last statement merges them.
-- Bytes, price and temporary storage are unknown, as no size is known for `a`
--   and `b`. On demand, with 16 chunks, the script bills at least 350 MiB:
--   staging, then every chunk's reads in full.
-- A script takes no --destination_table and cannot be a scheduled query's
--   destination write. Split with a destination to keep the result.
BEGIN
  DECLARE bqopt_chunk_size INT64 DEFAULT 10; -- Buckets in a chunk, out of 160. Lower it if a chunk spills.
  DECLARE bqopt_start INT64 DEFAULT 0;

  CREATE OR REPLACE TEMP TABLE bqopt_a
  PARTITION BY RANGE_BUCKET(bqopt_bucket, GENERATE_ARRAY(0, 160, 1)) AS
  SELECT a.id, a.k, a.x, CAST(FLOOR(RAND() * 160) AS INT64) AS bqopt_bucket
  FROM d.a AS a;

  CREATE OR REPLACE TEMP TABLE bqopt_b AS
  SELECT b.k, b.x
  FROM d.b AS b;

  CREATE OR REPLACE TEMP TABLE bqopt_result AS
  SELECT * FROM (
    SELECT a.id, COUNT(*) AS bqopt_count
    FROM (SELECT * EXCEPT (bqopt_bucket) FROM bqopt_a WHERE bqopt_bucket BETWEEN bqopt_start AND bqopt_start + bqopt_chunk_size - 1) AS a JOIN bqopt_b AS b ON a.k = b.k AND a.x < b.x
    GROUP BY 1
  ) WHERE FALSE LIMIT 0;

  WHILE bqopt_start < 160 DO
    INSERT INTO bqopt_result
    SELECT a.id, COUNT(*) AS bqopt_count
    FROM (SELECT * EXCEPT (bqopt_bucket) FROM bqopt_a WHERE bqopt_bucket BETWEEN bqopt_start AND bqopt_start + bqopt_chunk_size - 1) AS a JOIN bqopt_b AS b ON a.k = b.k AND a.x < b.x
    GROUP BY 1;

    SET bqopt_start = bqopt_start + bqopt_chunk_size;
  END WHILE;

  DROP TABLE bqopt_a;
  DROP TABLE bqopt_b;

  SELECT id, SUM(bqopt_count) AS n FROM bqopt_result GROUP BY id;
END;
