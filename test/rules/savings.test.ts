import assert from 'node:assert/strict';
import { catalogOf } from '../../src/catalog/metadata';
import { readScript } from '../../src/semantics/script';
import { findingsOf } from '../../src/service/findings';

const TIB = 1024 ** 4;
const columns = ['a', 'b', 'c', 'day'].map((name) => ({
  name,
  type: name === 'day' ? 'DATE' : 'INT64',
  repeated: false,
  fields: [],
}));
const table = (name, bytes, more?) => ({ path: ['p', 'd', name], type: 'TABLE', columns, bytes, rows: bytes / 32, ...more });
const byDay = (isFilterRequired) => ({ partitioning: { column: 'day', unit: 'DAY', isFilterRequired, count: 1024 } });
const catalog = catalogOf([
  table('big', 4 * TIB, byDay(false)),
  table('small', 2_000_000),
  table('guarded', 2_000_000, byDay(true)),
  table('unsized', undefined, {
    ...byDay(false),
    rows: undefined,
    columns: [...columns, ...[...'efghi'].map((name) => ({ ...columns[0], name }))],
  }),
  table('narrow', undefined, { ...byDay(false), rows: undefined }),
  table('lookup', undefined, { clustering: ['a'], rows: undefined, columns: [] }),
  table('lens', 0, { type: 'VIEW', rows: undefined }),
]);

function found(sql, rule, levels = {}, price?) {
  const findings = findingsOf(readScript(sql, catalog), { levels, isDashboard: false }, undefined, price);
  return findings.find((finding) => finding.rule === rule);
}

describe('what a finding saves', () => {
  const WRAPPED = "SELECT a FROM d.big WHERE FORMAT_DATE('%m', day) = '03'";

  it('counts only the columns that are read, at the price that is set', () => {
    assert.match(found(WRAPPED, 'unprunable-filter').message, / That saves up to 2 TiB \(\$12\.50\) per run\.$/);
    assert.match(found(WRAPPED, 'unprunable-filter', {}, 10).message, /2 TiB \(\$20\.00\)/);
    assert.match(found('SELECT * FROM d.big', 'select-star').message, /up to 4 TiB/);
  });

  it('gives no figure without a size', () => {
    for (const from of ['d.other', 'd.lens', 'd.small, d.other']) {
      const { message, severity } = found(`SELECT * FROM ${from}`, 'select-star');
      assert.deepEqual([/saves/.test(message), severity], [false, 'hint']);
    }
  });

  it('makes a small saving a hint, unless the project sets the level', () => {
    assert.equal(found('SELECT * FROM d.small', 'select-star').severity, 'hint');
    assert.equal(found('SELECT * FROM d.small', 'select-star', { 'select-star': 'error' }).severity, 'error');
  });

  it('counts for a star only the partitions that are read', () => {
    assert.match(found("SELECT * FROM d.big WHERE day = '2024-03-01'", 'select-star').message, /up to 4 GiB/);
  });

  for (const [sql, rule, severity] of [
    ['SELECT * FROM d.unsized LIMIT 9', 'select-star', 'hint'],
    ['CREATE TEMP TABLE t AS SELECT * FROM d.unsized', 'select-star', 'hint'],
    ['SELECT a FROM d.big WHERE day < DATE_SUB(@run_date, INTERVAL 2 YEAR)', 'whole-history', undefined],
    ['SELECT a FROM d.big WHERE day < DATE_SUB(@run_date, INTERVAL 1 DAY)', 'whole-history', 'info'],
    ['SELECT * FROM d.narrow', 'select-star', 'hint'],
    ['SELECT * FROM d.lookup', 'select-star', 'hint'],
    ['SELECT * FROM `d.events_*`', 'select-star', 'hint'],
    ['CREATE TEMP TABLE t AS SELECT * FROM d.big', 'select-star', 'info'],
    ['CREATE TABLE scratch.t AS SELECT u.* FROM d.big AS u JOIN d.small USING (a)', 'select-star', 'info'],
    ['CREATE TABLE d.attempts_backup AS SELECT * FROM d.big', 'select-star', 'hint'],
    ["EXPORT DATA OPTIONS (uri = 'gs://b/*') AS SELECT * FROM d.big", 'select-star', 'hint'],
    ['SELECT * FROM d.unsized TABLESAMPLE SYSTEM (1 PERCENT)', 'select-star', 'hint'],
    ['SELECT a FROM `bigquery-public-data.google_analytics_sample.ga_sessions_*`', 'unfiltered-wildcard', 'hint'],
    ['SELECT a FROM `bigquery-public-data.noaa_gsod.gsod*`', 'unfiltered-wildcard', 'warning'],
    ['SELECT a FROM d.unsized WHERE day IS NOT NULL', 'unprunable-filter', 'hint'],
    ['SELECT a FROM d.big WHERE day IS NOT NULL', 'unprunable-filter', 'warning'],
  ])
    it(`gives ${rule} the level ${severity} in ${sql}`, () => assert.equal(found(sql, rule)?.severity, severity));

  it('makes a sort a hint unless its table is known to be large', () => {
    const sorting = (from) => found(`SELECT SUM(a) FROM (SELECT a FROM ${from} ORDER BY a)`, 'needless-order-by').severity;
    assert.deepEqual(['d.small', 'd.big', 'd.other', 'd.lens'].map(sorting), ['hint', 'info', 'hint', 'hint']);
  });

  it('keeps the warning for a query that BigQuery rejects', () => {
    assert.equal(found(WRAPPED.replace('big', 'guarded'), 'unprunable-filter').severity, 'warning');
  });
});
