import { memoized } from '../../../format/collections';
import { CLOCK_FUNCTIONS } from '../../../semantics/functions';
import type { Range } from '../../../syntax/range';
import type { Call, Path } from '../../../syntax/tree';
import { findAll } from '../../../syntax/walk';
import type { Semantics } from '../../../semantics/semantics';
import { refuse } from '../../refusal';
import { replacing, type Edit } from '../../../syntax/edit';
import type { Writer } from '../../../syntax/writer';

export interface Clock {
  /** Undefined if the statement never reads the current time. */
  variable?: string;
  edits: Edit[];
}

/**
 * Functions such as `CURRENT_DATE()` are constant within a statement but not across a script, so the script reads the time
 * once.
 */
export function readClockOnce(semantics: Semantics, writer: Writer): Clock {
  const readings = clockReadingsIn(semantics);
  if (readings.length === 0) return { edits: [] };

  const variable = writer.name('now');
  const editOf = (reading: Call | Path): Edit => {
    const parent = semantics.parentOf(reading);
    const isUnnamedItem = parent?.kind === 'item' && !parent.alias;
    if (reading.kind === 'path' && isUnnamedItem && semantics.parentOf(parent)?.kind !== 'group-by') {
      refuse(
        'column-names',
        `${semantics.quote(reading)} would lose its column name, because the script reads the current time into a variable. Give it an alias.`,
      );
    }
    const type = CLOCK_FUNCTIONS.get(reading.kind === 'call' ? reading.name : reading.parts[0].value.toUpperCase()) ?? '';
    const timeZone: Range | undefined = reading.kind === 'call' ? reading.args[0] : undefined;
    if (timeZone) return replacing({ start: reading.start, end: timeZone.start }, `${writer.keyword(type)}(${variable}, `);
    if (type !== 'TIMESTAMP') return replacing(reading, `${writer.keyword(type)}(${variable})`);
    return replacing(reading, isUnnamedItem ? writer.sql`CAST(${variable} AS TIMESTAMP)` : variable);
  };
  return { variable, edits: readings.map(editOf) };
}

const clockReadingsIn = memoized((semantics: Semantics): (Call | Path)[] => {
  const { node } = semantics;
  // Table options take no variables.
  const root =
    node.kind === 'create-table' ? node.query : node.kind === 'command' && node.verb === 'EXPORT' ? node.operands[0] : node;
  const calls = root ? findAll(root, 'call').filter(({ name }) => CLOCK_FUNCTIONS.has(name)) : [];
  return [...calls, ...semantics.usesIn(root ?? node).flatMap(({ kind, path }) => (kind === 'clock' ? path : []))];
});
