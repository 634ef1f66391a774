import { execFileSync } from 'node:child_process';
import { APPLYING, FULL, startEditor } from '../../test/lsp/plain-editor';
import { elapsedMs, median, msOf, RUNS } from './timing';

const COLUMNS = Array.from({ length: 2000 }, (_, index) => `a.c${index} + 1 AS k${index}`).join(',\n');
/** The types are unknown, so the menu has one rewrite for each type, and the split. */
const WIDE_JOIN = `SELECT ${COLUMNS}\nFROM d.a AS a\nJOIN d.b AS b ON a.x BETWEEN b.lo AND b.hi`;

/** `bqopt lsp` as a whole process, against the first check of the same statement. */
export async function benchOtherEditors(): Promise<void> {
  for (const [name, capabilities] of Object.entries({ resolves: FULL, 'cannot resolve': APPLYING })) {
    const runs: Record<'start' | 'menu', number>[] = [];
    for (let run = 0; run < RUNS; run++) {
      let editor: Awaited<ReturnType<typeof startEditor>>;
      const bareNode = msOf(() => execFileSync(process.execPath, ['-e', '0']));
      const start = await elapsedMs(async () => (editor = await startEditor({ capabilities })));
      const check = await elapsedMs(() =>
        editor.open('untitled:wide', WIDE_JOIN).then(() => editor.diagnostics('untitled:wide')),
      );
      const menu = await elapsedMs(() => editor.actions('untitled:wide', 'JOIN'));
      await editor.stop();
      runs.push({ start: start / bareNode, menu: menu / check });
    }
    const ratio = (step: 'start' | 'menu'): string => median(runs.map((each) => each[step])).toFixed(1);
    console.log(`bqopt lsp, for an editor that ${name}`);
    console.log(`  starts in ${ratio('start')} times the time of a bare Node.js`);
    console.log(`  lists a join's actions in ${ratio('menu')} times that of the first check of its 2,000 lines`);
  }
}
