import { COLLATED, OWN } from '../harness/random-data';

/**
 * For each rule with a fix, a random statement that it may mark. Where the fix is for review, the statement meets what
 * the fix says that it assumes, mostly by reading `d.once`. So every fix must keep the result.
 */
export const STATEMENTS = {
  'simple-regex': (terms) => {
    const { pick } = terms.dice;
    const input = inputOf(terms);
    const text = plainText(terms, input);
    const pattern = `${pick(['', '^', '.*'])}${pick(['jan', 'an', 'J', 'a\\.b', 'a.b', 'a_b', 'a%', ''])}${pick(['', '$', '.*'])}`;
    const literal = pick([`r'${pattern}'`, `"${pattern.replace('\\', '\\\\')}"`]);
    const call = `REGEXP_CONTAINS(${pick([text, `${text} || 'x'`, `LOWER(${text})`, `IFNULL(${text}, 'jan')`])}, ${literal})`;
    return pick([
      `SELECT ${text} AS s, ${pick([call, `NOT ${call}`, `${call} IS NULL`, `${call} = FALSE`, `${call} IN (TRUE)`])} AS o FROM ${input.text}`,
      `SELECT ${text} AS s FROM ${input.text} WHERE ${pick(['', 'NOT '])}${call} ${pick(['AND', 'OR'])} ${terms.filter(input)}`,
      `SELECT ${call} AS o, COUNT(*) AS n FROM ${input.text} GROUP BY ${pick([call, '1', 'o'])}`,
    ]);
  },

  'needless-order-by': (terms) => {
    const { pick } = terms.dice;
    const input = inputOf(terms);
    const sorted = `SELECT ${terms.own(input, 'small')} AS n, ${plainText(terms, input)} AS s FROM ${input.text} ORDER BY ${pick(['n DESC, s', 's, n', '2 DESC, 1'])}`;
    const reader = pick([
      (rows) =>
        `SELECT ${pick(['SUM(n)', 'COUNT(DISTINCT s)', 'MAX(s)', 'total(n)', 'STRING_AGG(s ORDER BY s)'])} AS o FROM ${rows}`,
      (rows) => `SELECT ${pick(['STRING_AGG(s)', 'ANY_VALUE(n)', 'ARRAY_AGG(n IGNORE NULLS)', 'trail(s)'])} AS o FROM ${rows}`,
      (rows) =>
        `SELECT n, ${pick(['ROW_NUMBER() OVER ()', 'SUM(n) OVER (ROWS 1 PRECEDING)', 'COUNT(*) OVER (PARTITION BY s)'])} AS o FROM ${rows}`,
      (rows) => `SELECT ${pick(['*', 'DISTINCT n', 's'])} FROM ${rows}${pick(['', ' WHERE n > 0', ' LIMIT 2'])}`,
      (rows) => `SELECT ARRAY(SELECT IFNULL(n, 0) FROM ${rows}) AS o`,
      (rows) => `SELECT z FROM d.c WHERE z IN (SELECT n FROM ${rows})`,
      (rows) => `SELECT s, COUNT(*) AS o FROM ${rows} JOIN d.c ON n = z GROUP BY s`,
    ]);
    return pick([reader(`(${sorted})`), `WITH sorted AS (${sorted}) ${reader('sorted')}`, `CREATE TABLE d.result AS ${sorted}`]);
  },

  'distance-comparison': (terms) => {
    const { pick } = terms.dice;
    const input = inputOf(terms);
    const ends = [terms.own(input, 'small'), pick(['2', '0', terms.constant('least')])];
    const distance = `ST_DISTANCE(${pick([ends, ends.toReversed()]).join(', ')})`;
    const bound = pick(['1', '2', '0', '1 + 1', terms.constant('least')]);
    const test = pick([
      `${distance} <= ${bound}`,
      `${distance} < ${bound}`,
      `${bound} >= ${distance}`,
      `(${bound}) > (${distance})`,
    ]);
    return `SELECT ${ends[0]} FROM ${input.text} WHERE ${pick([test, `${test} AND ${terms.filter(input)}`, `NOT ${test}`, `(${test}) IS NOT TRUE`])}`;
  },

  'select-star': (terms) => {
    const { pick } = terms.dice;
    const [left, right] = [inputOf(terms, 'a'), inputOf(terms, 'c', 'u')];
    const star = pick(['*', '*', `${left.qualifier ? `${left.qualifier}.` : ''}*`, '*, 1 AS one', '* REPLACE (x + 1 AS x)']);
    return pick([
      `SELECT ${star} FROM ${left.text} WHERE ${terms.filter(left)}`,
      `SELECT ${star} FROM ${left.text} ${pick(['', 'LEFT ', 'RIGHT ', 'FULL '])}JOIN ${right.text} USING (${pick(['k', 'day, k'])})`,
      `SELECT DISTINCT * FROM ${right.text} UNION ALL SELECT * FROM d.vc`,
      `CREATE TEMP TABLE kept AS SELECT ${pick(['', 'DISTINCT '])}${star} FROM ${left.text};\nSELECT ${pick(['x', 'COUNT(*) AS n', 'rec_a.n', 'kept'])} FROM kept WHERE k > 0`,
    ]);
  },

  'repeated-cte': (terms) => {
    const { pick } = terms.dice;
    const input = inputOf(terms);
    const key = terms.column(input, terms.family()).sql;
    const extra = pick(['1', 'NULL', "'2024-01-03'", '[1]', terms.constant('least'), 'CURRENT_DATE()']);
    const body = `SELECT ${key} AS o, ${extra} AS extra, COUNT(*) AS n FROM ${input.text}${pick(['', ` WHERE ${terms.filter(input)}`])} GROUP BY 1`;
    const reader = pick([
      'SELECT * FROM groups_of WHERE n >= (SELECT AVG(n) FROM groups_of)',
      'SELECT l.o, r.n, r.extra FROM groups_of AS l JOIN groups_of AS r ON l.o = r.o',
      'SELECT o, extra FROM groups_of UNION DISTINCT SELECT o, extra FROM groups_of WHERE n > 1',
    ]);
    return `${pick(['', 'CREATE TABLE d.result AS '])}WITH ${pick(['', 'idle AS (SELECT 1 AS one), '])}groups_of AS (${body}) ${reader}`;
  },

  'multiplying-join': (terms) => {
    const { pick } = terms.dice;
    const input = inputOf(terms, pick(['b', 'c']));
    const seen = pick(['SELECT DISTINCT x, city FROM d.once', 'SELECT x, city, COUNT(*) AS n FROM d.once GROUP BY 1, 2']);
    const where = pick(['', ` WHERE ${terms.filter(input)}`, ` WHERE ${terms.filter(input)} OR ${terms.filter(input)}`]);
    const items = pick([`SUM(${terms.modest(input)}) AS o`, 'COUNT(*) AS o', terms.own(input, 'text')]);
    const query = (rows) => `SELECT ${items} FROM ${input.text} JOIN ${rows} AS met ON met.x = ${terms.modest(input)}${where}`;
    return pick([query(`(${seen})`), `WITH firsts AS (${seen}) ${query('firsts')}`]);
  },

  'not-in-subquery': (terms) => {
    const { pick } = terms.dice;
    const input = inputOf(terms);
    const [family, name] = pick([
      ['number', 'x'],
      ['number', 'k'],
      ['text', 'month'],
      ['time', 'DATE(day)'],
    ]);
    const { sql } = terms.column(input, family);
    const value = family === 'time' ? `DATE(${sql})` : sql;
    const subquery = `SELECT ${pick(['', 'DISTINCT '])}${name} FROM d.once${pick(['', ' WHERE x > 0', ' AS o WHERE o.k = 1'])}`;
    const test = pick([`${value} NOT IN (${subquery})`, `NOT (${value} IN (${subquery}))`]);
    return `SELECT ${sql} AS o FROM ${input.text} WHERE ${value} IS NOT NULL AND ${test}`;
  },

  'windowable-self-join': (terms, hasMetadata) => {
    const { pick } = terms.dice;
    const [type, table] = pick([
      ['', 'd.a'],
      ['', 'd.va'],
      ['LEFT ', 'd.once'],
    ]);
    // Without metadata, the fix assumes that no key is a float.
    const key = pick(['day', 'month', ...(hasMetadata || terms.data.tables.a[0].type !== 'FLOAT64' ? ['k'] : [])]);
    const total = pick(['MAX(x)', 'SUM(k)', 'COUNT(*)', 'MIN(born)', 'SUM(x) / COUNT(*)', 'COUNT(DISTINCT city)', 'AVG(x)']);
    const groups = `(SELECT ${key}, ${total} AS top FROM ${table} GROUP BY ${pick([key, '1'])}) AS g`;
    const step = pick(['r.x = l.x - 1', 'l.x + 1 = r.x', 'r.x = l.x + 2']);
    return pick([
      `SELECT l.x, g.top FROM ${table} AS l ${type}JOIN ${groups} ${pick([`ON g.${key} = l.${key}`, `USING (${key})`])}`,
      `SELECT ${pick(['l.*', 'l.city'])} FROM ${table} AS l JOIN (SELECT ${key}, MAX(x) AS top FROM ${table} GROUP BY 1) AS g ON l.${key} = g.${key} AND l.x = g.top`,
      `SELECT l.x, r.${pick(['w', 'city', 'rec_a', 'arr_a'])} AS other FROM d.once AS l ${type}JOIN d.once AS r ON ${pick([step, `l.${key} = r.${key} AND ${step}`])}`,
    ]);
  },

  'unlimited-array-agg': ({ dice: { pick } }) => {
    const value = pick(['city', 'w IGNORE NULLS', 'rec_a', 't', 'k RESPECT NULLS']);
    const call = pick([`ARRAY_AGG(${value} ORDER BY x${pick(['', ' DESC'])} )`, '(array_agg(DISTINCT x ORDER BY x))']);
    const index = pick(['OFFSET(0)', 'SAFE_OFFSET(1)', 'SAFE_ORDINAL(2)', 'ordinal(1)', '0']);
    return `SELECT ${call}[${/NULLS/.test(value) ? 'SAFE_OFFSET(0)' : index}] AS o FROM d.once AS t${pick(['', ' GROUP BY day'])}`;
  },

  'whole-row-aggregate': ({ dice: { pick } }) => {
    const top = `ARRAY_AGG(t ORDER BY t.x${pick(['', ' DESC'])} LIMIT 1)[OFFSET(0)]`;
    const rows = `FROM ${pick(['d.once AS t', 'd.c LEFT JOIN d.once AS t ON z = t.x'])} GROUP BY t.day`;
    return pick([
      `SELECT ${top}.${pick(['city', 'rec_a', 'K'])} ${rows}`,
      `WITH tops AS (SELECT ${top}.*${pick(['', ', COUNT(*) AS n'])} ${rows}) SELECT ${pick(['city, K', 'tops.x', '*', 'TO_JSON_STRING(tops) AS j'])} FROM tops${pick(['', ' WHERE month IS NOT NULL', ' ORDER BY x'])}`,
      `SELECT ${pick(['r.city', 'r.x, s.r.K', 'r.*', 'r', 'r.x, r IS NULL AS gone'])} FROM (SELECT t.day, ${top} AS r ${rows}) AS s${pick(['', ' WHERE r.x > 0'])}`,
    ]);
  },

  'needless-distinct': ({ dice: { pick } }) => {
    const keys = pick(['k', 'k, city', 'w, day']);
    const shown = pick([keys, keys, keys[0]]);
    return pick([
      `SELECT DISTINCT ${shown}, COUNT(*) AS n FROM d.a GROUP BY ${keys}`,
      `SELECT DISTINCT(day), x > 0 AS o FROM d.a GROUP BY ${pick(['1, 2', 'day, o', 'day, x'])}`,
      `SELECT DISTINCT day, month FROM d.a QUALIFY ROW_NUMBER() OVER (PARTITION BY day, month${pick(['', '', ', x'])}) ${pick(['= 1', '= 1', '<= 2'])}`,
      `WITH g AS (SELECT ${keys} FROM d.a GROUP BY ${keys}) SELECT DISTINCT ${shown} FROM g${pick(['', '', ', (SELECT z FROM d.c)'])}`,
      `SELECT DISTINCT x FROM d.a ${pick(['UNION DISTINCT', 'EXCEPT DISTINCT', 'UNION ALL'])} SELECT DISTINCT y FROM d.b`,
    ]);
  },

  'repeated-update': ({ dice: { pick, some } }) => {
    const [alias, shared] = [pick(['', ' AS t']), pick(['', '', 'k > 0 AND ', '(k = 1 OR k IS NULL) AND '])];
    const updates = some(2, 4, () => {
      const set = pick([
        'x = 5',
        'x = NULL',
        'x = x + 1',
        "city = 'new', w = NULL",
        `${alias && 't.'}X = 0`,
        'arr_a = []',
        'rec_a = NULL',
      ]);
      const where = pick(['TRUE', 'k = 1', 'k < 2', 'k = 0 OR w IS NULL', "city = 'jan'", 'x > 0', 'k IS NULL AND TRUE']);
      return `UPDATE d.a${alias} SET ${set} -- a note\nWHERE ${shared}${where}`;
    });
    return updates.join(';\n');
  },

  'unused-temp-table': (terms) => {
    const { pick } = terms.dice;
    const input = inputOf(terms);
    return [
      `CREATE ${pick(['', 'OR REPLACE '])}TEMP TABLE spare AS SELECT ${terms.modest(input)} AS n FROM ${input.text}`,
      ...pick([[], [], ['DROP TABLE spare']]),
      pick(['SELECT x FROM d.a', 'SELECT y AS spare FROM d.b', 'INSERT d.target SELECT y FROM d.b', 'SELECT n FROM spare']),
    ].join(';\n');
  },

  'scratch-table': (terms) => {
    const { pick } = terms.dice;
    const input = inputOf(terms);
    const name = pick(['d.scratch', '`p.d.scratch`', '`d.n`']);
    const reader = pick([
      `SELECT n FROM ${name}`,
      `SELECT s.n FROM ${name} AS s JOIN d.a ON s.n = a.x`,
      `SELECT y FROM d.b WHERE y IN (SELECT n FROM ${name})`,
    ]);
    return [
      `CREATE ${pick(['', 'OR REPLACE '])}TABLE ${name} AS SELECT ${terms.modest(input)} AS n FROM ${input.text}`,
      ...pick([[], [`DELETE ${name} WHERE n = 2`], [`INSERT ${name} SELECT 5`]]),
      `INSERT d.target ${reader}`,
      `DROP TABLE ${pick(['', 'IF EXISTS '])}${name}`,
    ].join(';\n');
  },
};

function inputOf({ dice: { pick } }, table = pick(['a', 'b', 'c']), alias = 't') {
  const [text, qualifier] = pick([[`d.${table} AS ${alias}`, alias], [`d.${table}`, table], [`\`p.d.${table}\``]]);
  return { table, text, qualifier, isUnique: true };
}

/** A collated string takes no regular expression, and its order leaves ties. */
function plainText(terms, input) {
  const { type } = terms.data.tables[input.table].find(({ name }) => name === OWN[input.table].text);
  return type === COLLATED ? `COLLATE(${terms.own(input, 'text')}, '')` : terms.own(input, 'text');
}
