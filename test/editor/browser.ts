import assert from 'node:assert/strict';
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

/** For a person to look at: no test compares the pictures. It also checks the wording of all that is on the screen. */
export async function screenshot(page, name) {
  mkdirSync('test/editor/out/screenshots', { recursive: true });
  await page.screenshot({ path: `test/editor/out/screenshots/${name}.png`, animations: 'disabled' });
  if (!name.startsWith('failed')) await assertPlainWording(page);
}

/** Outside the user's own SQL, there must be no backtick and no plural after the number 1. */
async function assertPlainWording(page) {
  const visibleText = `(() => {
    const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
    let text = '';
    while (walker.nextNode()) {
      const { parentElement, data } = walker.currentNode;
      if (parentElement.checkVisibility() && !parentElement.closest('.view-lines, .tab, .monaco-keybinding, .monaco-aria-container, pre, code, .sql')) text += data;
    }
    return text;
  })()`;
  const texts = await Promise.all(page.frames().map((frame) => frame.evaluate(visibleText).catch(() => '')));
  const faults = texts
    .join('\n')
    .match(/.{0,40}(`|(?<![\d.,])1\s(rows|runs|jobs|days|files|stages|chunks|tables|queries)\b).{0,40}/g);
  assert.equal(faults, null);
}
