import assert from 'node:assert/strict';
import { isDeepStrictEqual } from 'node:util';
import { catalogOf } from '../../src/catalog/metadata';
import { splitText } from '../harness/product';
import { datasetOf, endsInOrderBy, runScript } from '../judge/judge';
import { evaluated, itKeepsResults } from './judged';

const BANK = `
  CREATE TABLE d.debit AS SELECT id, id * 10 AS amount FROM UNNEST([1, 2, 3]) AS id;
  CREATE TABLE d.credit AS SELECT id, id * 10 AS paid FROM UNNEST([1, 2, 3]) AS id;
  CREATE TABLE d.log (id INT64, gap INT64);
  CREATE FUNCTION d.top() AS ((SELECT MAX(paid) FROM d.credit));`;
/** It keeps the two tables in balance, so every gap is 0 at any one moment. */
const TRANSFER = 'UPDATE d.debit SET amount = amount + 1 WHERE TRUE; UPDATE d.credit SET paid = paid + 1 WHERE TRUE';
const GAPS = 'SELECT a.id, a.amount - b.paid AS gap FROM d.debit a JOIN d.credit b ON a.id = b.id';
const PAIRS = 'WITH j AS (SELECT a.id, a.amount FROM d.debit a §JOIN d.debit b ON a.id = b.id)';
const LATER = `${PAIRS} SELECT j.id, j.amount - c.paid AS gap FROM j JOIN d.credit c ON c.id = j.id`;

describe('A write between any two statements gives the result of one moment:', () => {
  for (const [sql, options] of [
    [GAPS],
    [GAPS, { strategy: 'key' }],
    [`INSERT d.log ${GAPS}`],
    [`${LATER} ORDER BY c.paid DESC`],
    [LATER, { destination: 'd.result' }],
    [`CREATE OR REPLACE TABLE d.log AS ${LATER}`],
    [`INSERT d.log ${LATER}`],
    [`DECLARE n INT64; SET n = (SELECT SUM(gap) FROM (${LATER})); SELECT n`],
    ['SELECT a.id, a.amount - d.top() AS gap FROM d.debit a JOIN d.debit b ON a.id = b.id'],
    [
      'CREATE TEMP FUNCTION top() AS ((SELECT MAX(paid) FROM d.credit)); SELECT a.amount - top() AS gap FROM d.debit a, d.debit b',
    ],
  ]) {
    it(sql, async () => {
      const { script, dataset, outcome } = await evaluated(BANK, sql, options);
      const output = ({ result, tables }) => [result, tables['d.result'], tables['d.log']];
      const isOrdered = await endsInOrderBy(sql.replace('§', ''));
      let writes = 0;
      for (let nth = 1, count = 1; nth <= count; nth++) {
        count = 0;
        const beforeStatement = (text, run) => /\bFROM\b/.test(text) && ++count === nth && ++writes && run(TRANSFER);
        const actual = await runScript(dataset, script, { isOrdered, beforeStatement });
        assert.ok(isDeepStrictEqual(output(actual), output(outcome)), `torn by a write before read ${nth}`);
      }
      assert.ok(writes > 3);
    });
  }

  it('and one statement that reads needs no transaction', async () =>
    assert.doesNotMatch((await splitText('SELECT a.id FROM d.debit a, d.debit b')).script, /TRANSACTION/));
});

describe('A result that waits for the end of the transaction keeps its names and order:', () => {
  const FROM = 'FROM j JOIN d.credit c ON c.id >= j.id';
  itKeepsResults(BANK, [
    `${PAIRS} SELECT j.id, c.id, c.paid + 1 ${FROM} ORDER BY 3 DESC, 1`,
    `${PAIRS} SELECT j.id AS n ${FROM} ORDER BY c.paid DESC, n LIMIT 4`,
    `${PAIRS} SELECT j.id, SUM(c.paid) ${FROM} GROUP BY j.id ORDER BY SUM(c.paid)`,
    `${PAIRS} SELECT j.id ${FROM} GROUP BY j.id ORDER BY COUNT(*)`,
    `${PAIRS} SELECT DISTINCT c.paid ${FROM} ORDER BY c.paid DESC`,
    `${PAIRS} SELECT j.* ${FROM} ORDER BY c.paid, j.id DESC`,
    `(${PAIRS} SELECT id FROM j UNION ALL SELECT paid FROM d.credit ORDER BY -id)`,
    [`${PAIRS} SELECT c.*, c.* ${FROM}`, 'snapshot'],
    'SELECT a.id, COUNT(*) AS n FROM d.debit a JOIN d.debit b ON a.id <= b.id GROUP BY 1 HAVING n < (SELECT COUNT(*) FROM d.credit) ORDER BY MAX(b.id) - a.id',
  ]);
});

describe('The header of a script', () => {
  const table = (name, type) => ({ path: ['p', 'd', name], type, bytes: 1e9, columns: [], lacksColumns: true });
  const headerOf = async (sql, type = 'TABLE') => {
    const { summary } = await splitText(sql, { catalog: catalogOf([table('debit', 'TABLE'), table('credit', type)]) });
    return Object.values(summary).flat().join(' ');
  };
  it('names a table that two statements scan', async () => {
    assert.match(await headerOf(`${PAIRS} SELECT j.id FROM j, d.debit`), /More than one statement scans `d.debit`/);
    assert.doesNotMatch(await headerOf(GAPS), /More than one|transaction/);
  });
  it('does not price a materialized view by its own size, which a transaction does not read', async () =>
    assert.match(await headerOf(GAPS, 'MATERIALIZED_VIEW'), /no size is known for `b`.*`d.credit` will bill the tables beneath/));
  it('says that an external table is outside the snapshot', async () =>
    assert.match(await headerOf(GAPS, 'EXTERNAL'), /the files of `d.credit` must not change/));
});

describe('A script that must fail reads no rows first:', () => {
  const BY_ID = 'PARTITION BY RANGE_BUCKET(id, GENERATE_ARRAY(0, 9, 1))';
  const TOTALS = 'SELECT a.id, COUNT(*) AS gap FROM d.debit a, d.credit b GROUP BY 1';
  for (const [why, more, head, error] of [
    ['the destination is partitioned', `CREATE TABLE d.out (id INT64) ${BY_ID}`, 'CREATE OR REPLACE TABLE d.out', /partition/i],
    ['the destination is not', 'CREATE TABLE d.out (id INT64)', `CREATE OR REPLACE TABLE d.out ${BY_ID}`, /partition/i],
    ['the destination exists', 'CREATE TABLE d.out (id INT64)', 'CREATE TABLE d.out', /Already Exists/],
    ['a work table is left over', 'CREATE TABLE d.bqopt_work_out (id INT64)', 'CREATE OR REPLACE TABLE d.out', /Already Exists/],
    ['a twin is left over', 'CREATE TABLE d.bqopt_twin_out (id INT64)', 'CREATE OR REPLACE TABLE d.out', /Already Exists/],
  ]) {
    it(why, async () => {
      const dataset = await datasetOf(`${BANK} ${more}`);
      const { tables } = await runScript(dataset, 'SELECT 1');
      for (const query of [GAPS, TOTALS]) {
        const { script } = await splitText(`${head} AS ${query}`);
        const reads = [];
        const beforeStatement = (text) => /\bFROM\b/.test(text) && !text.endsWith('LIMIT 0') && reads.push(text);
        await assert.rejects(runScript(dataset, script, { beforeStatement }), error);
        assert.deepEqual(reads, []);
        const caught = await runScript(dataset, `BEGIN ${script}\nEXCEPTION WHEN ERROR THEN SELECT 1; END`);
        assert.deepEqual(caught.tables, tables);
      }
    });
  }

  it('and a replaced destination gets the options and tags of its statement', async () => {
    const old = `${BANK} CREATE TABLE d.out (id INT64) OPTIONS (tags = [('p/level', 'public')])`;
    const sql = `CREATE OR REPLACE TABLE d.out OPTIONS (description = 'Gaps', tags = [('p/level', 'secret')]) AS ${GAPS}`;
    const { outcome } = await evaluated(old, sql);
    assert.match(JSON.stringify(outcome.tables['d.out'].options), /Gaps.*secret/);
  });
});
