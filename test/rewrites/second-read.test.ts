import assert from 'node:assert/strict';
import { bins } from '../../src/rewrites/bins/bins';
import { rewriteText } from '../harness/product';
import { SHOP } from '../rules/marks';

const ON = 'ON o.ordered_at BETWEEN u.started_at AND u.ended_at';
const rewritten = (sql, options) => rewriteText(bins, sql, { catalog: SHOP, ...options });
/** The filters of the read that lists the kept side's positions. */
const filtersOf = ({ sql }) =>
  /AS bqopt_point[^]*?FROM .*\n([^]*?)\n *\)\n *CROSS JOIN/.exec(`${sql}`)?.[1].trim().replace(/\s+/g, ' ');

describe('A second read', () => {
  it('has the filters of its own query', () => {
    const made = rewritten(
      `SELECT o.id FROM shop.orders AS o LEFT JOIN shop.outages AS u ${ON} WHERE ordered_at >= '2024-01-01' AND u.id IS NULL`,
    );
    assert.deepEqual([filtersOf(made), made.assumes], ["WHERE ordered_at >= '2024-01-01'", []]);
  });

  it('has those of the query that reads it', () => {
    const made =
      rewritten(`WITH j AS (SELECT o.ordered_at AS placed, u.id FROM shop.orders AS o LEFT JOIN shop.outages AS u ${ON})
      SELECT * FROM j WHERE DATE(placed) = '2024-01-01'`);
    assert.deepEqual([filtersOf(made), made.assumes], ["WHERE DATE(o.ordered_at) = '2024-01-01'", []]);
  });

  it('has those that cross a key', () => {
    const made = rewritten(
      `SELECT o.id FROM shop.orders AS o LEFT JOIN shop.sessions AS u ${ON} AND o.customer_id = u.customer_id AND u.customer_id < 100`,
    );
    assert.equal(filtersOf(made), 'WHERE o.customer_id < 100');
  });

  it("has those of an earlier join's key", () => {
    const made = rewritten(`SELECT o.id FROM shop.clicks AS c JOIN shop.orders AS o ON o.ordered_at = c.clicked_at
      LEFT JOIN shop.outages AS u ${ON} WHERE c.clicked_at >= '2024-01-01'`);
    assert.equal(filtersOf(made), "WHERE o.ordered_at >= '2024-01-01'");
  });

  it("has those of a later join's key", () => {
    const made = rewritten(`SELECT o.id FROM shop.orders AS o LEFT JOIN shop.outages AS u ${ON}
      JOIN shop.orders AS twin USING (ordered_at) WHERE twin.ordered_at >= '2024-01-01'`);
    assert.equal(filtersOf(made), "WHERE o.ordered_at >= '2024-01-01'");
  });

  for (const rest of [
    "WHERE day = '2024-01-01'",
    "WHERE _PARTITIONDATE = '2024-01-01'",
    "JOIN d.q USING (day) WHERE q.day = '2024-01-01'",
    "WHERE (o.day = '2024-01-01' AND u.id IS NULL) OR o.day = '2024-01-02'",
    'WHERE o.day IN (SELECT day FROM d.q WHERE size < most)',
  ])
    it(`says that it lacks a filter that it cannot place, in ${rest}`, () => {
      const made = rewriteText(bins, `SELECT o.id FROM d.o LEFT JOIN d.u ${ON} ${rest}`, { types: { ordered_at: 'TIMESTAMP' } });
      assert.match(made.assumes.join(), /`o` is read again without `.*(day|DATE)/);
    });

  it("says that a view's readers cannot filter it, where the table has partitions", () => {
    const view = (table, on) => rewritten(`CREATE VIEW d.v AS SELECT u.id FROM ${table} AS o LEFT JOIN shop.outages AS u ${on}`);
    assert.match(view('shop.orders', ON).assumes.join(), /without the filters of the queries that read this view/);
    assert.deepEqual(view('shop.clicks', ON.replace('ordered_at', 'clicked_at')).assumes, []);
  });

  it('is left out of an inner join where it would need an assumption', () => {
    const made = rewritten(`SELECT o.id FROM shop.orders AS o JOIN (SELECT * FROM shop.outages WHERE RAND() < 0.5) AS u ${ON}`);
    assert.deepEqual([made.sql.match(/RAND/g).length, made.assumes], [1, []]);
  });

  const keeping = (query) => `WITH o AS (${query}) SELECT o.ordered_at, u.id FROM o LEFT JOIN shop.outages AS u ${ON}`;
  for (const query of [
    'SELECT * FROM shop.orders WHERE RAND() < 0.5',
    'SELECT * FROM shop.orders TABLESAMPLE SYSTEM (1 PERCENT)',
    'SELECT TIMESTAMP_SECONDS(CAST(n AS INT64)) AS ordered_at FROM (SELECT RAND() * 9 AS n FROM shop.orders)',
    'SELECT ordered_at FROM shop.orders UNION ALL SELECT TIMESTAMP_SECONDS(CAST(RAND() AS INT64)) AS other FROM shop.orders',
    'SELECT ordered_at FROM (SELECT *, RAND() AS n FROM shop.orders) AS t WHERE LENGTH(TO_JSON_STRING(t)) > 90',
  ])
    it(`is refused of ${query}`, () => assert.throws(() => rewritten(keeping(query)), { code: 'unrepeatable' }));

  for (const [query, assumed] of [
    ['SELECT * FROM shop.orders QUALIFY ROW_NUMBER() OVER (PARTITION BY id ORDER BY total) = 1', /`ROW_NUMBER` returns the same/],
    ['SELECT * FROM shop.orders LIMIT 5000', /`LIMIT 5000` returns the same/],
    ['SELECT id, ANY_VALUE(ordered_at) AS ordered_at FROM shop.orders GROUP BY id', /`ANY_VALUE` returns the same/],
    ['SELECT ordered_at, ANY_VALUE(region) AS region FROM shop.orders GROUP BY 1', /^$/],
    ['SELECT t.*, LOWER(uuid) AS row_id FROM (SELECT GENERATE_UUID() AS uuid, ordered_at FROM shop.orders) AS t', /^$/],
  ])
    it(`states what it assumes of ${query}`, () => assert.match(rewritten(keeping(query)).assumes.join(), assumed));
});

describe('A join rewrite in a template', () => {
  const types = { ordered_at: 'TIMESTAMP' };
  const from = `FROM {{ ref('orders') }} AS o LEFT JOIN {{ ref('outages') }} AS u`;
  const model = (sql) => rewriteText(bins, sql, { types });

  it("repeats an incremental model's filter under its own test", () => {
    const made = model(`SELECT o.id ${from} ${ON}
{% if is_incremental() -%}
WHERE o.ordered_at > (SELECT MAX(ordered_at) FROM {{ this }})
{%- endif %}`);
    assert.equal(
      filtersOf(made),
      'WHERE {% if is_incremental() %} o.ordered_at > (SELECT MAX(ordered_at) FROM {{ this }}) {% else %} TRUE {% endif %}',
    );
  });

  it('adds its terms outside a block that ends the condition', () => {
    const { sql } = model(`SELECT o.id ${from} ${ON} {% if full %} AND u.id > 0 {% endif %}`);
    assert.match(sql, /ON bqopt_point = UNIX_MICROS\(o.ordered_at\)\s+AND o.ordered_at BETWEEN .* {% endif %}$/);
  });

  it('states what it assumes of a macro in the condition', () => {
    assert.match(model(`SELECT o.id ${from} ${ON} AND {{ more() }}`).assumes.join(), /adds only conditions joined by/);
  });

  it('assumes nothing of the filter that an incremental SQLX model adds', () => {
    const sql = `SELECT o.id FROM \${ref('orders')} AS o JOIN \${ref('outages')} AS u ${ON}\n\${when(incremental(), \`WHERE o.id > 9\`)}`;
    assert.deepEqual(model(sql).assumes, []);
  });

  it('stays an outer join where a template can widen the filter that drops its NULL rows', () => {
    assert.match(
      model(`SELECT o.id ${from} ${ON} WHERE u.id > 0 {% if all %}{% else %} OR u.id IS NULL {% endif %}`).sql,
      /LEFT JOIN/,
    );
  });

  it('states that a macro among the columns is no star', () => {
    assert.match(model(`SELECT {{ columns() }} ${from} ${ON}`).assumes.join(), /not write an unqualified `\*`/);
  });

  for (const [code, sql] of [
    [
      'query-shape',
      `SELECT o.id ${from} ON o.ordered_at >= u.started_at {% if closed %} AND o.ordered_at < u.ended_at {% endif %}`,
    ],
    [
      'no-join',
      `SELECT o.id ${from} ON ABS(TIMESTAMP_DIFF(o.ordered_at, u.started_at, HOUR)) <= ({% if near %} 1 {% else %} 50 {% endif %})`,
    ],
    ['template', `SELECT * {% if narrow %} EXCEPT (region) {% endif %} ${from} ${ON}`],
    ['template', `SELECT o.id FROM d.o {% if inner %}{% else %} LEFT {% endif %} JOIN d.u ${ON}`],
    ['template', `SELECT o.id FROM d.orders AS o {{ var('kind') }} JOIN d.u ${ON}`],
    ['template', `SELECT * FROM {{ ref('orders') }} AS o {% if wide %} JOIN {{ ref('outages') }} AS u ${ON} {% endif %}`],
    ['template', `SELECT {% if narrow %} o.id {% else %} * {% endif %} ${from} ${ON}`],
    ['template', `SELECT o.id FROM {{ ref('orders') }} AS o {% for n in all %} JOIN {{ ref(n) }} AS u ${ON} {% endfor %}`],
    ['template', `SELECT o.id FROM {{ ref('orders') }} AS o JOIN {% if new %} a {% else %} b {% endif %} AS u ${ON}`],
  ])
    it(`refuses ${sql}`, () => assert.throws(() => model(sql), { code }));
});
