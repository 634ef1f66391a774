import { mkdirSync } from 'node:fs';
import { chromium } from 'playwright-core';
import { onPath } from './install';

/** A Chromium that can reach nothing but this machine. */
export function launchBrowser() {
  const quiet = ['gpu', 'quic', 'background-networking', 'component-update', 'sync'].map((feature) => `--disable-${feature}`);
  return chromium.launch({
    executablePath: onPath('chromium'),
    args: [...quiet, '--no-first-run', '--no-proxy-server', '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'],
  });
}

/** For a person to look at. No test compares them. */
export async function screenshot(page, name) {
  mkdirSync('test/editor/out/screenshots', { recursive: true });
  await page.screenshot({ path: `test/editor/out/screenshots/${name}.png`, animations: 'disabled' });
}
