import { hidesNothing, type SelectScope, type Semantics } from '../../semantics/semantics';
import { inserting, type Edit } from '../../syntax/edit';
import type { Node } from '../../syntax/tree';
import { walk } from '../../syntax/walk';
import type { Writer } from '../../syntax/writer';
import { editsHiding } from '../joins/join-edits';
import { isAlwaysWith, tagsIn } from '../joins/templates';
import { refuse } from '../refusal';

/** These raise an error for every row or for none, as long as their later arguments are literals. */
const FAILS_BY_PATTERN = /^(SPLIT|REGEXP_EXTRACT(_ALL)?|JSON_(EXTRACT|QUERY|VALUE)\w*|LOWER|UPPER|TRIM|STARTS_WITH|ENDS_WITH)$/;

/**
 * Joins one `STRUCT` to each row, at an offset in `FROM`. Its fields, listed in `columns`, can then be read any number of
 * times. They are excluded from any `*`.
 */
export function editsJoiningStruct(
  semantics: Semantics,
  writer: Writer,
  scope: SelectScope,
  offset: number,
  { struct, columns }: { struct: string; columns: string[] },
): Edit[] {
  const place = { start: offset, end: offset };
  const following = tagsIn(semantics, { start: offset, end: semantics.nextTokenStart(offset) });
  const mayExtendOn =
    scope.joins.some(({ node }) => node.on?.end === offset) &&
    following.some((tag) => !hidesNothing(tag) && !/(`|%\})\s*WHERE\b/i.test(tag));
  if (mayExtendOn || !isAlwaysWith(semantics, scope.node, place)) refuse('template', 'A template decides what the query joins.');
  const margin = writer.marginAt(semantics.tokenAt(scope.node.from?.start ?? 0, -1).start);
  return [
    inserting(offset, writer.atMargin(writer.sql`\nCROSS JOIN UNNEST([${struct}])`, margin)),
    ...editsHiding(semantics, writer, { scope, join: { node: place } }, columns),
  ];
}

/** Returns the assumptions for evaluating some parts on rows that did not reach them before. */
export function assumedOfEarlier(semantics: Semantics, parts: Node[]): string[] {
  const risky = parts.find(mayFail);
  return risky ? [`${semantics.quote(risky)} raises no error for the rows that the query filters out.`] : [];
}

function mayFail(part: Node): boolean {
  let found = false;
  walk(part, (node) => !(found ||= !neverFails(node)));
  return found;
}

function neverFails(node: Node): boolean {
  if (node.kind === 'call')
    return (
      /^(COALESCE|IF|IFNULL|NULLIF|COUNT|MIN|MAX|LOGICAL_\w+)$/.test(node.name) ||
      (FAILS_BY_PATTERN.test(node.name) && node.args.slice(1).every(({ kind }) => kind === 'literal'))
    );
  if (node.kind === 'cast') return node.safe;
  if (node.kind === 'binary') return /^(!?=|<>|[<>]=?)$/.test(node.operator);
  return /^(path|name|literal|parameter|field|parenthesized|logical|is|in|case|type|star)$/.test(node.kind);
}
