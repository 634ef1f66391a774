import { addTo, rankedBy } from '../../format/collections';
import { CUT_INPUT } from '../../format/dbt-sql';
import { DEFAULT_PRICES } from '../../format/prices';
import { modelKeys, statementsOf } from '../../jobs/history/job-keys';
import { STAGING_SUFFIX } from '../../jobs/history/stable-name';
import type { Model } from '../../project/models/model';
import { asLabel } from '../attribution';
import { targetOf, withoutComments, writtenBy } from '../titles';
import type { RunIndex } from './run-index';

export interface ModelRuns {
  /** The jobs that read its sources, one for each run. */
  builds: number[];
  /** The other jobs of those runs, such as the merge of the staged rows. */
  others: number[];
  target?: string;
}

/**
 * Returns a model's runs in its production target. Runs with `--empty` never count. Runs with `--sample` count only if there
 * are no others.
 */
export function modelRunsOf(index: RunIndex, model: Pick<Model, 'id' | 'relation'>): ModelRuns | undefined {
  const { history, ledger } = index;
  const wanted = modelKeys(model);
  const [name, relation] = [model.relation?.at(-1), model.relation?.slice(-2).join('.')];
  const label = model.id && asLabel(model.id);
  const targets = new Map<string, number[]>();
  const [others, sampled] = [[] as number[], new Set<number>()];
  for (const sample of index.samples()) {
    const id = history.modelOf(sample)?.id;
    const isNamed = id !== undefined && (id === model.id || id === label);
    const sql = index.sqlOf(sample) ?? '';
    const destination = history.rows.names.get(history.rows.integers.destination.get(sample));
    if (!isNamed && !(name && (sql.includes(name) || destination.includes(name)))) continue;
    const table = destination || (writtenBy(withoutComments(sql)) ?? '');
    const cut = CUT_INPUT.exec(sql)?.[1];
    if ((!isNamed && targetOf(table) !== relation) || cut?.startsWith('false')) continue;

    const job = history.record(sample);
    const keys = statementsOf(job, isNamed ? model.id : id).flatMap((statement) => statement.modelKeys);
    const isBuild = sql === '' || job.isSqlCut === true || keys.some((key) => wanted.includes(key));
    for (const row of index.rowsOf(index.groupOf(sample)).filter((each) => ledger.childrenOf(each).length === 0)) {
      if (cut) sampled.add(row);
      if (isBuild) addTo(targets, `${history.modelOf(row)?.target ?? ''} ${table.replace(STAGING_SUFFIX, '')}`, row);
      else others.push(row);
    }
  }

  const targetAt = (row = 0): string | undefined => history.modelOf(row)?.target;
  const bySpend = rankedBy([...targets.values()], (rows) => ledger.spendOf(rows, DEFAULT_PRICES).dollars);
  const production = bySpend.filter(([row]) => isProduction(targetAt(row)));
  // A model that moved to another dataset has left its old runs behind.
  const real = production.find((rows) => rows.some((row) => ledger.isIn(row, index.recent))) ?? production[0] ?? bySpend[0];
  if (!real) return undefined;
  const whole = real.filter((row) => !sampled.has(row));
  const [target, users] = [targetAt(real[0]), new Set(real.map((row) => history.rows.traitsOf(row).user))];
  return {
    builds: whole.length > 0 ? whole : real,
    others: others.filter((row) => targetAt(row) === target && users.has(history.rows.traitsOf(row).user)),
    target,
  };
}

/**
 * Returns a note for a dbt target that is not production. `default` gets no note, because dbt Cloud gives every target that
 * name.
 */
export function targetNote(target: string | undefined): string | undefined {
  return target && target !== 'default' && !isProduction(target) ? `(target ${target})` : undefined;
}

export function isProduction(target = ''): boolean {
  return /^(prod|prd)/i.test(target);
}
