import { loadCatalog } from '../../src/project/tables';
import { MAJOR_REWRITES, REWRITES } from '../../src/rewrites';
import { attempt, Refusal } from '../../src/rewrites/refusal';
import { readScript } from '../../src/semantics/script';
import { findingsOf } from '../../src/service/findings';
import { rewriteText } from '../../test/harness/product';
import { EVERY_RULE } from '../../test/rules/every-rule';
import { LARGE_SQL } from './large-sql';
import { times } from './shapes';
import { medianTimes, processorMsOf } from './timing';
import { widened, WIDENINGS } from './widened';

const RUNS = 7;
const COUNTS = { columns: 100, conditions: 100, joins: 30 };

/** The first example of each rewrite, and for the split that of a join with aggregates. */
const EXAMPLES = {
  split: MAJOR_REWRITES['aggregate-first'].doc.examples[0],
  ...Object.fromEntries(Object.entries(MAJOR_REWRITES).map(([name, { doc }]) => [name, doc.examples[0]])),
};

export async function benchRewriteGrowth(): Promise<void> {
  console.log(
    `Reading a statement and writing one rewrite, with ten times as many of one thing in each SELECT (processor time, median of ${RUNS})`,
  );
  const catalog = await loadCatalog('examples/tables');
  for (const [name, example] of Object.entries(EXAMPLES)) {
    const figures = Object.entries(COUNTS).map(([what, count]) => {
      const [small, large] = [count, count * 10].map((size) => widened(example, catalog, WIDENINGS[what], size));
      if (large === example) return `${what} do not apply`;
      const rewrite = (text: string): unknown => attempt(() => rewriteText(REWRITES[name], text, { catalog }));
      const outcome = rewrite(large) instanceof Refusal ? 'refused' : 'rewritten';
      return `${count * 10} ${what} ${outcome} in ${growthOf(rewrite, small, large)}`;
    });
    console.log(`  ${name}: ${figures.join('; ')}`);
  }
}

/** Unlike the part `commands`, this leaves out the start of the process, which would hide how the rest grows. */
export function benchLargeSql(): void {
  console.log(`Checking and splitting an input that is ten times as large, in one process (processor time, median of ${RUNS})`);
  const lint = (text: string): unknown => findingsOf(readScript(text), EVERY_RULE);
  const split = (text: string): unknown => rewriteText(REWRITES.split, text);
  for (const [shape, [write, count]] of Object.entries(LARGE_SQL)) {
    const [small, large] = [write(count), write(count * 10)];
    console.log(
      `  ${shape}, ${count} to ${count * 10}: lint ${growthOf(lint, small, large)}; split ${growthOf(split, small, large)}`,
    );
  }
}

/** The time for the large text, and how many times longer that is than for the small one. */
function growthOf(work: (text: string) => unknown, small: string, large: string): string {
  const [tenSmall, oneLarge] = medianTimes([() => times(10, () => work(small)), () => work(large)], RUNS, processorMsOf);
  return `${Math.round(oneLarge)} ms, ×${((10 * oneLarge) / tenSmall).toFixed(1)}`;
}
