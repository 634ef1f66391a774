import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import path from 'node:path';
import { LARGE_SQL } from './large-sql';
import { measuredProcess } from './process';

const COMMANDS: Record<string, string[]> = {
  lint: ['lint'],
  fix: ['fix'],
  split: ['split'],
  rewrite: ['rewrite'],
  'rewrite --list': ['rewrite', '--list'],
  readiness: ['readiness'],
  materialize: ['materialize', '--into', 'shop.summary'],
};

/** Every command that reads SQL and needs no connection, as a user runs it. */
export async function benchCommands(scratch: string): Promise<void> {
  console.log('Each command as a whole process, on an input and on one ten times as large: processor time, one run');
  const file = path.join(scratch, 'query.sql');
  for (const [shape, [write, count]] of Object.entries(LARGE_SQL)) {
    console.log(`  ${shape}, ${count} to ${count * 10}`);
    for (const [name, args] of Object.entries(COMMANDS)) {
      const secondsAt = async (size: number): Promise<number> => {
        writeFileSync(file, write(size));
        const { status, stderr, seconds } = await measuredProcess(scratch, ['dist/bqopt.js', ...args, file]);
        // A status of 1 stands for findings or a refusal.
        assert.ok(status === 0 || status === 1, stderr);
        assert.ok(name !== 'split' || status === 0, stderr);
        return seconds;
      };
      const [small, large] = [await secondsAt(count), await secondsAt(count * 10)];
      console.log(`    ${name}: ${small.toFixed(2)} s to ${large.toFixed(2)} s, time ×${(large / small).toFixed(1)}`);
    }
  }
}
