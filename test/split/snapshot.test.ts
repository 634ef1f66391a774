import assert from 'node:assert/strict';
import { isDeepStrictEqual } from 'node:util';
import { catalogOf } from '../../src/catalog/metadata';
import { assertJudgedSame } from '../harness/judged';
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
    [`${PAIRS} SELECT * ${FROM}`, 'snapshot'],
    `${PAIRS} SELECT j.amount ${FROM} ORDER BY amount * c.paid + c.id`,
    `${PAIRS} SELECT j.id + 4 AS amount ${FROM} ORDER BY c.paid * 10 - amount * 2`,
    `${PAIRS} SELECT -j.amount AS amount, amount AS plain ${FROM} ORDER BY IFNULL(amount, 0)`,
    `${PAIRS} SELECT j.id, SUM(c.paid) AS due ${FROM} GROUP BY j.id ORDER BY due - COUNT(*)`,
    `${PAIRS} SELECT c.id, IF(c.id = 2, NULL, IF(c.id = 3, [], [1])) AS list ${FROM} ORDER BY ARRAY_LENGTH(list), 1 DESC`,
    `DECLARE paid INT64 DEFAULT 0; ${PAIRS} SELECT j.id ${FROM} ORDER BY -paid, j.id`,
    'SELECT a.id, COUNT(*) AS n FROM d.debit a JOIN d.debit b ON a.id <= b.id GROUP BY 1 HAVING n < (SELECT COUNT(*) FROM d.credit) ORDER BY MAX(b.id) - a.id',
  ]);
});

describe('A query is refused where the snapshot would change it:', () => {
  for (const [sql, message] of [
    [`${LATER} ORDER BY gap |> LIMIT 1`, /pipe syntax/],
    [`${PAIRS} FROM j |> JOIN d.credit USING (id) |> AGGREGATE SUM(paid) AS due DESC GROUP BY id`, /pipe syntax/],
    [`${PAIRS} SELECT STRUCT(-paid AS amount).* FROM j JOIN d.credit USING (id) ORDER BY amount`, /sorted by `amount`/],
    [
      `${PAIRS} SELECT IF(id = 1, NULL, [id]) AS list FROM j UNION ALL SELECT [] FROM d.credit ORDER BY list IS NULL`,
      /sorted by/,
    ],
    [
      'SELECT a.id AS paid, b.paid AS id FROM d.debit a, d.credit b QUALIFY RANK() OVER (ORDER BY a.amount) < (SELECT COUNT(*) FROM d.log) ORDER BY paid + a.amount',
      /sorted by/,
    ],
    ['SELECT a.id FROM APPENDS(TABLE d.debit) a JOIN d.credit b ON a.id = b.id', /`APPENDS` cannot run/],
  ])
    it(sql, () => assert.rejects(splitText(sql), { code: 'snapshot', message }));
});

describe("A second join, now inside the first script's transaction, splits too:", () => {
  for (const sql of [`${LATER} ORDER BY c.paid`, `INSERT d.log ${LATER}`, `CREATE OR REPLACE TABLE d.log AS ${LATER}`]) {
    it(sql, async () => {
      const { script, dataset, equivalent } = await evaluated(BANK, sql);
      const last = script.lastIndexOf('JOIN d.credit');
      const second = await splitText(`${script.slice(0, last)}§${script.slice(last)}`);
      assert.equal(second.script.match(/^ *WHILE /gm).length, 2);
      assert.equal((await assertJudgedSame(dataset, equivalent, second.script)).kind, 'same');
    });
  }

  it('unless its result is a permanent table', () =>
    assert.rejects(
      splitText(`BEGIN TRANSACTION; BEGIN ${GAPS}; EXCEPTION WHEN ERROR THEN ROLLBACK; END; COMMIT`, { destination: 'd.out' }),
      { code: 'open-transaction' },
    ));
});

it('A sort in parentheses stays under an outer LIMIT', async () =>
  assert.match(
    (await splitText(`${PAIRS} (SELECT j.id FROM j, d.credit c ORDER BY c.paid) LIMIT 2`)).script,
    /ORDER BY c.paid\) LIMIT 2/,
  ));

it('The check of variables does not read the clock before it is set', async () => {
  const { script } = await splitText(
    'DECLARE n INT64; SELECT a.id FROM d.debit a FOR SYSTEM_TIME AS OF CURRENT_TIMESTAMP(), d.credit b WHERE a.id > n',
  );
  assert.doesNotMatch(script.slice(0, script.indexOf('SET bqopt_now')), /AS OF bqopt_now/);
  assert.match(script, /AS OF bqopt_now/);
});

describe('The header of a script', () => {
  const columns = [{ name: 'id', type: 'INT64', repeated: false, fields: [] }];
  const table = (name, type) => ({ path: ['p', 'd', name], type, bytes: 1e9, columns, lacksColumns: true });
  const headerOf = async (sql, type = 'TABLE') => {
    const { summary } = await splitText(sql, { catalog: catalogOf([table('debit', 'TABLE'), table('credit', type)]) });
    return Object.values(summary).flat().join(' ');
  };
  it('names a table that two statements scan', async () => {
    assert.match(await headerOf(`${PAIRS} SELECT j.id FROM j, d.debit`), /More than one statement scans `d.debit`/);
    assert.doesNotMatch(await headerOf(GAPS), /More than one|transaction/);
  });
  it('does not price a materialized view by its own size, which a transaction does not read', async () =>
    assert.match(
      await headerOf(GAPS, 'MATERIALIZED_VIEW'),
      /no size is known for `b`.*`d.credit` will be billed for its base tables/,
    ));
  it('says what a transaction costs a MERGE and a search', async () => {
    assert.match(await headerOf(`MERGE d.log t USING (${GAPS}) s ON t.id = s.id WHEN MATCHED THEN DELETE`), /recently streamed/);
    assert.match(await headerOf(`${GAPS} WHERE SEARCH(a, 'x')`), /no search index/);
  });
  it('says that an external table is outside the snapshot', async () =>
    assert.match(await headerOf(GAPS, 'EXTERNAL'), /the files of `d.credit` must not change/));
});

describe('A script that must fail reads no rows first:', () => {
  const BY_ID = 'PARTITION BY RANGE_BUCKET(id, GENERATE_ARRAY(0, 9, 1))';
  const TOTALS = 'SELECT a.id, COUNT(*) AS gap FROM d.debit a, d.credit b GROUP BY 1';
  for (const [why, more, head, error] of [
    [
      'the destination is partitioned',
      `CREATE TABLE d.out (id INT64) ${BY_ID}`,
      'CREATE OR REPLACE TABLE d.out',
      /Cannot replace d.out: .*partition/i,
    ],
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

  it('a star gives a name twice', async () => {
    const { script } = await splitText(`${PAIRS} SELECT * FROM j, d.credit`);
    const beforeStatement = (text) => assert.ok(!/\bFROM\b/.test(text) || text.endsWith('LIMIT 0'), text);
    await assert.rejects(runScript(await datasetOf(BANK), script, { beforeStatement }), /duplicate name id/);
  });

  it('and a replaced destination gets the options and tags of its statement', async () => {
    const old = `${BANK} CREATE TABLE d.out (id INT64) OPTIONS (tags = [('p/level', 'public')])`;
    const sql = `CREATE OR REPLACE TABLE d.out OPTIONS (description = 'Gaps', tags = [('p/level', 'secret')]) AS ${GAPS}`;
    const { outcome } = await evaluated(old, sql);
    assert.match(JSON.stringify(outcome.tables['d.out'].options), /Gaps.*secret/);
  });
});
