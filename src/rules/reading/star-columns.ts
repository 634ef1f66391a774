import { quoteName } from '../../syntax/fragment';
import { replacing } from '../../syntax/edit';
import { unparenthesized } from '../../syntax/predicates';
import { isLoop, isTemporary, tablesOf, type Unit } from '../../semantics/script';
import { shapeOfStar } from '../../semantics/scope/shapes';
import type { Query, Star } from '../../syntax/tree';
import { columnOf, type Input } from '../../semantics/scope/model';
import { Semantics } from '../../semantics/semantics';
import type { Fix } from '../rule';

/** Replaces a star with the columns that later statements use, or else with all that are known. */
export function expandedStar(semantics: Semantics, star: Star): Fix | undefined {
  const inputs = semantics.resolution.stars.get(star) ?? [];
  const [first] = inputs;
  if (!first || star.replace.length > 0 || inputs.some(({ kind }) => kind === 'array')) return undefined;
  const used = inputs.length === 1 ? usedLater(semantics, star) : undefined;
  const shape = shapeOfStar(star, first.scope, semantics.resolution);
  const names = used ?? (shape.unknownRuns === 0 ? shape.columns.map(({ name }) => name?.value ?? '') : []);
  if (names.length === 0 || names.includes('') || new Set(names.map((name) => name.toLowerCase())).size < names.length)
    return undefined;

  const qualifier = star.qualifier ? `${semantics.textOf(star.qualifier)}.` : '';
  // A bare name that is also an input's alias would mean its whole row.
  const written = (name: string): string => {
    const isAlias = !qualifier && first.scope.inputs.some(({ alias }) => alias?.key === name.toLowerCase());
    const owner = inputs.find((input) => columnOf(input.shape, name.toLowerCase())) ?? first;
    return (isAlias && owner.alias ? `${quoteName(owner.alias.value)}.` : qualifier) + quoteName(name);
  };
  const { text } = semantics.script;
  const margin = /^[ \t]*/.exec(text.slice(text.lastIndexOf('\n', star.start) + 1, star.start))?.[0] ?? '';
  const separator =
    names.join().length > 80
      ? `,\n${margin}${/\n[ \t]*$/.test(text.slice(star.start - margin.length - 1, star.start)) ? '' : '  '}`
      : ', ';
  return {
    title: used ? 'Name the columns that the script uses' : 'Name the columns',
    review: used
      ? 'The temporary table loses its other columns, which a later query of the same session may want.'
      : 'These are the columns in the table metadata, so one added since is left out. Delete those that you do not need.',
    edits: [replacing(star, names.map(written).join(separator))],
  };
}

/** The columns that the script reads of the temporary table that this star fills. Nothing unless all are certain. */
function usedLater(semantics: Semantics, star: Star): string[] | undefined {
  const { node, script } = semantics;
  const query =
    node.kind === 'create-table' && node.temporary && !node.columnsRange && !node.partitionBy && node.clusterBy.length === 0
      ? node.query
      : undefined;
  // In a loop, the statements before it are readers too.
  const select = query && !needsEveryColumn(query) && !semantics.unit.ancestors.some(isLoop) ? query.body : undefined;
  if (select?.kind !== 'select' || select.items.length !== 1 || select.items[0]?.expression !== star) return undefined;
  const names = new Map<string, string>();
  for (const unit of script.units.slice(script.units.indexOf(semantics.unit) + 1)) {
    const { statement } = unit;
    if (hidesItsColumns(unit) || (statement.kind === 'insert' && isTemporary(script, statement.target))) return undefined;
    const later = new Semantics(script, unit);
    const isOurs = ({ node: source }: Input): boolean =>
      source.kind === 'table' && tablesOf(unit).includes(source) && script.creatorOf(source.name) === node;
    for (const input of later.inputs.filter(isOurs)) {
      const uses = later.usesOf(input).filter(({ kind }) => kind !== 'variable' && kind !== 'alias');
      const isWhole = later.isStarred(input) || !/^(select|update|delete)$/.test(input.scope.node.kind);
      if (isWhole || uses.some(({ kind, owner }) => kind !== 'column' || !owner.certain)) return undefined;
      const keys = input.scope.joins
        .flatMap(({ using }) => using)
        .filter(({ left, right }) => [...left.inputs, ...right.inputs].includes(input));
      for (const { name } of [...keys, ...uses]) names.set(name.key, name.value);
    }
  }
  return names.size > 0 ? [...names.values()] : undefined;
}

/** An ordinal counts the columns, and `DISTINCT` or a grouping compares them. */
function needsEveryColumn({ body, orderBy, pipes }: Query): boolean {
  const hasOrdinal = orderBy.some(({ expression }) => unparenthesized(expression).kind === 'literal');
  return hasOrdinal || pipes.length > 0 || body.kind !== 'select' || body.distinct || body.groupBy !== undefined;
}

/** Whether a statement may need columns that no query of its own names, as `COPY` and `ALTER TABLE` do. */
function hidesItsColumns({ statement, problem }: Unit): boolean {
  if (problem || statement.kind === 'merge') return true;
  if (statement.kind === 'opaque') return !statement.dropped;
  if (statement.kind === 'create-table') return statement.origin !== undefined;
  return statement.kind === 'command' && /CALL|EXECUTE|LOAD/.test(statement.verb);
}
