import assert from 'node:assert/strict';
import { catalogOf } from '../../src/catalog/metadata';
import { readScript } from '../../src/semantics/script';
import { findingsOf } from '../../src/service/findings';
import { check, SHOP } from './marks';

const UPSERT =
  'WHEN MATCHED THEN UPDATE SET total = n.total, ordered_at = n.ordered_at WHEN NOT MATCHED THEN INSERT (id, ordered_at) VALUES (id, ordered_at)';
const RECENT = "o.ordered_at >= '2026-01-01'";
const DBT_MERGE = `merge into shop.orders as DBT_INTERNAL_DEST using (select * from n) as DBT_INTERNAL_SOURCE
on (DBT_INTERNAL_SOURCE.id = DBT_INTERNAL_DEST.id)
and ((\`DBT_INTERNAL_DEST\`.\`ordered_at\` is null or \`DBT_INTERNAL_DEST\`.\`ordered_at\` is not null))
when matched then update set \`ordered_at\` = DBT_INTERNAL_SOURCE.\`ordered_at\`
when not matched then insert (\`id\`, \`ordered_at\`) values (\`id\`, \`ordered_at\`)`;

check(
  'missing-partition-filter',
  [
    `MERGE «shop.orders» o USING n ON o.id = n.id ${UPSERT}`,
    'MERGE «shop.orders» o USING n ON o.ordered_at = n.ordered_at WHEN MATCHED THEN UPDATE SET total = n.total',
    `MERGE «shop.orders» o USING n ON o.id = n.id AND n.ordered_at = o.ordered_at ${UPSERT}`,
    `MERGE «shop.orders» o USING n ON o.id = n.id AND DATE(o.ordered_at) >= n.day - 3 ${UPSERT}`,
    `MERGE «shop.orders» o USING n ON o.id = n.id AND o.ordered_at IS NOT DISTINCT FROM n.ordered_at ${UPSERT}`,
    `MERGE «shop.orders» o USING n ON o.id = n.id AND (o.ordered_at = n.at_time OR o.ordered_at IS NULL AND n.at_time IS NULL) ${UPSERT}`,
    `MERGE shop.orders o USING n ON o.id = n.id AND ${RECENT} ${UPSERT}`,
    `MERGE shop.orders o USING n ON o.id = n.id AND (${RECENT} OR o.ordered_at IS NULL) ${UPSERT}`,
    `MERGE shop.orders o USING n ON o.id = n.id AND o.ordered_at >= since ${UPSERT}`,
    `MERGE shop.orders o USING n ON o.ordered_at = n.ordered_at AND n.ordered_at >= '2026-01-01' AND o.id = n.id ${UPSERT}`,
    `MERGE shop.orders o USING n ON o.id = n.id AND {{ recent('o') }} ${UPSERT}`,
    // A filter of one clause prunes only where every clause that needs the target has one.
    `MERGE shop.orders o USING n ON o.id = n.id WHEN MATCHED AND ${RECENT} THEN DELETE`,
    `MERGE shop.orders o USING n ON o.id = n.id WHEN MATCHED AND ${RECENT} THEN DELETE WHEN NOT MATCHED BY SOURCE AND ${RECENT} THEN DELETE`,
    `MERGE «shop.orders» o USING n ON o.id = n.id WHEN MATCHED AND ${RECENT} THEN DELETE WHEN MATCHED THEN UPDATE SET total = 0`,
    `MERGE «shop.orders» o USING n ON o.id = n.id WHEN MATCHED AND ${RECENT} THEN DELETE WHEN NOT MATCHED THEN INSERT ROW`,
    `MERGE «shop.orders» o USING n ON o.id = n.id AND ${RECENT} WHEN NOT MATCHED BY SOURCE THEN DELETE`,
    "MERGE shop.orders USING n ON FALSE WHEN NOT MATCHED THEN INSERT ROW WHEN NOT MATCHED BY SOURCE AND DATE(ordered_at) = '2026-01-01' THEN DELETE",
    'MERGE shop.orders USING n ON (FALSE) WHEN NOT MATCHED THEN INSERT (id, ordered_at) VALUES (id, ordered_at)',
    'MERGE shop.orders USING n ON FALSE WHEN NOT MATCHED THEN INSERT ROW WHEN NOT MATCHED BY SOURCE THEN DELETE',
    'MERGE n USING «shop.orders» o ON o.id = n.id WHEN NOT MATCHED THEN INSERT (day) VALUES (ordered_at)',
    `MERGE n USING «shop.orders» o ON o.id = n.id AND ${RECENT} WHEN NOT MATCHED THEN INSERT ROW`,
    `MERGE n USING shop.orders o ON o.id = n.id AND ${RECENT} WHEN MATCHED THEN DELETE`,
    `MERGE n USING shop.orders o ON FALSE WHEN NOT MATCHED AND ${RECENT} THEN INSERT ROW`,
    DBT_MERGE.replace('shop.orders', '«$&»'),
    'UPDATE «shop.orders» o SET ordered_at = n.ordered_at FROM n WHERE o.id = n.id',
    'UPDATE «shop.orders» o SET total = n.total FROM n WHERE o.id = n.id AND o.ordered_at = n.ordered_at',
    `UPDATE shop.orders o SET total = n.total FROM n WHERE o.id = n.id AND ${RECENT}`,
    'UPDATE shop.orders SET total = 0 WHERE TRUE',
    'DELETE «shop.orders» o WHERE EXISTS (SELECT 1 FROM n WHERE n.id = o.id AND n.ordered_at = o.ordered_at)',
    'DELETE shop.orders WHERE ordered_at IS NULL AND id > 0',
  ],
  { catalog: SHOP },
);

describe('The advice for a MERGE', () => {
  const messageOf = (sql, catalog = SHOP) => findingsOf(readScript(sql, catalog)).map(({ message }) => message)[0];

  it('says why the filter that is there does not prune', () => {
    assert.match(
      messageOf(`MERGE shop.orders o USING n ON o.id = n.id AND o.ordered_at = n.ordered_at ${UPSERT}`),
      /Matching `ordered_at`/,
    );
    assert.match(
      messageOf(`MERGE shop.orders o USING n ON o.id = n.id AND ${RECENT} WHEN NOT MATCHED BY SOURCE THEN DELETE`),
      /`WHEN NOT MATCHED BY SOURCE` looks at every row/,
    );
  });

  it("knows that dbt's test for NULL satisfies a required filter, and prunes nothing", () => {
    const orders = SHOP.table(['shop', 'orders']);
    const strict = catalogOf([{ ...orders, partitioning: { ...orders.partitioning, isFilterRequired: true } }]);
    assert.match(messageOf(DBT_MERGE, strict), /^BigQuery reads every partition.*`incremental_predicates`/);
    assert.match(messageOf(`MERGE shop.orders o USING n ON o.id = n.id ${UPSERT}`, strict), /^BigQuery rejects/);
  });
});

describe('A table with no known size', () => {
  const DDL = ['d.hits', 'scratch.hits'].map(
    (name) => `CREATE TABLE ${name} (id INT64, day DATE, ended_at DATE) PARTITION BY day;`,
  );
  for (const [sql, severity] of [
    ["SELECT id FROM d.hits WHERE ended_at >= '2026-01-01'", 'warning'],
    ['WITH t AS (SELECT * FROM d.hits) SELECT id FROM t WHERE DATE(ended_at) BETWEEN @a AND @b', 'warning'],
    ['SELECT t.id FROM n JOIN d.hits t ON t.id = n.id WHERE n.day = @day', 'warning'],
    ['DELETE d.hits WHERE id IN (SELECT id FROM n WHERE day = @day)', 'warning'],
    ['DELETE d.hits WHERE id IN (SELECT id FROM n)', 'hint'],
    ["DELETE d.hits WHERE ended_at = '9999-12-31'", 'hint'],
    ['DELETE d.hits WHERE ended_at = @day', 'warning'],
    ['SELECT id, COUNT(*) FROM d.hits GROUP BY id', 'hint'],
    ['SELECT id FROM n WHERE day = @day AND id IN (SELECT id FROM d.hits)', 'hint'],
    ['DELETE d.hits WHERE user_id IN (SELECT user_id FROM n)', 'hint'],
    ['SELECT id FROM d.hits WHERE DATE_DIFF(ended_at, began_at, DAY) > 0', 'hint'],
    ['DELETE d.hits WHERE id = 7', 'hint'],
    ['DELETE scratch.hits WHERE id IN (SELECT id FROM n)', 'hint'],
  ])
    it(`gives a ${severity} for ${sql}`, () => {
      const findings = findingsOf(readScript([...DDL, sql].join('\n'))).filter(({ rule }) => rule === 'missing-partition-filter');
      assert.deepEqual(
        findings.map((each) => each.severity),
        [severity],
      );
    });
});

check('subquery-partition-filter', [
  'SELECT id FROM d.stock WHERE snapshot_date = «(SELECT MAX(snapshot_date) FROM d.stock)»',
  'SELECT id FROM d.stock WHERE price = (SELECT MAX(price) FROM d.stock)',
  'SELECT id FROM d.stock s WHERE day = (SELECT MAX(day) FROM d.stock o WHERE o.id = s.id)',
  'SELECT id FROM d.stock WHERE day > @since AND day = (SELECT MAX(day) FROM d.stock)',
]);

check(
  'whole-table-merge',
  [
    'MERGE «shop.clicks» c USING n ON c.page = n.page WHEN MATCHED THEN DELETE',
    'UPDATE «shop.sessions» s SET ip = n.ip FROM n WHERE s.id = n.id',
    'MERGE shop.pages p USING n ON p.page = n.page WHEN MATCHED THEN DELETE',
    'MERGE shop.refunds r USING n ON r.order_id = n.id WHEN MATCHED THEN DELETE',
    'MERGE d.unknown u USING n ON u.day = n.day WHEN MATCHED THEN DELETE',
  ],
  { catalog: SHOP },
);

check('delete-then-insert', [
  'BEGIN «DELETE» FROM d.t WHERE id IN (SELECT id FROM d.n) AND day > @since; INSERT INTO d.t (SELECT * FROM d.n); END',
  'DELETE d.t WHERE day IN (SELECT day FROM d.n); INSERT d.t SELECT * FROM d.n',
  'DELETE d.t WHERE id IN (SELECT id FROM d.gone); INSERT d.t SELECT * FROM d.n',
  'DELETE d.t WHERE id NOT IN (SELECT id FROM d.n); INSERT d.t SELECT * FROM d.n',
  'DELETE d.t WHERE id IN (SELECT id FROM d.n); INSERT d.log SELECT * FROM d.n',
]);

check(
  'copied-partitions',
  [
    'CREATE OR REPLACE TABLE «d.recent» AS (SELECT * FROM shop.orders WHERE DATE(ordered_at) >= @since)',
    'CREATE OR REPLACE TABLE d.recent AS SELECT id FROM shop.orders WHERE ordered_at >= @since',
    'CREATE OR REPLACE TABLE d.recent AS SELECT * FROM shop.orders WHERE ordered_at >= @since AND total > 9',
    'CREATE OR REPLACE TABLE d.recent CLUSTER BY id AS SELECT * FROM shop.orders WHERE ordered_at >= @since',
    "CREATE OR REPLACE TABLE d.backup AS SELECT * FROM shop.orders WHERE ordered_at >= '2026-01-01'",
  ],
  { catalog: SHOP },
);

check('unclustered-table', [
  "{{ config(materialized='table', partition_by={'field': 'day'}, «require_partition_filter=true») }} SELECT day FROM a",
  "{{ config(materialized='table', partition_by={'field': 'day'}, require_partition_filter=true, cluster_by=keys) }} SELECT day FROM a",
  "{{ config(materialized='table', partition_by={'field': 'day'}) }} SELECT day FROM a",
  'CREATE TABLE d.t (day DATE) PARTITION BY day OPTIONS (require_partition_filter = FALSE)',
]);
