/** A table with a column of every type. */
export const TYPED_TABLE = `
  CREATE TABLE d.typed (
    i INT64, n NUMERIC, b BIGNUMERIC, f FLOAT64, s STRING, ci STRING COLLATE 'und:ci', bin BYTES, yes BOOL, day DATE, dt DATETIME,
    ts TIMESTAMP, tm TIME, j JSON, g GEOGRAPHY, span INTERVAL, ints ARRAY<INT64>, floats ARRAY<FLOAT64>, words ARRAY<STRING>,
    names ARRAY<STRING COLLATE 'und:ci'>, rec STRUCT<n NUMERIC, tag STRING COLLATE 'und:ci'>, recs ARRAY<STRUCT<day DATE, s STRING>>)`;

/** By family: the leaves, then the forms. `<family>` stands for any expression of that family. Not every mix is valid. */
const FAMILIES = {
  int: [
    'i; 1; 0x1F; -3; @least; least',
    `LENGTH(<text>); ARRAY_LENGTH(<array>); EXTRACT(YEAR FROM <time>); DATE_DIFF(<time>, <time>, DAY); UNIX_DATE(day); STRPOS(<text>, 'a');
     FARM_FINGERPRINT(<text>); CAST(<number> AS INT); <int> & <int>; ~ <int>; <int> << 1; ints[SAFE_OFFSET(<int>)]; INT64(j);
     RANGE_BUCKET(<int>, ints); UNIX_MICROS(ts); TIMESTAMP_DIFF(ts, ts, HOUR); BYTE_LENGTH(bin); ASCII(<text>)`,
  ],
  number: [
    `i; n; b; f; 1; 2.5; 1e3; NUMERIC '1'; BIGNUMERIC '1'; rec.n; NULL; @tiny; tiny`,
    `<int>; <int>; (<number> + <number>); (<number> - <number>); (<number> * <number>); (<number> / <number>); - <number>; ABS(<number>);
     SIGN(<number>); ROUND(<number>); ROUND(<number>, 1); TRUNC(<number>); FLOOR(<number>); CEIL(<number>); SQRT(<number>);
     POW(<number>, <number>); LN(<number>); LOG(<number>, <number>); EXP(<number>); MOD(<number>, <number>); DIV(<number>, <number>);
     SAFE_DIVIDE(<number>, <number>); SAFE_ADD(<number>, <number>); SAFE_MULTIPLY(<number>, <number>); SAFE_NEGATE(<number>);
     IEEE_DIVIDE(<number>, <number>); GREATEST(<number>, <number>); LEAST(<number>, <number>); RAND(); SIN(<number>); ST_DISTANCE(g, g);
     CAST(<number> AS NUMERIC); SAFE_CAST(<text> AS FLOAT64); CAST(<number> AS BIGDECIMAL); floats[OFFSET(0)]; twice(<number>);
     d.bump(<number>); SAFE.ABS(<number>); FLOAT64(j)`,
  ],
  text: [
    `s; ci; 'a'; r"b"; rec.tag; NULL; @label; label`,
    `LOWER(<text>); UPPER(<text>); TRIM(<text>); SUBSTR(<text>, 1); LEFT(<text>, 1); CONCAT(<text>, <text>); (<text> || <text>);
     REPLACE(<text>, <text>, <text>); REVERSE(<text>); REPEAT(<text>, 2); LPAD(<text>, 3); INITCAP(<text>); NORMALIZE(<text>);
     COLLATE(<text>, 'und:ci'); COLLATE(<text>, ''); CAST(<any> AS STRING); FORMAT('%t', <any>); FORMAT_DATE('%Y', <time>);
     TO_JSON_STRING(<any>); JSON_VALUE(j, '$.a'); JSON_QUERY(<text>, '$.a'); REGEXP_EXTRACT(<text>, 'a'); REGEXP_REPLACE(<text>, 'a', 'b');
     ARRAY_TO_STRING(<array>, ','); SPLIT(<text>)[OFFSET(0)]; names[SAFE_OFFSET(0)]; recs[OFFSET(0)].s; TO_HEX(MD5(<text>));
     GENERATE_UUID(); GREATEST(<text>, <text>); STRING(ts); ST_ASTEXT(g)`,
  ],
  time: [
    `day; dt; ts; DATE '2024-01-01'; DATETIME '2024-01-01'; TIMESTAMP '2024-01-01'; '2024-01-01'; NULL; CURRENT_DATE; CURRENT_TIMESTAMP(); since`,
    `DATE(<time>); DATETIME(<time>); TIMESTAMP(<time>); DATE(2024, 1, 1); DATE_ADD(<time>, INTERVAL 1 DAY); DATE_SUB(<time>, INTERVAL 1 DAY);
     DATETIME_ADD(<time>, INTERVAL 1 HOUR); TIMESTAMP_SUB(<time>, INTERVAL 1 HOUR); DATE_TRUNC(<time>, MONTH); DATETIME_TRUNC(<time>, DAY);
     TIMESTAMP_TRUNC(<time>, DAY); LAST_DAY(<time>); (<time> + <int>); (<time> - 1); (<time> + span); (<time> - INTERVAL 1 DAY);
     EXTRACT(DATE FROM <time>); PARSE_DATE('%F', <text>); TIMESTAMP_MILLIS(<int>); CAST(<time> AS DATETIME); LEAST(<time>, <time>)`,
  ],
  bool: [
    'yes; TRUE',
    `(<number> < <number>); (<text> = <text>); (<time> >= <time>); (<any> IS NULL); (NOT <bool>); (<bool> AND <bool>); (<text> LIKE 'a%');
     (<number> IN (1, 2)); (<number> BETWEEN 1 AND 2); EXISTS (SELECT <any>); STARTS_WITH(<text>, 'a'); IS_NAN(<number>); ST_DWITHIN(g, g, 1)`,
  ],
  array: [
    'ints; floats; words; names; recs; []; ARRAY<DATE>[]',
    `[<number>, <number>]; [<text>, <text>]; [<time>, <time>]; [<struct>]; ARRAY(SELECT <scalar>); ARRAY(SELECT AS STRUCT <scalar> AS one, 2);
     ARRAY_CONCAT(<array>, <array>); (<array> || <array>); ARRAY_REVERSE(<array>); SPLIT(<text>, ','); GENERATE_ARRAY(<number>, <number>);
     GENERATE_DATE_ARRAY(day, day); REGEXP_EXTRACT_ALL(<text>, 'a'); JSON_VALUE_ARRAY(j); JSON_QUERY_ARRAY(j); d.listed(<int>)`,
  ],
  struct: [
    'rec; t',
    `STRUCT(<any> AS one, <any> AS two); STRUCT(i, rec.tag, <any>); (<scalar>, <scalar>); STRUCT<a FLOAT64, b STRING>(<number>, <text>);
     recs[OFFSET(0)]; (SELECT AS STRUCT <any> AS one, ci)`,
  ],
  other: [
    `bin; b'a'; tm; j; j.a; j[0]; g; span; INTERVAL 1 DAY; JSON '1'`,
    `(<time> - <time>); TIME(<time>); SHA256(<text>); SUBSTR(bin, 1); (bin || bin); TO_JSON(<any>); JSON_QUERY(j, '$.a'); ST_GEOGPOINT(1, 2); (span * 2)`,
  ],
};
/** Forms for any one family, which `<>` stands for. */
const CHOICES = `IF(<bool>, <>, <>); IFNULL(<>, <>); COALESCE(<>, <>, <>); NULLIF(<>, <>); CASE WHEN <bool> THEN <> ELSE <> END;
  CASE i WHEN 1 THEN <> END; (SELECT <>); (SELECT e FROM UNNEST([<>, <>]) AS e); STRUCT(<> AS one).one`;
const AGGREGATES = `SUM(<number>); AVG(<number>); MIN(<scalar>); MAX(<scalar>); ANY_VALUE(<any>); COUNT(<any>); COUNTIF(<bool>); STDDEV(<number>);
  ARRAY_AGG(<scalar>); ARRAY_AGG(<struct>); ARRAY_CONCAT_AGG(<array>); STRING_AGG(<text>); LOGICAL_OR(<bool>); BIT_OR(<int>); SUM(span); total(<int>);
  APPROX_COUNT_DISTINCT(<scalar>); APPROX_QUANTILES(<number>, 2); APPROX_TOP_COUNT(<text>, 2); CORR(<number>, <number>)`;
const WINDOWS = `ROW_NUMBER(); RANK(); PERCENT_RANK(); NTILE(2); LAG(<any>); LEAD(<number>, 1, <number>); FIRST_VALUE(<any>); NTH_VALUE(<any>, 2);
  SUM(<number>); AVG(<number>); MAX(<scalar>); ARRAY_AGG(<scalar>)`;
const SCALARS = ['number', 'number', 'text', 'text', 'time', 'time', 'bool'];
const GROUPS = { scalar: SCALARS, any: [...SCALARS, 'array', 'struct', 'other'] };

/** A query over `d.typed` with one random column. */
export function generateTypedQuery({ pick, chance }) {
  const oneOf = (list) => pick(list.split(';')).trim();
  const filled = (form, depth) => form.replace(/<([a-z]+)>/g, (_, family) => expression(family, depth));
  function expression(wanted, depth) {
    const family = wanted in GROUPS ? pick(GROUPS[wanted]) : wanted;
    const [leaves, forms] = FAMILIES[family];
    if (depth === 0) return oneOf(leaves);
    return filled(chance(25) ? oneOf(CHOICES).replaceAll('<>', `<${family}>`) : oneOf(forms), chance(60) ? 0 : depth - 1);
  }

  const family = pick(GROUPS.any);
  const select = (item) => `SELECT ${item} AS o FROM d.typed AS t`;
  const operand = () => select(expression(family, pick([0, 0, 1])));
  return pick([
    () => select(expression(family, 2)),
    () => select(expression(family, 2)),
    () => select(expression(family, 2)),
    () => select(filled(oneOf(AGGREGATES), pick([0, 1]))),
    () => select(`${filled(oneOf(WINDOWS), 0)} OVER (ORDER BY i)`),
    () => `SELECT * FROM (${operand()} UNION ALL ${operand()})`,
    () => `SELECT o FROM (${operand()}) ${pick(['', 'LEFT ', 'RIGHT ', 'FULL '])}JOIN (${operand()}) USING (o)`,
    () => `SELECT e, place FROM d.typed AS t, UNNEST(${expression('array', 1)}) AS e WITH OFFSET AS place`,
    () => `WITH q AS (${select(expression('struct', 1))}) SELECT ${pick(['o.*', 'q', '*'])} FROM q`,
  ])();
}
