import { TextDocument } from 'vscode-languageserver-textdocument';
import { counted } from '../format/figures';
import { InputError } from '../format/input-error';
import { findingsOf } from '../service/findings';
import { readScript } from '../sql/script';
import { readText, sqlFilesIn } from '../workspace/files';
import { loadCatalog } from '../workspace/tables';
import { EXIT } from './exit';
import { LINT_FORMATS, type FileFinding } from './lint-formats';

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
      const document = TextDocument.create(file, 'sql', 0, text);
      for (const { rule, severity, message, start, end } of findingsOf(readScript(text, catalog))) {
        const [from, to] = [document.positionAt(start), document.positionAt(end)];
        findings.push({
          file,
          rule,
          severity,
          message,
          line: from.line + 1,
          column: from.character + 1,
          endLine: to.line + 1,
          endColumn: to.character + 1,
        });
      }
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
