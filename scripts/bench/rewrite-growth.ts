import { loadCatalog } from '../../src/project/tables';
import { MAJOR_REWRITES, REWRITES } from '../../src/rewrites';
import { attempt, Refusal } from '../../src/rewrites/refusal';
import { rewriteText } from '../../test/harness/product';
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
      const [tenSmall, oneLarge] = medianTimes(
        [() => Array.from({ length: 10 }, () => rewrite(small)), () => rewrite(large)],
        RUNS,
        processorMsOf,
      );
      return `${count * 10} ${what} ${outcome} in ${Math.round(oneLarge)} ms, ×${((10 * oneLarge) / tenSmall).toFixed(1)}`;
    });
    console.log(`  ${name}: ${figures.join('; ')}`);
  }
}
