import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import path from 'node:path';
import { LARGE_SQL } from '../../scripts/bench/large-sql';
import { times } from '../../scripts/bench/shapes';
import { listRewrites } from '../../src/commands/rewrite';
import { AS_FLAGS } from '../../src/cli/spelling';
import { JOIN_REWRITES } from '../../src/rewrites';
import { hourOf } from '../../src/semantics/constants';
import { rejectsNull } from '../../src/semantics/filters/null-rejection';
import { readScript } from '../../src/semantics/script';
import { semanticsOf } from '../../src/semantics/semantics';
import { findingsOf } from '../../src/service/findings';
import { Optimizer } from '../../src/service/optimizer';
import { offersAt } from '../../src/service/rewrites';
import { contains, overlaps, RangeSet } from '../../src/syntax/range';
import { assertSameOutcome } from '../harness/compare';
import { HOSTILE } from '../harness/data';
import { rewriteText, splitText } from '../harness/product';
import { eachInFolder } from '../tables/folder';

const sqlOf = (shape, count) => LARGE_SQL[shape][0](count);
const countIn = (text, pattern) => text.match(pattern)?.length ?? 0;
const assertReads = (text) =>
  assert.deepEqual(
    readScript(text).units.flatMap(({ problem }) => problem ?? []),
    [],
  );

describe('Large inputs', () => {
  let queryFile;
  eachInFolder((folder) => (queryFile = path.join(folder, 'query.sql')));
  const fileOf = (text) => {
    writeFileSync(queryFile, text);
    return new Optimizer().read(queryFile);
  };

  for (const [shape, [write]] of Object.entries(LARGE_SQL))
    it(`splits the benchmark's ${shape}`, async () => assertReads((await splitText(write(5))).script));

  it('stages each table of 300 joins once', async () => {
    const { script, plan } = await splitText(sqlOf('joins on one key', 300));
    assertReads(script);
    assert.equal(plan.staging.stages.length, 301);
    assert.equal(countIn(script, /FROM shop\.p\d+ AS/g), 301);
  });

  it('buckets all the tables of 300 full joins by their one key', async () => {
    const { script, plan } = await splitText(sqlOf('full joins with USING', 300));
    assertReads(script);
    assert.equal(plan.strategy.buckets, 'lookup');
    assert.deepEqual(
      [...plan.strategy.keys.values()].map((keys) => keys.map(({ text }) => text.join(''))),
      times(301, (index) => [`p${index}.id`]),
    );
  });

  it('keeps the rows of 24 self-joins, whose aliases share a table where their filters agree', async () => {
    const joins = times(24, (index) => `LEFT JOIN d.target a${index} ON a${index}.id = a.id AND a${index}.total > ${index % 3}`);
    const sql = `SELECT a.id, ${times(24, (index) => `a${index}.id AS n${index}`).join(', ')} FROM d.target a ${joins.join(' ')}`;
    const { plan } = await assertSameOutcome(HOSTILE, sql, { strategy: 'rows' });
    assert.deepEqual(
      plan.staging.stages.map(({ members }) => members.length),
      [1, 8, 8, 8],
    );
  });

  it('applies each of 3,000 conditions as it stages', async () => {
    const { plan } = await splitText(sqlOf('conditions', 3000));
    assert.deepEqual(
      plan.staging.stages.map(({ filters }) => filters.length),
      [3000, 0],
    );
  });

  it('splits a join under a sum of 20,000 terms, in an aggregate too', async () => {
    const sql = sqlOf('terms of one sum', 20_000);
    for (const text of [sql, sql.replace('SELECT ', 'SELECT SUM(').replace(' AS total', ') AS total')]) {
      const { plan } = await splitText(text);
      assert.equal(plan.staging.stages[0].members[0].needs.columns.size, 20_001);
    }
  });

  it('asks for the type of each column of 1,000 sums, in the order written', () => {
    const { offers } = offersAt(readScript(sqlOf('sums of unknown type', 1000)), undefined, { names: ['aggregate-first'] });
    assert.deepEqual(offers[0].question.columns, ['v.c0']);
    assert.deepEqual(
      offers[0].untyped,
      times(1000, (index) => `v.c${index} s.c${index}`)
        .join(' ')
        .split(' '),
    );
  });

  it('does not ask for a type that an earlier answer settles', () => {
    const sql = 'SELECT a.k, SUM(a.x), SUM(A.X + 1), SUM(ROUND(b.y, b.digits)) FROM d.a a JOIN d.b b ON a.k = b.k GROUP BY 1';
    assert.deepEqual(offersAt(readScript(sql), undefined, { names: ['aggregate-first'] }).offers[0].untyped, ['a.x', 'b.y']);
  });

  it('follows a join through 3,000 CTEs to the DISTINCT that makes it a filter', () => {
    const ctes = times(3000, (index) => `c${index + 1} AS (SELECT * FROM c${index})`).join(',\n');
    const offersUnder = (head) => {
      const text = `WITH c0 AS (SELECT a.id FROM d.a a JOIN d.b b ON a.k = b.k),\n${ctes}\n${head} id FROM c3000`;
      return offersAt(readScript(text), undefined, { names: ['semi-join'] }).offers.length;
    };
    assert.deepEqual(['SELECT DISTINCT', 'SELECT'].map(offersUnder), [1, 0]);
  });

  it('reads a filter and a band with 20,000 terms each', () => {
    const zeros = ' + 0'.repeat(20_000);
    const text = `SELECT a.id FROM d.a a LEFT JOIN d.b b ON a.x BETWEEN b.y - (1${zeros}) AND b.y + (1${zeros})
      WHERE b.k + a.k${zeros} > 0 AND a.day > DATE '1970-01-02'${zeros} + 1`;
    const script = readScript(text);
    const semantics = semanticsOf(script, script.units[0]);
    const [{ node, inputs }] = semantics.selects;
    const [onKeys, onDay] = node.where.operands;
    assert.equal(rejectsNull(semantics, onKeys, [inputs[1]]), true);
    assert.equal(hourOf(semantics, onDay.right), 48);
    assert.deepEqual(
      findingsOf(script).map(({ rule }) => rule),
      ['expensive-join'],
    );
  });

  it('silences 5,000 findings, and no other', () => {
    const text = sqlOf('silenced findings', 5000).replace('p2500; -- bqopt-ignore select-star', 'p2500;');
    const lineOf = ({ start }) => countIn(text.slice(0, start), /\n/g);
    assert.deepEqual(
      findingsOf(readScript(text), { levels: { 'select-star': 'info' } })
        .filter(({ rule }) => rule === 'select-star')
        .map(lineOf),
      [2500],
    );
  });

  it('leaves unknown the fields of a struct that has doubled 60 times', async () => {
    const text = sqlOf('structs that double', 60).replace('id, spot FROM', 'id, 1 AS spot FROM');
    const script = readScript(text);
    const semantics = semanticsOf(script, script.units[0]);
    const fieldsOfStep = (step) => semantics.types.ofQuery(semantics.all('cte')[step].query)[1].type.fields;
    assert.equal(fieldsOfStep(12).length, 2);
    assert.equal(fieldsOfStep(13), undefined);
    assertReads((await splitText(text)).script);
  });

  it('lists matches for 50 branches of an OR, and names the limit for more', () => {
    const rewritten = (count) =>
      rewriteText(
        JOIN_REWRITES['either-key'],
        `SELECT a.id FROM d.a a JOIN d.b b ON ${times(count, (index) => `a.c${index} = b.c${index}`).join(' OR ')}`,
      ).sql;
    assert.equal(countIn(rewritten(50), /UNION DISTINCT/g), 49);
    assert.throws(() => rewritten(51), /has 51 branches.*at most 50/);
  });

  it('lists the split at each of 300 joins of one SELECT', async () => {
    const { offers, reasons } = listRewrites(await fileOf(sqlOf('joins on one key', 300)), { use: 'split' }, AS_FLAGS);
    assert.equal(offers.length, 300);
    assert.deepEqual(reasons, []);
  });

  it('says where it stops listing in a statement of 150 joins, and takes a later one by its place', async () => {
    const text = sqlOf('UNION ALL branches', 150);
    const starts = [...text.matchAll(/JOIN/g)].map(({ index }) => index);
    const { offers, reasons } = listRewrites(await fileOf(text), { use: 'split' }, AS_FLAGS);
    assert.deepEqual(
      offers.map(({ offset }) => offset),
      starts.slice(0, 100),
    );
    assert.deepEqual(
      reasons.map(([offset]) => offset),
      [starts[100]],
    );
    assert.match(reasons[0][1], /Only the first 100 places.*\[too-many-places\]/);
    const range = { start: starts[149], end: starts[149] };
    assert.deepEqual(
      listRewrites(await fileOf(text), { use: 'split', range }, AS_FLAGS).offers.map(({ offset }) => offset),
      [starts[149]],
    );
  });

  it('finds ranges in a set as a search of all of them does', () => {
    const all = times(8, Number).flatMap((start) => times(8 - start, (length) => ({ start, end: start + length })));
    for (let step = 1; step < all.length; step++) {
      const [set, added] = [new RangeSet(), []];
      for (const range of times(4, (index) => all[(step * (index + 3) * 7) % all.length])) {
        set.add(range);
        added.push(range);
        for (const probe of all) {
          assert.equal(
            set.contains(probe),
            added.some((each) => contains(each, probe)),
          );
          assert.equal(
            set.overlaps(probe),
            added.some((each) => overlaps(each, probe)),
          );
        }
      }
    }
  });
});
