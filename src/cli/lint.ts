import { counted } from '../format/figures';
import { findingsOf } from '../service/findings';
import { readScript } from '../semantics/script';
import { EXIT } from './exit';
import { inFile, LINT_FORMATS, type FileFinding } from './lint-formats';
import { forEachSource } from './sources';

export async function lintCommand(
  paths: string[],
  options: { format: keyof typeof LINT_FORMATS; tables?: string },
): Promise<void> {
  const findings: FileFinding[] = [];
  const { read, failed } = await forEachSource(paths, options.tables, ({ file, text, catalog, settings }) => {
    for (const finding of inFile(file, text, findingsOf(readScript(text, catalog), settings))) findings.push(finding);
  });
  process.stdout.write(LINT_FORMATS[options.format](findings));
  if (options.format === 'text') console.error(`${counted(findings.length, 'finding')} in ${counted(read, 'file')}.`);
  process.exitCode = failed > 0 ? EXIT.failure : findings.length > 0 ? EXIT.findings : EXIT.clean;
}
