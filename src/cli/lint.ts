import { counted } from '../format/figures';
import { InputError } from '../format/input-error';
import { findingsOf } from '../service/findings';
import { readScript } from '../sql/script';
import { readText, sqlFilesIn } from '../workspace/files';
import { loadCatalog } from '../workspace/tables';
import { EXIT } from './exit';
import { inFile, LINT_FORMATS, type FileFinding } from './lint-formats';

export async function lintCommand(
  paths: string[],
  options: { format: keyof typeof LINT_FORMATS; tables?: string },
): Promise<void> {
  const catalog = await loadCatalog(options.tables);
  const files = await sqlFilesIn(paths);
  const findings: FileFinding[] = [];
  let unreadable = 0;
  for (const file of files) {
    try {
      const text = await readText(file);
      findings.push(...inFile(file, text, findingsOf(readScript(text, catalog))));
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      console.error(`bqopt: ${error.message}`);
      unreadable++;
    }
  }
  process.stdout.write(LINT_FORMATS[options.format](findings));
  if (options.format === 'text')
    console.error(`${counted(findings.length, 'finding')} in ${counted(files.length - unreadable, 'file')}.`);
  process.exitCode = unreadable > 0 ? EXIT.failure : findings.length > 0 ? EXIT.findings : EXIT.clean;
}
