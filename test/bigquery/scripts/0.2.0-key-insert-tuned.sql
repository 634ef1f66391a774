-- Split by BigQuery Optimizer.
-- The join runs in 4 chunks, by the key `a.k`. Each chunk reads its share of
--   `a` and `b`, and nothing is read again.
-- This price is from before tuning. More chunks bill more, and fewer less:
-- Bytes, price and temporary storage are unknown, as no size is known for `a`
--   and `b`. On demand, with 16 chunks, the script bills at least 400 MiB:
--   staging, then every chunk's reads in full.
-- All rows of one key fall in one chunk, so a hot key is not spread.
BEGIN
  DECLARE bqopt_chunk_size INT64 DEFAULT 40; -- Buckets in a chunk, out of 160. Lower it if a chunk spills.
  DECLARE bqopt_start INT64 DEFAULT 0;
  DECLARE bqopt_now TIMESTAMP DEFAULT CURRENT_TIMESTAMP();

  CREATE OR REPLACE TEMP TABLE bqopt_a_rows AS
  SELECT a.id, a.k, a.x, a.day, a.k AS bqopt_key
  FROM d.a AS a
  WHERE a.day < DATE(bqopt_now);

  CREATE OR REPLACE TEMP TABLE bqopt_b_rows AS
  SELECT b.id, b.k, b.x, b.k AS bqopt_key
  FROM d.b AS b;

  -- Buckets come from a table of all keys, so that equal keys meet whatever their types.
  CREATE OR REPLACE TEMP TABLE bqopt_keys AS
  SELECT *, CAST(FLOOR(RAND() * 160) AS INT64) AS bqopt_bucket
  FROM (
    SELECT bqopt_key FROM bqopt_a_rows
    UNION DISTINCT
    SELECT bqopt_key FROM bqopt_b_rows
  );

  CREATE OR REPLACE TEMP TABLE bqopt_a
  PARTITION BY RANGE_BUCKET(bqopt_bucket, GENERATE_ARRAY(0, 160, 1)) AS
  SELECT bqopt_a_rows.* EXCEPT (bqopt_key), IFNULL(bqopt_keys.bqopt_bucket, 0) AS bqopt_bucket
  FROM bqopt_a_rows LEFT JOIN bqopt_keys USING (bqopt_key);

  CREATE OR REPLACE TEMP TABLE bqopt_b
  PARTITION BY RANGE_BUCKET(bqopt_bucket, GENERATE_ARRAY(0, 160, 1)) AS
  SELECT bqopt_b_rows.* EXCEPT (bqopt_key), IFNULL(bqopt_keys.bqopt_bucket, 0) AS bqopt_bucket
  FROM bqopt_b_rows LEFT JOIN bqopt_keys USING (bqopt_key);

  DROP TABLE bqopt_a_rows;
  DROP TABLE bqopt_b_rows;
  DROP TABLE bqopt_keys;

  BEGIN TRANSACTION;
  BEGIN
    WHILE bqopt_start < 160 DO
      INSERT d.pairs
      SELECT a.id, b.id AS other FROM (SELECT * EXCEPT (bqopt_bucket) FROM bqopt_a WHERE bqopt_bucket BETWEEN bqopt_start AND bqopt_start + bqopt_chunk_size - 1) AS a JOIN (SELECT * EXCEPT (bqopt_bucket) FROM bqopt_b WHERE bqopt_bucket BETWEEN bqopt_start AND bqopt_start + bqopt_chunk_size - 1) AS b ON a.k = b.k AND a.x < b.x WHERE a.day < DATE(bqopt_now);

      SET bqopt_start = bqopt_start + bqopt_chunk_size;
    END WHILE;
  EXCEPTION WHEN ERROR THEN
    ROLLBACK TRANSACTION;
    RAISE;
  END;
  COMMIT TRANSACTION;

  DROP TABLE bqopt_a;
  DROP TABLE bqopt_b;
END;
