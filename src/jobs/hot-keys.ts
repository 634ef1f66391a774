import type { Stage } from './job';
import { groupKeysOf, joinsOf } from './steps';
import type { TableColumn, Variables } from './variables';

const UNKNOWN_TABLE = 'your_dataset.your_table';

/** SQL that counts the rows of each key that a stage joins, groups or partitions on: one query for each side. */
export function hotKeysQuery(variables: Variables, stage: Stage): string {
  const keyed = joinsOf(stage).filter(({ keys }) => keys.length > 0);
  const join = keyed.find(({ isBroadcast }) => !isBroadcast) ?? keyed[0];
  const sides = join ? [0, 1].map((side) => join.keys.map((pair) => pair[side] ?? '')) : [groupKeysOf(stage)];
  const queries = sides.map((keys) => {
    const traced = keys.flatMap((key) => variables.sourceOf(key, stage) ?? []);
    if (traced.length > 0) return countByKey(traced);
    const names = keys.length > 0 ? keys.map((key) => variables.nameOf(key).split('.').at(-1) ?? key) : ['your_key'];
    return `-- The plan does not show which column of which table this key is: fill that in.\n${countByKey(names.map((column) => ({ table: UNKNOWN_TABLE, column })))}`;
  });
  return ["-- It reads the key's whole column: add the query's own filters first.", ...new Set(queries)].join('\n');
}

/** The names come from the job's file, so nothing that could end a quoted name is let through. */
function countByKey(columns: TableColumn[]): string {
  const quoted = (name: string): string => `\`${name.replace(/[`\\\r\n]/g, '')}\``;
  const table = columns[0]?.table ?? '';
  const keys = columns.filter((column) => column.table === table).map(({ column }) => column.split('.').map(quoted).join('.'));
  return `SELECT ${keys.join(', ')}, COUNT(*) AS row_count\nFROM ${quoted(table)}\nGROUP BY ALL\nORDER BY row_count DESC\nLIMIT 20;`;
}
