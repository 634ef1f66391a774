import assert from 'node:assert/strict';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { NO_TABLES } from '../../src/catalog/metadata';
import { catalogIn, Projects } from '../../src/project/projects';
import { attemptAt, sitesFrom } from '../../src/rewrites/attempts';
import { Refusal } from '../../src/rewrites/refusal';
import { readScript } from '../../src/semantics/script';
import { findingsOf } from '../../src/service/findings';
import { analysisAt, rewritesFor } from '../../src/service/fixes';
import { offersAt } from '../../src/service/rewrites';
import { edited } from '../../src/syntax/edit';
import { runAfter } from '../harness/compare';
import { bytesRead } from '../judge/bytes-read';
import { datasetOf } from '../judge/judge';
import { TEN_DAYS } from '../rewrites/support/dated-tables';
import { check, SHOP } from '../rules/marks';
import { manifest, writeFiles } from './project';

const BY_DAY = "partition_by={'field': 'day'}";
const RECENT = 'day >= DATE_SUB(CURRENT_DATE(), INTERVAL 3 DAY)';
const dbt = (config, filter = RECENT) =>
  `{{ config(${config}) }}\nSELECT id, day FROM {{ ref('visits') }}\n{% if is_incremental() %}\nWHERE ${filter}\n{% endif %}\n`;
const merging = (more = '', filter?) => dbt(`materialized='incremental', unique_key='id', ${BY_DAY}${more}`, filter);
const sqlx = (config, filter = RECENT) =>
  `config {\n  type: "incremental",\n  ${config}\n}\n\nSELECT id, day FROM \${ref("visits")}\n\${when(incremental(), \`WHERE ${filter}\`)}\n`;
const KEYED = 'uniqueKey: ["id"],\n  bigquery: {\n    partitionBy: "day" // by day, {not by id}\n  }';
const marked = (text) => text.replace(/unique_key='id'|uniqueKey: \["id"\]/, '«$&»');

check('whole-table-merge', [
  marked(merging()),
  marked(merging(", incremental_strategy='merge', incremental_predicates=[]")),
  marked(dbt("materialized='incremental', unique_key='id', cluster_by='id'")),
  dbt(`materialized='incremental', «unique_key = ['id', key_of('x')]», ${BY_DAY}`),
  dbt(`{'materialized': 'incremental', «'unique_key': 'id'», 'partition_by': {'field': 'day'}}`),
  merging(", incremental_predicates=['DBT_INTERNAL_DEST.day > 0']"),
  merging(', predicates=recent()'),
  merging(", incremental_strategy='insert_overwrite'"),
  merging(", incremental_strategy=var('strategy')"),
  merging(', **shared'),
  dbt(`materialized='incremental', ${BY_DAY}`),
  dbt(`materialized='incremental', unique_key=none, ${BY_DAY}`),
  dbt(`materialized='table', unique_key='id', ${BY_DAY}`),
  marked(dbt("materialized='incremental', unique_key='id'")),
  marked(sqlx(KEYED)),
  sqlx(KEYED.replace('"day"', '"day", updatePartitionFilter: `day > ${constants.SINCE}`')),
  sqlx(KEYED.replace('"day"', '"day", incrementalPredicates: ["TRUE"]')),
  sqlx(`assertions: { uniqueKey: ["id"] }, bigquery: { partitionBy: "day" }`),
  sqlx(`// ${KEYED}`),
]);

const ORDERS = "{{ config(materialized='incremental') }}\nWITH recent AS (SELECT id, t FROM other WHERE t > @since)\n";
const OWN = {
  ...SHOP,
  model: () => ({ path: ['own'], columns: [], lacksColumns: true, partitioning: { column: 'day', unit: 'DAY' } }),
};
const isNew = (test) =>
  `{{ config(materialized='incremental') }}\nSELECT id FROM a {% if is_incremental() %} WHERE ${test} {% endif %}`;
check(
  'missing-partition-filter',
  [
    `${ORDERS}SELECT o.id FROM «shop.orders» o JOIN recent r ON r.t = o.ordered_at`,
    `${ORDERS}SELECT o.id FROM shop.orders o JOIN recent r ON r.t = o.ordered_at WHERE r.t > @since`,
    `${ORDERS}SELECT o.id FROM shop.orders o, (SELECT CURRENT_TIMESTAMP() AS t) p WHERE o.ordered_at > p.t`,
    'SELECT id FROM «shop.orders», (SELECT MAX(t) AS latest FROM loads) WHERE ordered_at > latest',
    'SELECT o.id FROM shop.orders o JOIN recent r ON r.t = o.ordered_at',
    `${ORDERS}, o AS (SELECT id, {{ bucket('total') }} AS size FROM «shop.orders») SELECT id FROM o WHERE size > 1`,
    `${ORDERS}, o AS (SELECT id, {{ bucket('ordered_at') }} AS size FROM shop.orders) SELECT id FROM o WHERE size > 1`,
    `${ORDERS}, o AS (SELECT * FROM «shop.orders» WHERE id > 1), s AS ({{ summary('o') }}) SELECT * FROM s`,
    `${ORDERS}, o AS (SELECT * FROM shop.orders), s AS ({{ summary('o') }}) SELECT * FROM s`,
    isNew('id NOT IN (SELECT id FROM «{{ this }}»)'),
    isNew('id NOT IN (SELECT id FROM {{ this }} WHERE day > @since)'),
    isNew("NOT EXISTS (SELECT 1 FROM «{{ this }}» AS known WHERE {{ same_key('a', 'known') }})"),
    isNew("NOT EXISTS (SELECT 1 FROM {{ this }} AS known WHERE {{ recent('known', 'day') }})"),
    isNew('id > (SELECT MAX(id) FROM {{ this }})'),
    sqlx('', 'id > 0').replace('${ref("visits")}', '«shop.orders»'),
    sqlx('', 'ordered_at > @since').replace('${ref("visits")}', 'shop.orders'),
  ],
  { catalog: OWN },
);

check(
  'subquery-partition-filter',
  [
    'SELECT id FROM shop.orders WHERE «(SELECT MAX(ordered_at) FROM loads)» < ordered_at',
    "SELECT n FROM ${ref('events' + suffix)} WHERE ${whole} AND _TABLE_SUFFIX > «(SELECT MAX(day) FROM loads)»",
    "SELECT n FROM ${ref('events' + suffix)} WHERE ${whole} AND _TABLE_SUFFIX > '2026' AND _TABLE_SUFFIX > (SELECT MAX(day) FROM loads)",
  ],
  { catalog: SHOP },
);

check(
  'last-partition-scan',
  [
    'DECLARE since DEFAULT (SELECT DATE(«MAX(ordered_at)») FROM shop.orders WHERE ordered_at IS NOT NULL)',
    'SELECT MAX(ordered_at) FROM shop.orders WHERE ordered_at > @since',
    'SELECT MAX(ordered_at) FROM shop.orders WHERE id = 1',
    'SELECT MAX(ordered_at), COUNT(*) FROM shop.orders',
    'SELECT «MAX(day)» - 1, MAX(day) + 7 FROM {{ this }}',
  ],
  { catalog: OWN },
);

const rebuilt = (config, query) => `{{ config(${config}) }} ${query}`;
check(
  'full-rebuild',
  [
    rebuilt(`materialized='table', ${BY_DAY}`, 'SELECT id, DATE(ordered_at) AS day FROM «shop.orders»'),
    rebuilt(`materialized='table', ${BY_DAY}`, 'SELECT id, DATE(ordered_at) AS day FROM shop.orders WHERE ordered_at > @since'),
    rebuilt(`materialized='table', ${BY_DAY}`, 'SELECT id, CURRENT_DATE() AS day FROM shop.orders'),
    rebuilt(`materialized='table', ${BY_DAY}`, 'SELECT id, MIN(DATE(ordered_at)) AS day FROM shop.orders GROUP BY id'),
    rebuilt(`materialized='table', ${BY_DAY}`, "SELECT id, day FROM «{{ ref('unsized') }}»"),
    rebuilt("materialized='table'", 'SELECT id, DATE(ordered_at) AS day FROM shop.orders'),
    dbt("«materialized='table'»"),
    dbt("materialized='view'"),
    sqlx('').replace('type: "incremental"', '«type: "table"»'),
    rebuilt("materialized='table'", 'SELECT id FROM shop.orders {# {% if is_incremental() %} WHERE id > 0 {% endif %} #}'),
    rebuilt("materialized='table', «cluster_by='day'»", 'SELECT id, DATE(ordered_at) AS day FROM shop.orders'),
    rebuilt("materialized='table', cluster_by='day'", 'SELECT id, MIN(DATE(ordered_at)) AS day FROM shop.orders GROUP BY id'),
    rebuilt("materialized='table', cluster_by='id'", 'SELECT id, DATE(ordered_at) AS day FROM shop.orders'),
  ],
  { catalog: OWN },
);

check('merged-partitions', [
  merging(", incremental_strategy='microbatch'").replace('partition_by', '«$&»'),
  merging(", incremental_strategy='insert_overwrite'").replace("'day'}", "'day', 'copy_partitions': false}"),
  merging(", incremental_strategy='insert_overwrite', partitions=days"),
  merging(),
]);

describe('Incremental models', () => {
  let folder;
  beforeEach(() => (folder = mkdtempSync(path.join(tmpdir(), 'bqopt-'))));
  afterEach(() => rmSync(folder, { recursive: true }));

  const PROJECTS = {
    dbt: { 'dbt_project.yml': 'name: acme', 'models/visits.sql': `{{ config(materialized='table', ${BY_DAY}) }} SELECT 1 AS id` },
    sqlx: {
      'workflow_settings.yaml': '',
      'definitions/visits.sqlx': 'config { type: "table", bigquery: { partitionBy: "day" } }\nSELECT 1 AS id',
    },
  };

  async function read(text, files = {}) {
    const [name, project] = text.startsWith('config')
      ? ['definitions/daily.sqlx', PROJECTS.sqlx]
      : ['models/marts/daily.sql', PROJECTS.dbt];
    writeFiles(folder, { ...project, ...files, [name]: text });
    const context = await new Projects().contextOf(path.join(folder, name));
    const script = readScript(text, catalogIn(context, NO_TABLES));
    return { script, findings: findingsOf(script, context.settings) };
  }
  const rulesIn = async (text, files?) => (await read(text, files)).findings.map(({ rule }) => rule);

  /** The fix of a rule's finding, which must be gone afterwards. */
  async function fixed(rule, text, { files, types } = {}) {
    const { script, findings } = await read(text, files);
    const finding = findings.find((each) => each.rule === rule);
    const [site] = sitesFrom(analysisAt(script, finding), finding.start, rewritesFor(finding), false);
    const fix = attemptAt(site, types);
    if (fix instanceof Refusal) throw fix;
    const sql = edited(text, fix.edits);
    assert.deepEqual(
      (await rulesIn(sql, files)).filter((each) => [rule, 'unread-statement'].includes(each)),
      [],
      sql,
    );
    return { ...fix, sql };
  }

  describe('whole-table-merge', () => {
    const BARE = dbt('').replace(/.*\n/, '');
    const inProject = (settings) => ({
      'dbt_project.yml': `name: acme\nmodels:\n  acme:\n    marts:\n      +materialized: incremental\n      +unique_key: id\n      +partition_by: {field: day}\n      ${settings}`,
    });

    it('takes the config from dbt_project.yml, a properties file or the manifest', async () => {
      assert.deepEqual(await rulesIn(BARE, inProject('')), ['whole-table-merge']);
      assert.deepEqual(await rulesIn(merging(), inProject('+incremental_strategy: insert_overwrite')), ['merged-partitions']);
      assert.deepEqual(
        await rulesIn(merging(", incremental_strategy='merge'"), inProject('+incremental_strategy: insert_overwrite')),
        ['whole-table-merge'],
      );
      assert.deepEqual(await rulesIn(BARE, inProject('+incremental_predicates: ["day > {{ var(\'since\') }}"]')), []);
      assert.match(
        (await fixed('whole-table-merge', BARE, { files: inProject('') })).sql,
        /^\{\{ config\(incremental_predicates=\["DBT_INTERNAL_DEST.day >= .*"\]\) \}\}\nSELECT/,
      );
      const built = (config) => {
        const artifact = manifest({
          materialized: 'incremental',
          unique_key: 'id',
          incremental_strategy: null,
          partition_by: { field: 'day' },
          ...config,
        });
        artifact.nodes['model.acme.regions'].original_file_path = 'models/marts/daily.sql';
        return { 'target/manifest.json': artifact };
      };
      const properties = 'models:\n  - name: daily\n    config:\n      incremental_predicates: ["TRUE"]';
      assert.deepEqual(await rulesIn(merging(), { 'models/schema.yml': properties }), []);
      assert.deepEqual(await rulesIn(BARE, built({})), ['whole-table-merge']);
      assert.deepEqual(await rulesIn(BARE, built({ incremental_predicates: ['TRUE'] })), []);
    });

    const SPARE = 'DATE_SUB(DATE_SUB(CURRENT_DATE(), INTERVAL 3 DAY), INTERVAL 1 DAY)';
    const WEEK = 'DATE_SUB(CURRENT_DATE(), INTERVAL 7 DAY)';
    for (const [text, written, assumption, types] of [
      [merging(), `unique_key='id', incremental_predicates=["DBT_INTERNAL_DEST.day >= ${SPARE}"], partition_by`, /never changes/],
      [merging().replace("'id'", "['id', 'day']"), SPARE, /change this setting too/],
      [
        merging('', `'{{ var("since") }}' <= day -- note\n AND day > '2020-01-01'`),
        `["DBT_INTERNAL_DEST.day >= '" ~ var("since") ~ "'"]`,
        /never changes/,
      ],
      [
        merging('', RECENT.replace('day', 'DATE(day)')).replace("'day'}", "'day', 'data_type': 'timestamp'}"),
        'day >= TIMESTAMP_SUB(TIMESTAMP(DATE_SUB(',
        /never changes/,
      ],
      [merging().replace('SELECT id', 'WITH v AS (SELECT id') + ') SELECT * FROM v', SPARE, /never changes/],
      [merging('', `b.${RECENT}`).replace(/id, day FROM.*/, 'a.* FROM a JOIN b USING (id)'), WEEK, /adjust the number/],
      [merging().replace('id, day', '* REPLACE (day - 30 AS day)'), WEEK, /adjust the number/],
      [merging().replace('id, day', 'id, day - 30 AS day'), WEEK, /adjust the number of days/],
      [merging().replace('is_incremental()', "is_incremental() and target.name == 'dev'"), WEEK, /adjust the number/],
      [merging('', 'day >= {{ since }}'), WEEK, /adjust the number/],
      [merging('', 'day > (SELECT MAX(day) FROM {{ this }})'), WEEK, /adjust the number/],
      [sqlx(KEYED), `partitionBy: "day",\n    updatePartitionFilter: "day >= ${SPARE}" // by day`, /never changes/],
      [
        sqlx(KEYED, "day >= '${dataform.projectConfig.vars.since}'"),
        "updatePartitionFilter: `day >= '${dataform.projectConfig.vars.since}'`",
        /never changes/,
      ],
      [
        `${sqlx(KEYED, 'day > since')}pre_operations { DECLARE since DEFAULT DATE '2026-01-01' }`,
        'updatePartitionFilter: "day >= since"',
        /never changes/,
      ],
      [
        sqlx(KEYED.replace('"day"', '"DATE(day)"'), 'id > 0'),
        `day >= DATETIME(${WEEK})`,
        /adjust the number/,
        { day: 'DATETIME' },
      ],
    ]) {
      it(`writes ${written} for ${text}`, async () => {
        const { sql, assumes, questions } = await fixed('whole-table-merge', text, { types });
        assert.ok(sql.includes(written), sql);
        assert.match(assumes.join(), assumption);
        assert.deepEqual(questions, []);
      });
    }

    it('asks for the type of a time that Dataform truncates', async () => {
      const { questions } = await fixed(
        'whole-table-merge',
        sqlx(KEYED.replace('"day"', '"DATETIME_TRUNC(day, DAY)"'), 'id > 0'),
      );
      assert.deepEqual(questions[0].columns, ['day']);
    });

    it('is offered on the line of the setting wherever it is offered for the file', async () => {
      const { script, findings } = await read(merging('', 'changed_at > @since'));
      const offsetsAt = (range) =>
        offersAt(script, range, { names: ['merge-range'], model: 'incremental' }).offers.map(({ offset }) => offset);
      assert.deepEqual(offsetsAt(undefined), [findings[0].start]);
      assert.deepEqual(offsetsAt(findings[0]), [findings[0].start]);
    });

    it('refuses where every run gives every row, rows move, or there are no partitions', async () => {
      const [{ message, ...finding }] = (await read(merging().replace(/\bday\b/g, 'updated_on'))).findings;
      assert.deepEqual(rewritesFor(finding), []);
      assert.match(message, /a date that never changes for a row/);
      for (const text of [merging().replace('id, day', 'id, DATE(loaded_at) AS day'), merging('', 'changed_at > @since')])
        assert.deepEqual(rewritesFor((await read(text)).findings[0]), [], text);
      for (const value of ['MAX(day)', 'CURRENT_DATE()', '{{ dbt.current_timestamp() }}']) {
        const { script, findings } = await read(merging().replace('id, day', `id, ${value} AS day`));
        const [site] = sitesFrom(analysisAt(script, findings[0]), findings[0].start, ['merge-range'], false);
        assert.match(attemptAt(site).message, /can differ for the same row/);
      }
      await assert.rejects(
        fixed('whole-table-merge', merging().replace(/\{% if[^]*/, '')),
        /incremental filter to the query first/,
      );
      await assert.rejects(
        fixed('whole-table-merge', dbt("materialized='incremental', unique_key='id', cluster_by='id'")),
        /no partitions/,
      );
    });
  });

  const INCREMENTAL = "{{ config(materialized='incremental') }}";
  const severitiesOf = async (rule, text, files?) =>
    (await read(text, files)).findings.filter((each) => each.rule === rule).map(({ severity }) => severity);

  it('warns of a joined model only where a period could limit it', async () => {
    const joined = (on, field, more = '') =>
      severitiesOf(
        'missing-partition-filter',
        `${INCREMENTAL} SELECT v.id, p.name FROM {{ ref('visits') }} v LEFT JOIN {{ ref('clicks') }} p ON ${on} WHERE v.${RECENT}`,
        { 'models/clicks.sql': `{{ config(materialized='table', partition_by={'field': '${field}'${more}}) }} SELECT 1 AS id` },
      );
    assert.deepEqual(await joined('p.id = v.id', 'day'), ['warning']);
    assert.deepEqual(await joined('p.seen_at = v.seen_at', 'stored_on'), ['warning']);
    assert.deepEqual(await joined('p.id = v.id AND p.paid_on <= v.day', 'paid_on'), ['hint']);
    assert.deepEqual(await joined('p.id = v.id', 'signed_on'), ['hint']);
    assert.deepEqual(await joined('p.id = v.id AND p.valid_from <= v.day', 'valid_from'), ['hint']);
    assert.deepEqual(await joined('p.id = v.id', 'id', ", 'data_type': 'int64'"), ['hint']);
  });

  it('does not say that BigQuery rejects a model that may be a view, or that a join may filter', async () => {
    const files = {
      'models/visits.sql': `{{ config(materialized='table', ${BY_DAY}, require_partition_filter=true) }} SELECT 1 AS id`,
    };
    const found = (text) => severitiesOf('missing-partition-filter', text, files);
    assert.deepEqual(await found(`{{ config(materialized='table') }} SELECT id FROM {{ ref('visits') }}`), ['warning']);
    assert.deepEqual(await found(`SELECT id FROM {{ ref('visits') }}`), []);
    assert.deepEqual(await found(`${INCREMENTAL} SELECT v.id FROM recent r JOIN {{ ref('visits') }} v ON v.day = r.day`), []);
  });

  it('finds the inputs with no partitions that each run reads whole', async () => {
    const found = (other, config = INCREMENTAL) =>
      severitiesOf(
        'unbounded-input',
        `${config} SELECT v.id, o.n FROM {{ ref('visits') }} v JOIN {{ ref('other') }} o USING (id) WHERE v.${RECENT}`,
        {
          'models/other.sql': other,
          'models/timed.sql': "{{ config(materialized='incremental', event_time='day') }} SELECT 1 AS id",
        },
      );
    const stored = (config, from = 'raw.t') => `{{ config(materialized='table'${config}) }} SELECT * FROM ${from}`;
    const latest = (filter) =>
      `{{ config(materialized='view') }} SELECT * FROM raw.t WHERE ${filter} QUALIFY ROW_NUMBER() OVER (PARTITION BY id) = 1`;
    const BATCH = "{{ config(materialized='incremental', incremental_strategy='microbatch') }}";
    assert.deepEqual(await found(stored(", cluster_by='day'")), ['info']);
    assert.deepEqual(await found(stored(", cluster_by='id'")), []);
    assert.deepEqual(await found(latest('TRUE')), ['hint']);
    assert.deepEqual(await found(latest(RECENT)), []);
    assert.deepEqual(await found(stored('', "{{ ref('timed') }}"), BATCH), ['hint']);
    assert.deepEqual(await found(stored(''), BATCH), []);
  });

  it('asks for no date filter on a view that has its own', async () => {
    const found = (filter) =>
      severitiesOf(
        'unshared-date-filter',
        "SELECT o.n FROM raw.visits v JOIN {{ ref('other') }} o ON o.day = v.day WHERE v.day >= '2026-03-01'",
        { 'models/other.sql': `{{ config(materialized='ephemeral') }} SELECT day, n FROM raw.t WHERE ${filter}` },
      );
    assert.deepEqual(await found('n > 0'), ['hint']);
    assert.deepEqual(await found("day >= '{{ var('since') }}'"), []);
  });

  it('takes an outer join that keeps the unmatched rows for a lookup', async () => {
    const query = "SELECT v.id, v.day FROM {{ ref('x') }} v LEFT JOIN {{ this }} t ON t.id = v.id WHERE t.id IS NULL";
    assert.match(
      (await read(merging().replace(/SELECT[^]*/, query))).findings[0].message,
      /leaves out rows that the table already has/,
    );
  });

  it('tells Dataform namesakes apart by the schema as it is written', async () => {
    const files = {
      'definitions/base/hits.sqlx': `config { type: "table", schema: names.base('web'), bigquery: { partitionBy: "day" } }\nSELECT 1 AS id`,
      'definitions/shown/hits.sqlx': 'config { type: "table", schema: "shown" }\nSELECT 1 AS id',
    };
    const changing = (ref) => rulesIn(`config { type: "operations" }\nUPDATE \${ref(${ref})} SET n = 1 WHERE n IS NULL`, files);
    assert.deepEqual(await changing('names.base("web"), "hits"'), ['missing-partition-filter']);
    assert.deepEqual(await changing('{ schema: names.base("web"), name: "hits" }'), ['missing-partition-filter']);
    assert.deepEqual(await changing('"shown", "hits"'), []);
    assert.deepEqual(await changing('"hits"'), []);
  });

  it('leaves to dbt the inputs that it filters to a microbatch', async () => {
    const batched = `{{ config(materialized='incremental', incremental_strategy='microbatch') }} SELECT id FROM {{ ref('visits') }}`;
    assert.deepEqual(await rulesIn(batched), ['missing-partition-filter']);
    assert.deepEqual(await rulesIn(batched, { 'dbt_project.yml': 'name: acme\nmodels:\n  +event_time: day' }), []);
  });

  it('prunes the MERGE that dbt writes, and leaves the same table', async () => {
    const filter = "day >= '{{ var('since') }}'";
    const [, predicate] = /incremental_predicates=\[(.*?)\],/.exec(
      (await fixed('whole-table-merge', merging('', filter).replace("'id'", "['id', 'day']"))).sql,
    );
    const rendered = predicate
      .split(' ~ ')
      .map((piece) => (piece === "var('since')" ? '2024-01-09' : JSON.parse(piece)))
      .join('');
    const merge = (predicates) => `merge into d.facts as DBT_INTERNAL_DEST
      using (SELECT * FROM d.fresh WHERE day >= '2024-01-09') as DBT_INTERNAL_SOURCE
      on (${[...predicates, 'DBT_INTERNAL_SOURCE.id = DBT_INTERNAL_DEST.id', 'DBT_INTERNAL_SOURCE.day = DBT_INTERNAL_DEST.day'].join(') and (')})
      when matched then update set v = DBT_INTERNAL_SOURCE.v
      when not matched then insert (id, day, v) values (id, day, v)`;
    const dataset = await datasetOf(TEN_DAYS);
    const partitionsOf = async (sql) => (await bytesRead(dataset, sql)).tables['d.facts'].partitions;
    assert.deepEqual([await partitionsOf(merge([])), await partitionsOf(merge([rendered]))], [10, 2]);
    const setUp = `CREATE TABLE d.facts AS SELECT 1 AS id, DATE '2024-01-09' AS day, 0 AS v UNION ALL SELECT 1, DATE '2024-01-01', 0;
      CREATE TABLE d.fresh AS SELECT 1 AS id, DATE '2024-01-09' AS day, 5 AS v UNION ALL SELECT 1, DATE '2024-01-10', 6`;
    const outcome = await runAfter(setUp, merge([rendered]));
    assert.deepEqual(outcome, await runAfter(setUp, merge([])));
    assert.equal(outcome.tables['d.facts'].rows.length, 3);
  });

  it('sets copy_partitions', async () => {
    const { sql } = await fixed('merged-partitions', merging(", incremental_strategy='insert_overwrite'"));
    assert.match(sql, /partition_by=\{'field': 'day', 'copy_partitions': true\}/);
  });

  describe('a watermark', () => {
    const RULE = 'subquery-partition-filter';
    const appending = (config = '', filter = 'day > (SELECT MAX(day) FROM {{ this }})') =>
      dbt(`materialized='incremental', ${BY_DAY}${config}`, filter);
    const OVERWRITE = ", incremental_strategy='insert_overwrite'";
    const SELF = 'day > (SELECT MAX(day) FROM ${self()})';

    it('becomes _dbt_max_partition only where dbt declares it as the same value', async () => {
      const { sql, assumes } = await fixed(RULE, appending(OVERWRITE));
      assert.deepEqual([sql, assumes], [appending(OVERWRITE, 'day > _dbt_max_partition'), []]);
      for (const text of [
        appending(),
        appending(`${OVERWRITE}, partitions=days`),
        appending(OVERWRITE, 'day > (SELECT MAX(seen) FROM {{ this }})'),
        appending(OVERWRITE, 'day > (SELECT MAX(day) FROM {{ this }} WHERE id > 0)'),
      ])
        assert.doesNotMatch((await fixed(RULE, text)).sql, /_dbt_max_partition/);
    });

    it('is fetched by dbt in its own branch', async () => {
      assert.equal(
        (await fixed(RULE, appending())).sql.split('{% if is_incremental() %}\n')[1],
        `{% set bqopt_day_query %}(SELECT MAX(day) FROM {{ this }}){% endset %}
{% set bqopt_day = execute and flags.WHICH in ['run', 'build']
  and run_query("SELECT NULLIF(FORMAT('%T', " ~ bqopt_day_query ~ "), 'NULL')").columns[0][0] %}
WHERE day > ({{ bqopt_day or bqopt_day_query }})
{% endif %}
`,
      );
    });

    it('is declared in pre_operations, for incremental runs alone', async () => {
      const declaration = '${when(incremental(), `DECLARE bqopt_day DEFAULT (SELECT MAX(day) FROM ${self()});`)}';
      assert.equal(
        (await fixed(RULE, sqlx('', SELF))).sql,
        sqlx('', 'day > bqopt_day').replace('}\n', () => `}\n\npre_operations {\n  ${declaration}\n}\n`),
      );
      const beside = async (operations) =>
        (await fixed(RULE, `${sqlx('', SELF)}pre_operations {\n  ${operations}\n}`)).sql.split('pre_operations')[1];
      assert.equal(await beside('DECLARE n INT64'), ` {\n  DECLARE n INT64\n  ---\n  ${declaration}\n}`);
      assert.equal(
        await beside('ALTER TABLE t ADD COLUMN n INT64'),
        ` {\n  ${declaration}\n  ---\n  ALTER TABLE t ADD COLUMN n INT64\n}`,
      );
      await assert.rejects(beside('DELETE ${self()} WHERE day > 0'), /must come first/);
      const quoted = await fixed(RULE, sqlx('', 'day > (SELECT MAX(day) FROM \\`a.b\\`)'));
      assert.match(quoted.sql, /DEFAULT \(SELECT MAX\(day\) FROM +\\`a\.b\\` ?\);`/);
    });

    for (const text of [
      sqlx('', SELF).replace('when(incremental(),', 'when(! incremental(), "",'),
      sqlx('', SELF).replace('when(incremental(),', 'incremental() ?').replace('`)}', '` : ""}'),
      sqlx('', '(SELECT MAX(day) FROM ${self()}) < day'),
      sqlx('')
        .replace('incremental"', 'table"')
        .replace(/\$\{when.*/, 'WHERE day IN (SELECT day FROM ${ref("days")})'),
      appending('', 'day IN (SELECT day FROM last)').replace(
        'SELECT id',
        "WITH last AS (SELECT MAX(day) AS day FROM {{ ref('days') }})\nSELECT id",
      ),
    ])
      it(`is fixed in ${text}`, () => fixed(RULE, text));

    it('is refused in a view, and where run_query cannot read it', async () => {
      const ephemeral = { 'models/days.sql': "{{ config(materialized='ephemeral') }} SELECT 1 AS day" };
      await assert.rejects(fixed(RULE, dbt("tags='x'", "day > (SELECT MAX(day) FROM {{ ref('days') }})")), /may be a view/);
      await assert.rejects(
        fixed(RULE, appending('', "day > (SELECT MAX(day) FROM {{ ref('days') }})"), { files: ephemeral }),
        /ephemeral/,
      );
    });
  });
});
