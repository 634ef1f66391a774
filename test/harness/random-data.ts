/** In every table. `month` is a string, whatever its name suggests. */
export const SHARED = ['k', 'day', 'month'];

/** Each table's own columns. One is named like its table. */
export const OWN = {
  a: { small: 'x', mixed: 'w', time: 'born', text: 'city', array: 'arr_a', struct: 'rec_a' },
  b: { small: 'y', mixed: 'v', time: 'seen', text: 'town', array: 'arr_b', struct: 'rec_b' },
  c: { small: 'z', mixed: 'c', time: 'made', text: 'year', array: 'arr_c', struct: 'rec_c' },
};

export const COLLATED = "STRING COLLATE 'und:ci'";
const NUMBERS = ['INT64', 'NUMERIC', 'BIGNUMERIC', 'FLOAT64'];
const SMALL = [1, 1, 1, 2, 3, 0, 0, -4, 7];
const MIDNIGHTS = ["'2024-01-03'", "'2024-01-03'", "'2024-01-02'", "'2024-01-04'"];
const MOMENTS = [...MIDNIGHTS, "'2024-01-03 10:30:00'", "'2024-01-02 23:59:59.999999'"];
const WORDS = ["'jan'", "'jan'", "'JAN'", "'Jan'", "'feb'", "''", "'a.b'"];

const VALUES = {
  INT64: SMALL,
  NUMERIC: [...SMALL, "NUMERIC '0.5'"],
  BIGNUMERIC: [...SMALL, "BIGNUMERIC '0.5'"],
  FLOAT64: [...SMALL, '0.5', '-0.0'],
  DATE: MIDNIGHTS,
  DATETIME: MOMENTS,
  TIMESTAMP: MOMENTS,
  STRING: WORDS,
  [COLLATED]: WORDS,
};

/** Values whose sums overflow, or that another type cannot hold. Floats do not cancel, so their sums stay comparable. */
const EXTREMES = {
  INT64: ['5000000000000000000', '-5000000000000000000', '9007199254740993'],
  NUMERIC: ["NUMERIC '6e28'", "NUMERIC '-6e28'", "NUMERIC '1e-9'", '9007199254740993'],
  BIGNUMERIC: ["BIGNUMERIC '4e38'", "BIGNUMERIC '-4e38'", "BIGNUMERIC '1e-20'"],
  FLOAT64: ['9007199254740992', "CAST('nan' AS FLOAT64)", "CAST('inf' AS FLOAT64)"],
};

/** `d.once` is `d.a` with each `x` once, and no NULL there or in a shared column. */
const OTHERS = `
CREATE TABLE d.target AS SELECT CAST(9.5 AS FLOAT64) AS o0;
CREATE TABLE d.once AS SELECT * FROM d.a WHERE k + x IS NOT NULL AND day IS NOT NULL AND month IS NOT NULL QUALIFY ROW_NUMBER() OVER (PARTITION BY x) = 1;
CREATE FUNCTION d.bump(n ANY TYPE) AS (n + 1);
CREATE FUNCTION d.listed(n INT64) AS (IF(n > 1, [n], NULL));`;

/**
 * A GoogleSQL `setUp` for the tables `d.a`, `d.b` and `d.c`, and views `d.va` and so on whose arrays may be NULL. They
 * hold NULLs, repeated rows and a hot key. `tables` has each one's columns. Plain data is what DuckDB reads alike.
 */
export function generateData(dice) {
  const isPlain = dice.chance(12);
  const tables = Object.fromEntries(Object.entries(OWN).map(([table, own]) => [table, generateColumns(dice, own, isPlain)]));
  const statements = Object.entries(tables).map(([table, columns]) => tableText(dice, table, columns));
  return { setUp: statements.join('\n') + OTHERS, tables, isPlain };
}

function generateColumns({ pick, chance }, own, isPlain) {
  const oneOf = (usual, ...others) => (isPlain ? usual : pick([usual, ...others]));
  return [
    { name: 'k', type: oneOf('INT64', 'INT64', 'INT64', ...NUMBERS) },
    { name: 'day', type: oneOf('DATE', 'DATE', 'DATETIME') },
    { name: 'month', type: oneOf('STRING', 'STRING', COLLATED) },
    { name: own.small, type: 'INT64' },
    { name: own.mixed, type: oneOf(...NUMBERS), isExtreme: !isPlain && chance(35) },
    { name: own.time, type: oneOf('DATE', 'DATETIME', 'TIMESTAMP', 'TIMESTAMP') },
    { name: own.text, type: oneOf('STRING', 'STRING', COLLATED) },
  ];
}

function tableText({ pick, chance, some }, table, columns) {
  const { small, array, struct } = OWN[table];
  const value = ({ type, isExtreme }) => (chance(12) ? 'NULL' : pick(isExtreme && chance(50) ? EXTREMES[type] : VALUES[type]));
  const row = () =>
    `(${columns.map(value).join(', ')}, ${pick(['[1]', '[]', '[2, 1]'])}, ${pick(['NULL', "(1, 'p')", "(2, 'q')", "(NULL, 'p')"])})`;
  const rows = some(chance(8) ? 0 : 3, 8, row).flatMap((values) => (chance(20) ? [values, values] : [values]));
  return [
    `CREATE TABLE d.${table} (${columns.map(({ name, type }) => `${name} ${type}`).join(', ')}, ${array} ARRAY<INT64>, ${struct} STRUCT<n INT64, tag STRING>);`,
    ...(rows.length > 0 ? [`INSERT INTO d.${table} VALUES ${rows.join(', ')};`] : []),
    `CREATE VIEW d.v${table} AS SELECT * REPLACE (IF(${small} > 1, NULL, ${array}) AS ${array}) FROM d.${table} AS t;`,
  ].join('\n');
}

/** `number`, `time` or `text`. */
export function familyOf(type) {
  if (NUMBERS.includes(type)) return 'number';
  return type.startsWith('STRING') ? 'text' : 'time';
}
