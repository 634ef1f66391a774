import type { Partitioning, TableMetadata } from '../../catalog/metadata';
import { termsOf } from '../../syntax/predicates';
import type { Range } from '../../syntax/range';
import { entryNamed } from '../../syntax/template/config';
import { OWN_MODEL, templatePiecesOf } from '../../syntax/template/model';
import type { Expression } from '../../syntax/tree';
import { soleInputOf } from '../joins/comparisons';
import { nullingJoin } from '../scope/conditions';
import type { Input } from '../scope/model';
import type { Semantics } from '../semantics';
import { incrementalModelOf, type OwnModel } from './own-model';

/** The `MERGE` that dbt or Dataform writes, with no filter to prune its target. The range is that of the unique key setting. */
export interface ModelMerge extends Range {
  model: OwnModel;
  table?: TableMetadata;
  partitioning?: Partitioning;
}

/** Both tools merge by default, and without a key they only append. */
export function unfilteredMergeOf(semantics: Semantics): ModelMerge | undefined {
  const model = incrementalModelOf(semantics);
  const { strategy = 'merge', uniqueKey = [], hasPredicates } = model?.config.incremental ?? {};
  if (!model || strategy !== 'merge' || uniqueKey.length === 0 || hasPredicates) return undefined;
  // Settings that are spread in may contain the predicates.
  if (model.written?.hasUnknownSettings) return undefined;
  const table = semantics.script.catalog.model?.(OWN_MODEL);
  const { start, end } = entryNamed(model.written, 'unique_key', 'uniqueKey') ?? semantics.tokenAt(semantics.node.start);
  return { start, end, model, table, partitioning: model.config.partitioning ?? table?.partitioning };
}

/** Whether the model's query differs in an incremental run. A macro or an include may make it so. */
export function hasIncrementalFilter({ script }: Semantics): boolean {
  const pieces = templatePiecesOf(script).map(({ start, end }) => script.text.slice(start, end));
  return pieces.some((piece) => !/^(\{\{-?\s*config\b|config|p\w+_operations)/.test(piece) && /incremental/i.test(piece));
}

export function hasInKey({ config }: OwnModel, column: string): boolean {
  return config.incremental?.uniqueKey?.some((each) => each.toLowerCase() === column.toLowerCase()) ?? false;
}

/** Whether an input is the model's own table, in a `NOT EXISTS`, a `NOT IN` or an outer join that leaves out the rows that it has. */
export function isLookup(semantics: Semantics, input: Input): boolean {
  const { node, scope } = input;
  if (node.kind !== 'table' || node.name.model !== OWN_MODEL) return false;
  const isUnmatched = (term: Expression): boolean =>
    term.kind === 'is' && term.test === 'NULL' && !term.negated && soleInputOf(semantics, term) === input;
  if (nullingJoin(input) && scope.filters.flatMap((filter) => termsOf(filter, 'AND')).some(isUnmatched)) return true;
  const subquery = semantics.ancestorsOf(node).find(({ kind }) => kind === 'subquery');
  const test = subquery && semantics.parentOf(subquery);
  return (test?.kind === 'unary' && test.operator === 'NOT') || (test?.kind === 'in' && test.negated);
}
