import { diffOf } from '../commands/diff';
import { forEachFile } from '../commands/files';
import type { CommonFlags } from '../commands/setup';
import { counted } from '../format/figures';
import { InputError } from '../format/input-error';
import { limitInlining } from '../service/optimizer';
import { optimizerFor } from './inputs';
import { complain, EXIT, print, printSummary } from './output';

export async function fixCommand(paths: string[], { write, ...flags }: CommonFlags & { write?: boolean }): Promise<void> {
  if (write && paths.includes('-')) throw new InputError('--write needs files. It cannot change standard input.');
  let [fixes, files] = [0, 0];
  await limitInlining();
  const { read, failures } = await forEachFile(await optimizerFor(flags), paths, complain, async (file, path) => {
    const fixed = file.safeFixes();
    if (!fixed) return;
    if (write) await file.save(fixed.text);
    else print(diffOf(path, file, fixed.text) ?? '');
    fixes += fixed.count;
    files++;
  });
  const made = `${counted(fixes, 'safe fix', 'safe fixes')} in ${counted(files, 'file')}`;
  if (read > 0 || failures.length === 0)
    await printSummary(write || fixes === 0 ? `${made}.` : `${made}. Apply them with --write.`);
  process.exitCode = failures.length > 0 ? EXIT.failure : fixes > 0 && !write ? EXIT.findings : EXIT.clean;
}
