import { COMPILE_COMMANDS, stalenessOf, type Model } from '../project/models/model';
import { isIcebergSqlx } from '../semantics/models/source-config';
import { refuse } from '../rewrites/refusal';
import { joinsArray, joinSites, joinSitesAt, startOf, type JoinSite } from '../semantics/joins/sites';
import { readScript, type Script } from '../semantics/script';
import type { Catalog } from '../catalog/metadata';
import type { Range } from '../syntax/range';
import { counterpartOf } from '../semantics/joins/counterpart';

/** A script, and the range of the join to split. Without a range, the first join that can be split. */
export interface SplitTarget {
  script: Script;
  range?: Range;
  /** Whether the split is written to a new file instead of editing this one. */
  isNewFile: boolean;
}

/** What to split for a place in a file. Throws a `Refusal`. */
export function splitTargetIn(
  script: Script,
  range: Range | undefined,
  context: { model?: Model; isGenerated?: boolean },
  catalog: Catalog,
): SplitTarget {
  if (isIcebergSqlx(script))
    refuse('destination', 'This model is an Iceberg table, by its `config`, and a split can write only a native BigQuery table.');
  const { model } = context;
  const target = model?.tool === 'dbt' ? buildingStatementOf(script, range, model, catalog) : { script, range };
  return { ...target, isNewFile: splitsToNewFile(context) };
}

/** A dbt model cannot contain a script, and dbt overwrites its compiled files. */
export function splitsToNewFile({ model, isGenerated = false }: { model?: Model; isGenerated?: boolean }): boolean {
  return model?.tool === 'dbt' || isGenerated;
}

/** Turns a dbt model's compiled SQL into a statement that builds a new table beside the model's table. */
function buildingStatementOf(
  source: Script,
  range: Range | undefined,
  model: Model,
  catalog: Catalog,
): Omit<SplitTarget, 'isNewFile'> {
  const { compiledSql, relation, ddl, isOfTwoRuns } = model;
  const materialized = ddl?.materialized ?? model.config.materialized ?? 'view';
  const tablesOnly = (sites: JoinSite[]): JoinSite[] => sites.filter(({ join }) => !joinsArray(join));
  const [site] = range ? tablesOnly(joinSitesAt(source, range)) : [];
  if (range && !site) refuse('no-join', 'There is no join of two tables here.');
  const command = COMPILE_COMMANDS.dbt;
  if (compiledSql === undefined || !relation || !ddl)
    refuse('template', `A dbt model is split from its compiled SQL and its manifest. Run ${command}.`);
  const staleness = stalenessOf(model, source.text);
  if (staleness) refuse('template', `${staleness}. Save the model and run ${command}.`);
  // Such a script could fill a production table from development data.
  if (isOfTwoRuns) refuse('template', `The manifest is from another run of dbt than this model's compiled SQL. Run ${command}.`);
  if (materialized !== 'table' && materialized !== 'incremental')
    refuse(
      'view',
      `This model is materialized as \`${materialized}\`, so it has no table to fill. Split a model that is a table.`,
    );
  if (ddl.obstacle) refuse('destination', ddl.obstacle);

  const table = relation.join('.').replaceAll('`', '');
  // Never replace the model's table. It would lose what dbt sets on it, and an incremental table would lose its older rows.
  const head = [
    "-- Writes a new table beside the model's own, without its hooks, contract, grants or policy tags.",
    '-- Anyone who can read the dataset can read every column of the new table.',
    ...(materialized === 'incremental'
      ? ["-- The model is incremental, so the new table may contain only its new rows. Merge them into the model's table."]
      : []),
    `CREATE TABLE \`${table}__split\``,
  ].join('\n');
  const header = ddl.header.trim() === '' ? '' : `${ddl.header.trim()}\n\n`;
  const script = readScript(`${header}${head}${ddl.clauses} AS\n${compiledSql.trim()}\n`, catalog);
  if (!site) return { script };

  const twin = counterpartOf(site, tablesOnly(joinSites(source)), tablesOnly(joinSites(script)));
  if (!twin)
    refuse(
      'template',
      'The template turns this join into several joins, or none. Open the compiled file, and split the join there.',
    );
  return { script, range: { start: startOf(twin.join), end: startOf(twin.join) } };
}
