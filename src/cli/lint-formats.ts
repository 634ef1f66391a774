import type { FileFinding } from '../commands/lint';
import { printableLine } from '../format/plain-text';
import { toJson } from './output';

export const LINT_FORMATS = {
  text: (findings) =>
    findings
      .map(
        ({ file, line, column, severity, message, rule }) =>
          `${printableLine(`${file}:${line}:${column}: ${severity}: ${message} [${rule}]`)}\n`,
      )
      .join(''),
  json: toJson,
  github: (findings) => findings.map(workflowCommand).join(''),
  sarif: (findings) => {
    const driver = { name: 'bqopt', rules: [...new Set(findings.map(({ rule }) => rule))].map((id) => ({ id })) };
    return toJson({
      $schema: 'https://json.schemastore.org/sarif-2.1.0.json',
      version: '2.1.0',
      runs: [{ tool: { driver }, results: findings.map(sarifResult) }],
    });
  },
} satisfies Record<string, (findings: FileFinding[]) => string>;

function workflowCommand({ file, line, column, endLine, endColumn, severity, message, rule }: FileFinding): string {
  const escaped = (text: string, special: RegExp): string => printableLine(text.replace(special, encodeURIComponent));
  const level = severity === 'error' || severity === 'warning' ? severity : 'notice';
  return `::${level} file=${escaped(file, /[%\r\n:,]/g)},line=${line},col=${column},endLine=${endLine},endColumn=${endColumn},title=${rule}::${escaped(message, /[%\r\n]/g)}\n`;
}

function sarifResult({ file, line, column, endLine, endColumn, severity, message, rule }: FileFinding): object {
  const artifactLocation = { uri: file.split(/[\\/]/).map(encodeURIComponent).join('/') };
  return {
    ruleId: rule,
    level: severity === 'error' || severity === 'warning' ? severity : 'note',
    message: { text: message },
    locations: [{ physicalLocation: { artifactLocation, region: { startLine: line, startColumn: column, endLine, endColumn } } }],
  };
}
