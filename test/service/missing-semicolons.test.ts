import assert from 'node:assert/strict';
import { NO_TABLES } from '../../src/catalog/metadata';
import { plannedDryRuns } from '../../src/bigquery/dry-run/request';
import { attemptAt, sitesIn } from '../../src/rewrites/attempts';
import { Refusal } from '../../src/rewrites/refusal';
import { withStatementEnds } from '../../src/rewrites/statement-ends';
import { rereadScript } from '../../src/semantics/reread';
import { readScript, unendedIn } from '../../src/semantics/script';
import { semanticsOf } from '../../src/semantics/semantics';
import { findingsOf } from '../../src/service/findings';
import { splitAt } from '../../src/service/splits';
import { edited } from '../../src/syntax/edit';
import { textOf } from '../../src/syntax/range';

const kindsOf = ({ units }) => units.map(({ statement }) => statement.kind);
const textsOf = ({ text, statements }) => statements.map((statement) => textOf(text, statement));
const [BEFORE, AFTER] = ['SELECT 1 FROM d.before', 'SELECT 2 FROM d.after'];
const between = (sql) => `${BEFORE} -- one\n\n${sql} -- two\n${AFTER}`;

describe('Queries with no `;` between them', () => {
  const queries = [
    'SELECT * FROM d.t',
    'with a as (select * from d.u) select * from a',
    'CREATE TABLE d.v AS SELECT x FROM d.t, UNNEST(xs) AS x',
    'WITH RECURSIVE a AS (SELECT 1 AS n) SELECT n FROM a',
    'SELECT * FROM d.a',
  ];
  const file = queries.join(' -- a note\r\n  ');

  it('are read separately', () => assert.deepEqual(textsOf(readScript(file)), queries));

  it('get their findings, and one hint for the file', () => {
    const findings = findingsOf(readScript(file));
    const hints = findings.filter(({ rule }) => rule === 'unread-statement');
    assert.deepEqual(
      hints.map((hint) => textOf(file, hint)),
      ['with'],
    );
    assert.match(hints[0].message, /reject this file as a whole/);
    assert.equal(findings[0].rule, 'select-star');
  });

  it('are sent to a dry run one at a time', () => {
    assert.deepEqual(
      plannedDryRuns(readScript(file)).map(({ request }) => request.sql.text),
      queries.map((sql) => sql.replace('CREATE TABLE d.v AS ', '')),
    );
  });

  for (const sql of [
    'SELECT 1 SELECT 2',
    'SELECT a FROM t GROUP BY a\nWITH ROLLUP',
    'FROM t\nSELECT a',
    'CREATE TABLE d.t (a INT64)\nSELECT 1',
    'CREATE TEMP TABLE t AS SELECT 1 AS a\nSELECT a FROM t',
    'DECLARE a INT64\nSELECT a',
    'WITH a AS (SELECT 1), b AS (SELECT 2) SELECT * FROM a\nSELECT 3\nSELECT * FROM B',
    ...['d.t, a', '(a JOIN d.t USING (k))', 'd.f(TABLE a)'].map(
      (from) => `WITH a AS (SELECT 1 AS k) SELECT 1\nSELECT 2 FROM ${from}`,
    ),
    'BEGIN\nSELECT 1\nSELECT 2;\nEND',
    "SELECT 1 FROM {{ ref('a') }}\nSELECT 2",
    'SELECT 1 FROM `{{ project }}.d.t`\nSELECT 2',
    'config { type: "table" }\nSELECT 1\nSELECT 2',
    'SELECT 1 FROM {table}\nSELECT 2',
  ])
    it(`stay unread: ${JSON.stringify(sql)}`, () => assert.ok(kindsOf(readScript(sql)).includes('unread')));

  it('stay unread in a model without a template expression, also after an edit', () => {
    const catalog = { ...NO_TABLES, config: () => ({}) };
    const text = (gap) => `SELECT 1${gap}\nSELECT 2; ${BEFORE}; ${AFTER}`;
    assert.equal(kindsOf(readScript(text(''), catalog))[0], 'unread');
    assert.equal(kindsOf(rereadScript(readScript(text(';'), catalog), text(''), catalog))[0], 'unread');
  });

  it('are not one script with a scratch table', () => {
    const rulesOf = (end) =>
      findingsOf(readScript(`CREATE TABLE d.s AS SELECT 1 AS a${end}\nSELECT a FROM d.s;\nDROP TABLE d.s`)).map(
        ({ rule }) => rule,
      );
    assert.deepEqual([rulesOf(';'), rulesOf('')], [['scratch-table'], ['unread-statement']]);
  });

  it('are not one script that scans a table twice', () => {
    const build = (name) =>
      `CREATE TABLE d.${name} AS SELECT k, COUNT(*) AS n FROM d.t WHERE event_date = '2026-01-01' GROUP BY k`;
    const repeats = (end) =>
      findingsOf(readScript(`${build('a')}${end}\n${build('b')}`)).some(({ rule }) => rule === 'repeated-scan');
    assert.deepEqual([repeats(';'), repeats('')], [true, false]);
  });

  /** The neighbours must be intact, and what lies between them must be what the query alone becomes. */
  const assertSameAsAlone = (alone, inFile) => {
    const [own, script] = [readScript(alone), readScript(inFile)];
    assert.deepEqual(textsOf(script), [BEFORE, ...textsOf(own), AFTER]);
    assert.deepEqual(
      script.units.flatMap(({ problem }) => problem ?? []),
      [],
    );
    assert.equal(unendedIn(script).size, own.units.length > 1 ? 0 : 2);
  };

  const rewritten = (sql, name) => {
    const script = readScript(sql);
    const [site] = script.units.flatMap((unit) => sitesIn(semanticsOf(script, unit), [name]));
    const { edits, assumes } = attemptAt(site);
    return { text: edited(sql, edits), assumes };
  };
  for (const [name, sql] of [
    ['filter-variable', 'SELECT id FROM d.t WHERE day = (SELECT MAX(day) FROM d.u)'],
    ['store-cte', 'WITH c AS (SELECT k, SUM(v) AS v FROM d.t GROUP BY k) SELECT a.k FROM c AS a JOIN c AS b ON a.v = b.k'],
  ])
    it(`are rewritten as they would be alone: ${name}`, () => {
      const [alone, inFile] = [rewritten(sql, name), rewritten(between(sql), name)];
      assertSameAsAlone(alone.text, inFile.text);
      assert.deepEqual(inFile.assumes, alone.assumes);
    });

  it('are split as they would be alone', async () => {
    const sql = 'SELECT a.id, b.v FROM d.a AS a JOIN d.b AS b ON a.id = b.id';
    const split = async (text) => edited(text, [(await splitAt(readScript(text), undefined, {})).edit]);
    assertSameAsAlone(await split(sql), await split(between(sql)));
  });

  describe('get a `;` only where a change needs one', () => {
    const script = readScript(between('SELECT 0'));
    const { start, end } = script.statements[1];
    const changed = (text, to = end) => edited(script.text, withStatementEnds(script, [{ start, end: to, text }]));
    it('not for another query', () => assert.equal(changed('SELECT 9'), between('SELECT 9')));
    it('before a parenthesis', () => assert.equal(changed('(SELECT 9)'), `${BEFORE}; -- one\n\n(SELECT 9) -- two\n${AFTER}`));
    it('and refuse a change that reaches the next query', () =>
      assert.throws(() => changed('SELECT 9', script.text.length), Refusal));
  });
});
