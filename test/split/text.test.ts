import assert from 'node:assert/strict';
import { catalogOf } from '../../src/catalog/metadata';
import { findingsOf } from '../../src/service/findings';
import { splitChoicesAt } from '../../src/service/splits';
import { readScript } from '../../src/semantics/script';
import { assertSameOutcome, split } from '../harness/compare';
import { HOSTILE } from '../harness/data';
import { splitText } from '../harness/product';

const LEFT = 'FROM d.a a LEFT JOIN d.b b ON a.k = b.k';
const NEAR = 'FROM d.a a JOIN d.b b ON a.x < b.y';

describe('The text of a script', () => {
  const shapes = [
    'CREATE OR REPLACE TABLE d.t CLUSTER BY id AS ( WITH u AS ( SELECT id , x FROM d.a ) , idle AS ( SELECT 1 AS n ) SELECT u.id , v.x FROM u JOIN u AS v ON u.x < v.x WHERE u.id > 2 AND v.id > 2 )',
    'WITH u AS ( SELECT id , x FROM d.a ) , j AS ( SELECT u.id , SUM( b.y ) AS y FROM u , d.b b GROUP BY 1 ) SELECT * FROM j',
    'INSERT INTO d.target ( id , total ) SELECT DISTINCT a.id , ( SELECT MAX( z ) FROM d.c ) FROM d.a a FULL JOIN d.b b USING ( k )',
    'SELECT a.* EXCEPT ( tags ) , b.name FROM d.a a CROSS JOIN d.b b ORDER BY a.id , b.name LIMIT 5 OFFSET 1',
  ];
  for (const shape of shapes) {
    it(`keeps a comment after every word of ${shape.slice(0, 40)}…`, async () => {
      const comments = shape.split(' ').map((_, index) => (index % 2 === 0 ? `-- note ${index}.` : `/* note ${index}. */`));
      const { script } = await assertSameOutcome(
        HOSTILE,
        shape
          .split(' ')
          .map((word, index) => `${word} ${comments[index]}\n`)
          .join(''),
      );
      assert.deepEqual(
        comments.filter((comment) => !script.includes(comment)),
        [],
      );
    });
  }

  it('leaves the rest of the file as it was', async () => {
    const { script } = await split(`-- Before.\nSELECT 1;\n\nSELECT a.id ${NEAR}; -- After.\nSELECT 2`);
    assert.match(script, /^-- Before\.\nSELECT 1;\n\n-- Split by[^]*\nEND; -- After\.\nSELECT 2$/);
  });

  it('follows the keyword case, tabs, margin and line ends of the file', async () => {
    const { script } = await split(
      'if true then\r\n\tinsert d.target\r\n\tselect\r\n\t\ta.id,\r\n\t\tb.y\r\n\tfrom d.a a, d.b b;\r\nend if;\r\n',
    );
    const code = script.replace(/--.*/g, '');
    assert.doesNotMatch(code, /[A-Z]|[^\r]\n|\n\t* /);
    assert.match(code, /\r\n\t\t\t\tinsert d\.target\r\n\t\t\t\tselect\r\n\t\t\t\t\ta\.id,/);
  });

  it('does not re-indent a string that spans lines', async () => {
    const { script } = await assertSameOutcome(
      HOSTILE,
      `BEGIN\n  SELECT a.id, '''one\n  two\r\n\nthree''' AS verse ${NEAR};\nEND`,
    );
    assert.equal(script.split("'''one\n  two\r\n\nthree'''").length, 3);
  });

  it('keeps a template expression that is a part of a table name', async () => {
    const { script } = await splitText(
      'SELECT a.x, b.y FROM {{ params.zone }}.a AS a JOIN d.b_{{ ds_nodash }} AS b ON a.x < b.y',
    );
    assert.match(script, /FROM \{\{ params\.zone \}\}\.a\b[^]*FROM d\.b_\{\{ ds_nodash \}\}/);
  });

  it('keeps a template expression that is a whole table name', async () => {
    assert.match(
      (await split('INSERT d.t SELECT a.id FROM {{ params.source }} a, d.b b')).script,
      /FROM \{\{ params\.source \}\} a;/,
    );
  });

  it('leaves to the end a stored function that may be an aggregate', async () => {
    const kinds = await Promise.all(
      ['d.total(a.x) AS n', 'a.id, d.total(a.x) AS n'].map(
        async (list) => (await split(`SELECT ${list} ${NEAR}`)).plan.finish.kind,
      ),
    );
    assert.deepEqual(kinds, ['general', 'rows']);
  });

  it('has short lines and plain names', async () => {
    const long = (index) => `a_rather_long_column_name_${index}`;
    const keys = [1, 2, 3, 4, 5].map(long);
    const list = keys.map((key) => `  ${key}`).join(',\n');
    for (const [sql, options] of [
      [`SELECT\n${list.replaceAll('  ', '  a.')},\n  COUNT(*) AS n\n${NEAR}\nGROUP BY ALL`],
      [`SELECT *\nFROM d.a a\nFULL JOIN d.b b USING (\n${list})`],
      [`SELECT\n${list},\n  COUNT(DISTINCT a.x) AS n\n${LEFT}\nGROUP BY 1, 2, 3, 4, 5`, { destination: 'd.bqopt_old' }],
      [`SELECT ARRAY_AGG(b.items[0]) AS all_items,\n  ANY_VALUE(b.items) AS one\n${LEFT}`],
    ]) {
      const { script } = await splitText(sql, options);
      assert.deepEqual(
        script.split('\n').filter((line) => line.length > 110),
        [],
      );
      assert.doesNotMatch(script, /bqopt\d*_(\w+_)?bqopt/);
    }
  });

  it('explains each statement that touches the destination before the end', async () => {
    const { script } = await split(`SELECT a.id ${NEAR}`, { destination: 'd.result' });
    assert.match(script, /-- .*drops it again\.\n\s*CREATE TABLE `d.result` \(/);
  });

  it('fixes its finding, and brings none', async () => {
    for (const sql of [`SELECT a.* ${NEAR}`, `DECLARE v INT64; CREATE TABLE d.t AS SELECT v, COUNT(*) AS n ${NEAR}`]) {
      assert.deepEqual(findingsOf(readScript((await split(sql)).script)), []);
    }
  });
});

describe('The price', () => {
  const GIB = 1024 ** 3;
  const table = (name, bytes) => ({
    path: ['p', 'd', name],
    type: 'TABLE',
    bytes,
    rows: bytes / 32,
    columns: ['id', 'k', 'x', 'y'].map((column) => ({ name: column, type: 'INT64', repeated: false, fields: [] })),
  });
  const catalog = catalogOf([table('a', 1024 * GIB), table('b', 4096 * GIB)]);
  const summaryOf = async (sql, options) =>
    Object.values((await split(sql, { chunks: 10, catalog, ...options })).summary)
      .flat()
      .join(' ');

  it('by rows counts staging, the largest input once, and the other for each chunk', async () => {
    // Two of a's four columns are 512 GiB, and one of b's is 1 TiB, as is its bucket column.
    const summary = await summaryOf(`SELECT a.id ${NEAR}`, { pricePerTiB: 10 });
    assert.match(summary, /in 10 chunks, by rows of `b`.* rereads all of `a`/);
    assert.match(
      summary,
      /about 1\.5 TiB \(\$15\.00\) before, and at least 8\.5 TiB \(\$85\.00\) after.*storage: about 2\.5 TiB/,
    );
  });
  it('by key is twice that of the query, plus the bucket columns', async () => {
    assert.match(
      await summaryOf('SELECT a.id FROM d.a a JOIN d.b b USING (k)'),
      /by the key `a.k`.*reads only its share.*about 1\.5 TiB .* at least 4\.25 TiB/,
    );
  });
  it('counts 10 MiB for each table that a statement reads', async () => {
    assert.match(
      await summaryOf(`SELECT a.id ${NEAR}`, { catalog: catalogOf([table('a', 64), table('b', 64)]) }),
      /about 20 MiB .* at least 230 MiB/,
    );
  });
  it('is unknown, with no figure, where no input has a size', async () => {
    const summary = await summaryOf(`SELECT a.id ${NEAR}`, { catalog: catalogOf([]) });
    assert.match(summary, /The price is unknown without a dry run, because no size is known for `a` and `b`/);
    assert.doesNotMatch(summary, /\$|iB|at least/);
  });
  it('is a minimum, and is not called unknown, where only some inputs have a size', async () => {
    const summary = await summaryOf(`SELECT a.id ${NEAR}`, { catalog: catalogOf([table('a', GIB)]) });
    assert.match(summary, /bills at least 1\.37 GiB.* The full price is higher, because no size is known for `b`/);
    assert.doesNotMatch(summary, /unknown/);
  });
  it('comes with what else the run stores or reads', async () => {
    const summary = await summaryOf('SELECT COUNT(DISTINCT v) AS n FROM d.t, d.u');
    assert.match(
      summary,
      /All joined rows are stored.*All columns of `t` are copied, because `v` is not qualified.*cannot use --destination_table/,
    );
  });
});

describe("A script's comments", () => {
  const catalog = catalogOf([]);
  it('explain the chunk size as the number of chunks that the user chose', async () => {
    const lineFor = async (chunks) =>
      /DECLARE bqopt_chunk_size.*/.exec((await split(`SELECT a.id ${NEAR}`, { chunks, catalog })).script)[0];
    assert.match(await lineFor(16), /DEFAULT 10; -- Gives 16 chunks\. If one spills, lower it: 5 gives 32 chunks\.$/);
    assert.match(await lineFor(1), /DEFAULT 10; -- Gives 1 chunk\. .* 5 gives 2 chunks\.$/);
    assert.match(await lineFor(4000), /DEFAULT 1; -- Gives 4,000 chunks\.$/);
  });
  for (const [strategy, condition] of [
    ['rows', 'a.x < b.y'],
    ['key', 'a.k = b.k'],
    ['range', 'ST_DWITHIN(a.spot, b.spot, 10)'],
  ])
    it(`speak of chunks and never of buckets, by ${strategy}`, async () => {
      const { script } = await split(`SELECT a.id FROM d.a a JOIN d.b b ON ${condition}`, { strategy, catalog });
      assert.doesNotMatch(script.match(/--.*/g).join(' '), /bucket/i);
    });
});

describe('The choices', () => {
  it('offer a split by key wherever one can be made, though it is not the default', () => {
    const choicesFor = (condition) => splitChoicesAt(readScript(`SELECT a.x FROM d.a a JOIN d.b b ON ${condition}`), undefined);
    assert.deepEqual([choicesFor('a.k = b.k').canBeByKey, choicesFor('a.k < b.k').canBeByKey], [true, false]);
  });
});
