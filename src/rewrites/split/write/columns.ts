import type { Semantics } from '../../../semantics/semantics';
import { quoteName } from '../../../syntax/quoting';
import type { Writer } from '../../../syntax/writer';
import type { NeededColumn } from '../stage/columns';
import type { Stage } from '../stage/stages';

/** The columns that a stage stores, by lower-case name. Returns undefined if it stores all columns. */
export function stagedColumns({ members }: Stage): Map<string, NeededColumn> | undefined {
  if (members.some(({ needs }) => needs.all)) return undefined;
  const columns = new Map<string, NeededColumn>();
  for (const [key, { name, paths }] of members.flatMap(({ needs }) => [...needs.columns])) {
    columns.set(key, { name, paths: [...(columns.get(key)?.paths ?? []), ...paths] });
  }
  return columns;
}

export function stagedItems(semantics: Semantics, stage: Stage, writer: Writer): string[] {
  const { sql } = writer;
  const alias = semantics.qualifierOf(stage.source);
  const qualifier = alias ? `${quoteName(alias)}.` : '';
  const needed = stagedColumns(stage)?.values();
  const columns = needed ? [...needed].map(({ name, paths }) => fieldsInUse(qualifier, name, paths, writer)) : ['*'];
  const pseudoColumns = [...stage.pseudoColumns].map(([key, name]) => sql`${qualifier}${key.toUpperCase()} AS ${name}`);
  const items = [...columns, ...pseudoColumns];
  return items.length > 0 ? items : [sql`1 AS ${writer.name('row')}`];
}

/** BigQuery bills a struct by the fields that are read, so staging keeps only those. */
function fieldsInUse(qualifier: string, name: string, paths: string[][], writer: Writer): string {
  const value = qualifier + quoteName(name);
  const fields = [...new Set(paths.map(([field]) => field))];
  // Fields that differ only in case are one field of a struct, and two of a JSON value.
  if (fields.includes(undefined) || new Set(fields.map((field) => field?.toLowerCase())).size < fields.length) return value;
  const items = fields.map((field = '') => {
    const item = fieldsInUse(
      `${value}.`,
      field,
      paths.filter(([first]) => first === field).map((path) => path.slice(1)),
      writer,
    );
    return item.startsWith(value) ? writer.sql`${item} AS ${quoteName(field)}` : item;
  });
  return writer.sql`${writer.list(writer.sql`STRUCT`, items)} AS ${quoteName(name)}`;
}
