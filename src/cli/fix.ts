import { createTwoFilesPatch, FILE_HEADERS_ONLY } from 'diff';
import { counted } from '../format/figures';
import { InputError } from '../format/input-error';
import { withSafeFixes } from '../service/fixes';
import { requireValidText, rewriteFile } from '../project/files';
import { EXIT } from './exit';
import { forEachSource } from './sources';

export async function fixCommand(paths: string[], { write, tables }: { write?: boolean; tables?: string }): Promise<void> {
  if (write && paths.includes('-')) throw new InputError('--write needs files, and not standard input.');
  let [fixes, files] = [0, 0];
  const { failed } = await forEachSource(paths, tables, async ({ file, text, catalog, settings, isGenerated }) => {
    if (isGenerated) throw new InputError(`dbt writes ${file}. Fix its model instead.`);
    const fixed = withSafeFixes(text, catalog, settings);
    if (fixed.count === 0) return;
    requireValidText(file, text);
    if (write) await rewriteFile(file, text, fixed.text);
    else
      process.stdout.write(
        createTwoFilesPatch(file, file, text, fixed.text, undefined, undefined, { context: 3, headerOptions: FILE_HEADERS_ONLY }),
      );
    fixes += fixed.count;
    files++;
  });
  const made = `${fixes} safe ${fixes === 1 ? 'fix' : 'fixes'} in ${counted(files, 'file')}`;
  console.error(write || fixes === 0 ? `${made}.` : `${made}. Apply them with --write.`);
  process.exitCode = failed > 0 ? EXIT.failure : fixes > 0 && !write ? EXIT.findings : EXIT.clean;
}
