import Mocha from 'mocha';

/** The entry point that VS Code calls in its extension host. */
export async function run() {
  const mocha = new Mocha({ timeout: 30_000, failZero: true, color: false });
  mocha.suite.emit('pre-require', globalThis, 'host', mocha);
  await import('./suite');
  const stats = await new Promise((resolve) => {
    const runner = mocha.run(() => resolve(runner.stats));
  });
  console.log(`${stats.passes} passed, ${stats.failures} failed`);
  if (stats.failures > 0 || stats.passes === 0) throw new Error('The extension host suite failed.');
}
