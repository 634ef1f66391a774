import assert from 'node:assert/strict';
import { hotKeys } from '../../src/rewrites/hot-keys/hot-keys';
import { rewriteText } from '../harness/product';
import { datasetOf, runScript } from '../judge/judge';
import { verdictOn } from '../judge/verdict';
import { JOINS, keyedTerms } from './aggregate-first-generator';
import { itRewritesAlike, rewrittenAlike } from './support/generated';
import { queryJoining } from './support/joins';

const KINDS = ['inner', 'outer', 'full', 'using'];

function keyedJoin(dice) {
  const kind = dice.pick(['inner', 'outer', 'outer', 'full', 'using', 'near miss']);
  const outer = ['LEFT JOIN', 'RIGHT JOIN'];
  const types = { inner: JOINS.filter((type) => !/^\w+ JOIN/.test(type)), outer, full: ['FULL JOIN'] }[kind] ?? [
    'JOIN',
    ...outer,
  ];
  const sql = queryJoining(dice, kind === 'using' ? ['a.k = b.k'] : keyedTerms(dice), types);
  if (kind === 'near miss') return { sql: sql.replaceAll('d.b', '(SELECT * FROM d.b WHERE RAND() < 0.5)'), isNearMiss: true };
  return { kind, sql: kind === 'using' ? sql.replace(/ON a\.k = b\.k(\n {2}AND .*)?/, 'USING (k, s)') : sql };
}

/** Key 0 is hot in `many` and has two rows in `few`, and `many` has as many NULL keys. Each has keys that the other lacks. */
const SET_UP = `
  CREATE TABLE d.many AS SELECT id, CASE WHEN id <= 400 THEN 0 WHEN id > 800 THEN id END AS k FROM UNNEST(GENERATE_ARRAY(1, 820)) AS id;
  CREATE TABLE d.few AS SELECT id, IF(id <= 2, 0, 808 + id) AS k FROM UNNEST(GENERATE_ARRAY(1, 20)) AS id;`;

/** The largest share of a join's rows that has one key, or with the rewrite one key and salt. */
async function largestShare(join, side, isRewritten) {
  const original = `SELECT COUNT(*) AS n FROM ${join} GROUP BY many.k`;
  const groups = isRewritten ? `${rewriteText(hotKeys, original).sql}, bqopt_${side}_salt` : original;
  const { result } = await runScript(await datasetOf(SET_UP), `SELECT MAX(n) / SUM(n) FROM (${groups})`);
  return Number(JSON.parse(result.rows[0])[0]);
}

describe('Hot keys', () => {
  itRewritesAlike('keep the result of a join on a key', hotKeys, keyedJoin, { count: 200, floor: 0.8, kinds: KINDS });

  for (const type of ['JOIN', 'LEFT JOIN', 'RIGHT JOIN', 'FULL JOIN'])
    for (const [side, join] of Object.entries({
      left: `d.many ${type} d.few ON many.k = few.k`,
      right: `d.few ${type} d.many ON many.k = few.k`,
    }))
      it(`are spread, with the NULL keys, on the ${side} of a ${type}`, async () => {
        await rewrittenAlike(hotKeys, SET_UP, `SELECT many.id, few.id FROM ${join}`);
        // A salt has 20 of the 400 rows on average. That one has 70 is rarer than one in a trillion.
        assert.ok((await largestShare(join, side, false)) > 0.6);
        assert.ok((await largestShare(join, side, true)) < (70 / 400) * (await largestShare(join, side, false)));
      });

  it('keep one unmatched row where a further condition rejects all of its partners', () =>
    rewrittenAlike(hotKeys, SET_UP, 'SELECT few.id, many.id FROM d.few LEFT JOIN d.many ON many.k = few.k AND many.id < few.id'));

  it('keep the result whichever keys make the list', async () => {
    const { original, sql } = rewriteText(hotKeys, 'SELECT * FROM d.few AS a FULL JOIN (SELECT k FROM d.many) AS b USING (k)');
    for (const limit of ['LIMIT 0', 'LIMIT 3', 'LIMIT 3 OFFSET 1'])
      assert.equal((await verdictOn(await datasetOf(SET_UP), original, sql.replace('LIMIT 1000', limit))).kind, 'same');
  });

  it('count two integers as one key where the float that they are compared with does', () =>
    rewrittenAlike(
      hotKeys,
      SET_UP,
      'SELECT a.id, b.id FROM (SELECT id, (1 << 53) + MOD(id, 2) AS k FROM d.few) AS a JOIN (SELECT id, POW(2, 53) AS k FROM d.few) AS b ON a.k = b.k',
    ));

  it('keep the result with and without the filter that ends the ON of an incremental model', async () => {
    const text = 'SELECT few.id, many.id FROM d.few LEFT JOIN d.many ON many.k = few.k {% if x %} AND many.id < 9 {% endif %}';
    const { sql } = rewriteText(hotKeys, text);
    for (const branch of ['$1', '$2']) {
      const [before, after] = [text, sql].map((each) =>
        each.replace(/\{% if x %\}([^]*?)(?:\{% else %\}([^]*?))?\{% endif %\}/g, branch),
      );
      assert.equal((await verdictOn(await datasetOf(SET_UP), before, after)).kind, 'same');
    }
  });

  it('say that both sides must count the same rows', () => {
    const { assumes } = rewriteText(hotKeys, 'SELECT 1 FROM d.few JOIN (SELECT k FROM d.many LIMIT 9) AS b USING (k)');
    assert.match(assumes.join(), /`LIMIT 9` returns the same result when its input is read twice/);
  });

  for (const condition of ['USING (k)', 'ON many.k = few.k'])
    it(`are not spread twice, with ${condition}`, () => {
      const { sql } = rewriteText(hotKeys, `SELECT 1 FROM d.few JOIN d.many ${condition}`);
      assert.throws(() => rewriteText(hotKeys, sql), { code: 'no-join' });
    });

  for (const [code, sql] of [
    ['no-join', 'SELECT 1 FROM d.few JOIN d.many ON many.k < few.k'],
    ['outer-join', 'SELECT 1 FROM d.few FULL JOIN d.many ON many.k = few.k AND many.id < few.id'],
    ['unsupported-type', 'SELECT 1 FROM d.few JOIN d.many ON (many.k, many.id) = (few.k, few.id)'],
    ['unrepeatable', 'SELECT 1 FROM d.few JOIN d.many TABLESAMPLE SYSTEM (1 PERCENT) USING (k)'],
    ['template', 'SELECT 1 FROM d.few JOIN d.many USING (k {% if x %}, id {% endif %})'],
    ['ambiguous-name', 'SELECT 1 FROM d.few CROSS JOIN d.other §JOIN d.many USING (k)'],
  ])
    it(`refuse ${sql}`, () => assert.throws(() => rewriteText(hotKeys, sql), { code }));
});
