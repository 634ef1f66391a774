BEGIN
  DECLARE bqopt_chunk_size INT64 DEFAULT 10;
  DECLARE bqopt_start INT64 DEFAULT 0;
  DECLARE bqopt_now TIMESTAMP;

  CREATE TABLE d.bqopt_work_pairs AS
  SELECT a.id, b.id AS other FROM d.a AS a JOIN d.b AS b ON a.x < b.x WHERE FALSE LIMIT 0;

  BEGIN
    BEGIN TRANSACTION;
    BEGIN
      SET bqopt_now = CURRENT_TIMESTAMP();

      CREATE OR REPLACE TEMP TABLE bqopt_a
      PARTITION BY RANGE_BUCKET(bqopt_bucket, GENERATE_ARRAY(0, 160, 1)) AS
      SELECT a.id, a.x, CAST(FLOOR(RAND() * 160) AS INT64) AS bqopt_bucket
      FROM d.a AS a
      WHERE a.day < DATE(bqopt_now);

      CREATE OR REPLACE TEMP TABLE bqopt_b AS SELECT b.id, b.x, b.day FROM d.b AS b;
    EXCEPTION WHEN ERROR THEN
      ROLLBACK TRANSACTION;
      RAISE;
    END;
    COMMIT TRANSACTION;

    BEGIN TRANSACTION;
    BEGIN
      WHILE bqopt_start < 160 DO
        INSERT INTO d.bqopt_work_pairs
        SELECT a.id, b.id AS other
        FROM (SELECT * FROM bqopt_a WHERE bqopt_bucket BETWEEN bqopt_start AND bqopt_start + bqopt_chunk_size - 1) AS a
        JOIN bqopt_b AS b ON a.x < b.x AND b.day < DATE(bqopt_now);

        SET bqopt_start = bqopt_start + bqopt_chunk_size;
      END WHILE;
    EXCEPTION WHEN ERROR THEN
      ROLLBACK TRANSACTION;
      RAISE;
    END;
    COMMIT TRANSACTION;
  EXCEPTION WHEN ERROR THEN
    DROP TABLE d.bqopt_work_pairs;
    RAISE;
  END;

  CREATE OR REPLACE TABLE d.pairs COPY d.bqopt_work_pairs;
  DROP TABLE d.bqopt_work_pairs;
END;
