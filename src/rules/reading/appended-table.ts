import { GIB } from '../../format/figures';
import { keepsRows } from '../../semantics/grouping';
import { resultUseOf, setOperationAround, withoutParentheses } from '../../semantics/readers';
import type { Input } from '../../semantics/scope/model';
import type { Semantics } from '../../semantics/semantics';
import { tableKeyOf } from '../../semantics/units';
import { reportAt, type Report } from '../rule';

/** Reports a `CREATE OR REPLACE TABLE` that copies all of the table's own rows, only to add others with `UNION`. */
export function appendedTableIn(semantics: Semantics): Report | undefined {
  const { node, script } = semantics;
  if (node.kind !== 'create-table' || !node.orReplace || node.temporary || !node.query) return undefined;
  const passesOn = ({ scope }: Input): boolean =>
    scope.node.kind === 'select' &&
    scope.inputs.length === 1 &&
    !scope.node.where &&
    keepsRows(semantics, scope) &&
    scope.node.items.every(
      ({ expression, alias }) => (expression.kind === 'path' && !alias) || semantics.textOf(expression) === '*',
    );
  for (const input of semantics.inputs) {
    const { kind, node: table, scope, metadata } = input;
    if (kind !== 'table' || table.kind !== 'table' || tableKeyOf(table.name) !== tableKeyOf(node.target)) continue;
    const union = setOperationAround(semantics, scope.node);
    if (!union?.operator.startsWith('UNION') || scope.node.kind !== 'select') continue;
    // A table that the script has just made has no history.
    if (!passesOn(input) || script.creatorOf(table.name) || (metadata?.bytes ?? Infinity) < GIB) continue;
    const { readers, isLimited } = resultUseOf(semantics, scope.node);
    const { body, limit } = withoutParentheses(node.query);
    const isResult = union === body || readers.some((reader) => reader.scope.node === body && passesOn(reader));
    if (isLimited || limit || !isResult) continue;
    const advice =
      union.operator === 'UNION ALL'
        ? 'Use `INSERT` for the new rows instead.'
        : 'Use `INSERT` instead, with `EXCEPT DISTINCT` or `NOT EXISTS` to add only the distinct rows that the table lacks.';
    return reportAt(table.name, `Every run reads this whole table and writes it again, only to add rows. ${advice}`, {
      isMinor: true,
      fixedBy: [],
    });
  }
  return undefined;
}
