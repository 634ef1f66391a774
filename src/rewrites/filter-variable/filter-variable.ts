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

/** Its range is that of the first subquery, or else of the table's name. */
interface FilterSite extends Range {
  input: Input;
  column: string;
  compared: (Subquery | JoinedValue)[];
}

export const filterVariable: MajorRewrite<FilterSite, FilterSite & { values: Value[] }> = {
  doc: {
    heading: 'A variable for a subquery in a partition filter',
    finds:
      'BigQuery prunes by a variable, and not by a subquery. This works out first each subquery that is compared with the partitioning column or `_TABLE_SUFFIX`, and each value of a joined row of aggregates, such as a `MAX`. An `IN` over dates or suffixes becomes an array. Any other `IN` stays, and gets the range of its values.',
    limits: [
      'It refuses a view, a function, a correlated subquery and `NOT IN`.',
      'In a Dataform table it declares the variable in `pre_operations`.',
      "In a dbt model with `insert_overwrite`, `MAX` of the model's own partitioning field becomes `_dbt_max_partition`.",
      'Otherwise dbt fetches the value with `run_query`, only in `dbt run` and `dbt build`, and refuses where a pre-hook changes the table first.',
      'It does not use `sql_header`, in which `is_incremental()` is always false and a `ref` names the wrong table.',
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
      refuse('view', 'A view cannot declare a variable. Add a constant range, or make it a table function that takes the value.');
    return {
      ...site,
      values: site.compared.map((each) => valueOf(incrementalRunOf(semantics).semantics, each)),
    };
  },
  write(semantics, { input, column, values }) {
    const run = incrementalRunOf(semantics).semantics;
    const proposal = inItsPlace(semantics, values, column);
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
        why: `With the value known first, BigQuery reads only the part of ${run.describe(input)} that passes the filter.`,
        unless: values.some(({ isKept }) => isKept)
          ? 'The subquery runs three times, so it gains nothing if that is expensive or its values span most partitions.'
          : 'It gains nothing if the filter keeps most partitions.',
      },
    };
  },
};

function inItsPlace(semantics: Semantics, values: Value[], column: string): Proposal {
  const model = semantics.node.kind === 'query-statement' ? ownModelOf(semantics.script) : undefined;
  if (model?.tool === 'dbt') return inDbt(semantics, model, values, column);
  const type = model?.config.materialized ?? 'operations';
  if (!model && semantics.node.kind === 'query-statement' && semantics.context.model)
    refuse(
      'destination',
      'A pipeline stores the result of this one query, and a script has no destination table. Pass the value as a parameter.',
    );
  if (type === 'operations') return inScript(semantics, values, column);
  if (type !== 'table' && type !== 'incremental')
    refuse('view', `A Dataform ${type} is a view, and cannot declare a variable. Add a constant range.`);
  return inDataform(semantics, incrementalRunOf(semantics), values, column);
}
