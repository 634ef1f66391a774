import assert from 'node:assert/strict';
import { createWriteStream, rmSync, statSync } from 'node:fs';
import path from 'node:path';
import { pipeline } from 'node:stream/promises';
import { generatedRows } from '../../test/workload/generate';
import { measuredProcess } from './process';

const MILLION = 1_000_000;
const BARE =
  "require('readline').createInterface(require('fs').createReadStream(process.argv[1])).on('line', (line) => JSON.parse(line))";
/** The generator's queries are short. This gives each the length of a small model. */
const CTE = `WITH active_customers AS (
  -- Customers who can still order, with their latest address.
  SELECT c.id, c.region, c.segment, COALESCE(a.country_code, c.billing_country) AS country, c.created_at
  FROM shop.customers AS c
  LEFT JOIN shop.addresses AS a ON a.customer_id = c.id AND a.is_current
  WHERE c.deleted_at IS NULL AND c.status NOT IN ('blocked', 'test')
)
`;

const cell = (value): string => `"${(typeof value === 'string' ? value : JSON.stringify(value)).replaceAll('"', '""')}"`;
const FORMS = {
  'JSON Lines': (row) => `${JSON.stringify(row)}\n`,
  'one array': (row, isFirst) => (isFirst ? '[' : ',') + JSON.stringify(row),
  CSV: (row, isFirst) => `${isFirst ? `${Object.keys(row)}\n` : ''}${Object.values(row).map(cell)}\n`,
};

/** As the console exports it: times as text, and numbers as strings. */
function exported(row): object {
  const time = (ms: number): string => new Date(ms).toISOString().replace('T', ' ').replace('Z', '000 UTC');
  const bytes = row.total_bytes_billed?.toString() ?? null;
  return {
    parent_job_id: null,
    error_result: null,
    ...row,
    creation_time: time(row.creation_time),
    start_time: time(row.start_time),
    end_time: time(row.end_time),
    query: row.statement_type === 'SELECT' ? CTE + row.query : row.query,
    total_bytes_billed: bytes,
    total_bytes_processed: bytes,
    total_slot_ms: row.total_slot_ms?.toString() ?? null,
  };
}

function* textOf(form: keyof typeof FORMS, jobs: number, queries: number): Generator<string> {
  let [text, isFirst] = ['', true];
  for (const row of generatedRows({ jobs, queries })) {
    text += FORMS[form](exported(row), isFirst);
    isFirst = false;
    if (text.length < 100_000) continue;
    yield text;
    text = '';
  }
  yield form === 'one array' ? `${text}]` : text;
}

export async function benchWorkload(scratch: string): Promise<void> {
  console.log('`bqopt workload`, against a bare JSON.parse of each line: processor time and peak resident memory');
  const file = path.join(scratch, 'jobs');
  const run = async (...args: string[]) => {
    const measured = await measuredProcess(scratch, args);
    assert.equal(measured.stderr, '');
    return measured;
  };

  let bare = 0;
  for (const [form, jobs, queries] of [
    ['JSON Lines', MILLION / 10, 2000],
    ['one array', MILLION / 10, 2000],
    ['CSV', MILLION / 10, 2000],
    ['JSON Lines', MILLION, 2000],
    ['JSON Lines', MILLION, 1000 * MILLION],
  ] as const) {
    await pipeline(textOf(form, jobs, queries), createWriteStream(file));
    // The other forms are held against the same rows as JSON Lines.
    if (form === 'JSON Lines') bare = (await run('--eval', BARE, file)).seconds;
    const { stdout, seconds, megabytes } = await run('dist/bqopt.js', 'workload', file, '--format', 'json');
    assert.equal(JSON.parse(stdout).totals.jobs, jobs);
    const input = `${jobs} jobs of ${queries > jobs ? 'as many' : queries} queries, ${form}, ${Math.round(statSync(file).size / 1e6)} MB`;
    console.log(
      `  ${input}: ${seconds.toFixed(1)} s against ${bare.toFixed(1)} s, ×${(seconds / bare).toFixed(1)}; ${megabytes} MB`,
    );
    rmSync(file);
  }
}
