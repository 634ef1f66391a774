import { isDeepStrictEqual } from 'node:util';
import { isTemporary, tableName } from './dataset';
import { Rejected, SqlError } from './errors';
import { findAll, namesOf } from './tree';

const MOST_PARTITIONS = 4000;

/** `CREATE TABLE` in each form, with the checks that BigQuery makes and neither engine does. */
export async function createTable(run, statement) {
  const { engine, scope } = run;
  const { isOrReplace, isIfNotExists, likeTableName, query } = statement;
  const name = definedName(run, statement);
  const copied = (statement.copyDataSource ?? statement.cloneDataSource)?.pathExpr;
  if ((statement.scope === 'TEMPORARY') !== isTemporary(name))
    throw new Rejected('A temporary table takes no dataset, and any other needs one');
  if (copied && isTemporary(name)) throw new Rejected('COPY cannot make a temporary table');
  checkLayout(statement, scope);

  const originName = (copied ?? likeTableName) && tableName(namesOf(copied ?? likeTableName));
  const [origin, old] = [originName && engine.table(originName), engine.table(name)];
  if (originName && !origin) throw new SqlError(`Not found: Table ${originName}`);
  const prepared = origin && !query ? undefined : await engine.prepareTable(statement, scope, !query || isProbe(statement));
  if (prepared) checkNames(prepared.columns);
  if (old && isIfNotExists) return;
  if (old && !isOrReplace) throw new SqlError(`Already Exists: Table ${name}`);

  const layout = { ...origin?.layout, ...layoutOf(statement) };
  if (old && !isDeepStrictEqual(old.layout, layout))
    throw new SqlError(`Cannot replace a table with a different partitioning spec: ${name}`);
  const keptTags = copied && old?.options?.tags ? { tags: old.options.tags } : {};
  const given = Object.entries({ ...origin?.options, ...keptTags, ...optionsOf(statement) });
  const properties = { layout, options: Object.fromEntries(given.filter(([, value]) => !/^null$/i.test(value))) };
  if (prepared) await prepared.write(name, properties);
  else await engine.copyTable(name, originName, properties, Boolean(copied));
  await checkBuckets(engine, statement, name);
}

export async function dropTable(run, statement) {
  const name = definedName(run, statement);
  if (run.engine.table(name)) await run.engine.drop(name);
  else if (!statement.isIfExists) throw new SqlError(`Not found: Table ${name}`);
}

/** A statement that is there for its columns or its errors, and reads no rows. */
export function isProbe({ query }) {
  return query?.limitOffset?.limit.text === '0';
}

function definedName({ inTransaction }, statement) {
  const name = tableName(namesOf(statement.name));
  if (inTransaction && !isTemporary(name)) throw new SqlError('DDL on a permanent table is not supported in a transaction');
  return name;
}

function checkNames(columns) {
  const names = columns.map(({ name }) => name?.toLowerCase());
  if (names.includes(undefined)) throw new Rejected('CREATE TABLE columns must be named');
  if (new Set(names).size < names.length) throw new Rejected('CREATE TABLE has columns with duplicate names');
  const reserved = names.find((name) =>
    /^_(partition|table_|file_|row_timestamp|_root_|colidentifier|change_(type|sequence|timestamp))/.test(name),
  );
  if (reserved) throw new Rejected(`Invalid field name ${reserved}: the prefix is reserved`);
}

function checkLayout(statement, { variables }) {
  const { partitionBy, clusterBy, query } = statement;
  if ((partitionBy || clusterBy) && query?.orderBy)
    throw new Rejected('Result of ORDER BY queries cannot be partitioned or clustered');
  const bounds = bucketsOf(statement)?.bounds ?? [];
  if (bounds.flatMap((bound) => findAll(bound, 'Identifier')).some(({ idString }) => variables.has(idString.toLowerCase())))
    throw new Rejected('Partition bounds must be literals');
  const [start, end, step] = bounds.map(({ text }) => Number(text));
  if ((end - start) / step > MOST_PARTITIONS)
    throw new Rejected(`Too many partitions produced by query, allowed ${MOST_PARTITIONS}`);
}

/** BigQuery would take a row outside the range, but into a partition that is never pruned. */
async function checkBuckets(engine, statement, name) {
  const buckets = bucketsOf(statement);
  if (!buckets) return;
  const [start, end] = buckets.bounds.map(({ text }) => Number(text));
  if ((await engine.countOutside(name, namesOf(buckets.column)[0], start, end)) > 0)
    throw new Rejected('Rows fall outside the partition range, whose end is exclusive');
}

function bucketsOf({ partitionBy }) {
  const [expression] = partitionBy?.partitioningExpressions ?? [];
  if (expression?.function?.text.toUpperCase() !== 'RANGE_BUCKET') return undefined;
  return { column: expression.arguments[0], bounds: expression.arguments[1].arguments };
}

function layoutOf({ partitionBy, clusterBy }) {
  const spelled = (expressions) => expressions.map(({ text }) => text.replace(/[\s`]/g, '').toLowerCase()).join();
  return {
    ...(partitionBy && { partitioning: spelled(partitionBy.partitioningExpressions) }),
    ...(clusterBy && { clustering: spelled(clusterBy.clusteringExpressions) }),
  };
}

function optionsOf({ optionsList }) {
  return Object.fromEntries(
    (optionsList?.optionsEntries ?? []).map(({ name, value }) => [name.idString.toLowerCase(), value.text]),
  );
}
