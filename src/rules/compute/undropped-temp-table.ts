import { isGeneratedName } from '../../syntax/generated';
import { tablesOf } from '../../semantics/script';
import { neighboursIn } from '../../semantics/neighbours';
import { reportAt, type Rule } from '../rule';

export const undroppedTempTable: Rule = {
  name: 'undropped-temp-table',
  title: 'A temporary table is never dropped',
  severity: 'hint',
  appliesTo: 'nothing',
  doc: {
    harm: 'A temporary table is stored and billed for up to a day after its script ends. That matters only for a very large table.',
    example:
      'CREATE TEMP TABLE seen AS SELECT DISTINCT customer_id FROM shop.clicks;\nINSERT shop.offers (customer_id) SELECT customer_id FROM seen',
    better:
      'CREATE TEMP TABLE seen AS SELECT DISTINCT customer_id FROM shop.clicks;\nINSERT shop.offers (customer_id) SELECT customer_id FROM seen;\nDROP TABLE seen',
    silent: ['The script ends with a query that reads the table'],
  },
  looksAround: ({ statement }) => statement.kind === 'create-table',
  check(semantics) {
    const { node, script } = semantics;
    if (
      node.kind !== 'create-table' ||
      !node.temporary ||
      isGeneratedName(node.target.parts.at(-1) ?? '') ||
      neighboursIn(script).droppingUnitOf(node)
    )
      return [];
    const last = script.units.at(-1);
    if (last?.statement.kind === 'query-statement' && tablesOf(last).some(({ name }) => script.creatorOf(name) === node))
      return [];
    return [
      reportAt(node.target, 'This table is stored and billed for up to a day after the script ends. Drop it after its last use.'),
    ];
  },
};
