import { tablePath, tablePathProblem } from '../../format/table-path';
import type { Semantics } from '../../semantics/semantics';
import { withoutPrefix } from '../../syntax/generated';
import { hasTemplate } from '../../syntax/lexer';
import { quotePath } from '../../syntax/quoting';
import type { Writer } from '../../syntax/writer';
import { refuse } from '../refusal';

/** The table that the statement creates, or that the user named for its result. */
export interface Destination {
  /** As SQL. */
  table: string;
  /** The table beside it that fills first, as SQL. */
  workTable: string;
  /** An empty stand-in for it, on which replacing is tried, as SQL. */
  twin: string;
  isTemporary: boolean;
  mayReplace: boolean;
}

export function destinationOf(semantics: Semantics, named: string | undefined, writer: Writer): Destination | undefined {
  const { node } = semantics;
  if (named !== undefined) {
    if (node.kind !== 'query-statement')
      refuse('destination', 'Only a query takes a destination. This statement has its own, so name none.');
    const path = tablePath(named) ?? refuse('destination', tablePathProblem(named) ?? '');
    const isSource = semantics.inputs.some(
      (input) => input.kind === 'table' && input.node.kind === 'table' && input.node.name.parts.join('.') === path,
    );
    if (isSource)
      refuse(
        'destination',
        `The destination \`${path}\` is a table that the query reads, and a destination is never replaced. Name a new table.`,
      );
    return { table: `\`${path}\``, ...tablesBeside(path.split('.'), writer), isTemporary: false, mayReplace: false };
  }
  if (node.kind !== 'create-table') return undefined;

  const table = writer.copy(node.target);
  if (hasTemplate(table))
    refuse(
      'template',
      `The template expression in ${semantics.quote(node.target)} hides where the work table belongs. Split the compiled SQL.`,
    );
  if (node.options.some(({ alias }) => alias?.key === 'kms_key_name')) {
    refuse(
      'encryption-key',
      'The destination has a customer-managed encryption key (`kms_key_name`), which the temporary tables would lack.',
    );
  }
  if (node.hasConnection || node.origin) {
    refuse(
      'destination',
      `A table made with \`${node.origin?.form ?? 'WITH CONNECTION'}\` cannot be published by a copy. Create it first, then split an \`INSERT\`.`,
    );
  }
  return { table, ...tablesBeside(node.target.parts, writer), isTemporary: node.temporary, mayReplace: node.orReplace };
}

/** The prefix keeps `destination_*` from matching it. */
function tablesBeside(path: string[], writer: Writer): Pick<Destination, 'workTable' | 'twin'> {
  const beside = (role: string): string =>
    quotePath([...path.slice(0, -1), `${writer.name(role)}_${withoutPrefix(path.at(-1) ?? '')}`]);
  return { workTable: beside('work'), twin: beside('twin') };
}
