import { memoized } from '../../../format/collections';
import { joinsArray } from '../../../semantics/joins/sites';
import type { Scope, ScopedJoin } from '../../../semantics/scope/model';
import type { Semantics } from '../../../semantics/semantics';
import { givesNoRows } from '../../../semantics/sizes';
import { contains } from '../../../syntax/range';
import type { Node, Select, Statement } from '../../../syntax/tree';
import { findAll } from '../../../syntax/walk';
import { decidedOnce, refuse } from '../../refusal';
import { isChunk } from '../chunk';
import { Block } from './block';
import { refuseInOpenTransaction, refuseNeighbours, refuseTemplates } from './neighbours';

/** Returns the block of a join. Throws a `Refusal` if its statement cannot be replaced by a script. */
export function blockOf(semantics: Semantics, join: ScopedJoin): Block {
  refuseInStatement(semantics);
  const { selectOf, blockFor } = decisionsIn(semantics);
  const select = selectOf(join.scope);
  if (joinsArray(join)) {
    refuse(
      'array-join',
      'This join unnests an array (`UNNEST`), which cannot be split. Choose a join between tables or subqueries.',
    );
  }
  return blockFor(select);
}

/** The joins of a `SELECT` share its block. */
const decisionsIn = memoized((semantics: Semantics) => ({
  selectOf: decidedOnce((scope: Scope) => splittableSelect(semantics, scope)),
  blockFor: decidedOnce((select: Select) => {
    const block = new Block(semantics, semantics.resolution.scopeOf.get(select) as Scope, select);
    refuseAncestors(block);
    return block;
  }),
}));

const refuseInStatement = decidedOnce((semantics: Semantics): void => {
  refuseStatement(semantics.node);
  refuseTemplates(semantics);
  refuseNeighbours(semantics);
  refuseInOpenTransaction(semantics);
  if (findAll(semantics.node, 'parameter').some(({ name }) => name === undefined)) {
    refuse(
      'positional-parameter',
      'A positional parameter (`?`) cannot be repeated in a script. Use a named one, such as `@day`.',
    );
  }
  const encrypted = semantics.inputs.find(({ metadata }) => metadata?.encryptionKey);
  if (encrypted) {
    refuse(
      'encryption-key',
      `${semantics.nameOf(encrypted)} has a customer-managed encryption key, and the script's temporary copy would not be encrypted with that key.`,
    );
  }
});

function splittableSelect(semantics: Semantics, scope: Scope): Select {
  const select = scope.node;
  if (select.kind === 'query' || select.kind === 'pipe')
    refuse('pipe-syntax', 'A join in pipe syntax cannot be split. Write it as a `SELECT`.');
  if (select.kind !== 'select')
    refuse('statement-kind', 'Only a join in the `FROM` of a `SELECT` can be split. Move it into a subquery.');
  if (select.privacy)
    refuse(
      'privacy-clause',
      `A query with \`WITH ${select.privacy}\` must read its tables directly, so the script cannot copy them to temporary tables.`,
    );
  if (scope.inputs.some((input) => isChunk(input, semantics.resolution))) {
    refuse('already-split', 'This join is already split. Change the chunk size at the top of its script instead.');
  }
  if (givesNoRows(semantics.script, semantics.resolution, select))
    refuse('no-rows', 'This join is under `LIMIT 0`, so it never runs.');
  if (scope.joins.some(({ node }) => node.natural))
    refuse('natural-join', 'BigQuery has no `NATURAL JOIN`. Name the columns with `USING`.');
  return select;
}

/** Whether the block's rows are the final result of the statement. */
export function isWholeQuery({ semantics, select }: Block): boolean {
  const ancestors = semantics.ancestorsOf(select);
  const passesOn = (node: Node): boolean => {
    if (node.kind !== 'query') return node.kind === 'parenthesized-query';
    return node.pipes.length === 0 && (node.body === select || (node.orderBy.length === 0 && !node.limit));
  };
  return ['query-statement', 'insert', 'create-table'].includes(semantics.node.kind) && ancestors.slice(0, -1).every(passesOn);
}

function refuseStatement(statement: Statement): void {
  switch (statement.kind) {
    case 'create-view':
      return refuse('view', 'A view cannot contain a script. Split a `CREATE TABLE … AS` with the same query instead.');
    case 'create-function':
      return refuse('function-body', 'A function body cannot contain a script. Move the join into a statement of its own.');
    case 'create-table':
      if (!statement.ifNotExists) return;
      return refuse(
        'if-not-exists',
        '`IF NOT EXISTS` may skip the query, but a script would always run it. Use `CREATE TABLE` or `CREATE OR REPLACE TABLE`.',
      );
    case 'declare':
      return refuse('statement-kind', 'A `DECLARE` cannot contain a script. Declare the variable, then `SET` it.');
    case 'compound':
      return refuse(
        'statement-kind',
        `The condition of \`${statement.form}\` cannot contain a script. Store the query's result first.`,
      );
    case 'command':
      if (statement.verb === 'SET' || statement.verb === 'EXPORT') return;
      return refuse('statement-kind', `A join inside \`${statement.verb}\` cannot be split. Store the query's result first.`);
    default:
  }
}

function refuseAncestors(block: Block): void {
  const { semantics, select } = block;
  const ancestors = semantics.ancestorsOf(select);
  if (ancestors.some((node) => node.kind === 'with' && node.recursive)) {
    refuse('recursive-cte', 'A join in a recursive CTE (`WITH RECURSIVE`) cannot be split. Move it into a table of its own.');
  }
  // Only a subquery in an expression can be skipped, so without such a subquery there is nothing to search for.
  const choice = semantics.all('subquery').length > 0 && choiceAround(semantics, select);
  if (choice) {
    refuse(
      'statement-kind',
      `${semantics.quote(choice)} may skip this join or its errors, but a script would always run the join. Store the subquery's result first.`,
    );
  }
  const [outward] = block.outwardUses(block.range);
  if (outward ?? semantics.seesLocals(select)) {
    const isCertain = !outward || outward.owner.inputs.every((input) => !contains(block.range, input.node));
    refuse(
      'correlated-subquery',
      isCertain
        ? 'A join in a correlated subquery runs for each outer row, so it cannot be split. Rewrite the subquery as a join.'
        : `This may be a correlated subquery, because ${semantics.quote(outward.path)} could be a column of the outer query. Qualify it with its table's alias, or supply table metadata.`,
    );
  }
}

/** The conditional expression that decides whether a node runs. A CTE is conditional only if all of its readers are. */
export function choiceAround(semantics: Semantics, node: Node, known = new Map<Node, Node | undefined>()): Node | undefined {
  for (const parent of semantics.ancestorsOf(node)) {
    if (skippableParts(parent).some((part) => contains(part, node))) return parent;
    if (parent.kind !== 'cte') continue;
    if (!known.has(parent)) {
      known.set(parent, undefined);
      const choices = semantics.readersOf(parent.query).map((reader) => choiceAround(semantics, reader.node, known));
      if (choices.every(Boolean)) known.set(parent, choices[0]);
    }
    if (known.get(parent)) return known.get(parent);
  }
  return undefined;
}

function skippableParts(node: Node): Node[] {
  if (node.kind === 'case') return [...node.conditions.slice(1), ...node.results];
  if (node.kind !== 'call') return [];
  if (['IFERROR', 'ISERROR', 'NULLIFERROR'].includes(node.name)) return node.args;
  return ['IF', 'IFNULL', 'COALESCE'].includes(node.name) ? node.args.slice(1) : [];
}
