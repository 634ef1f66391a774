import assert from 'node:assert/strict';
import { eachWithRepository } from '../repository/repository';
import { check } from './marks';

const shards = (start) => `FROM \`ga.events_*\` WHERE _TABLE_SUFFIX BETWEEN ${start} AND '20260331'`;
const DAYS = "PARSE_DATE('%Y%m%d', event_date) AS day";

check('unfiltered-wildcard', [
  `SELECT name ${shards("«'20250101'»")} AND event_date >= '20260301'`,
  `SELECT * FROM (SELECT ${DAYS}, COUNT(*) ${shards("«'20250101'»")} GROUP BY 1) WHERE day >= '2026-03-01'`,
  `SELECT name ${shards("'20260227'")} AND event_date >= '20260301'`,
  `SELECT name ${shards('@first')} AND event_date >= '20260301'`,
  `SELECT name ${shards("'20250101'")} AND first_seen_date >= '20260301'`,
  // The older tables may be skipped already, or the date may be another table's.
  `SELECT name ${shards("'20250101'")} AND event_date >= '20260301' AND _TABLE_SUFFIX LIKE '202603%'`,
  `SELECT name ${shards("'20250101'").replace('WHERE', 'JOIN d.campaigns USING (id) WHERE')} AND date >= '2026-03-01'`,
  // The earlier days are needed.
  `SELECT name ${shards("'20250101'")} {% if is_incremental() %} AND event_date >= '20260301' {% endif %}`,
  `SELECT * FROM (SELECT ${DAYS}, LAG(name) OVER (ORDER BY ts) ${shards("'20250101'")}) WHERE day >= '2026-03-01'`,
  `SELECT * FROM (SELECT id, MIN(event_date) AS day ${shards("'20250101'")} GROUP BY 1) WHERE day >= '20260301'`,
  `WITH e AS (SELECT ${DAYS} ${shards("'20250101'")}) SELECT (SELECT COUNT(*) FROM e) FROM e WHERE day >= '2026-03-01'`,
]);

describe('An incremental model that reads more than its new rows need', () => {
  const { write, read } = eachWithRepository();
  const messagesOf = async (rule, sql) => {
    write({ 'dbt_project.yml': 'name: acme' });
    const file = await read(`{{ config(materialized='incremental', partition_by={'field': 'day'}) }}\n${sql}`, 'models/m.sql');
    return file.lint().flatMap((finding) => (finding.rule === rule ? finding.message : []));
  };
  const ago = (days) => `FORMAT_DATE('%Y%m%d', CURRENT_DATE() - ${days})`;
  const newRows = (filter) => `{% if is_incremental() %} WHERE ${filter} {% endif %}`;
  const after = (start) =>
    `WITH range_of AS (SELECT ${ago(10)} AS first_day), e AS (SELECT ${DAYS} FROM \`ga.events_*\`, range_of WHERE _TABLE_SUFFIX >= ${start})
     SELECT * FROM e ${newRows('day > (SELECT MAX(day) FROM {{ this }})')}`;

  for (const start of ["'20240101'", ago(30), 'first_day'])
    it(`is told to limit a suffix range from ${start} by its latest row`, async () =>
      assert.match((await messagesOf('unfiltered-wildcard', after(start))).join(), /a date that it looks up in this model/));

  it('may read a few days again', async () => assert.deepEqual(await messagesOf('unfiltered-wildcard', after(ago(3))), []));

  const earlier = (filter) => `(SELECT t.seen FROM {{ this }} AS t WHERE t.id = s.id ${filter})`;
  const lookup = (filter) => `SELECT s.id, s.day FROM d.s AS s ${newRows(`s.day > @since AND s.seen < ${earlier(filter)}`)}`;

  it('is told that a lookup in its own table reads every partition', async () => {
    assert.match((await messagesOf('missing-partition-filter', lookup(''))).join(), /If the earlier rows .* are always recent/);
    assert.deepEqual(await messagesOf('missing-partition-filter', lookup('AND t.day > CURRENT_DATE() - 9')), []);
  });
});
