import { memoized } from '../../../format/collections';
import type { Script } from '../../../semantics/script';
import { contains, RangeSet, textOf, type Range } from '../../../syntax/range';
import { isModel, sqlxTypeOf } from '../../../syntax/template/model';
import type { Statement } from '../../../syntax/tree';
import { findAll } from '../../../syntax/walk';
import { requireSamePlaceholders } from '../../fitting';
import { refuse } from '../../refusal';
import type { Semantics } from '../../../semantics/semantics';
import { procedureAmong } from '../../../semantics/units';

/** System variables that describe the statement before, which a script replaces with several. */
const AFTER_STATEMENT = /^@@(row_count|last_job_id|current_job_id)$/i;
const ENCLOSING_TAG = /^(\w|\{%[-+]?\s*(if|elif|else|for|set|end\w+)\b)/;

/** Matches a call in a template expression, except the calls that return the same text each time. */
const UNSTEADY_CALL = /(\{\{|\$\{)[^}]*?\b(?!(var|env_var|ref|source|resolve|self|name|ds_add|ds_format|strftime)\b)\w+\s*\(/;

export function refuseTemplates(semantics: Semantics): void {
  const { script, node } = semantics;
  requireSamePlaceholders(script, []);
  const tableNames = new RangeSet(
    semantics.inputs.flatMap((input) =>
      input.node.kind === 'table' && input.node.name.template !== undefined ? input.node.name : [],
    ),
  );
  const templates = semantics.tokensIn(node).filter(({ kind }) => kind === 'template');
  // A tag beside the statement, such as `{% include %}`, can add to it. One that only encloses it cannot.
  const beside = { start: semantics.tokenAt(node.start, -1).end, end: semantics.tokenAt(node.end).start };
  const tags = script.tags.filter(
    (tag) => contains(node, tag) || (contains(beside, tag) && !ENCLOSING_TAG.test(textOf(script.text, tag))),
  );
  const hidden = [...templates, ...tags].find((template) => !tableNames.contains(template));
  if (hidden) {
    refuse(
      'template',
      `The template expression ${semantics.quote(hidden)} is not in a table name, so it may contain any SQL. Split the compiled SQL instead.`,
    );
  }
  const computed = semantics
    .tokensIn(node)
    .find((token) => token.kind === 'string' && UNSTEADY_CALL.test(textOf(script.text, token)));
  if (computed)
    refuse(
      'template',
      `The template computes ${semantics.quote(computed)}, and each copy of it in the script could get a different value. Split the compiled SQL instead.`,
    );
  if (node.kind === 'query-statement' && isModel(script) && sqlxTypeOf(script) !== 'table') {
    refuse(
      'template',
      'This dbt or Dataform model must be one query, so it cannot contain a script. Make it a SQLX table, or split its compiled SQL.',
    );
  }
  const unaliased = semantics.inputs.find((input) => !input.alias && input.node.kind === 'table' && input.node.name.template);
  if (unaliased)
    refuse('template', `The template expression ${semantics.nameOf(unaliased)} hides the table's name. Give the table an alias.`);
}

export function refuseNeighbours(semantics: Semantics): void {
  const { script, unit } = semantics;
  refuseUnendedNeighbour(semantics);
  const variable = variablesAboutPrevious(script).find(({ statement }) => statement.start >= unit.statement.start)?.variable;
  if (variable)
    refuse(
      'system-variable',
      `After a split, ${semantics.quote(variable)} would describe the last step of the script, not this statement. Remove it to split the join.`,
    );
}

const variablesAboutPrevious = memoized((script: Script) =>
  script.units
    .map(({ statement }) => ({ statement, variable: variableAboutPrevious({ script }, statement) }))
    .filter(({ variable }) => variable),
);

const transactionsIn = memoized(({ units }: Script) => units.filter(({ statement }) => statement.kind === 'transaction'));

/** Text that could not be parsed, and has no `;`, may be the first half of this statement. */
export function refuseUnendedNeighbour(semantics: Semantics): void {
  const { script, node } = semantics;
  const previous = script.units[script.units.indexOf(semantics.unit) - 1]?.statement;
  if (previous?.kind === 'unread' && semantics.tokenAt(previous.end).start === node.start) {
    refuse(
      'unread-statement',
      `The text just before this statement cannot be read, and no \`;\` ends it: ${previous.problem.message}.`,
    );
  }
}

/** Finds a system variable that describes the previous statement. Does not look inside nested statements. */
export function variableAboutPrevious({ script }: Pick<Semantics, 'script'>, statement: Statement): Range | undefined {
  return findAll(statement, 'system-variable', ({ kind }) => kind !== 'body').find((found) =>
    AFTER_STATEMENT.test(textOf(script.text, found)),
  );
}

/**
 * Whether the statement is in a block that directly follows `BEGIN TRANSACTION` and rolls back on any error, as in a
 * generated script. A split needs no transaction of its own there.
 */
export function isInSafeTransaction({ script, unit, node }: Semantics): boolean {
  const block = unit.ancestors
    .filter(({ form, bodies }) => form === 'BEGIN' && bodies.length > 1)
    .toSorted((first, second) => second.start - first.start)[0];
  const [body, handler] = block?.bodies ?? [];
  if (!block || !body || !contains(body, node)) return false;
  const siblings = unit.ancestors
    .flatMap(({ bodies }) => bodies)
    .find(({ statements }) => statements.includes(block))?.statements;
  const statements = siblings ?? script.units.flatMap(({ statement, ancestors }) => (ancestors.length === 0 ? statement : []));
  const does = (statement: Statement | undefined, action: string): boolean =>
    statement?.kind === 'transaction' && statement.action === action;
  return (
    does(statements[statements.indexOf(block) - 1], 'BEGIN') &&
    does(handler?.statements[0], 'ROLLBACK') &&
    findAll(body, 'transaction').length === 0
  );
}

/** A transaction counts as closed only by a `COMMIT` or `ROLLBACK` that runs on every path to the statement. */
export function refuseInOpenTransaction(semantics: Semantics): void {
  const { script, unit, node } = semantics;
  if (isInSafeTransaction(semantics)) return;

  const open: Statement[] = [];
  for (const { statement, ancestors } of transactionsIn(script)) {
    if (statement.start >= node.start) break;
    if (statement.kind !== 'transaction' || procedureAmong(ancestors) !== procedureAmong(unit.ancestors)) continue;
    const begin = open.at(-1);
    const alwaysRuns = ancestors.every(({ form, bodies }) => {
      const body = bodies.find((candidate) => contains(candidate, statement)) ?? statement;
      const isSkippedByHandler = bodies.some((other) => other !== body && contains(other, node));
      return (
        contains(body, node) ||
        (!isSkippedByHandler && ((begin && contains(body, begin)) || (form === 'BEGIN' && body === bodies[0])))
      );
    });
    if (statement.action === 'BEGIN') open.push(statement);
    else if (alwaysRuns) open.pop();
  }
  if (open.length > 0) {
    refuse(
      'open-transaction',
      'The statement is in an open transaction, where the script cannot create its tables or open its own. Move it before `BEGIN TRANSACTION`.',
    );
  }
}
