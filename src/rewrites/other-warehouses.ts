import { memoized } from '../format/collections';
import type { Script } from '../semantics/script';
import type { Edit } from '../syntax/edit';
import { lex } from '../syntax/lexer';
import { contains, textOf, type Range } from '../syntax/range';
import { blocksIn } from '../syntax/template/branches';
import { choosesWarehouse } from '../syntax/template/macros';

const ONLY_BIGQUERY =
  /^\{%[-+]?\s*(macro\s+bigquery__|(el)?if\s+(target\.type|adapter\.type\(\))\s*(==|in\s*[[(])\s*['"]bigquery['"][\s,\])+-]*%\})/;

/** Every fix is proven only for BigQuery, and most write SQL that other warehouses reject. */
export function assumedOfWarehouses(script: Script, edits: Edit[]): string[] {
  const parts = bigQueryPartsOf(script);
  return !parts || edits.every((edit) => parts.some((part) => contains(part, edit)))
    ? []
    : [
        'This SQL runs only on BigQuery. The project also has SQL for other warehouses, where the new SQL may fail or return other rows.',
      ];
}

/** The branches and macros that no other warehouse runs. Returns undefined if there is no sign of another warehouse. */
const bigQueryPartsOf = memoized(({ text, isTemplate, catalog }: Script): Range[] | undefined => {
  if (!(isTemplate && choosesWarehouse(text)) && !catalog.file?.hasOtherWarehouses()) return undefined;
  return blocksIn(text, lex(text).tags).closed.flatMap(({ blockTags }) =>
    blockTags.flatMap((tag, index) =>
      ONLY_BIGQUERY.test(textOf(text, tag)) ? { start: tag.end, end: blockTags[index + 1]?.start ?? tag.end } : [],
    ),
  );
});
