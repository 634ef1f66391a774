import type { Model } from '../../project/models/model';
import { readScript, tablesOf, type Script, type Unit } from '../../semantics/script';
import { isMetadata } from '../../semantics/sizes';
import { filledBy } from '../../semantics/targets';
import { textOf } from '../../syntax/range';
import type { JobRecord } from '../job';
import { fingerprintOf, isRunnable } from './fingerprint';
import { STAGING_SUFFIX } from './stable-name';

/** One statement of a job, with the keys for looking it up. */
export interface JobStatement {
  fingerprint: string;
  /** The keys of the model that the statement builds. */
  modelKeys: string[];
}

/** `id` is the id of the dbt model that the job names. */
export function statementsOf(job: JobRecord, id?: string): JobStatement[] {
  const script = readScript(job.sql ?? '');
  return script.units.filter(isRunnable).map((unit) => {
    const table = builtBy(unit, job.destination);
    return {
      fingerprint: fingerprintOf(textOf(script.text, unit.statement)),
      modelKeys: table ? modelKeys({ id: isHook(unit, table, id) ? undefined : id, relation: table }) : [],
    };
  });
}

/** The keys leave out the project, because one model can run in several projects. */
export function modelKeys({ id, relation }: Pick<Model, 'id' | 'relation'>): string[] {
  return [id && `node ${id}`, relation && relation.length > 1 && `table ${relation.slice(-2).join('.')}`].filter(
    (key) => typeof key === 'string' && key !== '',
  ) as string[];
}

/** Returns the statement that contains a model's query. */
export function mainUnitOf({ units }: Script): Unit | undefined {
  return (
    units.findLast((unit) => unit.statement.kind === 'query-statement') ??
    units.findLast(({ statement }) => statement.kind !== 'opaque') ??
    units.at(-1)
  );
}

/** A hook carries its model's comment too. dbt itself builds with `CREATE` or `MERGE`, and never from the model's table. */
function isHook(unit: Unit, table: string[], id = ''): boolean {
  const model = id.split('.')[2];
  const readsModel = table.at(-1) !== model && tablesOf(unit).some(({ name }) => name.parts.at(-1) === model);
  return readsModel || (unit.statement.kind !== 'create-table' && unit.statement.kind !== 'merge');
}

/** Returns the table that a statement builds. A model's run has several jobs, and only the job that reads its sources counts. */
function builtBy(unit: Unit, destination: string | undefined): string[] | undefined {
  const target = filledBy(unit.statement);
  const table = (target?.parts ?? destination?.split('.'))?.map((part) => part.replace(STAGING_SUFFIX, ''));
  const readsSources = tablesOf(unit).some(
    ({ name }) =>
      !isMetadata(name) &&
      !STAGING_SUFFIX.test(name.parts.at(-1) ?? '') &&
      name.parts.slice(-2).join() !== table?.slice(-2).join(),
  );
  return readsSources ? table : undefined;
}
