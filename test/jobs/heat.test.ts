import assert from 'node:assert/strict';
import { heatOf, stageIdsOf } from '../../src/jobs/heat';
import { detailsOf, labelOf } from '../../src/jobs/heat-labels';
import { GIB } from './synthetic';

const at = (kind, line, endLine = line, column = 0) => ({
  kind,
  line,
  endLine,
  start: line * 100 + column,
  end: endLine * 100 + 90,
});
const stage = (id, percent, sql, more) => ({
  ...{ id, name: `S0${id}`, inputs: [], steps: [], status: 'COMPLETE', movesRows: false, sql },
  ...{ slotMs: percent && percent * 1000, share: percent && percent / 100, rowsRead: 100, rowsWritten: 10, spilledBytes: 0 },
  ...more,
});
const labels = (stages, carry) => heatOf(stages, carry).map((heat) => `${heat.place.line}: ${labelOf(heat, false)}`);

describe('Figures on the SQL', () => {
  it('give a stage of several operations one figure, which they share', () => {
    const stages = [
      stage(0, 70, [at('join', 3), at('join', 4), at('scan', 4, 4, 5), at('output', 1)]),
      stage(1, 30, [at('scan', 2)]),
    ];
    assert.deepEqual(labels(stages), [
      '2: scan 30% · 100 → 10 rows',
      '3: join 70% · 100 → 10 rows · shared with line 4',
      '4: join counted with line 3',
      '4: scan counted with line 3',
    ]);
    const [, first, second] = heatOf(stages);
    assert.deepEqual([first.tint, second.tint, second.share], ['hottest', 'hot', undefined]);
    assert.match(detailsOf(first).notes[0], /shared with the join on line 4 and the scan on line 4/);
    assert.deepEqual(detailsOf(second).notes, ['It runs in S00, whose figures are counted with the join on line 3.']);
  });

  it('name the operations of one line and one stage together', () => {
    const places = [at('join', 1), at('join', 1, 1, 20), at('aggregate', 1, 1, 40)];
    assert.deepEqual(labels([stage(0, 100, places)]), ['1: 2 joins + aggregate 100% · 100 → 10 rows', '1: ', '1: ']);
  });

  it('add up the stages of one operation, and count no row twice', () => {
    const sql = [at('aggregate', 5)];
    const stages = [
      stage(0, 10, sql, { rowsRead: 900, rowsWritten: 90 }),
      stage(1, 10, sql, { rowsRead: 100, rowsWritten: 10, spilledBytes: GIB }),
      stage(2, 25, sql, { inputs: [0, 1], movesRows: true, spilledBytes: 2 * GIB }),
      stage(3, 5, sql, { inputs: [2], rowsWritten: 1 }),
    ];
    assert.deepEqual(labels(stages), ['5: aggregate 50% · 1,000 → 1 row · 3 GiB spilled']);
    assert.deepEqual(stageIdsOf(heatOf(stages)[0]), [0, 1, 3, 2]);
  });

  it('count the rows that a later stage of an operation reads from elsewhere', () => {
    const sql = [at('scan', 1)];
    const steps = [{ kind: 'READ', lines: ['$1:id', 'FROM example-project.shop.orders'] }];
    const stages = [
      stage(0, 10, sql),
      stage(1, 10, sql, { inputs: [0], steps, rowsRead: 5010 }),
      stage(2, 10, []),
      stage(3, 10, sql, { inputs: [1, 2], rowsRead: 20 }),
    ];
    assert.deepEqual(labels(stages), ['1: scan 30% · 5,110 → 10 rows']);
  });

  it('count each stage once, however stages and operations overlap', () => {
    const places = [1, 2, 3, 4].map((line) => at('join', line));
    const stages = Array.from({ length: 16 }, (_, id) => stage(id, 6.25, [places[id % 4], places[id >> 2]]));
    assert.deepEqual(
      heatOf(stages).map(({ share }) => share),
      [0.25, 0.25, 0.25, 0.25],
    );
  });

  it('mark no candidate, and nothing of a plan that 0.2.0 saved', () => {
    assert.deepEqual(heatOf([stage(0, 90, [], { candidates: [at('join', 1), at('join', 2)] }), stage(1, 10, undefined)]), []);
  });

  it('never show an unknown figure as zero, or a part as the whole', () => {
    const unknown = { rowsRead: undefined, rowsWritten: undefined, spilledBytes: undefined };
    const sql = [at('scan', 1)];
    assert.deepEqual(labels([stage(0, undefined, sql, unknown)]), ['1: scan: slot time unknown']);
    assert.deepEqual(labels([stage(0, undefined, sql, unknown), stage(1, 20, sql, { spilledBytes: GIB })]), [
      '1: scan at least 20% · at least 1 GiB spilled',
    ]);
    assert.deepEqual(labels([stage(0, 20, sql, { status: 'RUNNING', rowsWritten: 0 })]), ['1: scan 20% · unfinished']);
  });

  it('leave the work inside a joined subquery out of its tint', () => {
    const heats = heatOf([stage(0, 80, [at('join', 2, 6)]), stage(1, 1, [at('scan', 4)]), stage(2, 19, [at('join', 7, 9)])]);
    assert.deepEqual(
      heats.map(({ lines, tint }) => `${lines} ${tint}`),
      ['2,6 hottest', '4 undefined', '7,8,9 hot'],
    );
  });

  it("say where a file has only some of a stage's operations", () => {
    const carry = (place) => (place.kind === 'join' ? undefined : at(place.kind, place.line + 10));
    assert.deepEqual(labels([stage(0, 60, [at('join', 3), at('aggregate', 4)]), stage(1, 40, [at('join', 5)])], carry), [
      '14: aggregate 60% · 100 → 10 rows · shared with SQL outside this file',
    ]);
  });
});
