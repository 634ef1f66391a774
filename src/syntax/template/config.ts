import { memoized } from '../../format/collections';
import type { Lexed } from '../lexer';
import { textOf } from '../range';
import { entriesOf, listAt, type Entry, type List } from './lists';
import { configPiecesOf, literalSetTo } from './model';

const OPENING = /^(?:\{\{-?\s*config\s*\((\s*\{)?|config\s*\{)/;
/** The settings that group others. */
const GROUPS = ['bigquery', 'partition_by'];

/** A model's `config(…)` calls or `config { }` block, with their positions in the text. */
export interface WrittenConfig {
  tool: 'dbt' | 'dataform';
  /** Whether it spreads settings that cannot be read. */
  hasUnknownSettings: boolean;
  /** Includes the entries inside `bigquery` and `partition_by`. */
  entries: Entry[];
}

export const writtenConfigIn = memoized((lexed: Lexed): WrittenConfig | undefined => {
  const { text } = lexed;
  const lists = configPiecesOf(lexed).flatMap((piece) => {
    const opening = OPENING.exec(textOf(text, piece))?.[0];
    return (opening && listAt(text, piece.start + opening.length - 1)) || [];
  });
  if (lists.length === 0) return undefined;
  const spreadsIn = ({ items }: List): string[] =>
    items.flatMap((item) => /^(?:\*\*|\.\.\.)([^]*)/.exec(textOf(text, item))?.[1] ?? []);
  const spread = lists.flatMap(spreadsIn).map((name) => literalSetTo(name, lexed));
  const entries = [...lists, ...spread]
    .flatMap((list) => entriesOf(text, list))
    .flatMap((entry) => [
      entry,
      ...(GROUPS.includes(entry.key)
        ? entriesOf(text, groupOf(text, entry) ?? literalSetTo(textOf(text, entry.value), lexed))
        : []),
    ]);
  const isSqlx = lexed.tags.some(({ start }) => text.startsWith('config', start));
  return { tool: isSqlx ? 'dataform' : 'dbt', hasUnknownSettings: spread.includes(undefined), entries };
});

export function groupOf(text: string, { value }: Entry): List | undefined {
  return '{['.includes(text.charAt(value.start)) ? listAt(text, value.start) : undefined;
}

export function entryNamed(config: WrittenConfig | undefined, ...keys: string[]): Entry | undefined {
  return config?.entries.findLast(({ key }) => keys.includes(key));
}
