-- DuckDB SQL: small tables in the TPC-H schema. The values are hashes of the row number, drawn from the benchmark's
-- domains. This is not dbgen's data, and serves only to compare results.
CREATE OR REPLACE MACRO roll(i, salt, n) AS (hash(i::BIGINT * 1000 + salt) % n::UBIGINT)::BIGINT;
CREATE OR REPLACE MACRO one_of(i, salt, words) AS string_split(words, ',')[1 + roll(i, salt, len(string_split(words, ',')))];

CREATE TABLE d.region AS
SELECT i AS r_regionkey, ['AFRICA', 'AMERICA', 'ASIA', 'EUROPE', 'MIDDLE EAST'][i + 1] AS r_name, '' AS r_comment FROM range(5) t(i);

CREATE TABLE d.nation AS
SELECT i AS n_nationkey,
  string_split('ALGERIA,ARGENTINA,BRAZIL,CANADA,EGYPT,ETHIOPIA,FRANCE,GERMANY,INDIA,INDONESIA,IRAN,IRAQ,JAPAN,JORDAN,KENYA,MOROCCO,MOZAMBIQUE,PERU,CHINA,ROMANIA,SAUDI ARABIA,VIETNAM,RUSSIA,UNITED KINGDOM,UNITED STATES', ',')[i + 1] AS n_name,
  '0111403322442400012342331'[i + 1]::BIGINT AS n_regionkey, '' AS n_comment
FROM range(25) t(i);

CREATE TABLE d.supplier AS
SELECT i AS s_suppkey, 'Supplier#' || i AS s_name, 'Street ' || i AS s_address, i % 25 AS s_nationkey, '10-' || i AS s_phone,
  roll(i, 1, 10000)::DOUBLE AS s_acctbal, one_of(i, 2, 'fine,fine,fine,Customer has Complaints') AS s_comment
FROM range(100) t(i);

CREATE TABLE d.customer AS
SELECT i AS c_custkey, 'Customer#' || i AS c_name, 'Road ' || i AS c_address, i % 25 AS c_nationkey, (10 + i % 25) || '-' || i AS c_phone,
  roll(i, 3, 10000)::DOUBLE AS c_acctbal, one_of(i, 4, 'AUTOMOBILE,BUILDING,FURNITURE,MACHINERY,HOUSEHOLD') AS c_mktsegment, '' AS c_comment
FROM range(1500) t(i);

CREATE TABLE d.part AS
SELECT i AS p_partkey, one_of(i, 5, 'tan,green,forest,red,navy') || ' ' || one_of(i, 6, 'tomato,tan,green,ivory') AS p_name,
  'Manufacturer#' || (1 + i % 5) AS p_mfgr, 'Brand#' || (1 + roll(i, 7, 5)) || (1 + roll(i, 8, 5)) AS p_brand,
  one_of(i, 9, 'STANDARD,SMALL,MEDIUM,LARGE,ECONOMY,PROMO') || ' ' || one_of(i, 10, 'ANODIZED,BURNISHED,PLATED,POLISHED,BRUSHED') || ' ' || one_of(i, 11, 'TIN,NICKEL,BRASS,STEEL,COPPER') AS p_type,
  1 + roll(i, 12, 20) AS p_size, one_of(i, 13, 'SM,LG,MED,JUMBO,WRAP') || ' ' || one_of(i, 14, 'CASE,BOX,BAG,JAR,PKG,PACK,CAN,DRUM') AS p_container,
  900.0::DOUBLE + i AS p_retailprice, '' AS p_comment
FROM range(4000) t(i);

CREATE TABLE d.partsupp AS
SELECT i // 4 AS ps_partkey, (i // 4 + i % 4 * 26) % 100 AS ps_suppkey, roll(i, 15, 10000) AS ps_availqty,
  roll(i, 16, 1000)::DOUBLE AS ps_supplycost, '' AS ps_comment
FROM range(16000) t(i);

CREATE TABLE d.orders AS
SELECT i AS o_orderkey, roll(i, 17, 1000) AS o_custkey, one_of(i, 18, 'F,O') AS o_orderstatus, roll(i, 19, 99999999)::DOUBLE AS o_totalprice,
  DATE '1992-01-01' + roll(i, 20, 2400)::INT AS o_orderdate, one_of(i, 21, '1-URGENT,2-HIGH,3-MEDIUM,5-LOW') AS o_orderpriority,
  'Clerk' AS o_clerk, 0::BIGINT AS o_shippriority, one_of(i, 22, 'plain,unusual packages,special requests') AS o_comment
FROM range(10000) t(i);

CREATE TABLE d.lineitem AS
SELECT o_orderkey AS l_orderkey, ps_partkey AS l_partkey, ps_suppkey AS l_suppkey, i AS l_linenumber, 1.0::DOUBLE + roll(i, 23, 50) AS l_quantity,
  roll(i, 24, 100000)::DOUBLE AS l_extendedprice, roll(i, 25, 8)::DOUBLE / 64 AS l_discount, roll(i, 26, 8)::DOUBLE / 64 AS l_tax,
  one_of(i, 27, 'R,A,N') AS l_returnflag, one_of(i, 28, 'O,F') AS l_linestatus, o_orderdate + roll(i, 29, 120)::INT AS l_shipdate,
  o_orderdate + 30 + roll(i, 30, 60)::INT AS l_commitdate, o_orderdate + roll(i, 29, 120)::INT + 1 + roll(i, 31, 30)::INT AS l_receiptdate,
  one_of(i, 32, 'DELIVER IN PERSON,NONE') AS l_shipinstruct, one_of(i, 33, 'AIR,RAIL,SHIP,TRUCK,MAIL,FOB') AS l_shipmode, '' AS l_comment
FROM range(60000) t(i)
JOIN d.orders ON o_orderkey = roll(i, 34, 10000)
JOIN (SELECT *, rowid AS position FROM d.partsupp) ON position = roll(i, 35, 16000);
