// npm run bench -- [--only PART…] [--corpus FOLDER…] [JOB.json…]
import { mkdtempSync, rmSync } from 'node:fs';
import { cpus, tmpdir } from 'node:os';
import path from 'node:path';
import { Option, program } from 'commander';
import { benchEdits, benchGrowth } from './analysis';
import { benchEditor } from './editor';
import { benchEstimate, benchJobs } from './jobs';
import { benchCommands } from './commands';
import { benchMcp } from './mcp';
import { benchOtherEditors } from './other-editors';
import { benchPanel } from './panel';
import { benchCorpus } from './corpus';
import { benchReading } from './reading';
import { benchLargeSql, benchRewriteGrowth } from './rewrite-growth';
import { benchPlanning, benchRewrites, benchSkew, benchSpatial } from './rewrites';
import { benchServer } from './server';
import { benchSplit } from './split';
import { benchWorkload } from './workload';

const PARTS: Record<string, (given: { scratch: string; corpus?: string[]; jobs: string[] }) => unknown> = {
  // First, since a process inherits its parent's peak of memory.
  server: benchServer,
  workload: ({ scratch }) => benchWorkload(scratch),
  jobs: ({ scratch }) => benchJobs(scratch),
  estimate: ({ scratch }) => benchEstimate(scratch),
  corpus: ({ scratch, corpus }) => benchCorpus(scratch, corpus),
  edits: benchEdits,
  editor: ({ scratch }) => benchEditor(scratch),
  lsp: benchOtherEditors,
  mcp: ({ scratch }) => benchMcp(scratch),
  growth: benchGrowth,
  'large-sql': benchLargeSql,
  commands: ({ scratch }) => benchCommands(scratch),
  rewrites: benchRewrites,
  reading: benchReading,
  skew: benchSkew,
  spatial: benchSpatial,
  planning: benchPlanning,
  'rewrite-growth': benchRewriteGrowth,
  split: ({ scratch }) => benchSplit(scratch),
  panel: ({ scratch, jobs }) => benchPanel(scratch, jobs),
};

void program
  .argument('[jobs...]', 'job files to draw too')
  .option('--corpus <folders...>', 'projects to lint, against the time that bq2cst takes to parse them')
  .addOption(new Option('--only <parts...>').choices(Object.keys(PARTS)).default(Object.keys(PARTS)))
  .action(async (jobs: string[], { corpus, only }: { corpus?: string[]; only: string[] }) => {
    console.log(`${cpus().length} cores, ${process.arch}, Node ${process.version}`);
    const scratch = mkdtempSync(path.join(tmpdir(), 'bqopt-'));
    try {
      for (const part of only) await PARTS[part]({ scratch, corpus, jobs });
    } finally {
      rmSync(scratch, { recursive: true });
    }
  })
  .parseAsync();
