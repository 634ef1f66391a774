// Columns and conditions over the random data. An input is `{ table, qualifier, isUnique }`, and a term `{ sql, type }`.
import { familyOf, OWN, SHARED } from './random-data';

/** What a statement may name as a variable or a parameter. */
const CONSTANTS = { least: '1', tiny: '1e-10', since: "DATE '2024-01-03'", label: "'jan'" };
const FUNCTIONS = {
  twice: 'CREATE TEMP FUNCTION twice(n ANY TYPE) AS (n * 2);',
  total: 'CREATE TEMP AGGREGATE FUNCTION total(n INT64) AS (SUM(n));',
  trail: 'CREATE TEMP AGGREGATE FUNCTION trail(s STRING) AS (STRING_AGG(s));',
};

/** The statements that define what a statement uses, and its parameters. */
export function surroundingsOf(sql) {
  const uses = (pattern) => new RegExp(pattern).test(sql);
  const constants = Object.entries(CONSTANTS);
  const declarations = constants
    .filter(([name]) => uses(`(?<!@)\\b${name}\\b`))
    .map(([name, value]) => `DECLARE ${name} DEFAULT ${value};`);
  const functions = Object.entries(FUNCTIONS).flatMap(([name, text]) => (uses(`\\b${name}\\(`) ? [text] : []));
  return {
    preamble: [...declarations, ...functions].map((line) => `${line}\n`).join(''),
    parameters: Object.fromEntries(constants.filter(([name]) => uses(`@${name}\\b`))),
  };
}

export class Terms {
  constructor(dice, data) {
    Object.assign(this, { dice, data });
  }

  /** An own column of a table that is there once needs no qualifier. */
  name({ qualifier, isUnique }, name) {
    const isBare = !qualifier || (isUnique && !SHARED.includes(name) && name !== qualifier && this.dice.chance(25));
    return isBare ? name : `${qualifier}.${name}`;
  }

  own(input, role) {
    return this.name(input, OWN[input.table][role]);
  }

  column(input, family, accepts = () => true) {
    const usable = this.data.tables[input.table].filter(
      (column) => familyOf(column.type) === family && (input.qualifier || !SHARED.includes(column.name)) && accepts(column),
    );
    // Shared columns are the likelier keys.
    const column = this.dice.pick([...usable, ...usable.filter(({ name }) => SHARED.includes(name))]);
    return { ...column, sql: this.name(input, column.name) };
  }

  /** A number that arithmetic cannot make overflow. */
  modest(input) {
    return this.column(input, 'number', ({ isExtreme }) => !isExtreme).sql;
  }

  family() {
    return this.dice.pick(['number', 'number', 'number', 'time', 'text']);
  }

  constant(name) {
    return this.dice.pick([CONSTANTS[name], CONSTANTS[name], name, `@${name}`]);
  }

  link(left, right, needsEquality) {
    const { pick, chance } = this.dice;
    if (chance(15))
      return `IFNULL(${this.modest(left)}, 0) = ${pick([`${this.modest(right)} + 1`, `d.bump(${this.modest(right)})`])}`;
    const family = this.family();
    const sides = [this.column(left, family), this.column(right, family)];
    const isMixed = sides.filter(({ type }) => type === 'TIMESTAMP').length === 1;
    const converted = pick([({ sql }) => `DATE(${sql})`, ({ sql, type }) => (type === 'TIMESTAMP' ? sql : `TIMESTAMP(${sql})`)]);
    const [first, second] = sides.map((side) => (isMixed ? converted(side) : side.sql));
    if (needsEquality || chance(65)) return pick([`${first} = ${second}`, `${second} = ${first}`]);
    return pick([
      `${first} < ${second}`,
      `(${first} = ${second} OR ${this.modest(left)} > 2)`,
      `${first} IS NOT DISTINCT FROM ${second}`,
    ]);
  }

  filter(input, allowsSubquery) {
    const { pick, chance } = this.dice;
    if (chance(70)) return this.test(this.column(input, this.family()));
    const [value, array] = [this.modest(input), this.own(input, 'array')];
    const subqueries = [
      `${value} IN (SELECT s.z FROM d.c AS s)`,
      `${value} <= (SELECT MAX(y) FROM d.b)`,
      `NOT EXISTS (SELECT 1 FROM d.b AS s WHERE s.k = ${value} AND s.y > 1)`,
      `${value} NOT IN (SELECT s.x FROM d.a AS s WHERE s.x > 5)`,
    ];
    return pick([
      `${array} IS NOT NULL`,
      `ARRAY_LENGTH(${array}) < 2`,
      `${this.own(input, 'struct')}.n = 1`,
      `twice(${value}) < 5`,
      `d.bump(${value}) > 1`,
      ...(allowsSubquery ? subqueries : []),
    ]);
  }

  /** A condition on one term, whose meaning depends on the term's exact type. */
  test({ sql, type }) {
    const { pick, chance } = this.dice;
    if (chance(12)) return `${sql} IS ${pick(['', 'NOT '])}NULL`;
    return pick(
      { number: this.#numberTests, time: this.#timeTests, text: this.#textTests }[familyOf(type)].call(this, sql, type),
    );
  }

  #numberTests(sql) {
    return [
      `${sql} >= ${this.constant('least')}`,
      `${sql} = 1`,
      `${sql} IN (1, 2, 7)`,
      `${sql} BETWEEN 0 AND 3`,
      `${sql} < ${this.constant('tiny')}`,
      `${sql} <> 0.5`,
      `${sql} <= 9007199254740992`,
      `IFNULL(${sql}, 1) = 1`,
      `(${sql} < 2 OR ${sql} IS NULL)`,
      `(${sql} = 1 OR ${sql} > 2)`,
    ];
  }

  #timeTests(sql, type) {
    const ofMoments = [
      `${sql} < '2024-01-03 10:00:00'`,
      `EXTRACT(HOUR FROM ${sql}) = 0`,
      `DATE(${sql}) >= ${this.constant('since')}`,
    ];
    return [
      `${sql} <= '2024-01-03'`,
      `${sql} <= CURRENT_${type}()`,
      `${type}_TRUNC(${sql}, DAY) = '2024-01-03'`,
      `${type}_ADD(${sql}, INTERVAL 1 DAY) >= '2024-01-04'`,
      `EXTRACT(DAY FROM ${sql}) = 3`,
      ...(type === 'TIMESTAMP' ? [] : [`${sql} = ${this.constant('since')}`]),
      ...(type === 'DATE' ? [`CAST(${sql} AS STRING) = '2024-01-03'`] : ofMoments),
    ];
  }

  #textTests(sql) {
    return [
      `${sql} = ${this.constant('label')}`,
      `${sql} = ${this.constant('label')}`,
      `${sql} IN ('JAN', 'feb')`,
      `${sql} >= 'j'`,
      `${sql} <> 'jan'`,
    ];
  }
}
