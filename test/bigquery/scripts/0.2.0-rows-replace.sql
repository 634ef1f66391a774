-- Split by BigQuery Optimizer.
-- The join runs in 16 chunks, by rows of `a`. Each chunk reads its share of
--   `a`, and reads again all of `b`.
-- Bytes, price and temporary storage are unknown, as no size is known for `a`
--   and `b`. On demand, with 16 chunks, the script bills at least 340 MiB:
--   staging, then every chunk's reads in full.
-- A cancelled run leaves its work table. To remove it:
-- DROP TABLE `d.bqopt_work_pairs`;
BEGIN
  DECLARE bqopt_chunk_size INT64 DEFAULT 10; -- Buckets in a chunk, out of 160. Lower it if a chunk spills.
  DECLARE bqopt_start INT64 DEFAULT 0;
  DECLARE bqopt_now TIMESTAMP DEFAULT CURRENT_TIMESTAMP();

  CREATE OR REPLACE TEMP TABLE bqopt_a
  PARTITION BY RANGE_BUCKET(bqopt_bucket, GENERATE_ARRAY(0, 160, 1)) AS
  SELECT a.id, a.k, a.x, a.day, CAST(FLOOR(RAND() * 160) AS INT64) AS bqopt_bucket
  FROM d.a AS a
  WHERE a.day < DATE(bqopt_now);

  CREATE OR REPLACE TEMP TABLE bqopt_b AS
  SELECT b.id, b.k, b.x
  FROM d.b AS b;

  CREATE TABLE `d.bqopt_work_pairs` AS
  SELECT * FROM (
    SELECT a.id, b.id AS other FROM (SELECT * EXCEPT (bqopt_bucket) FROM bqopt_a WHERE bqopt_bucket BETWEEN bqopt_start AND bqopt_start + bqopt_chunk_size - 1) AS a JOIN bqopt_b AS b ON a.k = b.k AND a.x < b.x WHERE a.day < DATE(bqopt_now)
  ) WHERE FALSE LIMIT 0;

  BEGIN
    WHILE bqopt_start < 160 DO
      INSERT INTO `d.bqopt_work_pairs`
      SELECT a.id, b.id AS other FROM (SELECT * EXCEPT (bqopt_bucket) FROM bqopt_a WHERE bqopt_bucket BETWEEN bqopt_start AND bqopt_start + bqopt_chunk_size - 1) AS a JOIN bqopt_b AS b ON a.k = b.k AND a.x < b.x WHERE a.day < DATE(bqopt_now);

      SET bqopt_start = bqopt_start + bqopt_chunk_size;
    END WHILE;
  EXCEPTION WHEN ERROR THEN
    DROP TABLE `d.bqopt_work_pairs`;
    RAISE;
  END;

  BEGIN
    CREATE OR REPLACE TABLE d.pairs COPY `d.bqopt_work_pairs`;
  EXCEPTION WHEN ERROR THEN
    RAISE USING MESSAGE = CONCAT(@@error.message, ' The result is kept in d.bqopt_work_pairs.');
  END;

  DROP TABLE `d.bqopt_work_pairs`;
  DROP TABLE bqopt_a;
  DROP TABLE bqopt_b;
END;
