import assert from 'node:assert/strict';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { mock } from 'node:test';
import { DAY_MS } from '../../src/format/dates';
import { HistoryFiles } from '../../src/project/history-files';
import { ProjectJobs } from '../../src/service/project-jobs';
import { History } from '../../src/workload/history';

describe("A project's stored jobs", () => {
  let folder, files, problems, today;
  beforeEach(() => {
    folder = mkdtempSync(path.join(tmpdir(), 'bqopt-'));
    [files, problems, today] = [new HistoryFiles(path.join(folder, 'history')), [], 1000];
    mock.method(Date, 'now', () => today * DAY_MS);
  });
  afterEach(() => {
    mock.restoreAll();
    rmSync(folder, { recursive: true });
  });

  async function start() {
    const jobs = new ProjectJobs('p', { files: async () => files, onChange() {}, onProblem: (text) => problems.push(text) });
    await jobs.refresh();
    return jobs;
  }
  function ranOn(...days) {
    const history = new History();
    for (const day of days) history.add({ id: `${day}`, type: 'QUERY', createdMs: day * DAY_MS, tables: [] });
    return history;
  }
  const daysIn = ({ history }) =>
    Array.from({ length: history.size }, (_, at) => +history.record(at + 1).id).sort((a, b) => a - b);

  it('go 180 days after they ran, but not within 30 days of being loaded', async () => {
    await (await start()).add(ranOn(100, 900, 999), 'loaded');
    const daysOn = async (day) => ((today = day), daysIn(await start()));
    assert.deepEqual(await daysOn(1029), [100, 900, 999]);
    assert.deepEqual(await daysOn(1031), [900, 999]);
    assert.deepEqual(await daysOn(1081), [999]);
    assert.deepEqual([await daysOn(1180), await files.pieces('p')], [[], []]);
  });

  it('are summed with pauses before a large change is announced, so that no request has to', async () => {
    const large = new History();
    for (let id = 0; id < 50_000; id++) large.add({ id: `${id}`, type: 'QUERY', createdMs: id, tables: [] });
    let [turns, turnsBeforeChange] = [0, undefined];
    const count = () => turnsBeforeChange ?? (turns++, setImmediate(count));
    const jobs = new ProjectJobs('p', {
      files: async () => undefined,
      onChange: () => (turnsBeforeChange = turns),
      onProblem: assert.fail,
    });
    setImmediate(count);
    await jobs.add(large, 'loaded');
    assert.ok(turnsBeforeChange >= 4, `${turnsBeforeChange} turns`);
    const summing = mock.method(large, 'ledgerInSteps');
    assert.deepEqual([jobs.finder.index.ledger.rows.length, summing.mock.callCount()], [50_000, 0]);
  });

  it('are joined into one file, while other windows start and add to them', async () => {
    const open = await start();
    const days = Array.from({ length: 12 }, (_, at) => 100 + at);
    for (const day of days) await open.add(ranOn(day), 'loaded');
    await Promise.all([start(), start(), open.add(ranOn(999), 'seen')]);
    await open.refresh();
    assert.deepEqual([daysIn(open), daysIn(await start()), problems], [[...days, 999], [...days, 999], []]);
    assert.ok((await files.pieces('p')).length <= 3);
  });

  it('still serve where they cannot be saved, which is said', async () => {
    const jobs = await start();
    writeFileSync(path.join(folder, 'history'), '');
    await jobs.add(ranOn(999), 'loaded');
    assert.deepEqual(daysIn(jobs), [999]);
    assert.match(problems.at(-1), /^Job history: Cannot write .*history/);
  });
});
