import { counted } from '../format/figures';
import { forEachFile, optimizerFor } from './inputs';
import { inFile, LINT_FORMATS, type FileFinding } from './lint-formats';
import { EXIT, print } from './output';

export async function lintCommand(
  paths: string[],
  options: { format: keyof typeof LINT_FORMATS; tables?: string },
): Promise<void> {
  const findings: FileFinding[] = [];
  const { read, failed } = await forEachFile(await optimizerFor(options), paths, (file, path) => {
    for (const finding of inFile(path, file.text, file.lint())) findings.push(finding);
  });
  print(LINT_FORMATS[options.format](findings));
  if (options.format === 'text') console.error(`${counted(findings.length, 'finding')} in ${counted(read, 'file')}.`);
  process.exitCode = failed > 0 ? EXIT.failure : findings.length > 0 ? EXIT.findings : EXIT.clean;
}
