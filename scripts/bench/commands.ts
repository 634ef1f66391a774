import assert from 'node:assert/strict';
import { mkdtempSync, writeFileSync } from 'node:fs';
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
  await benchNamedFiles(scratch);
}

/** As a pre-commit hook calls it, with each file as an argument. */
async function benchNamedFiles(scratch: string): Promise<void> {
  const folder = mkdtempSync(path.join(scratch, 'named-'));
  const files = Array.from({ length: 10_000 }, (_, index) => path.join(folder, `${index}.sql`));
  for (const file of files) writeFileSync(file, 'SELECT id FROM shop.orders');
  const secondsOf = async (some: string[]): Promise<number> =>
    (await measuredProcess(scratch, ['dist/bqopt.js', 'lint', ...some])).seconds;
  const [small, large] = [await secondsOf(files.slice(0, 1000)), await secondsOf(files)];
  console.log(
    `  lint, 1000 to 10000 named files: ${small.toFixed(2)} s to ${large.toFixed(2)} s, time ×${(large / small).toFixed(1)}`,
  );
}
