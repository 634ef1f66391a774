import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import path from 'node:path';
import { startMcp } from '../../test/mcp/start';
import { measuredProcess } from './process';
import { statements } from './shapes';
import { elapsedMs, median, RUNS } from './timing';

const JOIN = 'SELECT a.id FROM d.a AS a JOIN d.b AS b ON a.x BETWEEN b.lo AND b.hi;\n';
const TYPES = { 'a.x': 'INT64', 'b.lo': 'INT64', 'b.hi': 'INT64' };
const TYPE_FLAGS = Object.entries(TYPES).flatMap(([column, type]) => ['--type', `${column}=${type}`]);
const [JOB, MONTH] = ['examples/nearby-places.job.json', 'examples/workload/jobs.jsonl'];

/** Each offline tool of `bqopt mcp`, against the command that does the same work. */
export async function benchMcp(scratch: string): Promise<void> {
  const file = path.join(scratch, 'agent.sql');
  writeFileSync(file, JOIN + statements(50));
  const calls: Record<string, [input: object, command: string[]]> = {
    lint: [{ path: file }, ['lint', file]],
    rewrite: [{ path: file, line: 1, types: TYPES }, ['rewrite', file, '--line', '1', ...TYPE_FLAGS]],
    list_rewrites: [{ path: file }, ['rewrite', file, '--list']],
    safe_fixes: [{ path: file }, ['fix', file]],
    split_join: [{ path: file, line: 1 }, ['split', file, '--line', '1']],
    explain_job: [{ jobs: [JOB] }, ['plan', JOB]],
    workload: [{ jobs: [MONTH] }, ['workload', MONTH]],
  };
  console.log('bqopt mcp: starting the server and calling one tool, and a second call, against the whole command');
  for (const [tool, [input, command]] of Object.entries(calls)) {
    const runs: Record<'first' | 'second', number>[] = [];
    for (let run = 0; run < RUNS; run++) {
      const { status, stderr, clockSeconds } = await measuredProcess(scratch, ['dist/bqopt.js', ...command]);
      assert.ok(status === 0 || status === 1, stderr);
      let server: Awaited<ReturnType<typeof startMcp>>;
      const first = await elapsedMs(async () => (server = await startMcp()).call(tool, input));
      const second = await elapsedMs(() => server.call(tool, input));
      await server.close();
      runs.push({ first: first / 1000 / clockSeconds, second: second / 1000 / clockSeconds });
    }
    const ratio = (step: 'first' | 'second'): string => median(runs.map((each) => each[step])).toFixed(1);
    console.log(`  ${tool}: time ×${ratio('first')} with the start, and ×${ratio('second')} for the second call`);
  }
}
