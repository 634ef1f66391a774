import type { JobRecord } from '../jobs/job';

/** The model that a job builds or tests. */
export interface ModelRef {
  /** dbt's `node_id`, or Dataform's `dataset.table`. */
  id: string;
  /** dbt's target, such as `prod`. */
  target?: string;
}

const DATAFORM = 'dataform_workflow_execution_action_id_';
/** Labels that differ in every run, and so say nothing of where money goes. */
export const RUN_LABELS = new Set(['dbt_invocation_id', 'dataform_workflow_execution_id', 'looker-context-history_slug']);

/**
 * Encodes a job's `ModelRef` as a string, empty for none. dbt's comment is before or after the SQL, and its label is a
 * truncated copy.
 */
export function modelTextOf({ sql, labels }: JobRecord): string {
  const at = sql?.indexOf('"node_id"') ?? -1;
  if (sql && at >= 0) {
    const comment = sql.slice(Math.max(sql.lastIndexOf('{"', at), 0), at + 2000);
    const id = /"node_id":\s*"([a-z_]+\.[^"\n]+)"/.exec(comment)?.[1];
    if (id) return `${id}\n${/"target_name":\s*"([^"\n]*)"/.exec(comment)?.[1] ?? ''}`;
  }
  if (!labels) return '';
  if (labels.node_id) return `${labels.node_id}\n${labels.target_name ?? ''}`;
  const name = labels[`${DATAFORM}name`];
  return name ? `${[labels[`${DATAFORM}schema`], name].filter(Boolean).join('.')}\n` : '';
}

export function modelRefOf(text: string): ModelRef | undefined {
  const [id, target] = text.split('\n');
  return id ? { id, ...(target && { target }) } : undefined;
}

/** Converts an id to its label form, such as `model_shop_orders` for `model.shop.orders`. */
export function asLabel(id: string): string {
  return id
    .toLowerCase()
    .replace(/[^a-z\d_-]/g, '_')
    .slice(0, 63);
}

/** `orders` for `model.shop.orders`, and `test unique_orders_id` for a test. */
export function modelNameOf(id: string): string {
  const [kind, , name, version] = id.split('.');
  if (name === undefined) return id;
  if (kind === 'test' || kind === 'operation') return `${kind} ${name}`;
  return version && /^v\d/.test(version) ? `${name}_${version}` : name;
}

/** The tool that started a job, as far as its labels and id tell. */
export function toolOf({ id = '', labels = {} }: Pick<JobRecord, 'id' | 'labels'>): string | undefined {
  const task = [labels['airflow-dag'], labels['airflow-task']].filter(Boolean).join('.');
  if (task) return `Airflow ${task}`;
  if (labels.data_source_id === 'scheduled_query' || id.startsWith('scheduled_query_')) return 'Scheduled query';
  if (labels.requestor === 'looker_studio') return 'Looker Studio';
  if (Object.keys(labels).some((key) => key.startsWith('looker-context-'))) return 'Looker';
  return id.startsWith('sheets_dataconnector') ? 'Connected Sheets' : undefined;
}
