import assert from 'node:assert/strict';
import { mkdirSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { FakeBigQuery } from '../../test/bigquery/fake';
import { JOB_SHAPES } from '../../test/jobs/large-shapes';
import { GIB } from '../../test/jobs/synthetic';
import { startServer } from '../../test/lsp/start';
import { measuredProcess } from './process';

const LATENCY_MS = 200;

const growth = (small: number, large: number): string =>
  `${small.toFixed(2)} s, ${large.toFixed(2)} s, ×${(large / small).toFixed(1)}`;

/** Ten times the input may cost twelve times the time. */
export async function benchJobs(scratch: string): Promise<void> {
  console.log('Files of jobs, and ten times as large: processor time of each command, and clock time of the editor’s requests');
  for (const [name, { size, text, hasManyJobs }] of Object.entries(JOB_SHAPES)) {
    console.log(`  ${size} ${name}`);
    const files = [size, 10 * size].map((count) => {
      const file = path.join(scratch, `jobs-${count}.jsonl`);
      writeFileSync(file, text(count));
      return file;
    });
    for (const command of ['plan', 'plan --format json', 'plan --format html', ...(hasManyJobs ? [] : ['compare']), 'workload']) {
      const seconds = [];
      for (const file of files) {
        const args = [...command.split(' '), file, ...(command === 'compare' ? [file] : [])];
        const run = await measuredProcess(scratch, ['dist/bqopt.js', ...args]);
        assert.notEqual(run.stdout, '', run.stderr);
        seconds.push(run.seconds);
      }
      console.log(`    ${command}: ${growth(seconds[0], seconds[1])}`);
    }
    const [small, large] = [await editorSecondsFor(files[0]), await editorSecondsFor(files[1])];
    for (const request of Object.keys(small)) console.log(`    ${request}: ${growth(small[request], large[request])}`);
  }
}

/** In a new server, in the order in which a user would ask. */
async function editorSecondsFor(file: string): Promise<Record<string, number>> {
  const server = await startServer();
  const requests = {
    'bqopt/plan': { sources: [{ name: 'jobs', path: file }] },
    'bqopt/report': { origin: { files: [file] }, imports: true },
    'bqopt/jobRows': { order: 'dollars', count: 100 },
  };
  const seconds = {};
  try {
    for (const [request, params] of Object.entries(requests)) {
      const start = performance.now();
      const { result, problem } = await server.connection.sendRequest<{ result?: object; problem?: string }>(request, params);
      assert.ok(result, problem);
      seconds[request] = (performance.now() - start) / 1000;
    }
  } finally {
    server.stop();
  }
  return seconds;
}

export async function benchEstimate(scratch: string): Promise<void> {
  console.log(
    `\`bqopt estimate\` on a fake BigQuery that answers in ${LATENCY_MS} ms: clock time, against waiting for each answer in turn`,
  );
  const fake = await FakeBigQuery.start();
  fake.intercept = (_, usual) => sleep(LATENCY_MS, usual());
  try {
    for (const count of [40, 400]) {
      const folder = path.join(scratch, `estimate-${count}`);
      mkdirSync(folder);
      for (let index = 0; index < count; index++)
        writeFileSync(path.join(folder, `${index}.sql`), `SELECT total FROM shop.t${index}`);
      const flags = ['--project', 'example-project', '--endpoint', fake.endpoint, '--format', 'json'];
      const { stdout, clockSeconds } = await measuredProcess(scratch, ['dist/bqopt.js', 'estimate', folder, ...flags]);
      assert.equal(JSON.parse(stdout).filter(({ bytes }) => bytes === GIB).length, count);
      const inTurn = (count * LATENCY_MS) / 1000;
      console.log(`  ${count} files: ${clockSeconds.toFixed(1)} s against ${inTurn} s, ×${(clockSeconds / inTurn).toFixed(2)}`);
    }
  } finally {
    fake.stop();
  }
}
