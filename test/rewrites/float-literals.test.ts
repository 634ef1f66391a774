import assert from 'node:assert/strict';
import { REWRITES } from '../../src/rewrites';
import { rewriteText } from '../harness/product';
import { rewrittenAlike } from './support/generated';

const SET_UP = `
  CREATE TABLE d.t (k INT64, v INT64, price NUMERIC);
  INSERT d.t VALUES (1, 1, 1.1), (1, 2, 2.2), (2, 3, NULL), (NULL, 4, 4.4)`;
const PRICES = 'UNION ALL SELECT 1, NUMERIC "1", 2';
const GROUPED = 'SELECT k, 0.5 AS x FROM d.t WHERE v > 1 GROUP BY 1, 2 UNION ALL SELECT k, SUM(price) FROM d.t GROUP BY 1';

describe('A float literal beside a NUMERIC in a union', () => {
  for (const [name, sql] of [
    ['one-pass', GROUPED],
    ['one-pass', GROUPED.replace('GROUP BY 1, 2', 'GROUP BY k')],
    ['one-pass', GROUPED.replace('GROUP BY 1, 2', 'GROUP BY v, k, x')],
    [
      'one-pass',
      'WITH a AS (SELECT 0.0 AS x FROM d.t WHERE v > 1), b AS (SELECT price FROM d.t) SELECT * FROM a UNION ALL SELECT * FROM b',
    ],
    ['one-pass', `WITH a AS (SELECT k, 0.5 AS x, v FROM d.t) SELECT k, 0.5, v FROM d.t UNION ALL SELECT * FROM a ${PRICES}`],
    ['one-row', `SELECT DISTINCT k, 0.5 AS x, MAX(v) OVER (PARTITION BY k) AS top FROM d.t ${PRICES}`],
    ['store-shared', GROUPED],
  ])
    it(`keeps its column's type after ${name} of ${sql}`, () => rewrittenAlike(REWRITES[name], SET_UP, sql));

  for (const [name, sql, reason] of [
    ['unnest-last', `SELECT p, 0.5 AS x, COUNT(*) AS n FROM d.t, UNNEST([1, 2]) AS p GROUP BY 1, 2 ${PRICES}`, /become NUMERIC/],
    ['remove-order-by', `(SELECT k, 0.5 AS x, v FROM d.t ORDER BY k) ${PRICES}`, /no site/],
  ])
    it(`keeps ${name} from rewriting ${sql}`, () => assert.throws(() => rewriteText(REWRITES[name], sql), reason));
});
