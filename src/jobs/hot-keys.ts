import { groupedBy } from '../format/collections';
import { quoteName } from '../syntax/quoting';
import type { Plan } from './findings/finding';
import type { Stage } from './job';
import { partsOfStep, sqlOfStep } from './step-sql';
import { joinsOf, linesOf } from './steps';

const UNKNOWN_TABLE = 'your_dataset.your_table';
/** The most computed values to follow from a key back to its columns. */
const MOST_VALUES = 50;

interface Key {
  /** As the steps show it. */
  shown: string;
  /** `table` and `sql` are set only if the plan shows how the key is computed from the columns of one table. */
  table?: string;
  sql?: string;
}

/** SQL that counts the rows of each key that a stage joins, groups or partitions on: one query for each table. */
export function hotKeysQuery(plan: Plan, stage: Stage): string {
  const queries = keysOfSides(stage).flatMap((side) => {
    const keys = side.map((key) => tracedKey(plan, stage, key));
    const untraced = keys.filter(({ sql }) => sql === undefined).map(({ shown }) => shown);
    const byTable = groupedBy(
      keys.filter(({ sql }) => sql !== undefined),
      ({ table }) => table ?? '',
    );
    if (byTable.size === 0) return placeholderFor(untraced);
    return [...byTable].map(([table, own]) => {
      const others = keys.filter((key) => !own.includes(key)).map(({ shown }) => shown);
      const note =
        others.length > 0 ? comment(`The key also includes ${others.join(', ')}. Add it in the same form as in your query.`) : '';
      return (
        note +
        countByKey(
          table,
          own.flatMap(({ sql }) => sql ?? []),
        )
      );
    });
  });
  return (
    comment('This reads the whole key column. To read less, add the filters of your query before you run it.') +
    [...new Set(queries)].join('\n')
  );
}

/** Returns the keys of both sides of a stage's main join, or else the keys of its window or grouping, as written in the steps. */
function keysOfSides(stage: Stage): string[][] {
  const joins = joinsOf(stage).filter(({ keys }) => keys.length > 0);
  const join = joins.find(({ isBroadcast }) => !isBroadcast) ?? joins[0];
  if (join) return [0, 1].map((side) => join.keys.map((pair) => pair[side] ?? ''));
  const partition = /PARTITION BY (.*?)(?: ORDER BY | ROWS | RANGE |$)/m.exec(linesOf(stage, 'ANALYTIC_FUNCTION').join('\n'));
  const list = (partition ?? /^GROUP BY (.*)/m.exec(linesOf(stage, 'AGGREGATE').join('\n')))?.[1];
  return [list ? partsOfStep(list, /^,$/).map((key) => key.replace(/^\$\d+ := /, '')) : []];
}

function tracedKey({ graph, variables }: Plan, stage: Stage, key: string): Key {
  const tables = new Set<string>();
  let room = MOST_VALUES;
  const variable = (name: string): string | undefined => {
    const source = variables.sourceOf(name, stage);
    if (source) tables.add(source.table);
    if (source) return source.column.split('.').map(quoteName).join('.');
    const definition = room-- > 0 ? variables.definitionOf(name) : undefined;
    return definition && sqlOfStep(definition, { variable, isNumber });
  };
  const isNumber = (text: string): boolean =>
    graph.script.tokens.some(({ start, end }) => graph.script.text.slice(start, end) === text);
  // Legacy SQL names its keys.
  const sql = /^[\w.]+$/.test(key) ? variable(key) : sqlOfStep(key, { variable, isNumber });
  const [table, another] = tables;
  return { shown: variables.withExpressions(key), ...(sql && table && !another && { table, sql }) };
}

function placeholderFor(keys: string[]): string {
  const names = keys.map((key, index) => /^(?:\w+\.)*(\w+)$/.exec(key)?.[1] ?? `your_key_${index + 1}`);
  const known =
    keys.length > 0
      ? `The key is ${keys.map((key) => key.replace(/^(\w+\.)+(?=\w+$)/, '')).join(', ')}. The plan does not show which table it comes from`
      : 'The plan does not show the key or its table';
  return (
    comment(`${known}, so replace the placeholders below.`) +
    countByKey(UNKNOWN_TABLE, names.length > 0 ? names.map(quoteName) : ['your_key'])
  );
}

/** A computed key needs a name, and so does a pseudo-column. */
function countByKey(table: string, keys: string[]): string {
  const items = keys.map((key, index) => (/^[A-Za-z`][\w`]*$/.test(key) ? key : `${key} AS key_${index + 1}`));
  const positions = keys.map((_, index) => index + 1).join(', ');
  return `SELECT ${items.join(', ')}, COUNT(*) AS row_count\nFROM ${quoteName(table)}\nGROUP BY ${positions}\nORDER BY row_count DESC\nLIMIT 20;`;
}

/** The text comes from the job's file, so any character that could end the comment is replaced. */
function comment(text: string): string {
  return `-- ${text.replace(/[\p{Cc}\u2028\u2029]/gu, ' ')}\n`;
}
