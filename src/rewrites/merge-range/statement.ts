import { excerpt, formatBytes } from '../../format/figures';
import { changesAnyPartition } from '../../semantics/filters/changed-rows';
import { fullScansOf } from '../../semantics/filters/pruning';
import type { Input } from '../../semantics/scope/model';
import type { Semantics } from '../../semantics/semantics';
import { isRowChange, isTarget, type RowChange } from '../../semantics/targets';
import { inserting, replacing, type Edit } from '../../syntax/edit';
import { quoteName } from '../../syntax/quoting';
import type { Range } from '../../syntax/range';
import type { Expression } from '../../syntax/tree';
import type { Writer } from '../../syntax/writer';
import { inBlock, refuseWithoutBlock } from '../block';
import { columnOn } from '../joins/keys';
import { SafeText } from '../joins/safe-text';
import { refuse } from '../refusal';
import { writerFor, type Benefit, type Proposal } from '../rewrite';
import { declaring, extremeOf, mayBeNaN } from '../variables';
import { limitsOf, type Limits } from './limits';
import { stageOf, stagingOf, type Stage } from './stage';

/** The site's range is the target's name. */
export interface TargetSite extends Range {
  node: RowChange;
  target: Input;
  column: string;
}

export interface StatementPlan extends TargetSite, Limits {
  stage?: Stage;
}

/** A partitioned target that is matched with other rows, and that nothing prunes. */
export function targetSitesIn(semantics: Semantics): TargetSite[] {
  const { node } = semantics;
  if (!isRowChange(node) || semantics.inputs.length < 2) return [];
  const { start, end } = node.target.name;
  return fullScansOf(semantics).flatMap(({ input: target, column, obstacle }) =>
    isTarget(target) && !obstacle ? { start, end, node, target, column } : [],
  );
}

export function planStatement(semantics: Semantics, site: TargetSite): StatementPlan {
  const { node, target, column } = site;
  if (changesAnyPartition(semantics, target, column))
    refuse(
      'query-shape',
      `\`WHEN NOT MATCHED BY SOURCE\` can change rows in every partition, and a range filter would leave some of those rows unchanged. If you want that, add a constant range of ${excerpt(column)} to that clause first.`,
    );
  refuseWithoutBlock(semantics);
  const limits = limitsOf(semantics, node, target, column);
  const unnamed = limits.limits.flatMap(({ value }) => (typeof value === 'string' ? value : []));
  return { ...site, ...limits, stage: stageOf(semantics, node, limits.source, unnamed) };
}

export function writeStatement(semantics: Semantics, plan: StatementPlan): Proposal {
  const { node, target, column, source, limits, anchor, stage } = plan;
  const writer = writerFor(semantics);
  const { sql } = writer;
  const safe = new SafeText(semantics, writer, semantics.types);
  const table = writer.name('source');
  const alias = semantics.qualifierOf(source);
  const staging = stage && stagingOf(semantics, writer, stage, table);
  const from = staging ? staging.input + (alias === undefined ? '' : sql` AS ${quoteName(alias)}`) : writer.copy(source.node);
  const declarations: string[] = [];
  const ranges = limits.map(({ tested, operator, value, matchesNulls }) => {
    const { types } = semantics;
    const isNamed = typeof value === 'string';
    const values = {
      from,
      value: isNamed ? columnOn(semantics, source, value) : safe.of(value),
      mayBeNaN: mayBeNaN(
        isNamed ? types.ofColumn(source, value.toLowerCase()) : types.of(value),
        tested ? types.of(tested) : types.ofColumn(target, column.toLowerCase()),
      ),
    };
    const bound = (extreme: 'MIN' | 'MAX'): string => {
      const name = writer.name(`${extreme} ${column}`);
      declarations.push(declaring(writer, name, extremeOf(writer, extreme, values)));
      return name;
    };
    const own = tested ? writer.copy(tested) : targetColumn(semantics, target, column);
    const range =
      operator === '='
        ? sql`${own} BETWEEN ${bound('MIN')} AND ${bound('MAX')}`
        : `${own} ${operator} ${bound(operator === '>=' ? 'MIN' : 'MAX')}`;
    return matchesNulls ? sql`(${range} OR ${own} IS NULL)` : range;
  });
  const edit = inBlock(semantics, writer, {
    before: staging && sql`CREATE OR REPLACE TEMP TABLE ${table} AS ${staging.query}`,
    declarations,
    edits: [...(stage ? [replacing(source.node, from)] : []), ...editsAdding(semantics, writer, anchor, ranges)],
    after: stage && sql`DROP TABLE ${table}`,
  });
  return {
    title: `Limit the ${node.kind.toUpperCase()} to the source's range of ${column}`,
    edits: [edit],
    assumes: [...plan.assumes, ...(stage?.assumes ?? []), ...safe.assumes],
    benefit: benefitOf(semantics, plan),
    movesTemplates: true,
  };
}

function targetColumn(semantics: Semantics, target: Input, column: string): string {
  if (semantics.qualifierOf(target) === undefined)
    refuse('ambiguous-name', 'The new filter must refer to the target table. Give the table an alias.');
  return columnOn(semantics, target, column);
}

/** Adds each range on its own line after a term, aligned with the neighbouring `AND`s. */
function editsAdding(semantics: Semantics, writer: Writer, term: Expression, ranges: string[]): Edit[] {
  const { sql } = writer;
  const isAlignedAnd = (token: Range): boolean =>
    /^and$/i.test(semantics.textOf(token)) &&
    /[\r\n]/.test(semantics.textOf({ start: semantics.tokenAt(token.start, -1).end, end: token.start })) &&
    writer.marginAt(token.start) === writer.marginAt(term.end);
  const isAligned = [semantics.tokenAt(term.start, -1), semantics.tokenAt(term.end)].some(isAlignedAnd);
  const added = ranges.map((range) => `\n${isAligned ? sql`AND ${range}` : writer.indent(sql`AND ${range}`)}`).join('');
  return term.kind === 'logical' ? [inserting(term.start, '('), inserting(term.end, `)${added}`)] : [inserting(term.end, added)];
}

function benefitOf(semantics: Semantics, { node, target, source, column }: StatementPlan): Benefit {
  const [copied = 0, whole = Infinity] = [source, target].map(({ metadata }) => metadata?.bytes);
  const keepsBoth = node.kind === 'merge' && ['source', 'target'].every((side) => node.clauses.some(({ rows }) => rows === side));
  return {
    why: `BigQuery can prune partitions by variables, so it reads only the partitions of ${semantics.describe(target)} between the source's smallest and largest ${excerpt(column)}.`,
    unless: keepsBoth
      ? 'With both kinds of `WHEN NOT MATCHED`, BigQuery usually plans a full join, which it may not prune.'
      : 'It does not help if the source spans most partitions. One very old row is enough to cause that.',
    whyNoGain:
      copied >= whole
        ? `The source (${formatBytes(copied)}) is at least as large as the target, and the rewrite would copy it.`
        : undefined,
  };
}
