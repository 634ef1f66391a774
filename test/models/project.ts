import { mkdirSync, utimesSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { GIB, job, joinPlan } from '../jobs/synthetic';

/** A synthetic dbt project, with artifacts in the shape of manifest version 12. */

export const REGIONS = `{{ config(materialized='table', cluster_by='region') }}
SELECT c.region, COUNT(*) AS n
FROM {{ ref('orders') }} AS o
JOIN {{ in_shop('customers') }} AS c ON o.customer_id = c.id
{% if var('recent') %}WHERE o.day >= '{{ var('since') }}'{% endif %}
GROUP BY c.region
`;
export const COMPILED = `SELECT c.region, COUNT(*) AS n
FROM \`example-project\`.\`shop\`.\`orders\` AS o
JOIN \`example-project\`.\`shop\`.\`customers\` AS c ON o.customer_id = c.id
WHERE o.day >= '2026-01-01'
GROUP BY c.region
`;

export function manifest(config = {}, adapter = 'bigquery') {
  const node = (name, more) => [
    `model.acme.${name}`,
    {
      resource_type: 'model',
      package_name: 'acme',
      name,
      alias: name,
      database: 'example-project',
      schema: 'shop',
      original_file_path: `models/${name}.sql`,
      ...more,
    },
  ];
  return {
    metadata: { adapter_type: adapter },
    nodes: Object.fromEntries([
      node('orders', { config: { materialized: 'incremental', partition_by: { field: 'day', data_type: 'date' } } }),
      node('regions', {
        raw_code: REGIONS.trim(),
        compiled_code: COMPILED,
        config: { materialized: 'table', cluster_by: 'region', partition_by: null, ...config },
      }),
    ]),
  };
}

export const DBT_FILES = {
  'dbt_project.yml': 'name: acme\nprofile: acme\nmodels:\n  acme:\n    +enabled: {{ true }}\n',
  'models/orders.sql': 'SELECT 1 AS id',
  'models/regions.sql': REGIONS,
  'target/manifest.json': manifest(),
  'target/compiled/acme/models/regions.sql': COMPILED,
};

/** In the order given, each a second after the last. */
export function writeFiles(folder, files) {
  Object.entries(files).forEach(([name, content], index) => {
    const file = path.join(folder, name);
    mkdirSync(path.dirname(file), { recursive: true });
    writeFileSync(file, typeof content === 'string' ? content : JSON.stringify(content));
    utimesSync(file, 1e9 + index, 1e9 + index);
  });
}

/** A run in production, with other values compiled in, under dbt's wrapper. */
export function dbtRun(
  wrap = (query) =>
    `/* {"app": "dbt", "node_id": "model.acme.regions"} */\ncreate or replace table \`prod\`.\`marts\`.\`regions\` as (${query});`,
) {
  return job(joinPlan({ spilled: 40 * GIB }), { id: 'dbt_run', sql: wrap(COMPILED.replace(/WHERE.*/, '')) });
}
