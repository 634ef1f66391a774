import { starredInputs } from '../../../semantics/readers';
import { usingSidesOf } from '../../../semantics/scope/conditions';
import { soleOwner, type Input, type NameUse } from '../../../semantics/scope/model';
import { fieldsOf } from '../../../semantics/statement-index';
import { formatType } from '../../../semantics/types/type';
import { quoteString } from '../../../syntax/quoting';
import { contains } from '../../../syntax/range';
import type { Expression, Node } from '../../../syntax/tree';
import { comment, type Writer } from '../../../syntax/writer';
import type { Block } from '../analysis/block';
import type { Needs } from '../stage/columns';
import { Flow } from './flow';
import { NULL_ARRAY_ERROR, type Guard } from './guards';
import { fieldsReadForNull } from './nested';
import { isNullReadByPosition } from './star-columns';
import { isUnknownColumnUsedWhole, starColumnsOf, unplacedUsesOf } from './unplaced';
import { mayHideArray, riskOfColumn } from './values';

/** A pattern that matches every name. */
export const ANY_NAME = '[[:word:]]+';

/**
 * A view can return a NULL array that no flag can protect: in a column of unknown owner, or inside a struct. Returns the
 * names of such values that the query could distinguish from `[]`. Staging stops with an error if one of them is a NULL
 * array.
 */
export function nullArrayNamesOf(block: Block, input: Input, needs: Needs, passedOver: Node[]): string[] {
  const { semantics } = block;
  if (!mayHideArray(semantics, input)) return [];
  const flowOf = (key: string): Flow => new Flow(semantics, passedOver).fromColumn(input, key);
  const unplaced = [
    ...unplacedUsesOf(block, input).filter((use) => fieldsOf(use).length === 0),
    ...(needs.all ? starColumnsOf(block, input) : []),
  ].filter(({ name: { key } }) => riskOfColumn(semantics, input, key) === 'if-view' && flowOf(key).mustKeepNull('if-view'));

  const staged = [...needs.columns.keys(), ...(needs.all ? input.shape.columns.flatMap(({ name }) => name?.key ?? []) : [])];
  const hasUnknown = needs.all !== undefined && input.shape.unknownRuns > 0;
  const nesting = staged
    .filter((key) => !isCompared(block, input, key))
    .flatMap((key) => {
      const type = semantics.types.ofColumn(input, key);
      const isUnknownStruct = !type && semantics.usesOfColumn(input, key).some((use) => fieldsOf(use).length > 0);
      const holdsArray = isUnknownStruct || /STRUCT<.*ARRAY/.test(formatType(type));
      return holdsArray || /^(ARRAY<)?(STRUCT<.*)?\?/.test(formatType(type)) ? { key, holdsArray } : [];
    });
  const isUsedWhole = ({ key, holdsArray }: { key: string; holdsArray: boolean }): boolean => {
    const flow = flowOf(key);
    return flow.isReadWhole() || (holdsArray && flow.isGrouped());
  };
  if (nesting.some(isUsedWhole) || (hasUnknown && isUnknownColumnUsedWhole(block, input))) return [ANY_NAME];

  if (hasUnknown && starredInputs(semantics, block.select).includes(input) && isNullReadByPosition(block)) return [ANY_NAME];

  const mayBeOwn = ({ read }: { read: Expression }): boolean => {
    const owners = semantics.useOf(read)?.owner.inputs ?? [];
    const isAnothers =
      owners.length > 0 && owners.every((other) => other !== input && other.scope === input.scope && other.kind !== 'array');
    return (
      read.end > block.range.start &&
      !contains(input.node, read) &&
      !isAnothers &&
      !passedOver.some((node) => contains(node, read))
    );
  };
  const fields = hasUnknown || nesting.length > 0 ? fieldsReadForNull(semantics).filter(mayBeOwn) : [];
  const names = [...unplaced.map(({ name }) => name), ...fields].map(({ key }) => key);
  return names.every((key) => /^\w+$/.test(key)) ? [...new Set(names)] : [ANY_NAME];
}

/** No operator takes a struct that holds an array, and neither does `USING`. */
function isCompared({ semantics }: Block, input: Input, key: string): boolean {
  const isOperand = (use: NameUse): boolean => {
    const parent = semantics.parentOf(use.path);
    return (
      use.owner.certain &&
      fieldsOf(use).length === 0 &&
      (parent?.kind === 'between' ||
        (parent?.kind === 'binary' && parent.operator !== '||' && !parent.operator.includes('DISTINCT')))
    );
  };
  const isKey = usingSidesOf(input).some(({ name, owner }) => name.key === key && soleOwner(owner) === input);
  return isKey || semantics.usesOfColumn(input, key).some(isOperand);
}

/**
 * Wraps a query so that it fails if one of `names` is a NULL array. It inspects the row's type, so the columns need not
 * exist.
 */
export function withNullArrayCheck(writer: Writer, query: string, names: string[], guards: Guard[]): string {
  if (names.length === 0) return query;
  const { sql } = writer;
  const [row, name] = [writer.alias('row'), writer.alias('array')];
  const lines = wrapped(names.includes(ANY_NAME) ? [ANY_NAME] : names, 60).map(
    (some, index, all) => `${index === 0 ? '(?i)[< ](' : '|'}${some.join('|')}${index === all.length - 1 ? ') ARRAY<' : ''}`,
  );
  const arrays = writer.list(sql`REGEXP_EXTRACT_ALL`, [sql`TYPEOF(${row})`, lines.map(quoteString).join('\n|| ')]);
  const flagged = names.includes(ANY_NAME) ? guards.map(({ column }) => quoteString(column.toLowerCase())) : [];
  const others = flagged.length > 0 ? sql`${writer.list(sql`LOWER(${name}) NOT IN `, flagged)}\nAND ` : '';
  const test = writer.list(sql`IF`, [
    sql`${others}STRPOS(TO_JSON_STRING(${row}), '"' || ${name} || '":null') > 0`,
    sql`ERROR(${quoteString(NULL_ARRAY_ERROR)})`,
    sql`FALSE`,
  ]);
  const why = comment(
    'A table stores a NULL array as []. Some column types are unknown, so stop if that would change the result.',
  );
  const found = writer.parenthesized(sql`SELECT 1\nFROM UNNEST(${arrays}) AS ${name}\nWHERE ${test}`);
  return sql`SELECT * FROM ${writer.parenthesized(query)} AS ${row}\n${why}\nWHERE NOT EXISTS ${found}`;
}

function wrapped(names: string[], width: number): string[][] {
  const lines: string[][] = [];
  for (const name of names) {
    const line = lines.at(-1);
    if (line && [...line, name].join().length <= width) line.push(name);
    else lines.push([name]);
  }
  return lines;
}
