// Adds columns, conditions or joins to any query, so that the manual's example of each rewrite can be grown.
import type { Catalog } from '../../src/catalog/metadata';
import { readScript } from '../../src/semantics/script';
import { semanticsOf, type SelectScope, type Semantics } from '../../src/semantics/semantics';
import { edited, inserting, type Edit } from '../../src/syntax/edit';
import { times } from './shapes';

type Widening = (semantics: Semantics, scope: SelectScope, count: number) => Edit[];

/** As text, the first column of the first input that a `SELECT` reads. Any type can be compared that way. */
function textOfColumn(semantics: Semantics, { inputs: [first] }: SelectScope): string | undefined {
  const use = first && semantics.usesOf(first).find(({ kind }) => kind === 'column');
  return use && `FORMAT('%T', ${semantics.textOf(use.path)})`;
}

export const WIDENINGS: Record<string, Widening> = {
  /** Variants of the last item. An aggregate stays one, with an argument of its own. */
  columns(semantics, { node: select }, count) {
    const item = select.items.at(-1);
    const { expression } = item;
    if (expression.kind === 'star' || semantics.ancestorsOf(select).some(({ kind }) => kind === 'subquery')) return [];
    const [argument] =
      expression.kind === 'call' && semantics.multiRowCallsOf(select).includes(expression) ? expression.args : [];
    const value = argument && argument.kind !== 'star' ? argument : expression;
    const variant = (index: number): string =>
      edited(semantics.script.text, [inserting(value.start, `IF(${index} >= 0, `), inserting(value.end, ', NULL)')], expression);
    return [inserting(item.end, times(count, (index) => `,\n${variant(index)} AS extra_${index}`).join(''))];
  },
  conditions(semantics, scope, count) {
    const [column, { from, where }] = [textOfColumn(semantics, scope), scope.node];
    if (!column) return [];
    const terms = times(count, (index) => `${column} != 'extra ${index}'`).join('\nAND ');
    return where
      ? [inserting(where.start, '('), inserting(where.end, `)\nAND ${terms}`)]
      : [inserting(from.end, `\nWHERE ${terms}`)];
  },
  joins(semantics, scope, count) {
    const column = textOfColumn(semantics, scope);
    const join = (index: number): string =>
      `\nLEFT JOIN (SELECT page AS extra_${index} FROM shop.pages) ON extra_${index} = ${column}`;
    return column ? [inserting(scope.node.from.end, times(count, join).join(''))] : [];
  },
};

/** Every `SELECT` of a text gets `count` more of something. */
export function widened(text: string, catalog: Catalog, widening: Widening, count: number): string {
  const script = readScript(text, catalog);
  const edits = script.units
    .map((unit) => semanticsOf(script, unit))
    .flatMap((semantics) => semantics.selects.flatMap((scope) => widening(semantics, scope, count)));
  return edited(text, edits);
}
