import { alternativesOf, mayTakeArray } from '../../semantics/functions';
import { soleInputOf } from '../../semantics/joins/comparisons';
import { isPseudoColumn, isSampled, soleOwner, type Input, type NameUse } from '../../semantics/scope/model';
import { isTemporary } from '../../semantics/script';
import type { Semantics } from '../../semantics/semantics';
import { isReservedName, starNamingProblem, storageProblem } from '../../semantics/storage';
import type { RowChange } from '../../semantics/targets';
import { quoteName } from '../../syntax/quoting';
import { contains } from '../../syntax/range';
import type { Expression } from '../../syntax/tree';
import { findAll } from '../../syntax/walk';
import type { Writer } from '../../syntax/writer';
import { assumedOfMoments } from '../moments';
import { isFixedWith } from '../joins/templates';
import { refuse } from '../refusal';

/** The source in a temporary table, so that its range and the statement see the same rows. */
export interface Stage {
  source: Input;
  /** Undefined if all columns are needed. */
  columns?: string[];
  /** The statement's own filters on the source, which may prune it. */
  filters: Expression[];
  /** All columns of the source in their order, if a table cannot store one of their names, such as `_PARTITIONTIME`. */
  renamed?: string[];
  assumes: string[];
}

/**
 * Returns undefined if only this script can change the source, so no copy is needed. `extra` lists columns that the statement
 * does not name.
 */
export function stageOf(semantics: Semantics, node: RowChange, source: Input, extra: string[]): Stage | undefined {
  const { node: from, query, array } = source;
  if (semantics.columnsIn(from).some(({ owner }) => owner.inputs[0] && !contains(from, owner.inputs[0].node)))
    refuse(
      'correlated-subquery',
      `${semantics.nameOf(source)} reads the row that is being changed, so it cannot be computed before the statement.`,
    );
  if (from.kind === 'table' && from.name.template && !from.alias && !from.name.model)
    refuse('template', `The template expression ${semantics.nameOf(source)} hides the table's name. Give it an alias.`);
  if (from.kind === 'table' && !from.sample && isTemporary(semantics.script, from.name)) return undefined;
  if (array && (array.kind === 'parameter' || semantics.useOf(array)?.kind === 'variable')) return undefined;

  // A macro can write several columns, even with an alias after it.
  const hasMacro = source.shape.columns.some(({ expressions }) => expressions.some(({ kind }) => kind === 'template'));
  const listed =
    query && source.shape.unknownRuns === 0 && !hasMacro ? source.shape.columns.flatMap(({ name }) => name ?? []) : [];
  const reserved = listed.find(({ key }) => isReservedName(key));
  const columns = source.shape.columns.filter(({ name }) => !reserved || name !== reserved);
  const problem = array
    ? 'it is an array'
    : (storageProblem({ ...source.shape, columns }) ?? starNamingProblem(semantics, query));
  if (problem)
    refuse('column-names', `The source cannot be stored in a table, because ${problem}. Make it a subquery with named columns.`);
  const uses = semantics.usesOf(source).filter(({ path }) => !contains(from, path));
  const pseudo = uses.find(({ name, owner }) => isPseudoColumn(name.key) && name.key !== reserved?.key && soleOwner(owner));
  if (pseudo)
    refuse(
      'pseudo-column',
      `A temporary copy of the source would not have ${semantics.quote(pseudo.name)}. Select it in a subquery, under another name.`,
    );
  const encrypted = semantics.inputsIn(from).find(({ metadata }) => metadata?.encryptionKey);
  if (encrypted)
    refuse(
      'encryption-key',
      `${semantics.nameOf(encrypted)} has a customer-managed encryption key, which a temporary copy would not have.`,
    );

  const clauses = node.kind === 'merge' ? node.clauses : [];
  const isOwnTest = (term: Expression): boolean =>
    soleInputOf(semantics, term) === source &&
    semantics.isRepeatable(term) &&
    isFixedWith(semantics, node, term) &&
    findAll(term, 'subquery').length === 0;
  const keepsUnmatched = clauses.some(({ rows }) => rows === 'source');
  const filters = keepsUnmatched ? [] : semantics.conditionsOn(source).flatMap((term) => (isOwnTest(term.node) ? term.node : []));
  const needsAll =
    query !== undefined ||
    semantics.isStarred(source) ||
    semantics.hasObscuredFilters(source.scope) ||
    semantics.all('template').some((template) => !contains(from, template)) ||
    clauses.some(({ action, operands }) => action === 'INSERT' && operands.length === 0) ||
    uses.some(({ kind, owner }) => kind !== 'column' || !soleOwner(owner));
  const names = new Map([...uses.map(({ name }) => name.value), ...extra].map((name) => [name.toLowerCase(), name]));
  return {
    source,
    columns: needsAll ? undefined : [...names.values()],
    renamed: reserved && listed.map(({ value }) => value),
    filters,
    assumes: [...assumedOfArrays(semantics, source, uses), ...assumedOfMoments(semantics, [from], filters)],
  };
}

/** Returns the query that fills the temporary table, and the input that reads that table under the source's column names. */
export function stagingOf(semantics: Semantics, writer: Writer, stage: Stage, table: string): { query: string; input: string } {
  const { sql } = writer;
  const { renamed } = stage;
  const query = stagingQuery(semantics, writer, stage);
  if (!renamed) return { query, input: table };
  const stored = writer.name('partition');
  const listOf = (rename: (name: string) => string): string =>
    writer.selectList(
      sql`SELECT`,
      renamed.map((name) => (isReservedName(name.toLowerCase()) ? rename(quoteName(name)) : quoteName(name))),
    );
  return {
    query: writer.parenthesized(sql`${listOf((name) => sql`${name} AS ${stored}`)}\nFROM ${query}`),
    input: writer.parenthesized(sql`${listOf((name) => sql`${stored} AS ${name}`)}\nFROM ${table}`),
  };
}

function stagingQuery(semantics: Semantics, writer: Writer, { source, columns, filters }: Stage): string {
  const { sql } = writer;
  const { node, query } = source;
  if (query && filters.length === 0 && !isSampled(source))
    return writer.copy({ start: node.start, end: semantics.tokenAt(query.end).end });
  const terms = filters.map((term) => (term.kind === 'logical' ? `(${writer.copy(term)})` : writer.copy(term)));
  return writer.parenthesized(
    [
      writer.selectList(sql`SELECT`, columns?.map(quoteName) ?? ['*']),
      sql`FROM ${writer.copy(node)}`,
      ...(terms.length > 0 ? [sql`WHERE ${terms.join(sql` AND `)}`] : []),
    ].join('\n'),
  );
}

/**
 * A table stores a NULL array as empty. That makes no difference if the array is only written to the target, which does the
 * same.
 */
function assumedOfArrays(semantics: Semantics, source: Input, uses: NameUse[]): string[] {
  const { metadata, query } = source;
  if (metadata?.type === 'TABLE') return [];
  const scalars = new Set(uses.flatMap(({ path }) => (roleOf(semantics, path) === 'scalar' ? semantics.signatureOf(path) : [])));
  const use = uses.find(({ path }) => !roleOf(semantics, path) && !scalars.has(semantics.signatureOf(path)));
  const holdsArray = (query && semantics.types.ofQuery(query))?.some(({ type }) => type?.name === 'ARRAY');
  return [
    ...(use
      ? [`${semantics.quote(use.path)} is never a NULL array. The temporary table would store a NULL array as an empty array.`]
      : []),
    ...(holdsArray ? ['No array in the source has a NULL element. The temporary table would reject NULL elements.'] : []),
  ];
}

/** Returns 'scalar' if the context shows that a value is not an array, and 'written' if it is only written to the target. */
function roleOf(semantics: Semantics, value: Expression): 'scalar' | 'written' | undefined {
  const parent = semantics.parentOf(value);
  if (!parent || !/^(ARRAY|STRUCT)$/.test(semantics.types.of(value)?.name ?? 'ARRAY')) return 'scalar';
  if (alternativesOf(parent)) return roleOf(semantics, parent as Expression) === 'scalar' ? 'scalar' : undefined;
  if (parent.kind === 'call') return mayTakeArray(parent) ? undefined : 'scalar';
  if (parent.kind === 'cast') return /^(ARRAY|STRUCT)$/.test(parent.type.name) ? undefined : 'scalar';
  if (parent.kind === 'merge-clause') return 'written';
  if (parent.kind !== 'binary') return /^(logical|unary|between|extract|interval)$/.test(parent.kind) ? 'scalar' : undefined;
  const holder = semantics.parentOf(parent);
  const assignments = holder?.kind === 'update' ? holder.assignments : holder?.kind === 'merge-clause' ? holder.operands : [];
  return assignments.includes(parent) ? 'written' : parent.operator === '||' ? undefined : 'scalar';
}
