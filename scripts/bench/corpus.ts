import { writeFileSync } from 'node:fs';
import path from 'node:path';
import { measuredProcess } from './process';
import { median } from './timing';

const ROUNDS = 5;

/** Finds, reads and parses the same files, and prints how many bq2cst accepts. */
const PEER = String.raw`
const fs = require('fs');
const { parse } = require(${JSON.stringify(require.resolve('bq2cst'))});
const files = fs.readdirSync(process.argv[2], { recursive: true }).filter((file) => /\.(sql|sqlx|bqsql)$/.test(file));
let parsed = 0;
for (const file of files) try { parse(fs.readFileSync(process.argv[2] + '/' + file, 'utf8')); parsed++; } catch {}
console.error(parsed + ' of ' + files.length + ' files parsed');`;

/** A whole `bqopt lint` against a process that only parses. They take turns, so a busy moment falls on both. */
export async function benchCorpus(scratch: string, folders: string[] = []): Promise<void> {
  if (folders.length === 0) return console.log('Linting a project: name folders of SQL with --corpus');
  const peer = path.join(scratch, 'peer.cjs');
  writeFileSync(peer, PEER);
  for (const folder of folders) {
    const tools = { 'bqopt lint': ['dist/bqopt.js', 'lint', folder], bq2cst: [peer, folder] };
    const rounds = [];
    for (let round = 0; round < ROUNDS; round++)
      rounds.push([await measuredProcess(scratch, tools['bqopt lint']), await measuredProcess(scratch, tools.bq2cst)]);
    const times = [0, 1].map((tool) => median(rounds.map((round) => round[tool].clockSeconds)));
    console.log(`${folder}, as whole processes (median of ${ROUNDS})`);
    Object.keys(tools).forEach((name, tool) => {
      const summary = /^[\d,]+ (findings?|of) .*/m.exec(rounds[0][tool].stderr)?.[0];
      if (!summary) throw new Error(`${name} failed: ${rounds[0][tool].stderr}`);
      console.log(`  ${name}: ${times[tool].toFixed(2)} s, ratio ${(times[tool] / times[1]).toFixed(2)}, ${summary}`);
    });
  }
}
