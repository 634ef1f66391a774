import assert from 'node:assert/strict';
import { configInSource } from '../../src/semantics/models/source-config';
import { lexedForConfig } from '../../src/syntax/template/model';
import { readScript } from '../../src/semantics/script';
import { findingsOf } from '../../src/service/findings';
import { fixOf } from '../../src/service/fixes';
import { edited } from '../../src/syntax/edit';

const LAYOUT = '{"field": "day", "data_type": "date"}';
const SETTINGS = `{% set settings = {"materialized": "incremental", "unique_key": "id", "partition_by": ${LAYOUT}} %}\n`;
const QUERY = 'SELECT id, day FROM d.t {% if is_incremental() %} WHERE day > CURRENT_DATE() - 3 {% endif %}';
const findingOf = (script, rule) => findingsOf(script).find((finding) => finding.rule === rule);

describe("The place of a model's config", () => {
  const TABLE = "{{ config(materialized='table') }}";
  const VIEW = TABLE.replace('table', 'view');
  for (const [where, text, materialized] of [
    ['after the query', `SELECT 1\n${TABLE}`, 'table'],
    ['in the second of two calls', `{{ config(tags='a') }} SELECT 1 ${TABLE}`, 'table'],
    ['before one in a Jinja comment', `${TABLE} SELECT 1 {# ${VIEW} #}`, 'table'],
    ['before one in a block comment', `${TABLE} SELECT 1 /* a\n${VIEW} */`, 'table'],
    ['only in a string', `SELECT '''a ${VIEW}'''`, undefined],
    ['after a block of JavaScript', 'js { const a = 1 }\nconfig { type: "table" }\nSELECT 1', 'table'],
  ])
    it(`may be ${where}`, () => assert.equal(configInSource(lexedForConfig(text)).materialized, materialized));
});

describe('A dbt config that is kept in a variable', () => {
  it('is read where it is spread into the call', () => {
    const text = `${SETTINGS}{{ config(meta=settings, **settings) }}\n${QUERY}`;
    const { materialized, partitioning, incremental } = configInSource(lexedForConfig(text));
    assert.deepEqual([materialized, partitioning.column, incremental.uniqueKey], ['incremental', 'day', ['id']]);
    assert.ok(findingOf(readScript(text), 'whole-table-merge'));
  });

  for (const [why, text] of [
    ['only passed as meta', `${SETTINGS}{{ config(meta=settings) }}`],
    ['changed later', `${SETTINGS}{{ settings.update(more) }}{{ config(**settings) }}`],
    ['set again after the query', `${SETTINGS}{{ config(**settings) }} SELECT 1 {% set settings = {} %}`],
    ['set twice', `${SETTINGS}{% if x %}{% set settings = {} %}{% endif %}{{ config(**settings) }}`],
    ['computed', `${SETTINGS.replace(' %}', ' if x else other %}')}{{ config(**settings) }}`],
  ])
    it(`stays unknown where it is ${why}`, () =>
      assert.equal(configInSource(lexedForConfig(`${text}\n${QUERY}`)).partitioning, undefined));

  it('gets its fix inside the variable', () => {
    const text = `{% set layout = ${LAYOUT} %}\n{{ config(materialized='incremental', incremental_strategy='insert_overwrite', partition_by=layout) }}\n${QUERY}`;
    const script = readScript(text);
    const fix = fixOf(script, findingOf(script, 'merged-partitions'));
    assert.equal(edited(text, fix.edits), text.replace('"day", ', '"day", "copy_partitions": true, '));
  });
});
