import { columnKeyOf } from '../../semantics/joins/comparisons';
import type { OwnModel } from '../../semantics/models/own-model';
import { plainSelectOf } from '../../semantics/readers';
import type { Semantics } from '../../semantics/semantics';
import { inserting, replacing, type Edit } from '../../syntax/edit';
import type { Range } from '../../syntax/range';
import { entryNamed } from '../../syntax/template/config';
import { OWN_MODEL } from '../../syntax/template/model';
import type { Expression } from '../../syntax/tree';
import { tagsBetween } from '../joins/templates';
import { refuse } from '../refusal';
import { writerFor, type Proposal } from '../rewrite';
import { editsUsing, type Value } from './values';

const MAX_PARTITION = '_dbt_max_partition';

/**
 * dbt renders `sql_header` while it parses a project, when `is_incremental()` is false and a `ref` returns the model itself.
 * So the value is fetched with `run_query` instead, as a literal of its own type. If no value is fetched, the subquery is
 * used.
 */
export function inDbt(semantics: Semantics, model: OwnModel, values: Value[], column: string): Proposal {
  const { config } = model;
  if (!/^(table|incremental)$/.test(config.materialized ?? ''))
    refuse(
      'view',
      'This model may be a view, and a view would keep the value from the day it was created. Set `materialized` to `table` or `incremental`.',
    );
  if (values.every(({ subquery }) => isLastPartition(semantics, model, subquery))) {
    const edits = values.map(({ subquery }) => replacing(subquery, MAX_PARTITION));
    return { title: `Use dbt's ${MAX_PARTITION}`, edits, assumes: [], editsTemplates: true };
  }

  const writer = writerFor(semantics);
  const { sql } = writer;
  const edits = values.flatMap((value): Edit[] => {
    refuseOutsideModel(semantics, value);
    refuseAfterHook(semantics, model, value);
    const place = placeBefore(semantics, value.place);
    const tags: string[] = [];
    const uses = editsUsing(semantics, writer, value, column, (expression, hint) => {
      const [query, literal] = [writer.name(`${hint} query`), writer.name(hint)];
      const fetch = `run_query(${sql`"SELECT NULLIF(FORMAT(${"'%T'"}, " ~ ${query} ~ "), ${"'NULL'"})"`}).columns[0][0]`;
      tags.push(
        `{% set ${query} %}${expression}{% endset %}\n`,
        `{% set ${literal} = execute and flags.WHICH in ['run', 'build']\n${writer.indent(`and ${fetch}`)} %}\n`,
      );
      // Without parentheses, a negative number after a minus would begin a comment.
      return `({{ ${literal} or ${query} }})`;
    });
    const margin = writer.marginAt(place);
    return [inserting(place, writer.atMargin(tags.join(''), margin) + margin), ...uses];
  });
  return {
    title: "Fetch the subquery's value with run_query",
    edits,
    assumes: [
      'No pre-hook changes the data that the subquery reads, and no unit test mocks that data. dbt runs the subquery first, on the real tables.',
    ],
    editsTemplates: true,
  };
}

/**
 * Whether a subquery equals `_dbt_max_partition`. dbt declares that as `MAX` of the partitioning field, whenever it builds the
 * new rows in a table first.
 */
function isLastPartition(semantics: Semantics, { config }: OwnModel, subquery: Expression): boolean {
  const { strategy, hasPartitionList, isContracted } = config.incremental ?? {};
  if (config.materialized !== 'incremental' || strategy !== 'insert_overwrite' || hasPartitionList || isContracted) return false;
  if (subquery.kind !== 'subquery') return false;
  const scope = subquery.form === 'scalar' && !subquery.query.with ? plainSelectOf(semantics, subquery) : undefined;
  const { from, items: [item] = [], where, groupBy, having, qualify } = scope?.node ?? {};
  const call = item?.expression;
  const [argument] = call?.kind === 'call' && call.name === 'MAX' && !call.over && call.modifiers.length === 0 ? call.args : [];
  return (
    from?.kind === 'table' &&
    from.name.model === OWN_MODEL &&
    !from.systemTime &&
    !(where ?? groupBy ?? having ?? qualify) &&
    !semantics.isObscured(subquery.query) &&
    argument !== undefined &&
    columnKeyOf(semantics, argument) === config.partitioning?.column.toLowerCase()
  );
}

/** `run_query` runs as a separate job, without the declarations and CTEs that dbt adds to the model. */
function refuseOutsideModel(semantics: Semantics, { subquery, parts, ctes }: Value): void {
  const { text, catalog } = semantics.script;
  const declared = [
    MAX_PARTITION,
    ...[...text.matchAll(/\b(?:DECLARE|FUNCTION)\s+(\w+)/gi)].map(([, name = '']) => name.toLowerCase()),
  ];
  const name = parts
    .flatMap((part) => semantics.tokensIn(part))
    .find((token) => declared.includes(semantics.textOf(token).toLowerCase()));
  if (name)
    refuse(
      'template',
      `The subquery uses ${semantics.quote(name)}, which exists only in the model's own script, not in \`run_query\`.`,
    );
  const ephemeral = parts
    .flatMap((part) => semantics.inputsIn(part))
    .find(
      ({ node }) => node.kind === 'table' && node.name.model && catalog.config?.(node.name.model)?.materialized === 'ephemeral',
    );
  if (ephemeral) refuse('template', `${semantics.nameOf(ephemeral)} is ephemeral, so \`run_query\` cannot read it.`);
  if (ctes.some((cte) => tagsBetween(semantics, cte, subquery).some((tag) => /endfor/.test(tag))))
    refuse('template', 'The subquery reads a CTE that a template loop generates.');
}

/** dbt runs `run_query` before the pre-hooks. If a hook then deleted the last day, that day would never be loaded again. */
function refuseAfterHook(semantics: Semantics, { written }: OwnModel, { parts }: Value): void {
  const hook = entryNamed(written, 'pre_hook', 'pre-hook');
  const readsItself = parts
    .flatMap((part) => semantics.inputsIn(part))
    .some(({ node }) => node.kind === 'table' && node.name.model === OWN_MODEL);
  if (hook && readsItself && /\b(DELETE|UPDATE|INSERT|MERGE|TRUNCATE)\b[^]*\bthis\b/i.test(semantics.textOf(hook)))
    refuse(
      'template',
      'The pre-hook changes this table, and `run_query` would read the table before the hook runs. Add a filter with constant values by hand.',
    );
}

/**
 * Returns the start of a part's line, or the end of the last tag before it. A variable that is set there is in the same
 * branch.
 */
function placeBefore(semantics: Semantics, part: Range): number {
  const { text, tags } = semantics.script;
  const tag = tags.findLast(({ end }) => end <= part.start);
  return semantics.tokenAt(Math.max(text.lastIndexOf('\n', part.start) + 1, tag?.end ?? 0)).start;
}
