import { excerpt } from '../format/figures';
import { isChunk } from '../split/generated';
import { startOf } from '../split/sites';
import { textOf, type Range } from '../sql/range';
import { leftOf, rightOf, type Input, type ScopedJoin } from '../sql/scope/model';
import { givesNoRows, largeInputs } from '../sql/scope/size';
import type { Script } from '../sql/script';
import { linkedInputs } from './join-links';
import type { Report, Rule } from './rule';

/**
 * Two inputs that may both be large are joined with no equality between them, so BigQuery cannot hash them
 * together and compares every pair of rows.
 */
export const expensiveJoin: Rule = {
  name: 'expensive-join',
  severity: 'warning',
  check({ resolution }, script) {
    const scopes = resolution.scopes.filter(
      ({ joins, inputs }) => joins.length > 0 && !inputs.some((input) => isChunk(input, resolution)),
    );
    if (scopes.length === 0) return [];
    const large = largeInputs(script, resolution);
    return scopes.flatMap((scope) => {
      const links = linkedInputs(script, resolution, scope);
      return scope.joins.flatMap((join): Report[] => {
        const [left, right] = [leftOf(join), rightOf(join)];
        const [first, second] = [left.findLast((input) => large.has(input)), right.find((input) => large.has(input))];
        if (!first || !second || left.some((one) => right.some((other) => links.areJoined(one, other)))) return [];
        if (join.node.natural || givesNoRows(script, resolution, join.node)) return [];
        const pair = `${nameOf(first, script)} and ${nameOf(second, script)}`;
        return [
          {
            ...rangeOf(join, script),
            message: `No equality joins ${pair}, so BigQuery compares every pair of rows. If both are large it spills or times out: add an equality, or split the join.`,
          },
        ];
      });
    });
  },
};

function nameOf({ alias, node }: Input, { text }: Script): string {
  return alias ? excerpt(alias.value) : node.kind === 'table' ? excerpt(textOf(text, node.name)) : 'a subquery';
}

/** A subquery on the right can run for pages, so then only the join's keywords are marked. */
function rangeOf(join: ScopedJoin, { text }: Script): Range {
  const { node } = join;
  if (node.right.kind === 'table') return { start: startOf(join), end: node.end };
  if (node.type === 'COMMA') return { start: node.right.start, end: node.right.start + 1 };
  return { start: node.start, end: node.start + text.slice(node.start, node.right.start).trimEnd().length };
}
