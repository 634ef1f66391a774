/** Three tables with NULL keys, repeated rows, a hot key (1) and keys that only one side has. */
export const HOSTILE = `
  CREATE TABLE d.a AS
    SELECT i % 37 AS id, CASE WHEN i % 37 % 7 = 0 THEN NULL WHEN i % 37 % 2 = 0 THEN 1 ELSE i % 37 % 9 END AS k,
           CASE WHEN i % 37 % 11 <> 0 THEN i % 37 * 3 % 20 END AS x, DATE '2024-01-01' + (i % 37 % 5)::INT AS day,
           range(i % 37 % 3) AS tags, {'city': 'c' || i % 37 % 4, 'zip': i % 37 % 6, 'codes': range(i % 37 % 2)} AS address
    FROM range(45) t(i);
  CREATE TABLE d.b AS
    SELECT i % 19 AS id, CASE WHEN i % 19 % 5 = 0 THEN NULL WHEN i % 19 % 3 = 0 THEN 1 ELSE 3 + i % 19 % 11 END AS k,
           CASE WHEN i % 19 % 8 <> 0 THEN i % 19 * 7 % 17 END AS y, DATE '2024-01-02' + (i % 19 % 4)::INT AS day,
           range(i % 19 % 3) AS items, 'n' || i % 19 % 6 AS name
    FROM range(24) t(i);
  CREATE TABLE d.c AS SELECT CASE WHEN i % 4 <> 0 THEN i % 13 END AS k, i * 5 % 11 AS z FROM range(14) t(i);
  CREATE TABLE d.target AS SELECT 1000 + i AS id, i AS total FROM range(3) t(i);`;
