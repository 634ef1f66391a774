import assert from 'node:assert/strict';
import { catalogOf, NO_TABLES } from '../../src/catalog/metadata';
import { locateStage, unitsOfJob } from '../../src/jobs/locate';
import { readScript } from '../../src/semantics/script';
import { job, joinPlan, ORDERS_SQL, reportOn } from './synthetic';

/** The text that a stage of the orders plan leads to, or why it leads nowhere. */
function placeOf(stageIndex, sql, catalog = NO_TABLES) {
  const { range, reason } = locateStage(readScript(sql).units, reportOn(job(joinPlan())).stages[stageIndex].clues, catalog);
  return range ? sql.slice(range.start, range.end) : reason;
}

describe('A stage leads to', () => {
  it('the table that it reads', () => assert.equal(placeOf(0, ORDERS_SQL), 'shop.orders AS o'));
  it('the join on its keys, among others of the same tables', () => {
    const sql = `${ORDERS_SQL} UNION ALL SELECT 1, 2 FROM shop.orders o JOIN shop.customers c ON o.region = c.region`;
    assert.equal(placeOf(2, sql), 'JOIN shop.customers AS c ON o.customer_id = c.id');
  });
  it('a join over CTEs, or one whose keys are in WHERE', () => {
    assert.equal(
      placeOf(2, 'WITH o AS (SELECT * FROM shop.orders) SELECT 1 FROM o, shop.customers c WHERE customer_id = c.id'),
      'shop.customers c',
    );
  });
  it('a join whose keys a CTE has renamed', () => {
    assert.equal(
      placeOf(2, 'WITH o AS (SELECT customer_id AS who FROM shop.orders) SELECT 1 FROM o JOIN shop.customers c ON who = c.id'),
      'JOIN shop.customers c ON who = c.id',
    );
  });
  it('nothing where the only join is of another kind, or of other tables', () => {
    assert.match(placeOf(2, ORDERS_SQL.replace('JOIN', 'FULL JOIN')), /^No join/);
    assert.match(
      placeOf(
        2,
        'SELECT 1 FROM shop.orders a JOIN shop.orders b USING (id, customer_id) WHERE id IN (SELECT id FROM shop.customers)',
      ),
      /^No join/,
    );
  });
  it('nothing where two places fit', () => {
    assert.match(placeOf(2, `${ORDERS_SQL} UNION ALL ${ORDERS_SQL}`), /^2 joins in the SQL fit/);
    assert.match(placeOf(0, `${ORDERS_SQL} UNION ALL ${ORDERS_SQL}`), /in several places/);
  });
  it('nothing where it has no table and no join', () => assert.match(placeOf(3, ORDERS_SQL), /neither reads a table nor joins/));

  const overView = ORDERS_SQL.replace('shop.orders', 'shop.recent');
  it('a word on views, where the SQL does not name its table', () =>
    assert.match(placeOf(2, overView), /shop\.orders, which the SQL does not name.*views/));
  it('the view, where table metadata gives its query', () => {
    const catalog = catalogOf([
      { path: ['p', 'shop', 'recent'], type: 'VIEW', columns: [], viewQuery: 'SELECT * FROM `example-project.shop.orders`' },
    ]);
    assert.deepEqual(
      [placeOf(0, overView, catalog), placeOf(2, overView, catalog)],
      ['shop.recent AS o', 'JOIN shop.customers AS c ON o.customer_id = c.id'],
    );
  });
});

describe("A job's statement", () => {
  it('is found in a file whatever its comments, layout, case and literals', () => {
    const file = readScript("SELECT x FROM t WHERE y = 'a';\nselect x -- why\n  from t where z = 7;");
    assert.deepEqual(unitsOfJob(file, 'SELECT x FROM t WHERE z = 1'), [file.units[1]]);
  });
});
