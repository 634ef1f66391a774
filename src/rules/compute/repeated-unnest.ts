import { addTo } from '../../format/collections';
import { repeatedIn } from '../../rewrites/one-pass/scans';
import { oneUnnest } from '../../rewrites/rows/one-unnest';
import type { Semantics } from '../../semantics/semantics';
import type { Node, TemplateExpression } from '../../syntax/tree';
import { readsManyAt } from '../analysis/many-rows';
import { reportAt, type Report, type Rule } from '../rule';

const MANY_LOOKUPS = 4;

/** A macro that likely writes such a subquery, with the array or the kind of array that it names. */
const LOOKUP_MACRO = /^(?:\{\{-?|\$\{)\s*[\w.]*?(?:(event_?param|user_?propert)\w*\(|unnest\w*\(\s*['"](\w+)['"]\s*,)/i;

export const repeatedUnnest: Rule = {
  name: 'repeated-unnest',
  title: 'The same array is unnested several times',
  severity: 'hint',
  rewrites: ['one-unnest'],
  doc: {
    harm: "Each subquery or join unnests the same array again for every row, as is common with GA4's `event_params`. One subquery can return all the values. The bytes are the same, and BigQuery's documentation does not say what the subqueries cost, so compare the two forms. A call of a macro counts too, if its name contains `unnest`, `event_param` or `user_propert`.",
    example: `SELECT\n${['source', 'medium', 'term', 'content', 'campaign']
      .map((key) => `  (SELECT part FROM UNNEST(parts) AS part WHERE STARTS_WITH(part, '${key}=')) AS ${key}`)
      .join(',\n')}\nFROM (SELECT SPLIT(page, '&') AS parts FROM shop.clicks)`,
    silent: [`There are fewer than ${MANY_LOOKUPS} subqueries`, 'The query reads no large table'],
  },
  check: (semantics) => [
    ...oneUnnest.sites(semantics).flatMap((site) => {
      const { lookups, scope } = site;
      const message = `${lookups.length} subqueries each unnest ${semantics.quote(lookups[0].array)} for every row. One subquery can return all the values.`;
      return lookups.length >= MANY_LOOKUPS && readsManyAt(semantics, scope.node) ? reportAt(site, message) : [];
    }),
    ...inMacros(semantics),
    ...inJoins(semantics),
  ],
};

function inMacros(semantics: Semantics): Report[] {
  const byArray = new Map<string, TemplateExpression[]>();
  for (const template of semantics.all('template')) {
    const [, kind, array] = LOOKUP_MACRO.exec(semantics.textOf(template)) ?? [];
    const holder: Node | undefined = (kind ?? array) ? semantics.holderOf(template) : undefined;
    if (holder) addTo(byArray, `${holder.start} ${(kind ?? array)?.toLowerCase()}`, template);
  }
  return [...byArray.values()].flatMap((calls) => {
    const message = `${calls.length} macro calls likely each unnest the same array for every row. One subquery can return all the values: \`SELECT AS STRUCT ANY_VALUE(IF(key = …, value, NULL)), …\`.`;
    return calls[0] && calls.length >= MANY_LOOKUPS && readsManyAt(semantics, calls[0]) ? reportAt(calls[0], message) : [];
  });
}

/** `LEFT JOIN UNNEST(params) AS a ON a.key = 'a'`, once for each key. */
function inJoins(semantics: Semantics): Report[] {
  return semantics.selects.flatMap(({ node, joins, inputs }) => {
    const arrays = joins.length < MANY_LOOKUPS ? [] : joins.flatMap((join) => (join.node.on && inputs[join.middle]?.array) || []);
    return repeatedIn(arrays, (array) => semantics.signatureOf(array)).flatMap((alike) => {
      const message = `${alike.length} joins each unnest ${semantics.quote(alike[0])} for every row, and multiply the row if a key repeats. One subquery can return all the values: \`SELECT AS STRUCT ANY_VALUE(IF(key = …, value, NULL)), …\`.`;
      return alike.length >= MANY_LOOKUPS && readsManyAt(semantics, node) ? reportAt(alike[0], message) : [];
    });
  });
}
