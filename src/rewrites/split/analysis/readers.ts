import type { Input, Shape } from '../../../semantics/scope/model';
import { shapeOfItems } from '../../../semantics/scope/shapes';
import type { Node, Select } from '../../../syntax/tree';
import type { Semantics } from '../../../semantics/semantics';

/** Where the rows of a `SELECT` go. */
export interface Outlet {
  /** The inputs that read them. None when they are the statement's result. */
  readers: Input[];
  /** Whether something else reads them in a way that is not followed: an expression, pipe operators, `BY NAME`. */
  isUntraced: boolean;
  /** Whether whole rows are compared on the way, by `DISTINCT` or a set operation. */
  comparesRows: boolean;
  /** Whether a `LIMIT` on the way makes each row's fate depend on the others. */
  isLimited: boolean;
  /** The readers' name for a column. After a set operation it is the first operand's. */
  rename: (key: string) => string | undefined;
}

export function outletOf(semantics: Semantics, select: Select): Outlet {
  const outlet: Outlet = {
    readers: [],
    isUntraced: false,
    comparesRows: select.distinct,
    isLimited: false,
    rename: (key) => key,
  };
  let child: Node = select;
  let isLaterOperand = false;
  for (const parent of semantics.ancestorsOf(select)) {
    if (parent.kind === 'set-operation') {
      outlet.comparesRows ||= parent.operator !== 'UNION ALL';
      outlet.isUntraced ||= parent.byName;
      isLaterOperand ||= parent.operands[0] !== child;
    } else if (parent.kind === 'query') {
      outlet.isUntraced ||= parent.pipes.length > 0;
      outlet.isLimited ||= parent.limit !== undefined;
    } else if (parent.kind !== 'parenthesized-query') {
      outlet.isUntraced ||= !['cte', 'derived-table', 'query-statement', 'insert', 'create-table'].includes(parent.kind);
      break;
    }
    child = parent;
  }
  outlet.readers = semantics.inputs.filter(({ query }) => query === child);
  outlet.isUntraced ||= outlet.readers.some(({ scope }) => scope.node.kind !== 'select');
  const [reader] = outlet.readers;
  if (isLaterOperand && reader) outlet.rename = renameByPosition(shapeOfSelect(semantics, select), reader.shape);
  return outlet;
}

export function shapeOfSelect({ resolution }: Semantics, select: Select): Shape {
  const scope = resolution.scopeOf.get(select);
  if (!scope) throw new Error('A SELECT has no scope.');
  return shapeOfItems(select.items, scope, resolution);
}

function renameByPosition(own: Shape, read: Shape): Outlet['rename'] {
  if (own.unknownRuns > 0 || read.unknownRuns > 0) return () => undefined;
  return (key) => read.columns[own.columns.findIndex(({ name }) => name?.key === key)]?.name?.key;
}
