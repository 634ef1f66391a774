import path from 'node:path';
import { version } from '../../package.json';
import { complain } from './output';

interface Flags {
  tables?: string;
  pricePerTib: number;
}

/** It never returns: the server ends the process when its editor says so. */
export async function lspCommand({ tables, pricePerTib }: Flags): Promise<never> {
  if (process.stdin.isTTY) complain('This is a language server, which an editor starts. Press Ctrl+C to end it.');
  // The server is a bundle of its own, so that no other command has to load it.
  const { serveEditor } = await import('../lsp/standard/main');
  // As in the other commands, a relative path starts at the working folder. No shell has expanded a ~ or a variable in it.
  const tablesPath = tables && !/^(~|\$\{)/.test(tables) ? path.resolve(tables) : tables;
  serveEditor({
    version,
    manual: path.join(__dirname, '..', 'docs', 'rules.md'),
    flags: { tables: tablesPath, pricePerTiB: pricePerTib },
  });
  return new Promise<never>(() => undefined);
}
