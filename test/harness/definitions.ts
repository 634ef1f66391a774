import { findAll } from '../../src/syntax/walk';
import { storedQuery } from './storage';
import { tableName } from './translate';

/** `CREATE TABLE`, `CREATE FUNCTION` and `DROP TABLE`, with the checks that BigQuery makes and DuckDB does not. */
export async function runDefinition(run, unit) {
  const { statement } = unit;
  if (statement.kind === 'create-function') {
    const body = run.sql(unit, statement.body, (sql) => `SELECT ${sql}`).replace(/^SELECT /, '');
    return run.execute(
      `CREATE OR REPLACE MACRO ${tableName(statement.target.parts)}(${statement.parameters.map(({ value }) => value).join(', ')}) AS ${body}`,
    );
  }
  const dropped = /^DROP TABLE (.*)/i.exec(run.textOf(statement))?.[1].replaceAll('`', '').split('.');
  const name = tableName(dropped ?? statement.target.parts);
  if (run.inTransaction && name.includes('.')) throw new Error('DDL on a permanent table is not supported in a transaction');
  if (dropped) return run.drop(name);

  if (statement.temporary === name.includes('.')) throw new Error('A temporary table takes no dataset, and any other needs one');
  if (statement.origin && statement.temporary) throw new Error('COPY cannot make a temporary table');
  if (run.warehouse.tables.has(name) && !statement.orReplace) throw new Error(`Already Exists: Table ${name}`);
  checkLayout(run, statement);
  await run.execute(`CREATE OR REPLACE ${statement.temporary ? 'TEMP ' : ''}TABLE ${name} AS ${await contentOf(run, unit)}`);
  await run.warehouse.describe(name);
  await checkBuckets(run, statement, name);
}

async function contentOf(run, unit) {
  const { origin, columns: declared, query } = unit.statement;
  if (origin) return `SELECT * FROM ${tableName(origin.table.parts)}`;
  const typed = (value, { name, type }) =>
    `${run.sql(unit, type, (sql) => `SELECT CAST(${value} AS ${sql})`).replace(/^SELECT /, '')} AS "${name.value}"`;
  if (!query) return `SELECT ${declared.map((column) => typed('NULL', column)).join(', ')} WHERE FALSE`;

  const { sql, columns } = await run.describe(unit, query);
  if (declared.length > 0) {
    const positional = storedQuery(
      sql,
      columns.map((column, index) => ({ ...column, name: `c${index}` })),
    );
    return `SELECT ${declared.map((column, index) => typed(`c${index}`, column)).join(', ')} FROM (${positional})`;
  }
  const names = columns.map(({ name }) => name?.toLowerCase());
  if (names.includes(undefined)) throw new Error('CREATE TABLE columns must be named');
  if (new Set(names).size < names.length) throw new Error('CREATE TABLE has columns with duplicate names');
  if (names.some((name) => /^_(partition|table_|file_)/.test(name)))
    throw new Error('Invalid field name: the prefix is reserved');
  return storedQuery(sql, columns);
}

function checkLayout(run, { partitionBy, clusterBy, query }) {
  if ((partitionBy || clusterBy.length > 0) && query?.orderBy.length > 0)
    throw new Error('Result of ORDER BY queries cannot be partitioned or clustered');
  if (partitionBy && findAll(partitionBy, 'call').some((call) => call.name === 'GENERATE_ARRAY' && run.usesVariable(call))) {
    throw new Error('Partition bounds must be literals');
  }
}

/** BigQuery would take a row outside the range, but into a partition that is never pruned. */
async function checkBuckets(run, { partitionBy }, name) {
  if (partitionBy?.name !== 'RANGE_BUCKET') return;
  const [column, range] = partitionBy.args;
  const [start, end, step] = range.args.map((bound) => Number(run.textOf(bound)));
  if ((end - start) / step > 4000) throw new Error('Too many partitions produced by query, allowed 4000');
  const { rows } = await run.warehouse.read(
    `SELECT count(*) FROM ${name} WHERE ${run.textOf(column)} NOT BETWEEN ${start} AND ${end - 1}`,
  );
  if (rows[0] !== '["0"]') throw new Error('Rows fall outside the partition range, whose end is exclusive');
}
