import { execFileSync, spawn } from 'node:child_process';
import { cpSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { copyExamples } from './copy-examples';
import { NO_GOOGLE_SETTINGS } from '../bigquery/fake';
import { launchBrowser } from './browser';
import { CODE_SERVER } from './install';

const SETTINGS = {
  'telemetry.telemetryLevel': 'off',
  'extensions.autoCheckUpdates': false,
  'extensions.autoUpdate': false,
  'extensions.ignoreRecommendations': true,
  'workbench.enableExperiments': false,
  'workbench.startupEditor': 'none',
  'workbench.colorTheme': 'Default Dark Modern',
  'json.schemaDownload.enable': false,
  'npm.fetchOnlinePackageInfo': false,
  'git.enabled': false,
  'remote.autoForwardPorts': false,
  'files.autoSave': 'off',
  'editor.minimap.enabled': false,
};

/** Starts VS Code on loopback, over a fresh copy of the examples. With `vsix`, that package is installed first. */
export async function startWorkbench({ vsix, settings, machineSettings = {}, asksForTrust = false } = {}) {
  const home = mkdtempSync(path.join(tmpdir(), 'bqopt-'));
  const folder = path.join(home, 'examples');
  copyExamples(folder);
  cpSync('test/editor/languages', path.join(home, 'extensions/bqopt.test-languages-0.0.0'), { recursive: true });
  mkdirSync(path.join(home, 'data/User'), { recursive: true });
  writeFileSync(path.join(home, 'data/User/settings.json'), JSON.stringify({ ...SETTINGS, ...settings }));

  mkdirSync(path.join(home, 'data/Machine'));
  writeFileSync(path.join(home, 'data/Machine/settings.json'), JSON.stringify(machineSettings));

  const env = {
    ...process.env,
    EXTENSIONS_GALLERY: '{}',
    XDG_DATA_HOME: home,
    XDG_CONFIG_HOME: home,
    XDG_CACHE_HOME: home,
    ...NO_GOOGLE_SETTINGS,
    PORT: undefined,
    VSCODE_IPC_HOOK_CLI: undefined,
  };
  const common = [
    CODE_SERVER,
    '--user-data-dir',
    path.join(home, 'data'),
    '--extensions-dir',
    path.join(home, 'extensions'),
    '--disable-telemetry',
    '--disable-update-check',
  ];
  if (vsix) execFileSync(process.execPath, [...common, '--install-extension', vsix], { env });
  const server = spawn(
    process.execPath,
    [
      ...common,
      '--bind-addr',
      '127.0.0.1:0',
      '--auth',
      'none',
      '--disable-proxy',
      ...(asksForTrust ? [] : ['--disable-workspace-trust']),
    ],
    { env, detached: true },
  );
  const kill = () => process.kill(-server.pid, 'SIGKILL');
  const exit = () => process.exit(1);
  process.once('exit', kill).once('SIGINT', exit).once('SIGTERM', exit);

  const host = await new Promise((resolve, reject) => {
    server.stdout.on(
      'data',
      (data) => /listening on http:\/\/([\d.:]+)/.exec(data) && resolve(/listening on http:\/\/([\d.:]+)/.exec(data)[1]),
    );
    server.stderr.resume();
    server.once('exit', () => reject(new Error('code-server ended before it listened.')));
  });
  const browser = await launchBrowser();
  // The windows of one context share the workbench's storage.
  const context = await browser.newContext({ viewport: { width: 1440, height: 900 } });
  const page = await context.newPage();
  return {
    page,
    folder,
    /** `payload` pairs a key of the workbench with a file. A `workspace` of null opens a window with no folder. */
    open(payload, workspace = folder) {
      const pairs = payload.map(([key, file]) => [key, `vscode-remote://${host}${path.resolve(file)}`]);
      return page.goto(
        `http://${host}/?${new URLSearchParams({ ...(workspace ? { folder: workspace } : { ew: 'true' }), payload: JSON.stringify(pairs) })}`,
      );
    },
    async stop() {
      await browser.close();
      process.off('exit', kill).off('SIGINT', exit).off('SIGTERM', exit);
      kill();
      rmSync(home, { recursive: true, force: true, maxRetries: 5 });
    },
  };
}

/** The palette closes when the step before moves the focus late, as a webview does, and is then opened again. */
export async function runCommand(page, title) {
  for (let tries = 1; ; tries++) {
    try {
      await page.keyboard.press('F1');
      await page.locator('.quick-input-box input').fill(`>${title}`, { timeout: 4000 });
      await page.locator('.quick-input-list .monaco-list-row.focused', { hasText: title }).waitFor({ timeout: 4000 });
      return await page.keyboard.press('Enter');
    } catch (error) {
      if (tries === 8) throw error;
      // An open palette does not list the commands of an extension that loads later.
      await page.keyboard.press('Escape');
    }
  }
}

/** A closing editor takes the focus, and would take what is typed next. */
export async function closeAll(page) {
  await runCommand(page, 'View: Close All Editors');
  await page.locator('.tab').first().waitFor({ state: 'detached' });
}

export async function goTo(page, line, column) {
  await page.keyboard.press('Control+G');
  await page.locator('.quick-input-box input').fill(`:${line}:${column}`);
  await page.locator('.quick-input-list .monaco-list-row.focused', { hasText: 'Go to line' }).first().waitFor();
  await page.keyboard.press('Enter');
}

export async function openFile(page, name) {
  await page.locator('.explorer-item', { hasText: name }).dblclick();
  await page.locator('.editor-group-container.active .tab.active', { hasText: name }).waitFor();
}

/** On a busy machine the first press can come before the actions do. */
export async function openActions(page, keys = 'Control+.') {
  for (let tries = 1; ; tries++) {
    await page.keyboard.press(keys);
    const isOpen = await page
      .locator('.action-widget')
      .waitFor({ timeout: 3000 })
      .then(
        () => true,
        () => false,
      );
    if (isOpen) return page.locator('.action-widget .monaco-list-row.action');
    if (tries === 8) throw new Error('No code actions were offered.');
  }
}

export async function answer(page, title, text) {
  await page.locator('.quick-input-title', { hasText: title }).waitFor();
  if (text !== undefined) await page.locator('.quick-input-box input').fill(text);
  await page.keyboard.press('Enter');
}

/** Waits until the open panel has it too. */
export async function chooseTheme(page, theme, bodyClass) {
  await page.keyboard.press('Control+K');
  await page.keyboard.press('Control+T');
  await page.getByPlaceholder(/Select Color Theme/).waitFor();
  await page.locator('.quick-input-box input').fill(theme);
  await page.locator('.quick-input-list .monaco-list-row.focused', { hasText: theme }).waitFor();
  await page.keyboard.press('Enter');
  await panelOf(page).locator(`body.${bodyClass}`).waitFor();
}

export function panelOf(page) {
  return page.frameLocator('iframe.webview.ready').frameLocator('#active-frame');
}

/** The webview that shows `selector`, among several. */
export async function panelWith(page, selector) {
  for (const deadline = Date.now() + 60_000; Date.now() < deadline; await page.waitForTimeout(100))
    for (const frame of page.frames()) {
      const isShown =
        frame.name().endsWith('-frame') &&
        frame
          .locator(selector)
          .first()
          .isVisible()
          .catch(() => false);
      if (await isShown) return frame;
    }
  throw new Error(`No panel shows ${selector}.`);
}

export async function takeStep(page, title, button) {
  const step = page.locator('.getting-started-step', { hasText: title });
  if (!(await step.getAttribute('class')).includes('expanded')) await step.locator('.step-title').click();
  await step.locator('.monaco-button', { hasText: button }).click();
}

/** Answers the split's list of choices, after changing the number of chunks if one is given. */
export async function takeRecommendedSplit(page, chunks) {
  const choice = (text) => page.locator('.quick-input-list .monaco-list-row', { hasText: text });
  if (chunks !== undefined) {
    await choice('Change the number of chunks').click();
    await answer(page, 'number of chunks', String(chunks));
  }
  await choice(new RegExp(`${chunks ?? ''} chunks by .*Recommended`, 's')).waitFor();
  await page.keyboard.press('Enter');
}
