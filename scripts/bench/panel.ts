import { spawnSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import path from 'node:path';
import { launchBrowser } from '../../test/editor/browser';
import { job, largePlan } from '../../test/jobs/synthetic';
import { median, RUNS } from './timing';

/** From the start of navigation to the frame after the graph is in the page. */
export async function benchPanel(folder: string, files: string[]): Promise<void> {
  console.log(`The panel in Chromium (median of ${RUNS})`);
  const synthetic = [27, 268].map((count) => {
    const file = path.join(folder, `synthetic-${count}-stages.json`);
    writeFileSync(file, JSON.stringify(job(largePlan(count))));
    return file;
  });
  const browser = await launchBrowser();
  let smallest;
  for (const file of [...synthetic, ...files]) {
    writeFileSync(
      path.join(folder, 'page.html'),
      spawnSync(process.execPath, ['dist/bqopt.js', 'plan', '--format', 'html', file], { maxBuffer: 1e8 }).stdout,
    );
    const times = [];
    while (times.length < RUNS) {
      const page = await browser.newPage();
      await page.goto(`file://${path.join(folder, 'page.html')}`);
      await page.locator('.node').first().waitFor();
      times.push(
        Number(
          await page.evaluate('new Promise((drawn) => requestAnimationFrame(() => setTimeout(() => drawn(performance.now()))))'),
        ),
      );
      await page.close();
    }
    smallest ??= median(times);
    console.log(`  ${path.basename(file)}: ${Math.round(median(times))} ms, ratio ${(median(times) / smallest).toFixed(1)}`);
  }
  await browser.close();
}
