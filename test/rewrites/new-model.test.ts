import assert from 'node:assert/strict';
import { Template } from '@huggingface/jinja';
import { edited } from '../../src/syntax/edit';
import { assertJudgedSame } from '../harness/judged';
import { datasetOf } from '../judge/judge';
import { eachWithRepository } from '../repository/repository';

const TABLES = `CREATE TABLE d.t (k INT64, x INT64, day INT64);
  INSERT d.t VALUES (1, 1, 1), (1, 9, 2), (2, 3, 2), (2, 3, 2), (NULL, 8, 3), (3, NULL, 3), (4, 20, 1), (5, 7, 3);
  CREATE TABLE d.m_alias (k INT64, day INT64); INSERT d.m_alias VALUES (1, 1)`;
const MACROS = `{% macro doubled(model) %}2 * {{ model }}{% endmacro %}
{% macro recent() %}{{ watermark() }}{% endmacro %}
{% macro watermark() %}(SELECT MAX(day) FROM {{ this }}){% endmacro %}
{% macro in_vault() %}{{ config(schema='vault') }}{% endmacro %}
{% macro in_kept() %}k IN (SELECT k FROM kept){% endmacro %}`;
const PROJECT = { 'dbt_project.yml': 'name: acme', 'macros/all.sql': MACROS };
const SOURCE = "{{ source('d', 't') }}";
const totals = (rest = '', x = 'x', from = SOURCE) => `totals AS (SELECT k, SUM(${x}) AS x FROM ${from} ${rest} GROUP BY k)`;
const READS = '\nSELECT k, x FROM totals WHERE x >= (SELECT AVG(x) FROM totals) AND x <= (SELECT MAX(x) FROM totals)';
const INCREMENTAL = "{{ config(materialized='incremental') }}\n";
const RUNS = [{ exists: true }, { exists: false }, { exists: true, isFullRefresh: true }];

/** As dbt renders the model `m`, or the new one, which is never incremental. */
function rendered(text, name, { exists, isFullRefresh = false }) {
  const config = { materialized: 'incremental', full_refresh: null };
  const table = (_, schema, alias) => `${schema}.${alias}`;
  return new Template(MACROS + text).render({
    config: () => '',
    source: (schema, alias) => `${schema}.${alias}`,
    ref: (model) => model,
    this: name === 'm' ? 'd.m_alias' : name,
    is_incremental: () => name === 'm' && exists && !isFullRefresh,
    execute: true,
    model: { package_name: 'acme' },
    graph: { nodes: { 'model.acme.m': { database: 'p', schema: 'd', alias: 'm_alias', config } } },
    flags: { FULL_REFRESH: isFullRefresh },
    api: { Relation: { create: table } },
    adapter: { get_relation: (...path) => (exists && table(...path) === 'd.m_alias' ? { type: 'table' } : null) },
  });
}

/** The settings that a model's `config` calls give it, if every `var` has this value. */
function settingsOf(text, value) {
  const settings = {};
  const config = (given) => {
    for (const [key, setting] of given) settings[key] = setting.value;
    return '';
  };
  new Template(text).render({ config, var: () => value, source: () => 't' });
  return settings;
}

describe('Moving a CTE to a model of its own', () => {
  const { write, read } = eachWithRepository();
  const moved = async (text, files = PROJECT, path = 'models/m.sql') => {
    write(files);
    const file = await read(text, path);
    const start = text.indexOf('totals AS');
    const { offers, refusals } = file.rewrites({ name: 'store-cte', range: { start, end: start }, isAtCursor: true });
    const [offer] = offers;
    return { ...offer, after: offer && edited(text, [offer.edit]), refusal: refusals[0]?.message };
  };

  for (const [name, text] of Object.entries({
    'the CTEs that it reads, one of them read by the rest too': `WITH a AS (SELECT * FROM ${SOURCE}), b AS (SELECT * FROM a WHERE day > 1), ${totals('', 'x', 'b')} ${READS} AND k IN (SELECT k FROM a)`,
    'no space after the commas': `WITH a AS (SELECT * FROM ${SOURCE}),b AS (SELECT * FROM a),${totals('', 'x', 'b')} ${READS}`,
    'is_incremental() and this': `WITH ${totals('{% if is_incremental() %} WHERE day > (SELECT MAX(day) FROM {{ this }}) {% else %} WHERE day < 3 {% endif %}')} ${READS}`,
    'variables that are set in branches, and from one another': `{% set first = 1 %}{% set unused = this %}
      {% if is_incremental() %}{% set least = first + 1 %}{% else %}{% set least = first %}{% endif %}
      {% set filter %} day >= {{ least }} {% endset %} WITH ${totals('WHERE {{ filter }}')} {% set filter = 'FALSE' %} ${READS}`,
    'a variable that changes between two CTEs': `{% set n = 1 %} WITH a AS (SELECT * FROM ${SOURCE} WHERE day > {{ n }}), {% set n = 5 %} ${totals('', 'x * {{ n }}', 'a')} ${READS} AND x > {{ n }}`,
    'a loop in it, and one that fills a variable': `{% set ns = namespace(n=0) %}{% for i in [1, 2] %}{% set ns.n = ns.n + i %}{% endfor %}
      WITH ${totals('', '{% for i in [1, 2] %} x * {{ i }} + {% endfor %} {{ ns.n }}')} ${READS}`,
    'a CTE that only another branch reads': `WITH other AS (SELECT * FROM ${SOURCE} WHERE day = 2), ${totals('', 'x', `{% if is_incremental() %} ${SOURCE} {% else %} other {% endif %}`)} ${READS}`,
    'a CTE that only a macro reads': `WITH kept AS (SELECT 1 AS k UNION ALL SELECT 2), ${totals('WHERE {{ in_kept() }}', "{{ doubled('x') }}")} ${READS}`,
    'a WITH of its own, and comments': `WITH\n-- The rows.\na AS (SELECT * FROM ${SOURCE}), -- Totals.\ntotals AS (WITH b AS (SELECT * FROM a) SELECT k, SUM(x) AS x FROM b GROUP BY k -- by key\n) ${READS}`,
  }))
    it(`gives the same rows in each kind of run, with ${name}`, async () => {
      const { after, newFile, refusal } = await moved(INCREMENTAL + text);
      assert.equal(newFile?.name, 'm__totals.sql', refusal);
      assert.doesNotMatch(after, /SUM\(/);
      const dataset = await datasetOf(TABLES);
      for (const run of RUNS) {
        const both = `CREATE TEMP TABLE m__totals AS ${rendered(newFile.text, 'm__totals', run)};\n${rendered(after, 'm', run)}`;
        assert.equal((await assertJudgedSame(dataset, rendered(text, 'm', run), both)).kind, 'same');
      }
    });

  for (const [text, reason] of [
    [`WITH ${totals('WHERE day > {{ recent() }}')}`, /macro `watermark` uses `this`/],
    [`WITH ${totals("WHERE day > {{ config.get('least') }}")}`, /`config` would refer to the new model/],
    [`WITH ${totals('WHERE day > _dbt_max_partition')}`, /exists only while/],
    [`WITH {% if var('a') %} ${totals()} {% else %} ${totals('WHERE k > 1')} {% endif %}`, /Jinja branch or loop/],
    [`WITH ${totals('{% set n = 1 %}')}, b AS (SELECT {{ n }})`, /sets a variable/],
    [`{{ config(sql_header='SET @@time_zone = "Asia/Tokyo";') }} WITH ${totals()}`, /sql_header/],
    [`{{ config(incremental_strategy='microbatch') }} WITH ${totals()}`, /batch/],
    [`{% set n = run_query('DELETE FROM d.log WHERE TRUE') %} WITH ${totals('WHERE day > {{ n }}')}`, /would run twice/],
    [`{% set home = this.schema %}{{ config(schema=home) }} WITH ${totals()}`, /model's `schema` is set by Jinja that cannot/],
    [`{{ config(schema=model.name ~ '_core') }} WITH ${totals()}`, /model's `schema` is set by Jinja that cannot/],
    [
      `{% if var('a') %}{% do config(enabled=false) %}{% endif %} WITH ${totals()}`,
      /model's `enabled` is set by Jinja that cannot/,
    ],
    [`{% macro home() %}{{ config(schema='a') }}{% endmacro %} WITH ${totals()}`, /model's `schema` is set by Jinja that cannot/],
    [
      `{% if model.name == 'm' %}{{ config(enabled=false) }}{% endif %} WITH ${totals()}`,
      /model's `enabled` is set by Jinja that cannot/,
    ],
    [`{{ config(**settings()) }} WITH ${totals()}`, /model's `config` is set by Jinja that cannot/],
    [`{{ config(settings('daily')) }} WITH ${totals()}`, /model's `config` is set by Jinja that cannot/],
    [
      `{% set all = settings() %}{{ config(tags=['a'], **all) }} WITH ${totals()}`,
      /model's `config` is set by Jinja that cannot/,
    ],
    [`{{ in_vault() }} WITH ${totals()}`, /model's `schema` is set by Jinja that cannot/],
    [`WITH {{ imports('t') }}, ${totals('', 'x', 't')}`, /may be a CTE that a template generates/],
    [`WITH ${totals('', 'x').replace('SELECT k,', 'SELECT k, k + 1,')}`, /column 2 has no name/],
  ])
    it(`refuses ${text}`, async () => assert.match((await moved(INCREMENTAL + text + READS)).refusal, reason));

  for (const head of [
    "{% set home = var('a') ~ '_core' %}{{ config(schema=home, cluster_by='k') }}{% set home = 'other' %}",
    "{% if var('a') %}{{ config(schema='one', cluster_by='k') }}{% else %}{{ config(schema='two', enabled=false) }}{% endif %}",
    "{% if var('a') %}{{ config(cluster_by='k') }}{% else %}{{ config(schema='two') }}{% endif %}",
    "{{ config(schema='one') }}{% if var('a') %}{% set home = 'two' %}{{ config(schema=home) }}{% endif %}",
  ])
    it(`builds the new model in the same dataset, with ${head}`, async () => {
      const text = `${INCREMENTAL}${head}\nWITH ${totals()} ${READS}`;
      const { newFile, refusal } = await moved(text);
      assert.equal(refusal, undefined);
      for (const value of ['my', '']) {
        const { schema, enabled } = settingsOf(text, value);
        const made = settingsOf(newFile.text, value);
        assert.deepEqual([made.schema, made.enabled, made.materialized, made.cluster_by], [schema, enabled, 'table', undefined]);
      }
    });

  it('writes a model with the comments, the tags and the line ends of the first', async () => {
    const text = `{{ config(materialized='table', tags=['daily'], cluster_by='k', post_hook='x') }}
WITH
  -- Paid only.
  paid AS (SELECT * FROM {{ ref('t') }}),
  ${totals('', 'x', 'paid')}${READS}\n`;
    const { after, newFile } = await moved(text.replaceAll('\n', '\r\n'));
    assert.doesNotMatch(after, /paid/i);
    assert.deepEqual(newFile.text.split('\r\n'), [
      "{{ config(materialized='table', tags=['daily']) }}",
      '',
      'WITH',
      '  -- Paid only.',
      "  paid AS (SELECT * FROM {{ ref('t') }}),",
      '',
      `  ${totals('', 'x', 'paid')}`,
      '',
      'SELECT * FROM totals',
      '',
    ]);
  });

  for (const [name, isRefused] of Object.entries({ m: true, m_v2: true, m_old: true, other_v2: false }))
    it(`${isRefused ? 'refuses' : 'takes'} ${name}, beside a model with versions`, async () => {
      const yaml = 'models:\n  - name: m\n    versions:\n      - v: 1\n        defined_in: m_old\n      - v: 2\n      - v: 3';
      const text = `${INCREMENTAL} WITH ${totals('WHERE day > (SELECT MAX(day) FROM {{ this }})')} ${READS}`;
      const { refusal } = await moved(text, { ...PROJECT, 'models/schema.yml': yaml }, `models/${name}.sql`);
      assert.match(refusal ?? '', isRefused ? /has versions/ : /^$/);
    });

  it("takes no other model's name, nor the partitions of its folder", async () => {
    const { newFile } = await moved(`${INCREMENTAL} WITH ${totals()} ${READS}`, {
      'dbt_project.yml': 'name: acme\nmodels:\n  acme:\n    +partition_by: {field: day}\n    +contract: {enforced: true}',
      'models/other/M__totals.py': '',
      'seeds/m__totals_2.csv': '',
    });
    assert.equal(newFile.name, 'm__totals_3.sql');
    assert.match(newFile.text, /partition_by=none.*contract=\{'enforced': false\}/);
  });

  it('gives it the dataset that YAML gives to this model alone', async () => {
    const withConfig = (config) =>
      moved(`WITH ${totals()} ${READS}`, {
        'dbt_project.yml': 'name: acme\nmodels:\n  acme:\n    +group: all\n    m:\n      +database: vault',
        'models/schema.yml': `models:\n  - name: m\n    config: ${config}`,
      });
    const { newFile } = await withConfig('{schema: private, tags: [daily]}');
    assert.match(newFile.text, /config\(materialized='table', database="vault", schema="private", tags=\["daily"\]\)/);
    const templated = await withConfig(`{schema: "{% if var('a') %}{{ var('a') }}_{% endif %}core"}`);
    assert.equal(settingsOf(templated.newFile.text, 'my').schema, 'my_core');
    assert.equal(settingsOf(templated.newFile.text, '').schema, 'core');
    assert.match((await withConfig(`{enabled: "{{ var('a') }}"}`)).refusal, /`enabled`/);
    assert.match((await withConfig('{sql_header: "SET @@time_zone = x;"}')).refusal, /sql_header/);
    assert.match((await withConfig('{grant_access_to: [{dataset: d}]}')).refusal, /authorized view/);
  });

  it('stores no CTE that has its required partition filter from its readers', async () => {
    const files = {
      ...PROJECT,
      'models/t.sql': "{{ config(materialized='table', partition_by={'field': 'day'}, require_partition_filter=true) }} SELECT 1",
    };
    const filtered = (filter) => moved(`WITH ${totals(filter, 'x', "{{ ref('t') }}")} ${READS}`, files);
    assert.match((await filtered('WHERE x > 0')).refusal, /requires a partition filter/);
    assert.ok((await filtered("WHERE day = '2024-01-01'")).newFile);
  });

  it('takes along a change to a list under another name', async () => {
    const tags = "{% set limits = {'days': []} %}\n{% set days = limits.days %}\n{% do days.append(1) %}";
    const { newFile } = await moved(`${tags}\nWITH ${totals("WHERE day IN ({{ limits.days | join(',') }})")} ${READS}`);
    assert.ok(newFile.text.includes(tags), newFile.text);
  });

  it('stores no rows of a view that keeps some from its readers', async () => {
    const files = { ...PROJECT, 'macros/mine.sql': '{% macro is_mine() %}owner = SESSION_USER(){% endmacro %}' };
    const text = `WITH ${totals('WHERE {{ is_mine() }}')} ${READS}`;
    assert.match((await moved(text, files)).refusal, /SESSION_USER/);
    assert.ok((await moved(INCREMENTAL + text, files)).newFile);
  });

  it('says what it assumes of a view and of a macro that it cannot read', async () => {
    const { assumes } = await moved(`WITH ${totals('WHERE {{ vendor.recent() }}')} ${READS}`);
    assert.match(assumes.join(' '), /`vendor.recent` uses neither `this`[^]*is a view, it no longer shows current data/);
  });

  it('takes the CTE of a Dataform view, with its dataset and the JavaScript that it uses', async () => {
    const view = (filter) =>
      `config { type: "view", name: "v", schema: "d" }\njs { const least = 2; }\nWITH ${totals(filter, 'x', '${ref("t")}')}${READS}`;
    const inDataform = (filter) => moved(view(filter), { 'workflow_settings.yaml': '' }, 'definitions/m.sqlx');
    const { after, newFile } = await inDataform('WHERE day >= ${least}');
    assert.match(newFile.text, /^config \{\n {2}type: "table",\n {2}schema: "d"\n\}\n\njs \{ const least = 2; \}/);
    const compiled = (text) =>
      text
        .replace(/^[^]*?js \{.*\}/, '')
        .replace('${ref("t")}', 'd.t')
        .replace('${least}', '2')
        .replace('${ref("m__totals")}', 'm__totals');
    const both = `CREATE TEMP TABLE m__totals AS ${compiled(newFile.text)};${compiled(after)}`;
    assert.equal((await assertJudgedSame(await datasetOf(TABLES), compiled(view('WHERE day >= ${least}')), both)).kind, 'same');
    assert.match((await inDataform("WHERE '${name()}' = 'v'")).refusal, /would refer to the new model/);
    const stored = view('').replace('name:', 'materialized: true, name:');
    assert.match((await moved(stored, {}, 'definitions/m.sqlx')).refusal, /materialized view/);
  });
});
