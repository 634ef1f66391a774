import assert from 'node:assert/strict';
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { pipeline } from 'node:stream/promises';
import { text } from 'node:stream/consumers';
import { GIB, job, joinPlan, ORDERS_SQL } from '../jobs/synthetic';

describe('bqopt with bad input', () => {
  let folder;
  beforeEach(() => (folder = mkdtempSync(path.join(tmpdir(), 'bqopt-input-'))));
  afterEach(() => rmSync(folder, { recursive: true }));
  const BIN = path.resolve('dist/bqopt.js');
  const bqopt = (...args) => spawnSync(process.execPath, [BIN, ...args], { cwd: folder, encoding: 'utf8' });
  const save = (name, value) => writeFileSync(path.join(folder, name), JSON.stringify(value));

  it('prints no control character or new line that a job holds', () => {
    const MARK = '\n::error::a\r\u001b[2J\u009b\u202e\u2028z';
    const stages = joinPlan({ spilled: 40 * GIB }).map((each) => ({ ...each, name: `::error::b ${each.name}${MARK}` }));
    const error = { reason: 'invalidQuery', message: MARK };
    const marked = job(stages, { id: `id${MARK}`, sql: ORDERS_SQL, error, query: { statementType: `SELECT${MARK}` } });
    save('a.json', { ...marked, user_email: `user${MARK}` });
    save('b.json', job([], { id: 'b', configuration: { jobType: `LOAD${MARK}`, query: undefined } }));
    save(`c${MARK}.json`, { other: 1 });
    for (const command of [
      ['plan', '.'],
      ['plan', 'b.json'],
      ['compare', 'a.json', 'b.json'],
      ['workload', '.'],
    ])
      for (const format of ['text', 'json']) {
        const { stdout, stderr } = bqopt(...command, '--format', format);
        assert.notEqual(stdout, '', stderr);
        assert.doesNotMatch(stdout + stderr, /^\s*::|[^\P{Cc}\n]|[\u202e\u2028]/mu, `${command} as ${format}`);
      }
    assert.equal(JSON.parse(bqopt('plan', 'a.json', '--format', 'json').stdout).id, `id${MARK}`);
  });

  it('names a link that leads to itself, and reads the other files', () => {
    save('a.json', job([]));
    symlinkSync('loop.json', path.join(folder, 'loop.json'));
    for (const command of ['plan', 'workload']) {
      const { stdout, stderr } = bqopt(command, '.');
      assert.match(stdout, /1 GiB/);
      assert.match(stderr, /^bqopt: Cannot read loop\.json: .*\n$/);
    }
  });

  it('names a missing path and an empty folder, reports on the rest, and fails', () => {
    save('a.json', job([]));
    mkdirSync(path.join(folder, 'empty'));
    for (const command of ['plan', 'workload']) {
      const { status, stdout, stderr } = bqopt(command, 'missing.json', 'empty', 'a.json');
      assert.deepEqual([status, /1 GiB/.test(stdout)], [2, true]);
      assert.match(stderr, /^bqopt: Cannot read missing\.json: .*\nbqopt: empty contains no .*\n$/);
    }
  });

  it('stops reading standard input that never ends', async () => {
    const child = spawn(process.execPath, [BIN, 'lint', '-'], { cwd: folder });
    const piece = Buffer.alloc(1024 ** 2, ' ');
    function* endless() {
      for (;;) yield piece;
    }
    const [message, [code]] = await Promise.all([
      text(child.stderr),
      once(child, 'exit'),
      assert.rejects(pipeline(endless, child.stdin)),
    ]);
    assert.equal(code, 2);
    assert.match(message, /^bqopt: Standard input is larger than the limit of 256 MiB/);
  });
});
