import assert from 'node:assert/strict';
import { NO_TABLES } from '../../src/catalog/metadata';
import { nullSafeKey } from '../../src/rewrites/null-safe-key';
import { assertShare, itHolds } from '../harness/cases';
import { metadataOf } from '../harness/judged';
import { fixesOf, rewriteText } from '../harness/product';
import { datasetOf } from '../judge/judge';
import { verdictOn } from '../judge/verdict';
import { hostileTables } from './support/tables';

/** Equal values of the second kind can differ as JSON. */
const EXACT = ['k k', 'j k', 's s', 'n1 n2', 'd1 d1', 'ts1 ts2', 'dt1 dt1', 'y1 y1'];
const INEXACT = ['f1 f1', 'f1 f2', 'ci ci', 's ci', 'i1 f1', 'n1 i1', 'd1 dt1'];

describe('The fix for a NULL-safe join', () => {
  const check = async ({ dice, dataset, catalog }, tally) => {
    const pairs = dice.some(1, 2, () => dice.pick(dice.chance(40) ? EXACT : INEXACT));
    const type = dice.pick(['FULL', 'FULL', 'LEFT', 'INNER']);
    const terms = pairs.map((pair) => {
      const [one, other] = pair.split(' ');
      const isOperator = type === 'FULL' && dice.chance(40);
      const left = isOperator && dice.chance(50) ? `a.${one}` : `IF(a.v > 7, NULL, a.${one})`;
      const right = one === 'f1' && dice.chance(50) ? `-b.${other}` : `b.${other}`;
      if (isOperator) return dice.pick([`${left} IS NOT DISTINCT FROM ${right}`, `NOT (${right} IS DISTINCT FROM ${left})`]);
      const test = `${left} = ${right} -- note\n OR ${right} IS NULL AND ${left} IS NULL`;
      return pairs.length > 1 || dice.chance(50) ? `(${test})` : test;
    });
    const joined = (on) => `SELECT a.id, b.id AS other FROM d.a AS a ${type} JOIN d.b AS b ON ${on}`;
    const hasMetadata = dice.chance(75);
    const made = rewriteText(nullSafeKey, joined(terms.join(' AND ')), { catalog: hasMetadata ? catalog : NO_TABLES });
    assert.equal(made.assumes.length === 0, hasMetadata, made.sql);
    assert.deepEqual(fixesOf(made.sql, catalog), []);
    if (!hasMetadata && pairs.some((pair) => INEXACT.includes(pair))) return;
    // The original is rejected, so it gets a key that every pair has.
    const verdict = await verdictOn(dataset, joined(`a.id * 0 = b.id * 0 AND (${terms.join(' AND ')})`), made.sql);
    assert.equal(verdict.kind, 'same', `${verdict.reason}\n${made.sql}`);
    tally.add(/TO_JSON_STRING|IS_NAN|IFNULL/.exec(made.sql)[0]);
  };
  const conclude = (tally) => ['TO_JSON_STRING', 'IS_NAN', 'IFNULL'].forEach((form) => assertShare(tally, form, 1));
  itHolds('keeps the rows that the condition means', 80, check, conclude, hostileTables);

  it('matches the values whose JSON differs', async () => {
    const dataset =
      await datasetOf(`CREATE TABLE d.t (f FLOAT64, g FLOAT64, s STRING COLLATE 'und:ci', t STRING COLLATE 'und:ci');
      INSERT d.t VALUES (0.0, -0.0, 'x', 'X'), (CAST('nan' AS FLOAT64), CAST('nan' AS FLOAT64), NULL, NULL)`);
    const on = 'a.f IS NOT DISTINCT FROM b.g AND a.s IS NOT DISTINCT FROM b.t';
    const { sql } = rewriteText(nullSafeKey, `SELECT COUNT(*) AS n FROM d.t a FULL JOIN d.t b ON ${on}`, {
      catalog: metadataOf(dataset),
    });
    assert.equal((await verdictOn(dataset, 'SELECT 2 AS n', sql)).kind, 'same');
  });

  for (const [key, reason] of [
    ['a.k + RAND()', /evaluated twice/],
    ['STRUCT(a.k)', /differ as JSON/],
    ['a.k + ?', /positional/],
  ])
    it(`refuses ${key}`, () =>
      assert.throws(() => rewriteText(nullSafeKey, `SELECT 1 FROM a FULL JOIN b ON ${key} IS NOT DISTINCT FROM b.k`), reason));

  const [EQUAL, NULLS] = ['LOWER(a.k) = b.k', 'OR (LOWER(a.k) IS NULL AND b.k IS NULL)'];
  for (const on of [
    `${EQUAL} {% if loose %} ${NULLS} {% endif %}`,
    `${EQUAL} ${NULLS} {{ more_terms() }}`,
    `${EQUAL} ${NULLS} \${when(incremental(), \`AND a.id > 3\`)}`,
    `(${EQUAL} ${NULLS} {% if strict %}{% else %} OR a.id = 1 {% endif %})`,
    `{% if same %} a.id > 0 AND {% else %} NOT {% endif %} (${EQUAL} ${NULLS})`,
  ])
    it(`refuses ${on}`, () => assert.throws(() => rewriteText(nullSafeKey, `SELECT 1 FROM a JOIN b ON ${on}`), /template/));

  it('takes a comparison in parentheses that a template only follows with a filter', () => {
    const sql = `SELECT 1 FROM a JOIN b ON (${EQUAL} ${NULLS}) \${when(incremental(), \`AND a.id > 3\`)}`;
    assert.match(rewriteText(nullSafeKey, sql).sql, /ON TO_JSON_STRING/);
  });
});
