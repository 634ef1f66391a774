import { memoized, weaklyMemoized } from '../../../format/collections';
import { readsHistory } from '../../../semantics/functions';
import { usingSidesOf } from '../../../semantics/scope/conditions';
import type { Input, NameUse, Owner, Scope } from '../../../semantics/scope/model';
import { fieldsOf } from '../../../semantics/statement-index';
import { isReservedName, starNamingProblem, storageProblem } from '../../../semantics/storage';
import type { RangeSet } from '../../../syntax/range';
import type { Name } from '../../../syntax/tree';
import { refuse } from '../../refusal';
import type { Block } from '../analysis/block';
import { Flow } from '../arrays/flow';
import { riskOfExpression } from '../arrays/values';

/** What the loop needs of one input. */
export interface Needs {
  /** Why every column must be staged: a `*` or the whole row, or a name that may belong to this input. */
  all?: { reason: 'star' } | { reason: 'unqualified'; name: Name };
  /** By lower-case name. */
  columns: Map<string, NeededColumn>;
  /** Also includes any other column whose name is not allowed in a table. */
  pseudoColumns: NameUse[];
}

export interface NeededColumn {
  name: string;
  /** The field paths in use. An empty path is the whole column. */
  paths: string[][];
}

/** `settled` are the parts of the block that have been moved out of the loop. */
export function needsOf(block: Block, input: Input, settled: RangeSet): Needs {
  const { semantics } = block;
  const needs: Needs = { columns: new Map(), pseudoColumns: [] };
  const need = ({ certain }: Owner, name: Name, path: string[]): void => {
    const paths = needs.columns.get(name.key)?.paths ?? [];
    if (certain) {
      paths.push(path);
      needs.columns.set(name.key, { name: name.value, paths });
    } else needs.all ??= { reason: 'unqualified', name };
  };

  for (const use of semantics.usesOf(input, decidingUses(block)(settled)).filter(({ path }) => !settled.contains(path))) {
    const owner = block.ownerOf(use);
    if (use.kind === 'row') needs.all = { reason: 'star' };
    else if (owner !== use.owner && !owner.inputs.includes(input)) continue;
    else if (!isReservedName(use.name.key)) need(owner, use.name, stagedPath(block, use));
    else if (owner.certain) needs.pseudoColumns.push(use);
    else {
      refuse(
        'pseudo-column',
        `It is unclear which table ${semantics.quote(use.path)} belongs to. Qualify it with its table's alias.`,
      );
    }
  }
  const reserved = reservedUsingIn(input.scope);
  if (reserved)
    refuse(
      'pseudo-column',
      `A temporary table cannot have a column named after the pseudo-column ${semantics.quote(reserved)}. Join with \`ON\` instead of \`USING\`.`,
    );
  for (const { name, owner } of usingSidesOf(input)) need(owner, name, []);
  if (semantics.isStarred(input)) needs.all = { reason: 'star' };

  const [pseudo] = needs.pseudoColumns;
  if (pseudo && needs.all?.reason === 'star') {
    refuse(
      'pseudo-column',
      `The script cannot copy the pseudo-column ${semantics.quote(pseudo.path)} together with \`*\`. Select it under an alias in a subquery.`,
    );
  }
  if (needs.all) refuseUnstorableShape(block, input);
  return needs;
}

/** The first name that may be any input's makes all their columns needed, so more such names change nothing. */
const decidingUses = memoized((block: Block) =>
  weaklyMemoized((settled: RangeSet) =>
    weaklyMemoized((uses: NameUse[]) => {
      const isOrdinary = (use: NameUse): boolean =>
        block.ownerOf(use) === use.owner && !use.owner.certain && !isReservedName(use.name.key);
      const first = uses.find((use) => isOrdinary(use) && !settled.contains(use.path));
      return uses.filter((use) => use === first || !isOrdinary(use));
    }),
  ),
);

const reservedUsingIn = memoized(
  ({ joins }: Scope) => joins.flatMap(({ using }) => using).find(({ name }) => isReservedName(name.key))?.name,
);

/** A struct is cut down to the fields in use, unless that could turn a NULL array among them into `[]`. */
function stagedPath({ semantics }: Block, use: NameUse): string[] {
  const fields = fieldsOf(use);
  return fields.length > 0 && new Flow(semantics).fromNode(use.path).mustKeepNull(riskOfExpression(semantics, use.path))
    ? []
    : fields;
}

function refuseUnstorableShape({ semantics }: Block, input: Input): void {
  const { shape, node } = input;

  const isHistory = node.kind === 'table-function' && readsHistory(node.call);
  const reserved = isHistory ? 'the name `_CHANGE_TYPE` is reserved' : undefined;
  const problem = storageProblem(shape) ?? starNamingProblem(semantics, input.query) ?? reserved;
  if (problem)
    refuse(
      'column-names',
      `A temporary table cannot store all of ${semantics.nameOf(input)}: ${problem}. List the columns that you need, with table aliases and unique names.`,
    );
}
