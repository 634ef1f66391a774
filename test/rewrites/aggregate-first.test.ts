import assert from 'node:assert/strict';
import { catalogOf } from '../../src/catalog/metadata';
import { tableMetadataFrom } from '../../src/catalog/table-json';
import { aggregateFirst } from '../../src/rewrites/aggregate-first/aggregate-first';
import { rewriteText } from '../harness/product';
import { datasetOf, runScript } from '../judge/judge';
import { verdictOn } from '../judge/verdict';
import { groupedJoin, KINDS } from './aggregate-first-generator';
import { itRewritesAlike, rewrittenAlike } from './support/generated';

const MAX = '9223372036854775807';
const SET_UP = `
  CREATE TABLE d.a (k INT64, g INT64, x INT64);
  INSERT d.a VALUES (1, 1, 2), (1, 1, 3), (2, 1, 2), (2, 1, 3), (5, 2, 7), (NULL, 2, 1);
  CREATE TABLE d.b (k INT64, v INT64, big INT64, text STRING, ci STRING COLLATE 'und:ci', f FLOAT64, n NUMERIC, huge BIGNUMERIC,
    ts TIMESTAMP, device STRUCT<kind STRING, name STRING>, tags ARRAY<INT64>, spot GEOGRAPHY, span INTERVAL);
  INSERT d.b (k, v, big, text, ci, f, n, ts, device) VALUES
    (1, 4, ${MAX}, '1', 'x', 0.0, 0.5, '2024-01-01 01:00:00', ('phone', 'p')),
    (1, NULL, ${MAX}, '2', 'X', -0.0, 0.000000001, '2024-01-01 02:00:00', ('phone', 'q')),
    (2, 6, -${MAX}, '3', 'x', 1, 0.000000001, '2024-01-02', NULL), (2, 6, -${MAX}, '3', 'x', 1, 0.000000001, NULL, NULL),
    (9, 0, ${MAX}, 'junk', 'y', 1, 1, NULL, NULL), (9, 0, ${MAX}, 'junk', 'y', 1, 1, NULL, NULL);`;
const over = (items, rest = '', type = 'JOIN') => `SELECT ${items} FROM d.a AS a ${type} d.b AS b ON a.k = b.k ${rest}`;
const alike = (sql, options) => rewrittenAlike(aggregateFirst, SET_UP, sql, options);
const made = (sql, options) => rewriteText(aggregateFirst, sql, options);

describe('Aggregate first', () => {
  itRewritesAlike('keeps the result of a grouped join', aggregateFirst, groupedJoin, { count: 300, floor: 0.9, kinds: KINDS });

  for (const [title, sql] of Object.entries({
    'sums parts that overflow where the whole does not': over('SUM(b.big)'),
    'counts 0 where nothing joins': over('COUNT(*), COUNT(b.v), COUNTIF(b.v > 0), SUM(b.v), AVG(b.v)', 'WHERE a.g = 9'),
    'gives the row of NULLs its own value': over('a.g, SUM(IFNULL(b.v, 9)), COUNTIF(b.k IS NULL)', 'GROUP BY 1', 'LEFT JOIN'),
    'does not fail on a row that never joins': over(
      'SUM(CAST(b.text AS INT64)), MAX(12 / b.v)',
      'GROUP BY CAST(b.text AS INT64)',
    ),
    'keeps the fallback of an error': over('SUM(IFERROR(CAST(b.text AS INT64), 5))', '', 'RIGHT JOIN'),
    'tells apart what a collation equates': over(
      'COUNTIF(FORMAT("%t%t", a.g, b.ci) = "1X")',
      'WHERE b.ci >= CAST(a.k AS STRING)',
    ),
    'tells 0 from -0': over('COUNTIF(IEEE_DIVIDE(a.x, b.f) < 0)'),
    'rounds each product of two NUMERICs': over('SUM(b.n * CAST(a.x / 4 AS NUMERIC))'),
    'has keys in ordinals, aliases and HAVING': over(
      'DATE(b.ts) AS day, a.g, COUNT(*)',
      'GROUP BY day, 2 HAVING SUM(a.x) > 0 ORDER BY MAX(b.v), 1',
    ),
    'keeps the sort keys of the rank that picks one row': over(
      'a.g, b.v',
      'QUALIFY ROW_NUMBER() OVER (PARTITION BY a.g ORDER BY b.ts DESC) = 1',
    ),
    'keeps the sort keys of a named window': over(
      'a.g, b.v',
      'QUALIFY ROW_NUMBER() OVER w = 1 WINDOW w AS (PARTITION BY a.g ORDER BY b.ts DESC)',
    ),
    'does not group by a rank of one input': over(
      'a.g, b.v, ROW_NUMBER() OVER (PARTITION BY b.k ORDER BY b.ts) AS place',
      'QUALIFY place = 1',
    ),
    'keeps the sort key of an IN subquery': `SELECT 2 IN (${over('a.x', 'ORDER BY b.v')}) AS found`,
    'groups after a star': over('a.*, b.v, COUNT(*)', 'GROUP BY 1, 2, 3, 4'),
    'groups by a field of an alias': over('b.device AS it, COUNT(*)', 'GROUP BY it'),
    'merges a FULL JOIN with USING': 'SELECT k, COUNT(*), SUM(x), SUM(v) FROM d.a FULL JOIN d.b USING (k) GROUP BY k',
    'takes the first of an order': over(
      'a.g, ARRAY_AGG(STRUCT(a.x, b.v) ORDER BY b.ts DESC, a.x LIMIT 1), COUNT(*)',
      'GROUP BY 1',
    ),
    'sums a bare NULL': over('SUM(NULL), AVG((NULL)), COUNT(NULL), SUM(b.v)'),
    'keeps an array that a subquery reads by its path': over('a.g, SUM((SELECT COUNT(*) FROM b.tags)), SUM(b.v)', 'GROUP BY 1'),
    'unnests the other side': over('a.g, COUNT(*)', 'LEFT JOIN b.tags AS tag GROUP BY 1'),
  }))
    it(title, async () => assert.deepEqual((await alike(sql)).assumes, []));

  it('makes one row for each row of the side that it leaves, with measures from both', async () => {
    const { sql } = await alike(over('a.g, SUM(a.x * b.v), AVG(b.n), SUM(a.x), COUNT(*)', 'GROUP BY a.g'));
    const { result } = await runScript(await datasetOf(SET_UP), sql.replace(/^SELECT .*? FROM d\.a/, 'SELECT COUNT(*) FROM d.a'));
    assert.deepEqual(result.rows, ['["4"]']);
  });

  it('groups both sides where each has further keys, and by a day rather than its timestamp', async () => {
    const { sql } = await alike(over('a.g, DATE(b.ts), COUNT(*)', 'GROUP BY 1, 2'));
    assert.match(sql, /SELECT a\.k, a\.g, COUNT\(\*\)[^]*DATE\(b\.ts\) AS bqopt_key,\s+ANY_VALUE\(b\.ts\) AS ts/);
  });

  it('reads only the fields of a struct that the query does', async () => {
    const { sql } = await alike(over('a.g, b.device.kind, COUNT(*)', 'GROUP BY 1, 2'));
    assert.match(sql, /ANY_VALUE\(STRUCT\(b\.device\.kind\)\) AS device/);
  });

  it('moves the filters of a side into its subquery, where they prune', () => {
    const { sql } = made(over('COUNT(*)', "WHERE b._TABLE_SUFFIX > '2024' AND a.g = 1 AND b.v > 0"));
    assert.match(
      sql,
      /FROM d\.b AS b\s+WHERE b\._TABLE_SUFFIX > '2024'\s+AND b\.v > 0\s+GROUP BY 1\n\) AS b ON a\.k = b\.k WHERE a\.g = 1$/,
    );
  });

  it("takes an incremental model's filter along, and keeps the result with it and without", async () => {
    const { original, sql } = made(
      over('MAX(b.ts)', 'AND b.k < 9\n{% if is_incremental() %}\nWHERE b.v > (SELECT MIN(v) + 4 FROM d.b)\n{% endif %}'),
    );
    assert.doesNotMatch(sql, /AND TRUE/);
    for (const branch of ['$1', '$2']) {
      const [before, after] = [original, sql].map((text) =>
        text.replace(/\{% if .*?%\}([^]*?)(?:\{% else %\}([^]*?))?\{% endif %\}/g, branch),
      );
      assert.equal((await verdictOn(await datasetOf(SET_UP), before, after)).kind, 'same');
    }
  });

  it('takes the keys of `dbt_utils.group_by` from the select list', async () => {
    const { original, sql } = made(over('a.g, b.v + 1, COUNT(*)', '{{ dbt_utils.group_by(n=2) }}'));
    const [before, after] = [original, sql].map((text) => text.replace(/\{\{.*\}\}/, 'GROUP BY 1, 2'));
    assert.equal((await verdictOn(await datasetOf(SET_UP), before, after)).kind, 'same');
  });

  it('follows the rows into the query that aggregates them', async () => {
    const rows = `WITH joined AS (${over('a.g, a.x, b.v, b.text', '', 'LEFT JOIN')})`;
    const { sql } = await alike(`${rows} SELECT g, SUM(v), SUM(x), COUNT(*) FROM joined GROUP BY g`);
    assert.match(sql, /FROM d\.b AS b\s+GROUP BY 1\n/);
    for (const other of ['UNION ALL SELECT COUNT(*) FROM joined', "WHERE {{ newest('joined') }}"])
      assert.throws(() => made(`${rows} SELECT COUNT(*) FROM joined ${other}`), { code: 'no-join' });
  });

  it('can be made for each join of a chain, and not twice for one', async () => {
    const once = await alike(over('a.g, SUM(b.v), SUM(c.v)', 'JOIN d.b AS c ON c.k = a.k GROUP BY 1'));
    const twice = await alike(once.sql);
    assert.deepEqual(twice.assumes, []);
    assert.throws(() => made(twice.sql), { code: 'no-join' });
    assert.throws(() => made(made(over('DISTINCT a.g, b.v')).sql), { code: 'no-join' });
  });

  it('asks for the type of each sum apart, and of nothing else', () => {
    const sql = over('SUM(IFNULL(b.v, 0)), AVG(a.x), SUM(IF(b.f > 0, 1, 0)), MAX(b.n)');
    assert.throws(() => made(sql), { code: 'unknown-type', columns: ['b.v'] });
    assert.throws(() => made(sql, { types: { v: 'INT64' } }), { code: 'unknown-type', columns: ['a.x'] });
    assert.deepEqual(made(sql, { types: { v: 'INT64', x: 'INT64' } }).assumes, []);
  });

  for (const [column, type] of [
    ['f', 'INT64'],
    ['n', 'INT64'],
    ['f', 'NUMERIC'],
    ['v', 'NUMERIC'],
  ])
    it(`does not compile where ${column} is said to be ${type}`, async () => {
      const { original, sql } = made(over(`SUM(b.${column})`), { types: { [column]: type } });
      assert.equal((await verdictOn(await datasetOf(SET_UP), original, sql)).kind, 'rejected');
    });

  it('does not take a string for uncollated on the word of the user', () =>
    alike('SELECT COUNT(*) FROM d.b AS a JOIN d.b AS b ON a.ci = b.ci AND CAST(a.ci AS BYTES) = CAST(b.ci AS BYTES)', {
      hasMetadata: false,
      types: { ci: 'STRING' },
    }));

  it('says what it assumes of a BIGNUMERIC, and of the filters on a view', async () => {
    assert.match((await alike(over('SUM(b.huge)'))).assumes.join(), /overflows a BIGNUMERIC/);
    const daily = over('a.g, DATE(b.ts) AS day, COUNT(*) AS n', 'GROUP BY 1, 2');
    assert.deepEqual(made(daily).assumes, []);
    assert.match(made(`CREATE VIEW d.daily AS ${daily}`).assumes.join(), /No later filter on `DATE\(b\.ts\)`/);
  });

  for (const [side, gainsNothing] of [
    ['SELECT k, MAX(v) AS v FROM d.b GROUP BY k', true],
    ['SELECT DISTINCT k FROM d.b', true],
    ['SELECT * FROM (SELECT * FROM d.b QUALIFY ROW_NUMBER() OVER (PARTITION BY k ORDER BY ts) = 1)', true],
    ['SELECT DISTINCT k, v FROM d.b', false],
    ['SELECT * FROM d.b QUALIFY RANK() OVER (PARTITION BY k ORDER BY ts) = 1', false],
    ['SELECT v AS k FROM (SELECT k, MAX(v) AS v FROM d.b GROUP BY k)', false],
  ])
    it(`is ${gainsNothing ? 'not ' : ''}recommended for a join to ${side}`, () => {
      assert.equal(made(over('COUNT(*)').replace('d.b', `(${side})`)).benefit.whyNoGain !== undefined, gainsNothing);
    });

  it('does not take a side for one row if a macro writes its GROUP BY', () => {
    const side = '(SELECT k, g, SUM(v) AS v FROM d.b {{ dbt_utils.group_by(n=2) }})';
    assert.equal(made(over('COUNT(*)').replace('d.b', side)).benefit.whyNoGain, undefined);
  });

  it('is not recommended for a join on a declared primary key', () => {
    const whyNoGainWith = (columns) => {
      const table = {
        tableReference: { projectId: 'p', datasetId: 'd', tableId: 'b' },
        schema: { fields: [{ name: 'K', type: 'INT64' }] },
      };
      const tables = [tableMetadataFrom({ ...table, tableConstraints: { primaryKey: { columns } } }, 'b.json')];
      return made(over('COUNT(*)'), { catalog: catalogOf(tables) }).benefit.whyNoGain;
    };
    assert.match(whyNoGainWith(['K']), /`b` has one row for each key/);
    assert.equal(whyNoGainWith(['K', 'v']), undefined);
  });

  it('is not recommended where the join compares further columns', () => {
    assert.match(made(over('COUNT(*)', 'AND a.x < b.v')).benefit.whyNoGain, /also compares `a\.x`/);
  });

  it('ends on CTEs that read each other', () => {
    const sql =
      'WITH RECURSIVE x AS (SELECT y.k FROM y JOIN d.b USING (k)), y AS (SELECT * FROM z), z AS (SELECT * FROM y) SELECT COUNT(*) FROM y JOIN d.a USING (k)';
    assert.equal(made(sql).benefit.whyNoGain, undefined);
  });

  for (const [code, sql] of [
    ['query-shape', over('ARRAY_AGG(b.v)')],
    ['query-shape', over('ARRAY_AGG(b.v ORDER BY b.v LIMIT 2)')],
    ['query-shape', over('a.g, d.custom(b.v)', 'GROUP BY 1')],
    ['unrepeatable', over('COUNT(*)', 'WHERE RAND() < 0.5')],
    ['ambiguous-name', over('g, COUNT(*)', 'GROUP BY 1')],
    ['ambiguous-name', over('b.v AS w, COUNT(*)', 'GROUP BY 1 HAVING MAX(w) > 1')],
    ['column-names', over('DISTINCT *')],
    ['template', over('COUNT(*), {{ more_totals() }}')],
    ['unsupported-type', over('SUM(MAKE_INTERVAL(day => b.v))')],
    ['unsupported-type', over('COUNTIF(ST_DWITHIN(a.spot, b.spot, 5))')],
    ['template', over('COUNT({% if x %} DISTINCT {% endif %} b.v)')],
    ['template', over('a.g {% if x %}, COUNT(*) {% endif %}', '{% if x %} GROUP BY 1 {% endif %}')],
    ['template', `SELECT COUNT(*) FROM (${over('a.g, b.v', '{{ dbt_utils.group_by(2) }}')})`],
    ['no-join', over('DISTINCT a.g')],
    ['no-join', over('a.g, b.v')],
    ['no-join', over('a.g', 'WHERE b.v IS NULL', 'LEFT JOIN')],
    ['no-join', over('DISTINCT a.g, COUNT(*) OVER ()')],
  ])
    it(`refuses ${sql}`, () => assert.throws(() => made(sql), { code }));
});
