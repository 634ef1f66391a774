import assert from 'node:assert/strict';
import { Template } from '@huggingface/jinja';
import { REWRITES } from '../../src/rewrites';
import { assertJudgedSame } from '../harness/judged';
import { rewriteText } from '../harness/product';
import { datasetOf } from '../judge/judge';

const lookups = (items) =>
  `SELECT ${items} FROM d.e AS e LEFT JOIN d.v AS a ON a.id = e.id AND a.attr = 1 LEFT JOIN d.v AS b ON b.id = e.id AND b.attr = 2`;

describe('A name that a template writes', () => {
  for (const [name, sql, code = 'template'] of [
    ['one-join', lookups('a.$1, b.total')],
    ['one-join', lookups('a.total_$1 AS n, b.total')],
    ['one-join', `${lookups('b.total')} ORDER BY a.$1`],
    ['exists-filter', 'SELECT COUNT(*) AS n FROM d.a AS a JOIN d.b AS $1 USING (k)'],
    ['exists-filter', 'SELECT COUNT(*) AS n FROM d.a AS $1 JOIN d.b AS b USING (k)'],
    ['drop-unused-join', 'SELECT DISTINCT a.x, b.v FROM d.a AS a LEFT JOIN d.b AS $1 USING (k)', 'no-join'],
    [
      'store-cte',
      'WITH $1 AS (SELECT k FROM d.t), §twice AS (SELECT k FROM first) SELECT k FROM twice JOIN twice AS b USING (k)',
    ],
  ])
    for (const template of ['{name}', '{{ name }}', '${name}'])
      it(`keeps ${name} from ${sql.replace('$1', template)}`, () =>
        assert.throws(() => rewriteText(REWRITES[name], sql.replace('$1', template)), { code }));

  it("does not keep one-join from a query in which it is another table's column", () =>
    assert.match(rewriteText(REWRITES['one-join'], lookups('e.{name}, a.total')).sql, /ARRAY_AGG/));
});

describe('A string that a template writes in the branches of a union', () => {
  const loop = `{% for day in days %}SELECT '{{ day }}' AS day, id FROM d.t WHERE id > {{ loop.index }} {% if not loop.last %}UNION ALL{% endif %} {% endfor %}`;
  const pair = `SELECT '{{ days[0] }}' AS day, id FROM d.t WHERE id > 1 UNION ALL SELECT '{{ days[1] }}', id FROM d.t WHERE id > 2`;
  for (const branches of [loop, pair]) {
    const merged = (last) => rewriteText(REWRITES['one-pass'], `${branches} UNION ALL SELECT ${last} FROM d.u`);

    for (const last of ['day, id', "DATE '2026-01-01', id", '*'])
      it(`may be a date beside ${last}`, () => assert.throws(() => merged(last), { code: 'unknown-type' }));

    for (const last of ["'total', id", "'{{ days[0] }}', id", 'CAST(day AS STRING), id'])
      it(`is a string beside ${last}`, async () => {
        const dataset = await datasetOf(`CREATE TABLE d.t AS SELECT id FROM UNNEST([1, 2, 3]) AS id;
          CREATE TABLE d.u AS SELECT DATE '2026-03-01' AS day, 7 AS id`);
        const { original, sql } = merged(last);
        const [before, after] = [original, sql].map((text) => new Template(text).render({ days: ['2026-01-01', '2026-01-02'] }));
        assert.equal((await assertJudgedSame(dataset, before, after)).kind, 'same');
      });
  }
});
