import { setFlagsFromString } from 'node:v8';
import { NO_TABLES } from '../../src/catalog/metadata';
import { formatBytes } from '../../src/format/figures';
import { DEFAULT_PRICES } from '../../src/format/prices';
import { jobsIn } from '../../src/jobs/read/jobs';
import { findingsOf } from '../../src/service/findings';
import { reportsOf } from '../../src/service/plans';
import { prepareForEdits, rereadScript } from '../../src/semantics/reread';
import { readScript } from '../../src/semantics/script';
import { job, largePlan } from '../../test/jobs/synthetic';
import { EVERY_RULE } from '../../test/rules/every-rule';
import { SHAPES, statements } from './shapes';
import { liveBytes, median, medianTimes, msOf, processorMsOf } from './timing';

function lint(text: string) {
  const script = readScript(text);
  return { script, findings: findingsOf(script, EVERY_RULE) };
}

/** Types a letter into a name in statements all through the file. */
export function benchEdits(): void {
  console.log('Findings after a one-character edit, against the first analysis (medians, warmed up)');
  for (const count of [1000, 66]) {
    let text = statements(count);
    const first = median(Array.from({ length: 15 }, () => msOf(() => lint(text))));
    let { script } = lint(text);
    const times = Array.from({ length: 101 }, (_, index) => {
      prepareForEdits(script);
      const at = text.indexOf('c.kind', Math.floor((text.length * index) / 105)) + 'c.k'.length;
      text = `${text.slice(0, at)}x${text.slice(at)}`;
      return msOf(() => findingsOf((script = rereadScript(script, text, NO_TABLES)), EVERY_RULE));
    });
    console.log(
      `  ${count} statements, ${formatBytes(text.length)}: first ${first.toFixed(1)} ms, edit ${median(times).toFixed(1)} ms, ratio ${(median(times) / first).toFixed(3)}`,
    );
  }
}

/** V8's compiler, at work on another thread, would hold on to results that are let go. So it is paused. */
function bytesOfEach(work: () => unknown[]): number {
  setFlagsFromString('--no-turbofan');
  const held = work();
  const [copies, withThem] = [held.length, liveBytes()];
  held.length = 0;
  const bytes = withThem - liveBytes();
  setFlagsFromString('--turbofan');
  return bytes / copies;
}

export function benchGrowth(): void {
  console.log('Ten times the input: processor time (median of 7), and the memory that the result holds');
  const report = (text: string) => reportsOf(jobsIn(JSON.parse(text), 'job'), DEFAULT_PRICES);
  const cases = [
    ...Object.entries(SHAPES).map(([name, [write, count]]) => ({ name, write, count, analyse: lint })),
    { name: 'plan stages', write: (count: number) => JSON.stringify(job(largePlan(count))), count: 500, analyse: report },
  ];
  for (const { name, write, count, analyse } of cases) {
    const texts = [write(count), write(count * 10)];
    // Ten small inputs are held at once, so that the collector has the same heap to walk for both sizes.
    const works = [() => Array.from({ length: 10 }, () => analyse(texts[0])), () => [analyse(texts[1])]];
    const [small, large] = medianTimes(works, 7, processorMsOf);
    const [smallBytes, largeBytes] = works.map((work) => median(Array.from({ length: 5 }, () => bytesOfEach(work))));
    console.log(
      `  ${name}, ${count} to ${count * 10}: ${Math.round(large)} ms, time ×${((10 * large) / small).toFixed(1)}; ${formatBytes(largeBytes)}, memory ×${(largeBytes / smallBytes).toFixed(1)}`,
    );
  }
}
