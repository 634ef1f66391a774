import { fullScansOf } from '../../semantics/filters/pruning';
import { joinedValuesOf, subqueryFiltersOf, type JoinedValue } from '../../semantics/filters/subquery-filters';
import { incrementalRunOf, ownModelOf } from '../../semantics/models/own-model';
import type { Input } from '../../semantics/scope/model';
import type { Semantics } from '../../semantics/semantics';
import { isTarget } from '../../semantics/targets';
import type { Range } from '../../syntax/range';
import type { Subquery } from '../../syntax/tree';
import { assumedOfMoments } from '../moments';
import { refuse } from '../refusal';
import type { MajorRewrite, Proposal } from '../rewrite';
import { withSpentCtes } from '../with-clause';
import { inDataform } from './in-dataform';
import { inDbt } from './in-dbt';
import { inScript } from './in-script';
import { valueOf, type Value } from './values';

/** The site's range is the first subquery, or else the table's name. */
interface FilterSite extends Range {
  input: Input;
  column: string;
  compared: (Subquery | JoinedValue)[];
}

export const filterVariable: MajorRewrite<FilterSite, FilterSite & { values: Value[] }> = {
  doc: {
    heading: 'Replace a subquery in a partition filter with a variable',
    finds:
      'Use it when a filter compares the partitioning column or `_TABLE_SUFFIX` with a subquery, or with an aggregate such as a `MAX` from a joined row. BigQuery prunes partitions by a variable, but not by a subquery, so the rewrite computes the value first and stores it in a variable. An `IN` subquery of dates or suffixes becomes an array variable. Any other `IN` subquery is kept, and gets a filter from its smallest to its largest value.',
    limits: [
      'The rewrite does not apply to a view, a function, a correlated subquery or `NOT IN`.',
      'In a Dataform table, the variable is declared in `pre_operations`.',
      "In a dbt model with `insert_overwrite`, `MAX` of the model's own partitioning column becomes `_dbt_max_partition`.",
      'In other dbt models, the value is fetched with `run_query`, and only during `dbt run` and `dbt build`. The rewrite does not apply if a pre-hook changes the table first.',
      'The rewrite does not use `sql_header`, because there `is_incremental()` is always false and a `ref` names the wrong table.',
    ],
    examples: [
      'INSERT shop.daily_sales (product_id, day, units)\nSELECT product_id, DATE(ordered_at), COUNT(*)\nFROM shop.orders\nWHERE DATE(ordered_at) > (SELECT MAX(day) FROM shop.calendar)\nGROUP BY 1, 2',
    ],
  },
  sites(semantics) {
    const run = incrementalRunOf(semantics).semantics;
    const siteAt = (
      { start, end }: Range,
      { input, column }: Pick<FilterSite, 'input' | 'column'>,
      compared: FilterSite['compared'],
    ): FilterSite => ({ start, end, input, column, compared });
    const sites = [
      ...subqueryFiltersOf(run).map((filter) => siteAt(filter.subqueries[0], filter, filter.subqueries)),
      ...fullScansOf(run).flatMap((scan) => {
        const { node } = scan.input;
        const compared = scan.obstacle || isTarget(scan.input) ? [] : joinedValuesOf(run, scan);
        return node.kind === 'table' && compared.length > 0 ? siteAt(node.name, scan, compared) : [];
      }),
    ];
    // One filter can reach several tables through a `UNION`.
    return [...new Map(sites.map((site) => [site.start, site])).values()];
  },
  plan(semantics, site) {
    const { node, context } = semantics;
    if (node.kind === 'create-view' || (node.kind === 'query-statement' && context.model === 'view'))
      refuse(
        'view',
        'A view cannot declare a variable. Add a filter with constant values, or turn the view into a table function that takes the value as an argument.',
      );
    return {
      ...site,
      values: site.compared.map((each) => valueOf(incrementalRunOf(semantics).semantics, each)),
    };
  },
  write(semantics, { input, column, values }) {
    const run = incrementalRunOf(semantics).semantics;
    const proposal = proposalFor(semantics, values, column);
    const gone = withSpentCtes(
      run,
      values.flatMap(({ subquery, isKept }) => (isKept ? [] : subquery)),
    );
    const copied = values.flatMap(({ parts }) => parts).filter((part) => !gone.contains(part));
    return {
      ...proposal,
      assumes: [
        ...new Set([
          ...proposal.assumes,
          ...values.flatMap(({ assumes }) => assumes),
          ...assumedOfMoments(run, gone.ranges, copied),
        ]),
      ],
      benefit: {
        why: `The value is computed first, so BigQuery reads only the part of ${run.describe(input)} that passes the filter.`,
        unless: values.some(({ isKept }) => isKept)
          ? 'The subquery runs three times, so this does not help if the subquery is expensive or its values span most partitions.'
          : 'It does not help if the filter keeps most partitions.',
      },
    };
  },
};

function proposalFor(semantics: Semantics, values: Value[], column: string): Proposal {
  const model = semantics.node.kind === 'query-statement' ? ownModelOf(semantics.script) : undefined;
  if (model?.tool === 'dbt') return inDbt(semantics, model, values, column);
  const type = model?.config.materialized ?? 'operations';
  if (!model && semantics.node.kind === 'query-statement' && semantics.context.model)
    refuse(
      'destination',
      'A pipeline stores the result of this query, but a variable would make it a script, which cannot have a destination table. Pass the value as a query parameter.',
    );
  if (type === 'operations') return inScript(semantics, values, column);
  if (type !== 'table' && type !== 'incremental')
    refuse('view', `A Dataform ${type} is a view, so it cannot declare a variable. Add a filter with constant values.`);
  return inDataform(semantics, incrementalRunOf(semantics), values, column);
}
