import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import path from 'node:path';
import type { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { NO_GOOGLE_SETTINGS } from '../../test/bigquery/fake';

const PROBE = "process.on('exit', () => require('fs').writeSync(3, JSON.stringify(process.resourceUsage())))";

/** Runs Node.js as a whole process. `seconds` is processor time on all threads, which suffers less from a busy machine than the clock. */
export async function measuredProcess(scratch: string, args: string[]) {
  const probe = path.join(scratch, 'probe.cjs');
  writeFileSync(probe, PROBE);
  const start = performance.now();
  const child = spawn(process.execPath, ['--require', probe, ...args], {
    stdio: ['ignore', 'pipe', 'pipe', 'pipe'],
    env: { ...process.env, ...NO_GOOGLE_SETTINGS },
  });
  const closed = once(child, 'close');
  const [stdout, stderr, usage] = await Promise.all(child.stdio.slice(1).map((stream) => text(stream as Readable)));
  const { userCPUTime, systemCPUTime, maxRSS } = JSON.parse(usage);
  return {
    stdout,
    stderr,
    status: (await closed)[0],
    seconds: (userCPUTime + systemCPUTime) / 1e6,
    clockSeconds: (performance.now() - start) / 1000,
    megabytes: Math.round((maxRSS * 1024) / 1e6),
  };
}
