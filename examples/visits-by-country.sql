-- These definitions say that the IP addresses are integers, which the quick fix needs to know.
CREATE TABLE web.visits (id INT64, ip INT64);
CREATE TABLE web.ip_ranges (first_ip INT64, last_ip INT64, country STRING);

SELECT r.country, COUNT(*) AS visits
FROM web.visits AS v
JOIN web.ip_ranges AS r ON v.ip BETWEEN r.first_ip AND r.last_ip
GROUP BY r.country;
