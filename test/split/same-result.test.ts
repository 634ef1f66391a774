import assert from 'node:assert/strict';
import { assertSameOutcome, split } from '../harness/compare';
import { HOSTILE } from '../harness/data';

const NEAR = 'FROM d.a a JOIN d.b b ON a.x < b.y';
const KEYED = 'FROM d.a a JOIN d.b b ON a.k = b.k';
const LEFT = 'FROM d.a a LEFT JOIN d.b b ON a.k = b.k';

/** Each case runs without and with table metadata. `finish` is what it must come to, where a sum needs its type for that. */
function sameResult(cases, finish) {
  for (const [name, sql, options] of cases) {
    it(name, async () => {
      const { plan } = await assertSameOutcome(HOSTILE, sql, options);
      const typed = await assertSameOutcome(HOSTILE, sql, {
        ...options,
        metadata: true,
        strategy: finish === 'partial' ? 'rows' : options?.strategy,
      });
      if (finish) assert.equal((finish === 'partial' ? typed.plan : plan).finish.kind, finish);
    });
  }
}

describe('A split gives the same result', () => {
  describe('for each kind of join', () => {
    sameResult([
      ['inner', `SELECT a.id, b.name ${NEAR}`],
      ['cross', 'SELECT a.id, b.name FROM d.a a CROSS JOIN d.b b'],
      ['comma', 'SELECT a.id, b.name FROM d.a a, d.b b WHERE a.x < b.y'],
      ['left', `SELECT a.id, b.name ${LEFT}`],
      ['right', 'SELECT a.id, b.name FROM d.a a RIGHT JOIN d.b b ON a.k = b.k'],
      ['full', 'SELECT a.id, b.name FROM d.a a FULL JOIN d.b b ON a.k = b.k'],
      [
        'full, on two keys and more',
        'SELECT a.id, b.name FROM d.a a FULL JOIN d.b b ON a.k = b.k AND a.day = b.day AND a.x > b.y',
      ],
      ['full, on an expression', 'SELECT a.id, b.name FROM d.a a FULL JOIN d.b b ON a.k + 1 = b.k'],
      ['full, in a chain', 'SELECT k, a.id, b.name, c.z FROM d.a a FULL JOIN d.b b USING (k) FULL JOIN d.c c USING (k)'],
      [
        'full, in a chain on COALESCE',
        'SELECT a.id, b.name, c.z FROM d.a a FULL JOIN d.b b ON a.k = b.k FULL JOIN d.c c ON COALESCE(a.k, b.k) = c.k',
      ],
      ['a self-join', 'SELECT a.id, b.id AS other FROM d.a a JOIN d.a b ON ST_DISTANCE(a.x, b.x) <= 2'],
      [
        'a self-join with a filter on each side',
        'SELECT a.id, b.id AS other FROM d.a a JOIN d.a b ON a.x < b.x WHERE a.id < 9 AND b.id > 20',
      ],
      ['a full self-join', 'SELECT a.id, b.id AS other FROM d.a a FULL JOIN d.a b ON a.k = b.k'],
      ['a chain', `SELECT a.id, b.name, c.z ${NEAR} LEFT JOIN d.c c ON c.k = b.k`],
      ['the last join of a chain', `SELECT a.id, b.name, c.z ${LEFT} §JOIN d.c c ON c.z < a.x`],
      ['a chain that ends in a right join', `SELECT a.id, b.name, c.z ${NEAR} §RIGHT JOIN d.c c ON c.k = b.k`],
      ['nested conditions', 'SELECT a.id, c.z FROM d.a a LEFT JOIN d.b b JOIN d.c c ON b.k = c.k ON a.x < b.y'],
      ['a join in parentheses', 'SELECT a.id, c.z FROM d.a a LEFT JOIN (d.b b JOIN d.c c ON b.k = c.k) ON a.x < b.y'],
      ['a chosen input', `SELECT a.id, b.name ${NEAR}`, { bucket: 'b' }],
      ['by key on request', `SELECT a.id, b.name ${LEFT}`, { strategy: 'key' }],
      ['in one chunk', `SELECT a.id, b.name ${NEAR}`, { chunks: 1 }],
      ['in more chunks than rows', `SELECT a.id, b.name ${NEAR}`, { chunks: 50 }],
    ]);
  });

  describe('for each kind of input', () => {
    sameResult([
      ['no aliases', 'SELECT a.id, name FROM d.a JOIN `p-1.d.b` ON a.x < y'],
      [
        'CTEs',
        'WITH u AS (SELECT id, x FROM d.a), idle AS (SELECT 1 AS one), v AS (SELECT * FROM u WHERE id > 3) SELECT v.id, b.name FROM v JOIN d.b b ON v.x < b.y',
      ],
      ['a CTE named like its table', 'WITH a AS (SELECT id, x FROM d.a) SELECT a.id, z FROM a, d.c WHERE x < z'],
      [
        'subqueries without aliases',
        'SELECT id, z FROM (SELECT id, x FROM d.a) JOIN (SELECT z FROM d.c ORDER BY z LIMIT 5) ON x < z',
      ],
      [
        'an array unnested between the tables',
        'SELECT a.id, tag, b.name FROM d.a a, UNNEST(a.tags) AS tag JOIN d.b b ON tag < b.y',
      ],
      ['an array path', 'SELECT a.id, item FROM d.a a JOIN d.b b ON a.x < b.y LEFT JOIN b.items AS item'],
      ['fields of a struct', `SELECT a.address.city, b.name ${NEAR} WHERE a.address.zip > 1`],
      ['an input that gives no column', 'SELECT a.id FROM d.a a CROSS JOIN d.c'],
      ['a whole row', `SELECT TO_JSON_STRING(a) AS whole, b AS other ${NEAR}`],
    ]);
  });

  describe('with stars and names', () => {
    sameResult([
      ['one star', `SELECT a.* ${NEAR}`],
      ['a star and more', `SELECT b.name, a.* EXCEPT (tags), b.y + 1 AS next ${NEAR}`],
      ['a star with REPLACE', `SELECT a.* REPLACE (a.x + b.y AS x), b.name ${NEAR}`],
      ['a bare star that repeats names', `SELECT * ${LEFT}`],
      ['two stars', `SELECT b.*, 1 AS one, a.* ${NEAR}`],
      ['a star over USING', 'SELECT * FROM d.a a JOIN d.c c USING (k)'],
      ...['INNER', 'RIGHT', 'FULL'].map((type) => [
        `a star over a ${type} USING, and a later input with that column too`,
        `SELECT COUNT(*) AS n FROM (SELECT * FROM d.a a ${type} JOIN d.c c USING (k) JOIN d.b b ON b.k = a.k)`,
      ]),
      ['a star over a USING whose column is also an alias', 'SELECT * FROM d.a a JOIN d.c c USING (k), (SELECT 1 AS one) k'],
      ['a star over a full USING', 'SELECT * FROM d.a a FULL JOIN d.c c USING (k)'],
      ['a star over a right USING, into a table', 'SELECT * FROM d.a a RIGHT JOIN d.c c USING (k)', { destination: 'd.result' }],
      ['a star over subqueries without aliases', 'SELECT * FROM (SELECT * FROM d.a) JOIN (SELECT * FROM d.c) ON x < z'],
      ['repeated names', `SELECT a.id, b.id, a.id ${NEAR}`],
      ['unnamed columns', `SELECT a.x + b.y, a.id, 7, -b.y ${NEAR}`],
      ['names that need backticks', `SELECT a.id AS \`order\`, b.id AS \`from\` ${NEAR} ORDER BY \`order\`, 2`],
    ]);
  });

  describe('with subqueries in the block', () => {
    sameResult([
      ['scalar', `SELECT a.id, (SELECT MAX(z) FROM d.c) AS top ${NEAR} WHERE a.x > (SELECT MIN(z) FROM d.c)`],
      [
        'IN and NOT IN',
        `SELECT a.id, b.name ${NEAR} WHERE a.k IN (SELECT k FROM d.c) AND b.y NOT IN (SELECT z + 1 FROM d.c WHERE z > 5)`,
      ],
      ['correlated', `SELECT a.id, b.name ${NEAR} WHERE NOT EXISTS (SELECT * FROM d.c c WHERE c.k = a.k AND c.z > 3)`],
      ['correlated, in the select list', `SELECT a.id, (SELECT SUM(c.z) FROM d.c c WHERE c.k = b.k) AS total ${NEAR}`],
      ['correlated through bare names', `SELECT a.id ${NEAR} WHERE EXISTS (SELECT 1 FROM d.c WHERE z = y)`],
      ['over an array', `SELECT a.id, (SELECT MAX(t) FROM UNNEST(a.tags) t) AS top ${NEAR}`],
      ['over a CTE', `WITH few AS (SELECT z FROM d.c WHERE z < 9) SELECT a.id ${NEAR} WHERE b.y IN (SELECT z FROM few)`],
    ]);
  });

  describe('with DISTINCT', () => {
    sameResult(
      [
        ['plain', `SELECT DISTINCT a.k, b.name ${NEAR}`],
        ['ordered by an expression', `SELECT DISTINCT a.k + b.y AS total ${NEAR} ORDER BY -total`],
        ['unnamed and ordered', `SELECT DISTINCT a.k + b.y ${NEAR} ORDER BY 1`],
        ['over a star', `SELECT DISTINCT b.* ${NEAR} ORDER BY b.id`],
        ['of a NULL-extended array', `SELECT DISTINCT b.items ${LEFT}`],
      ],
      'distinct',
    );
  });

  describe('with ORDER BY and LIMIT', () => {
    sameResult([['ORDER BY alone', `SELECT a.id, b.name ${NEAR} ORDER BY b.y DESC, 1, name`]], 'rows');
    sameResult(
      [
        ['by output names', `SELECT a.id, b.name ${NEAR} ORDER BY id DESC, 2 LIMIT 7`],
        ['with an offset', `SELECT a.id, b.name ${NEAR} ORDER BY id DESC, name LIMIT 7 OFFSET 40`],
        ['by columns that are not selected', `SELECT a.id ${LEFT} ORDER BY b.y - a.x DESC NULLS FIRST, id LIMIT 30 OFFSET 2`],
        ['with DISTINCT', `SELECT DISTINCT a.k, b.name ${NEAR} ORDER BY a.k, b.name LIMIT 9 OFFSET 3`],
        ['with a star', `SELECT a.*, b.name ${NEAR} ORDER BY a.id, b.name LIMIT 20`],
        ['by a parameter', `SELECT a.id ${NEAR} ORDER BY id LIMIT @rows`, { parameters: { rows: '12' } }],
      ],
      'top-n',
    );
  });

  describe('with the top rows of each group', () => {
    const window = 'OVER (PARTITION BY b.name ORDER BY a.x DESC, a.id)';
    sameResult(
      [
        ['ROW_NUMBER = 1', `SELECT a.id, b.name ${NEAR} QUALIFY ROW_NUMBER() ${window} = 1`],
        ['RANK, with its ties', `SELECT a.id, b.name, RANK() ${window} AS place ${NEAR} QUALIFY place <= 9`],
        [
          'a named window',
          `SELECT a.id, b.name ${NEAR} QUALIFY RANK() OVER w < 4 WINDOW w AS (PARTITION BY b.name ORDER BY a.x)`,
        ],
        ['a filter in the outer query', `SELECT * FROM (SELECT a.id, b.name, ROW_NUMBER() ${window} AS n ${NEAR}) WHERE n <= 2`],
      ],
      'top-k',
    );
    sameResult(
      [
        ['but not the rows after the top', `SELECT a.id, b.name ${NEAR} QUALIFY RANK() ${window} > 2`],
        [
          'nor beside another window',
          `SELECT a.id, COUNT(*) OVER (PARTITION BY b.name) AS n ${NEAR} QUALIFY RANK() ${window} = 1`,
        ],
        ['nor as one branch of an OR', `SELECT a.id, b.name ${NEAR} QUALIFY RANK() ${window} = 1 OR a.id = 1`],
      ],
      'general',
    );
  });

  describe('with partial aggregates', () => {
    const all =
      'SUM(b.y) AS s, COUNT(*) AS n, COUNT(b.y) AS c, COUNTIF(b.y > 4) AS i, MIN(b.name) AS lo, MAX(b.day) AS hi, AVG(b.y) AS mean, LOGICAL_AND(b.y > 2) AS every, LOGICAL_OR(b.y > 9) AS one';
    sameResult(
      [
        ['of every kind', `SELECT a.day, ${all} ${LEFT} GROUP BY a.day`],
        ['with no GROUP BY', `SELECT ${all} ${NEAR}`],
        ['over no rows, as one row', `SELECT SUM(b.y) AS s, COUNT(*) AS n, AVG(b.y) AS mean ${NEAR} WHERE a.id > 99`],
        [
          'grouped on a constant over no rows, as none',
          `SELECT 'all' AS label, COUNT(*) AS n ${NEAR} WHERE a.id > 99 GROUP BY label`,
          { mayBeEmpty: true },
        ],
        [
          'with HAVING, ORDER BY and LIMIT',
          `SELECT b.name, SUM(a.x) AS total ${NEAR} GROUP BY 1 HAVING COUNT(*) > 30 ORDER BY total DESC, name LIMIT 3`,
        ],
        ['grouped on expressions', `SELECT a.k + 1, MOD(b.y, 3) AS rest, SUM(a.x) / COUNT(*) ${NEAR} GROUP BY 1, MOD(b.y, 3)`],
        ['with GROUP BY ALL', `SELECT a.day, b.name AS who, 'x' AS tag, MAX(a.x) AS top ${NEAR} GROUP BY ALL`],
        [
          'under a window',
          `SELECT b.name, RANK() OVER (ORDER BY SUM(a.x)) AS place, SUM(COUNT(*)) OVER () AS every ${NEAR} GROUP BY b.name`,
        ],
        ['with no aggregate', `SELECT b.name ${NEAR} GROUP BY b.name`],
        ['grouped on a NULL-extended array', `SELECT b.items, COUNT(*) AS n ${LEFT} GROUP BY b.items`],
        ['averaging integers whose sum overflows', `SELECT AVG(a.x + 9000000000000000000) AS mean ${NEAR}`],
      ],
      'partial',
    );
  });

  describe('with the general finish', () => {
    sameResult(
      [
        ['COUNT(DISTINCT)', `SELECT b.name, COUNT(DISTINCT a.k) AS n ${NEAR} GROUP BY b.name`],
        [
          'ordered aggregates',
          `SELECT b.name, ARRAY_AGG(a.id ORDER BY a.id) AS ids, STRING_AGG(a.address.city, ',' ORDER BY a.id) AS cities ${NEAR} GROUP BY 1`,
        ],
        ['ROLLUP', `SELECT a.k, b.name, GROUPING(a.k) AS g, SUM(a.x) AS total ${NEAR} GROUP BY ROLLUP (a.k, b.name)`],
        [
          'windows',
          `SELECT a.id, SUM(b.y) OVER (PARTITION BY a.day) AS total, DENSE_RANK() OVER (ORDER BY a.x) AS place ${NEAR}`,
        ],
        ['a window beside a star', `SELECT a.*, COUNT(*) OVER (PARTITION BY b.name) AS n ${NEAR}`],
        ['a branch that would fail on other rows', `SELECT IF(a.x >= 0, COUNT(*) OVER (), CAST(b.name AS INT64)) AS n ${NEAR}`],
        ['a count of NULL-extended arrays', `SELECT COUNT(b.items) AS n, COUNT(DISTINCT a.k) AS keys ${LEFT}`],
      ],
      'general',
    );
  });

  describe('where a stored name could be taken for another', () => {
    sameResult([
      [
        'in a subquery beside groups',
        `SELECT a.k, COUNT(*) AS n, (SELECT COUNT(*) FROM d.c c WHERE c.k = a.k) AS m ${NEAR} GROUP BY 1`,
      ],
      [
        'in HAVING',
        `SELECT a.k, COUNT(*) AS n ${NEAR} GROUP BY 1 HAVING EXISTS (SELECT 1 FROM d.c c WHERE c.k = a.k AND c.z > 5)`,
      ],
      [
        'in QUALIFY',
        `SELECT a.k, b.y ${NEAR} QUALIFY COUNT(*) OVER (PARTITION BY b.y) IN (SELECT c.z * 3 FROM d.c c WHERE c.k <> a.k)`,
      ],
      [
        'as an alias that a subquery hides',
        `SELECT a.k AS z, COUNT(*) AS n ${KEYED} GROUP BY 1 HAVING z IN (SELECT z + 2 FROM d.c)`,
        { strategy: 'key' },
      ],
      [
        'as an aggregate that a subquery hides',
        `SELECT a.k, SUM(b.y) AS z ${KEYED} GROUP BY 1 HAVING z > (SELECT MAX(z) FROM d.c)`,
        { strategy: 'key' },
      ],
    ]);
  });

  describe('where only parentheses part two words', () => {
    sameResult([
      ['after DISTINCT', `SELECT a.k, COUNT(DISTINCT(b.y)) AS n ${NEAR} GROUP BY(a.k)`],
      ['around an input', 'SELECT a.id, b.y FROM d.a a JOIN(SELECT y FROM d.b)b ON a.x < b.y'],
      ['in a window', `SELECT a.id, SUM(b.y) OVER (PARTITION BY(a.k)ORDER BY(b.y)DESC) AS n ${NEAR}`],
      [
        'after a CTE that is dropped',
        `WITH p AS (SELECT x FROM d.a)\n,j AS (SELECT p.x, b.y FROM p §JOIN d.b b ON p.x < b.y) SELECT * FROM j`,
      ],
    ]);
  });

  describe('with inferred groups', () => {
    sameResult([
      ['beside a random item', `SELECT RAND() < 0.5 OR RAND() < 2 AS yes, a.k, COUNT(*) AS n ${NEAR} GROUP BY ALL`],
      ['ordered by an unnamed key', `SELECT a.k + 1, COUNT(*) ${NEAR} GROUP BY ALL ORDER BY a.k + 1`],
    ]);
    for (const item of ['GENERATE_UUID()', 'a.k + RAND()', 'ST_GEOGPOINT(a.k, a.k)']) {
      it(`that leave out ${item}`, async () => {
        const { script } = await split(`SELECT ${item} AS v, a.k, COUNT(*) AS n ${NEAR} GROUP BY ALL`);
        assert.deepEqual(script.match(/GROUP BY [\w, ]*/g), ['GROUP BY 1', 'GROUP BY 1', 'GROUP BY k']);
      });
    }
  });

  describe('with GROUPING', () => {
    sameResult([
      ['of an expression', `SELECT a.k + 1 AS next, GROUPING(a.k + 1) AS g, COUNT(*) AS n ${NEAR} GROUP BY ROLLUP (a.k + 1)`],
    ]);
  });

  describe('by key', () => {
    it('leaves nothing for the end when the groups include the key', async () => {
      const { plan } = await assertSameOutcome(
        HOSTILE,
        `SELECT a.k, COUNT(DISTINCT b.name) AS n ${LEFT} GROUP BY a.k HAVING n < 9`,
        { metadata: true, destination: 'd.result' },
      );
      assert.deepEqual([plan.strategy.buckets, plan.finish.kind, plan.finish.collection], ['hash', 'rows', undefined]);
    });
    it('does the same for windows', async () => {
      const { plan } = await assertSameOutcome(HOSTILE, `SELECT a.id, COUNT(*) OVER (PARTITION BY b.k) AS n ${KEYED}`, {
        metadata: true,
      });
      assert.equal(plan.finish.kind, 'rows');
    });
    it('merges at the end when an outer join can make the key NULL', async () => {
      const { plan } = await assertSameOutcome(HOSTILE, `SELECT b.k, COUNT(*) AS n ${LEFT} GROUP BY b.k`, { metadata: true });
      assert.deepEqual([plan.strategy.buckets, plan.finish.kind], ['hash', 'partial']);
    });
    it('buckets every input that shares the key', async () => {
      const { plan } = await assertSameOutcome(
        HOSTILE,
        'SELECT a.id, c.z FROM d.a a, d.b b, d.c c WHERE a.k = c.k AND b.k = c.k',
        { metadata: true },
      );
      assert.equal(plan.strategy.bucketed.length, 3);
    });
  });

  describe('in each place', () => {
    sameResult([
      ['a CTE', `WITH pairs AS (SELECT a.id, b.y ${NEAR}) SELECT id, SUM(y) AS total FROM pairs GROUP BY id`],
      [
        'a CTE between others',
        `WITH u AS (SELECT * FROM d.a), pairs AS (SELECT u.id, b.y FROM u JOIN d.b b ON u.x < b.y), v AS (SELECT * FROM pairs) SELECT * FROM v`,
      ],
      [
        'a CTE whose input is also read later',
        `WITH u AS (SELECT id, x FROM d.a), pairs AS (SELECT u.id FROM u JOIN d.b b ON u.x < b.y) SELECT id FROM pairs UNION ALL SELECT id FROM u`,
      ],
      ['a FROM subquery', `SELECT COUNT(*) AS n FROM (SELECT a.id, b.id, a.x + 1 ${NEAR})`],
      ['a set operand', `SELECT id FROM d.b EXCEPT DISTINCT SELECT a.x ${NEAR}`],
      ['an IN subquery', `SELECT c.z FROM d.c c WHERE c.z IN (SELECT a.x ${NEAR})`],
      ['parentheses with their own LIMIT', `(SELECT a.id ${NEAR}) ORDER BY id LIMIT 9`],
      [
        'a MERGE source',
        `MERGE INTO d.target t USING (SELECT a.id, SUM(b.y) AS total ${NEAR} GROUP BY 1) s ON t.id = s.id WHEN NOT MATCHED THEN INSERT (id, total) VALUES (s.id, s.total)`,
      ],
      ['CREATE TABLE', `CREATE TABLE d.result AS SELECT a.id, b.name ${NEAR}`],
      [
        'CREATE OR REPLACE TABLE with clauses',
        `CREATE OR REPLACE TABLE d.result PARTITION BY day CLUSTER BY id OPTIONS (description = 'pairs') AS (SELECT a.id, b.day ${NEAR})`,
      ],
      ['CREATE TABLE with columns', `CREATE TABLE d.result (n FLOAT64, since DATETIME) AS SELECT a.id + 1, a.day ${NEAR}`],
      ['CREATE TABLE of groups', `CREATE TABLE d.result CLUSTER BY name AS SELECT b.name, COUNT(*) AS n ${NEAR} GROUP BY 1`],
      ['CREATE TEMP TABLE', `CREATE TEMP TABLE pairs AS SELECT a.id, b.name ${NEAR}; SELECT * FROM pairs`],
      [
        'INSERT',
        `INSERT INTO d.target (total, id) WITH u AS (SELECT * FROM d.a) SELECT b.id, u.id FROM u JOIN d.b b ON u.x < b.y`,
      ],
      ['INSERT of groups', `INSERT d.target SELECT a.id, COUNT(*) ${NEAR} GROUP BY 1`],
      ['a query given a destination', `SELECT a.id, b.name ${NEAR} ORDER BY b.y`, { destination: 'd.result' }],
      [
        'the middle of a script',
        `DECLARE least INT64 DEFAULT 4; SELECT 1; INSERT d.target SELECT a.id, least ${NEAR} WHERE a.x > least; SELECT * FROM d.target`,
      ],
      ['a loop', `DECLARE i INT64 DEFAULT 0; WHILE i < 2 DO INSERT d.target SELECT a.id, i ${NEAR}; SET i = i + 1; END WHILE`],
      [
        'a procedure',
        `CREATE PROCEDURE d.fill(least INT64) BEGIN INSERT d.target SELECT a.id, b.y ${NEAR} AND b.y > least; END; CALL d.fill(5)`,
      ],
      ['SET', `DECLARE n INT64; SET n = (SELECT COUNT(*) ${NEAR}); SELECT n + 0 AS pairs`],
      [
        'after a temporary function',
        `CREATE TEMP FUNCTION twice(n INT64) AS (n * 2); SELECT twice(a.x) AS x ${NEAR} WHERE twice(b.y) > 9`,
      ],
      [
        'after a transaction',
        `BEGIN TRANSACTION; DELETE FROM d.target WHERE TRUE; COMMIT TRANSACTION; INSERT d.target SELECT a.id, b.y ${NEAR}`,
      ],
      [
        'with named parameters',
        `SELECT a.id, @tag AS tag ${NEAR} WHERE a.day = @day`,
        { parameters: { tag: "'x'", day: "DATE '2024-01-02'" } },
      ],
    ]);
  });
});
