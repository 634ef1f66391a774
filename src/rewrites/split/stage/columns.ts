import { contains, type Range } from '../../../syntax/range';
import { type Input, type NameUse, type Owner, type Shape } from '../../../semantics/scope/model';
import type { Name } from '../../../syntax/tree';
import type { Block } from '../analysis/block';
import { fieldsOf } from '../../../semantics/statement-index';
import { Flow } from '../arrays/flow';
import { riskOfExpression } from '../arrays/values';
import { refuse } from '../../refusal';

/** What the loop needs of one input. */
export interface Needs {
  /** Why every column must be staged: a `*` or the whole row, or a name that may be this input's. */
  all?: { reason: 'star' } | { reason: 'unqualified'; name: Name };
  /** By lower-case name. */
  columns: Map<string, NeededColumn>;
  /** And any other column whose name a table cannot have. */
  pseudoColumns: NameUse[];
}

export interface NeededColumn {
  name: string;
  /** The field paths in use. An empty path is the whole column. */
  paths: string[][];
}

/** `settled` are the parts of the block that no longer stand in the loop. */
export function needsOf(block: Block, input: Input, settled: Range[]): Needs {
  const { semantics } = block;
  const needs: Needs = { columns: new Map(), pseudoColumns: [] };
  const need = ({ inputs, certain }: Owner, name: Name, path: string[]): void => {
    if (!inputs.includes(input)) return;
    if (!certain) needs.all ??= { reason: 'unqualified', name };
    else needs.columns.set(name.key, { name: name.value, paths: [...(needs.columns.get(name.key)?.paths ?? []), path] });
  };

  for (const use of semantics.usesOf(input).filter(({ path }) => !settled.some((range) => contains(range, path)))) {
    const owner = block.ownerOf(use);
    if (use.kind === 'row') needs.all = { reason: 'star' };
    else if (!isReservedName(use.name.key)) need(owner, use.name, stagedPath(block, use));
    else if (owner.certain && owner.inputs.includes(input)) needs.pseudoColumns.push(use);
    else if (owner.inputs.includes(input)) {
      refuse('pseudo-column', `It is unclear whose ${semantics.quote(use.path)} this is. Qualify it with its table's alias.`);
    }
  }
  for (const { name, left, right } of input.scope.joins.flatMap(({ using }) => using)) {
    if (isReservedName(name.key))
      refuse(
        'pseudo-column',
        `The pseudo-column ${semantics.quote(name)} cannot be staged under its name. Join with \`ON\` instead of \`USING\`.`,
      );
    for (const side of [left, right]) need(side, name, []);
  }
  if (isStarred(block, input)) needs.all = { reason: 'star' };

  const [pseudo] = needs.pseudoColumns;
  if (pseudo && needs.all?.reason === 'star') {
    refuse(
      'pseudo-column',
      `The pseudo-column ${semantics.quote(pseudo.path)} cannot be staged beside \`*\`. Select it under an alias in a subquery.`,
    );
  }
  if (needs.all) refuseUnstorableShape(block, input);
  return needs;
}

/** A query may give a column such a name, but a table may not have one. */
export function isReservedName(key: string): boolean {
  return /^(_table_|_file_|_partition|_row_timestamp|__root__|_colidentifier|_change_(sequence_number|type|timestamp))/.test(key);
}

/** Why a table cannot hold these columns, if it surely cannot. */
export function namingProblem({ columns }: Shape): string | undefined {
  const keys = columns.map(({ name }) => name?.key);
  if (keys.includes(undefined)) return `column ${keys.indexOf(undefined) + 1} has no name`;
  const reserved = columns.find(({ name }) => name && isReservedName(name.key));
  if (reserved) return `the name \`${reserved.name?.value ?? ''}\` is reserved`;
  const repeated = columns.find((_, index) => keys.indexOf(keys[index]) !== index);
  return repeated && `two columns are named \`${repeated.name?.value ?? ''}\``;
}

/** The `*` of `EXISTS (SELECT * …)` reads no column. */
function isStarred({ semantics }: Block, input: Input): boolean {
  return [...semantics.resolution.stars].some(([star, inputs]) => {
    const [, select, , subquery] = semantics.ancestorsOf(star);
    const isIdle =
      subquery?.kind === 'subquery' &&
      subquery.form === 'exists' &&
      select?.kind === 'select' &&
      star.except.length + star.replace.length === 0;
    return inputs.includes(input) && !isIdle;
  });
}

/** A struct is cut down to the fields in use, unless that could turn a NULL array among them into `[]`. */
function stagedPath({ semantics }: Block, use: NameUse): string[] {
  const fields = fieldsOf(use);
  return fields.length > 0 && new Flow(semantics).fromNode(use.path).mustKeepNull(riskOfExpression(semantics, use.path))
    ? []
    : fields;
}

function refuseUnstorableShape({ semantics }: Block, input: Input): void {
  const { shape, node } = input;
  const mayRepeat = shape.unknownRuns > 1 ? 'its `*` may give two columns one name' : undefined;
  const isHistory = node.kind === 'table-function' && ['APPENDS', 'CHANGES'].includes(node.call.name);
  const reserved = isHistory ? 'the name `_CHANGE_TYPE` is reserved' : undefined;
  const problem = shape.isValueTable ? 'it is a value table' : (namingProblem(shape) ?? reserved ?? mayRepeat);
  if (problem)
    refuse(
      'column-names',
      `A table cannot hold all of ${semantics.nameOf(input)}: ${problem}. List the columns that you need, qualified and with distinct names.`,
    );
}
