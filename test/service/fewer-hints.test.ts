import assert from 'node:assert/strict';
import { eachWithRepository } from '../repository/repository';

const TWO_PATTERNS = "SELECT REGEXP_CONTAINS(a, r'^x') AS x, REGEXP_CONTAINS(b, r'^y') AS y FROM app.t";

describe('The hints that are listed', () => {
  const { write, read } = eachWithRepository();
  const messagesOf = async (rule, sql) => (await read(sql)).lint().flatMap((each) => (each.rule === rule ? each.message : []));

  it('has equal hints once for each statement', async () => {
    const messages = await messagesOf('simple-regex', `${TWO_PATTERNS};\n${TWO_PATTERNS}`);
    assert.equal(messages.length, 2);
    for (const message of messages) assert.match(message, /The same applies to 1 more place in this statement\.$/);
    assert.equal((await read(TWO_PATTERNS)).safeFixes().count, 2);
  });

  it('has every place if the project names the rule', async () => {
    write({ 'bqopt.json': JSON.stringify({ rules: { 'simple-regex': 'hint', 'needless-distinct': 'hint' } }) });
    assert.equal((await messagesOf('simple-regex', TWO_PATTERNS)).length, 2);
    assert.equal((await messagesOf('needless-distinct', 'SELECT DISTINCT a, COUNT(*) AS n FROM app.t GROUP BY a')).length, 1);
  });

  const sortedBy = (key) => `SELECT MAX(n) FROM (SELECT ${key}, COUNT(*) AS n FROM app.t GROUP BY 1 ORDER BY 1)`;
  const searchIn = (rows) => `SELECT name FROM ${rows} WHERE REGEXP_CONTAINS(name, r'^x')`;
  for (const [rule, unlisted, listed] of [
    [
      'needless-distinct',
      'SELECT DISTINCT a, COUNT(*) AS n FROM app.t GROUP BY a',
      'SELECT DISTINCT a, b FROM app.t QUALIFY ROW_NUMBER() OVER (PARTITION BY a ORDER BY c) = 1',
    ],
    ['needless-distinct', 'SELECT DISTINCT a FROM app.t UNION DISTINCT SELECT a FROM app.u'],
    ['needless-order-by', sortedBy('channel'), sortedBy('user_id')],
    ['simple-regex', searchIn('(SELECT DISTINCT name FROM app.t)'), searchIn('app.t')],
  ])
    it(`leaves out ${rule}, but still fixes ${unlisted}`, async () => {
      assert.deepEqual(await messagesOf(rule, unlisted), []);
      assert.equal((await read(unlisted)).safeFixes().count, 1);
      if (listed) assert.equal((await messagesOf(rule, listed)).length, 1);
    });

  it('has a DISTINCT before an aggregation only if the rows are likely many', async () => {
    const counted = (table) => `SELECT COUNT(DISTINCT a) FROM (SELECT DISTINCT a, b FROM ${table})`;
    assert.equal((await messagesOf('needless-distinct', counted('app.t'))).length, 0);
    assert.equal((await messagesOf('needless-distinct', counted('`app.events_*`'))).length, 1);
  });

  it('has one finding for a chain of CTEs that doubles at each step', async () => {
    const rulesIn = async (length) => {
      const steps = Array.from(
        { length },
        (_, n) => `s${n + 1} AS (SELECT a.k FROM s${n} AS a JOIN s${n} AS b ON a.k = b.k + 1)`,
      );
      const file = await read(`WITH s0 AS (SELECT k FROM app.t GROUP BY k), ${steps.join(', ')} SELECT k FROM s${length}`);
      return file.lint().flatMap(({ rule }) => (rule.includes('cte') ? rule : []));
    };
    assert.deepEqual(await rulesIn(2), ['repeated-cte', 'repeated-cte']);
    assert.deepEqual(await rulesIn(10), ['cte-expansion']);
  });
});
