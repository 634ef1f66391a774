-- Every pair of places within five kilometres of each other.
CREATE OR REPLACE TABLE `geo.nearby_places` AS
SELECT
  a.place_id,
  a.country,
  b.place_id AS neighbour_id,
  b.name AS neighbour_name
FROM `geo.places` AS a
JOIN `geo.places` AS b
  ON ST_DISTANCE(a.location, b.location) <= 5000
WHERE a.country = 'NO'
  AND b.country = 'NO';

-- LIMIT does not make this cheaper: BigQuery bills the whole table.
SELECT * FROM `geo.places` LIMIT 10;
