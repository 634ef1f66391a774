import * as z from 'zod/mini';
import type { ColumnMetadata, TableMetadata } from '../../catalog/metadata';
import { tableMetadataFrom } from '../../catalog/table-json';
import { once } from '../../format/collections';
import { InputError } from '../../format/input-error';
import { parseJsonValues } from '../../format/json';
import type { Definition, Layout } from './definition';
import { parsedYaml } from './texts';

const holder = z.looseObject({
  fields: z.optional(z.unknown()),
  schema: z.optional(z.unknown()),
  tableReference: z.optional(z.unknown()),
});
const etlMetadata = z.object({
  bigquery: z.object({
    time_partitioning: z.nullish(
      z.object({ type: z.string(), field: z.nullish(z.string()), require_partition_filter: z.nullish(z.boolean()) }),
    ),
    range_partitioning: z.nullish(z.object({ field: z.string() })),
    clustering: z.nullish(z.object({ fields: z.array(z.string()) })),
  }),
});

/** A table as `bq show` prints it, which names itself, or a list of fields as `bq mk --schema` takes it. */
export function definitionInSchemaFile(text: string, file: string, name: string[]): Definition | undefined {
  if (!/\btype\b/.test(text)) return undefined;
  const value = file.toLowerCase().endsWith('.json') ? orNothing(() => parseJsonValues(text, file)[0]) : parsedYaml(text);
  const parts = holder.safeParse(value).data;
  const table = parts?.tableReference ? orNothing(() => tableMetadataFrom(value, file)) : tableOfFields(value, parts);
  if (!table) return undefined;
  const { type, columns, partitioning, clustering, rows, bytes, primaryKey, viewQuery } = table;
  const layout = (partitioning ?? clustering) && { partitioning, clustering };
  const facts = { file, layout, rows, bytes, primaryKey, columns: () => columns };
  if (!parts?.tableReference) return { ...facts, path: name };
  return { ...facts, path: table.path, type, sql: viewQuery === undefined ? undefined : () => viewQuery };
}

export function columnsInSchemaYaml(text: string | undefined): ColumnMetadata[] | undefined {
  const value = parsedYaml(text);
  return tableOfFields(value, holder.safeParse(value).data)?.columns;
}

/**
 * Reads the layout in bigquery-etl's `metadata.yaml`, without parsing the rest. Many tables share a layout, so `known` caches
 * them.
 */
export function layoutInMetadataYaml(text: string, known: Map<string, Layout | undefined>): Layout | undefined {
  const block = /^bigquery:.*(?:[\r\n](?:[ #].*)?)*/m.exec(text)?.[0].replace(/^ *(expiration_days:|#).*[\r\n]+/gm, '');
  return block === undefined ? undefined : once(known, block, () => layoutInBlock(block));
}

function layoutInBlock(block: string): Layout | undefined {
  const {
    time_partitioning: time,
    range_partitioning: range,
    clustering,
  } = etlMetadata.safeParse(parsedYaml(block)).data?.bigquery ?? {};
  const byTime = time && {
    column: time.field ?? '_PARTITIONTIME',
    unit: time.type.toUpperCase(),
    isFilterRequired: time.require_partition_filter ?? false,
  };
  const partitioning = byTime ?? (range ? { column: range.field, unit: 'RANGE', isFilterRequired: false } : undefined);
  return (partitioning ?? clustering) ? { partitioning, clustering: clustering?.fields } : undefined;
}

function tableOfFields(value: unknown, parts: z.output<typeof holder> | undefined): TableMetadata | undefined {
  const fields = [value, parts?.fields, parts?.schema, holder.safeParse(parts?.schema).data?.fields].find(Array.isArray);
  const tableReference = { projectId: '', datasetId: '', tableId: '' };
  const table =
    fields && orNothing(() => tableMetadataFrom({ ...parts, type: undefined, tableReference, schema: { fields } }, ''));
  // Other things have a name and a type too, such as a contract's parameters.
  return table?.columns.length && table.columns.every(({ type }) => COLUMN_TYPE.test(type)) ? table : undefined;
}

const COLUMN_TYPE =
  /^(INT64|FLOAT64|(BIG)?(NUMERIC|DECIMAL)|BOOL|STRING|BYTES|DATE|DATETIME|TIME|TIMESTAMP|INTERVAL|RANGE|GEOGRAPHY|JSON|STRUCT)$/;

function orNothing<Value>(read: () => Value): Value | undefined {
  try {
    return read();
  } catch (error) {
    // Fields can nest too deep for the stack.
    if (error instanceof InputError || error instanceof RangeError) return undefined;
    throw error;
  }
}
