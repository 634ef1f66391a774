import fc from 'fast-check';

/** Columns by table. `k` and `day` are in all three, and the others are each table's own. */
const TABLES = { a: ['k', 'x', 'w'], b: ['k', 'y', 'v'], c: ['k', 'z', 'u'] };
const ARRAYS = { a: 'arr_a', b: 'arr_b', c: 'arr_c' };

/** One random case: hostile data, a statement with a join marked `§`, and the options to split it with. */
export function generateCase(generate) {
  const int = (min, max) => generate(fc.integer, { min, max });
  const pick = (options) => options[int(0, options.length - 1)];
  const chance = (percent) => int(1, 100) > 100 - percent;
  const some = (min, max, make) => Array.from({ length: int(min, max) }, (_, index) => make(index));
  const dice = { int, pick, chance, some };

  const ctes = [];
  const { from, inputs, merged } = generateFrom(dice, ctes);
  const block = generateBlock(dice, from, inputs, merged);
  const { sql, destination } = generatePlace(dice, block, ctes);
  const options = {
    chunks: pick([2, 3, 1, 5]),
    metadata: chance(50),
    strategy: pick([undefined, undefined, undefined, 'rows']),
    destination,
  };
  return { setUp: generateData(dice), sql, options };
}

function generateData({ int, pick, chance, some }) {
  const number = () => pick([1, 1, 1, 2, 3, 'NULL', 0, -4, 7]);
  const tables = Object.entries(TABLES).map(([table, columns]) => {
    const row = () =>
      `(${columns.map(number).join(', ')}, ${pick(["'2024-01-03'", "'2024-01-02'", 'NULL', "'2024-01-04'"])}, ${pick(['[1]', '[]', '[2, 1]'])})`;
    const rows = some(chance(8) ? 0 : 3, 9, row).flatMap((values) => (chance(20) ? [values, values] : [values]));
    // One time in five the keys of `c` are floats, which equal the integers and are spelled otherwise.
    const types = columns.map(
      (column) => `${column} ${table === 'c' && column === 'k' && int(1, 5) === 5 ? 'DOUBLE' : 'BIGINT'}`,
    );
    const insert = rows.length > 0 ? `INSERT INTO d.${table} VALUES ${rows.join(', ')};` : '';
    return `CREATE OR REPLACE TABLE d.${table} (${types.join(', ')}, day DATE, ${ARRAYS[table]} BIGINT[]); ${insert}`;
  });
  return `${tables.join('\n')} DROP TABLE IF EXISTS d.result; CREATE OR REPLACE TABLE d.target AS SELECT 9.5::DOUBLE AS o0;`;
}

function generateFrom(dice, ctes) {
  const { int, pick, chance } = dice;
  const inputs = Array.from({ length: pick([2, 2, 3, 3, 4]) }, (_, index) => ({
    table: pick(['a', 'b', 'c']),
    alias: `t${index}`,
  }));
  const sourceOf = ({ table, alias }) => {
    const [, own] = TABLES[table];
    const query = pick([
      undefined,
      undefined,
      undefined,
      `SELECT * FROM d.${table} WHERE ${own} IS NOT NULL`,
      `SELECT ${TABLES[table].join(', ')}, day, IF(${own} > 1, ${ARRAYS[table]}, NULL) AS ${ARRAYS[table]} FROM d.${table}`,
      `SELECT DISTINCT * FROM d.${table}`,
      `SELECT ${TABLES[table].join(', ')}, day, IF(${own} IS NULL, NULL, [${own}, 1]) AS ${ARRAYS[table]} FROM d.${table}`,
    ]);
    if (query && chance(50)) ctes.push(`cte_${alias} AS (${query})`);
    return `${!query ? `d.${table}` : ctes.at(-1)?.startsWith(`cte_${alias} `) ? `cte_${alias}` : `(${query})`} AS ${alias}`;
  };

  const marked = int(1, inputs.length - 1);
  // USING needs its column once on each side, so a chain uses it throughout or not at all.
  const merged = chance(20);
  let from = sourceOf(inputs[0]);
  let hasComma = false;
  for (let index = 1; index < inputs.length; index++) {
    const type = pick([
      'JOIN',
      'LEFT JOIN',
      'JOIN',
      'LEFT JOIN',
      ...(merged ? [] : ['CROSS JOIN', ',']),
      ...(hasComma ? [] : ['RIGHT JOIN', 'FULL JOIN']),
    ]);
    hasComma ||= type === ',';
    const [left, right] = [inputs[int(0, index - 1)], inputs[index]];
    const terms = [
      generateLink(dice, left, right, type === 'FULL JOIN'),
      ...dice.some(0, 2, () => generateFilter(dice, pick([left, right]), false)),
    ];
    const condition = merged
      ? pick([' USING (k)', ' USING (k, day)'].slice(0, inputs.length > 2 ? 1 : 2))
      : type === ',' || type === 'CROSS JOIN'
        ? ''
        : ` ON ${terms.join(' AND ')}`;
    const mark = index === marked ? '§' : '';
    from += type === ',' ? `, ${mark}${sourceOf(right)}` : ` ${mark}${type} ${sourceOf(right)}${condition}`;
  }
  return { from, inputs, merged };
}

function column({ pick }, { table, alias }) {
  return `${alias}.${pick(TABLES[table])}`;
}

function generateLink(dice, left, right, needsEquality) {
  const [first, second] = [column(dice, left), column(dice, right)];
  const equalities = [
    `${left.alias}.k = ${right.alias}.k`,
    `${right.alias}.day = ${left.alias}.day`,
    `${first} = ${second}`,
    `IFNULL(${first}, 0) = ${second} + 1`,
  ];
  return dice.pick([
    ...equalities,
    ...(needsEquality
      ? []
      : [`${first} < ${second}`, `(${first} = ${second} OR ${left.alias}.k > 2)`, `${first} IS NOT DISTINCT FROM ${second}`]),
  ]);
}

function generateFilter(dice, input, allowsSubquery) {
  const value = column(dice, input);
  const subqueries = [
    `${value} IN (SELECT s.z FROM d.c AS s)`,
    `${value} <= (SELECT MAX(y) FROM d.b)`,
    `NOT EXISTS (SELECT 1 FROM d.b AS s WHERE s.k = ${value} AND s.y > 1)`,
    `${value} NOT IN (SELECT s.x FROM d.a AS s WHERE s.x > 5)`,
  ];
  return dice.pick([
    `${value} >= 1`,
    `${input.alias}.k = 1`,
    `${input.alias}.k IN (1, 2, 7)`,
    `${value} BETWEEN 0 AND 3`,
    `${value} IS NULL`,
    `${value} IS NOT NULL`,
    `IFNULL(${value}, 1) = 1`,
    `(${value} < 2 OR ${value} IS NULL)`,
    `${input.alias}.day <= '2024-01-03'`,
    `${input.alias}.day >= CURRENT_DATE()`,
    `DATE_ADD(${input.alias}.day, INTERVAL 1 DAY) = '2024-01-04'`,
    `(${input.alias}.k = 1 OR ${input.alias}.k > 2)`,
    `${input.alias}.${ARRAYS[input.table]} IS NOT NULL`,
    `ARRAY_LENGTH(${input.alias}.${ARRAYS[input.table]}) < 2`,
    ...(allowsSubquery ? subqueries : []),
  ]);
}

/** Its columns are `o0`, `o1` and so on. `o0` is a number, and the last may be an array. */
function generateBlock(dice, from, inputs, merged) {
  const { int, pick, chance, some } = dice;
  const anyColumn = () => (merged && chance(30) ? 'k' : column(dice, pick(inputs)));
  const value = () =>
    pick([
      anyColumn,
      anyColumn,
      anyColumn,
      () => `${anyColumn()} + ${anyColumn()}`,
      () => `IFNULL(${anyColumn()}, 5)`,
      () => `EXTRACT(DAY FROM ${pick(inputs).alias}.day)`,
    ])();
  const filters = some(0, 2, () =>
    chance(25) ? generateLink(dice, inputs[0], inputs.at(-1)) : generateFilter(dice, pick(inputs), true),
  );
  const rows = `FROM ${from}${filters.length > 0 ? ` WHERE ${filters.join(' AND ')}` : ''}`;
  const values = some(1, 3, value);
  const select = (items, modifier = '') =>
    `SELECT ${modifier}${items.map((item, index) => `${item} AS o${index}`).join(', ')} ${rows}`;
  const arrayInput = pick(inputs);
  const array = chance(25) ? [`${arrayInput.alias}.${ARRAYS[arrayInput.table]}`] : [];
  const aggregate = () =>
    pick([
      `SUM(${value()})`,
      'COUNT(*)',
      `COUNT(${value()})`,
      `MIN(${value()})`,
      `MAX(${value()})`,
      `AVG(${value()})`,
      `COUNTIF(${value()} > 1)`,
      `COUNT(DISTINCT ${value()})`,
    ]);
  const partition = `PARTITION BY ${anyColumn()}`;

  const form = pick(['rows', 'rows', 'distinct', 'grouped', 'grouped', 'total', 'ranked', 'window']);
  const items =
    {
      grouped: [...values, ...some(1, 2, aggregate)],
      total: some(1, 3, aggregate),
      window: [...values, `${pick(['SUM', 'COUNT'])}(${value()}) OVER (${partition})`],
    }[form] ?? values;
  const hasArray = array.length > 0 && ['rows', 'distinct', 'window'].includes(form);
  let text = select(hasArray ? [...items, ...array] : items, form === 'distinct' ? 'DISTINCT ' : '');
  if (form === 'grouped') {
    text += ` GROUP BY ${pick([values.map((_, index) => index + 1).join(', '), values.join(', '), 'ALL', `ROLLUP (${values.join(', ')})`])}`;
    if (chance(30)) text += ` HAVING ${pick(['COUNT(*)', 'COUNT(*)', 'o0'])} > ${int(0, 2)}`;
  }
  if (form === 'ranked')
    text += ` QUALIFY ${pick(['RANK', 'ROW_NUMBER'])}() OVER (${partition} ORDER BY ${values.join(', ')}) ${pick(['= 1', '<= 2', '< 3', '> 1'])}`;

  // Sorting by every column leaves no ties whose order could differ.
  const isSorted = !hasArray && chance(30);
  const keys = items.map(
    (item, index) => `${pick([`o${index}`, index + 1, form === 'rows' ? item : index + 1])}${pick(['', ' DESC'])}`,
  );
  if (isSorted) text += ` ORDER BY ${keys.join(', ')}${pick(['', ' LIMIT 4', ' LIMIT 3 OFFSET 2'])}`;
  return { text, width: items.length, arrayName: hasArray ? `o${items.length}` : undefined };
}

function generatePlace({ pick }, { text, width, arrayName }, ctes) {
  const withCtes = (query, more = []) =>
    ctes.length + more.length > 0 ? `WITH ${[...ctes, ...more].join(', ')} ${query}` : query;
  const outer = pick(['', ' WHERE o0 >= 1', ' WHERE o0 IS NULL', ' WHERE o0 = 1 OR o0 > 2', ` WHERE o${width - 1} = 1`]);
  const read = `o0${arrayName ? `, ${pick([`${arrayName} IS NULL`, `ARRAY_LENGTH(${arrayName})`, arrayName])} AS seen` : ''}`;
  return pick([
    { sql: withCtes(text) },
    { sql: withCtes(text) },
    { sql: withCtes(text), destination: 'd.result' },
    { sql: `CREATE OR REPLACE TABLE d.${pick(['result', 'a'])} AS ${withCtes(text)}` },
    { sql: `INSERT INTO d.target ${withCtes(width === 1 && !arrayName ? text : `SELECT o0 FROM (${text})`)}` },
    { sql: withCtes(`SELECT ${read} FROM joined${outer}`, [`joined AS (${text})`]) },
    { sql: withCtes(`SELECT ${read} FROM (SELECT * FROM (${text}))${outer}`) },
    { sql: withCtes(`SELECT o0 FROM joined${outer} UNION ALL SELECT o0 FROM joined WHERE o0 < 2`, [`joined AS (${text})`]) },
    {
      sql: withCtes(
        `SELECT ${Array(width).fill('1').join(', ')}${arrayName ? ', [1]' : ''} ${pick(['UNION ALL', 'UNION DISTINCT', 'EXCEPT DISTINCT'])} (${text})`,
      ),
    },
  ]);
}
