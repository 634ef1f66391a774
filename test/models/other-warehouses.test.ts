import assert from 'node:assert/strict';
import { readScript } from '../../src/semantics/script';
import { withSafeFixes } from '../../src/service/fixes';
import { fixesOf } from '../harness/product';
import { eachWithRepository } from '../repository/repository';

const TEST = "REGEXP_CONTAINS(page, '^/cart')";
const query = (test = TEST) => `SELECT id FROM {{ ref('clicks') }} WHERE ${test}`;
const macro = (name) => `{% macro ${name}() %}${query()}{% endmacro %}`;
const branch = (condition) => query(`{% if ${condition} %} ${TEST} {% else %} page LIKE '/cart%' {% endif %}`);

function isFixedUnasked(sql, catalog) {
  const [{ isSafe }] = fixesOf(sql, catalog).filter(({ rule }) => rule === 'simple-regex');
  assert.equal(withSafeFixes(readScript(sql, catalog), { levels: { 'simple-regex': 'info' } }).count, Number(isSafe));
  return isSafe;
}

describe('A fix in a dbt project for several warehouses', () => {
  const { write, catalog } = eachWithRepository();

  for (const sql of [
    `${query()} {% if target.type == 'snowflake' %} AND page ILIKE 'a' {% endif %}`,
    `${query()} AND {{ adapter.dispatch('is_bot')() }}`,
    branch("target.type in ('bigquery', 'duckdb')"),
    branch("target.type == 'bigquery' or var('a')"),
    branch("target.type != 'snowflake'"),
    macro('default__clicks'),
  ])
    it(`has an assumption in ${sql}`, () => assert.equal(isFixedUnasked(sql), false));

  for (const sql of [query(), branch("target.type == 'bigquery'"), branch("target.name == 'prod'"), macro('bigquery__clicks')])
    it(`has none in ${sql}`, () => assert.equal(isFixedUnasked(sql), true));

  for (const [name, isSafe] of [
    ['snowflake__day', false],
    ['day', true],
  ])
    it(`has ${isSafe ? 'none' : 'one'} in every model if the project has the macro ${name}`, async () => {
      write({ 'dbt_project.yml': 'name: acme', 'macros/a.sql': `{% macro ${name}() %}1{% endmacro %}`, 'models/m.sql': query() });
      assert.equal(isFixedUnasked(query(), await catalog(undefined, 'models/m.sql')), isSafe);
    });
});
