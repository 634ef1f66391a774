import { isRejected, totalOfFiles, worstFilesFirst, type EstimatedFile, type Estimates, type Limit } from '../commands/estimate';
import { capitalized, counted, formatBytes, formatDollars } from '../format/figures';
import { dollarsForBytes, formatPriced, qualifierOf } from '../format/prices';
import { listSection, place, prose, report } from './markdown';

type Statement = EstimatedFile['statements'][number];

/** A summary for a pull request. `describe` returns a statement's line in the text format. */
export function estimateAsMarkdown(
  estimates: Estimates,
  { maxBytes, pricePerTib }: Limit & { pricePerTib: number },
  describe: (statement: Statement) => string,
): string {
  const { failures, skips } = estimates;
  const files = worstFilesFirst(estimates.files);
  const totalOf = (some: Estimates): string => {
    const { bytes, modelBytes, accuracy } = totalOfFiles(some);
    return bytes === undefined ? 'an unknown amount' : qualifierOf(accuracy) + formatPriced(bytes, pricePerTib, modelBytes);
  };
  const statementsWhere = (test: (statement: Statement) => boolean): { file: string; statement: Statement }[] =>
    files.flatMap(({ file, statements }) => statements.filter(test).map((statement) => ({ file, statement })));
  const statementLine = ({ file, statement }: { file: string; statement: Statement }): string =>
    `${place(file, statement.line)} ${prose(describe(statement))}`;

  const rejected = statementsWhere(isRejected);
  const breaches = files.filter(({ breach }) => breach !== undefined).length;
  const limit = `the limit of ${formatBytes(maxBytes ?? 0)} for one file`;
  const verdicts = [
    failures.length > 0 && `**This estimate is incomplete because of ${counted(failures.length, 'failure')}.**`,
    rejected.length > 0 && `**BigQuery rejects ${counted(rejected.length, 'statement')}.**`,
    breaches > 0 && `**${counted(breaches, 'file')} did not pass ${limit}.**`,
    maxBytes !== undefined && breaches + failures.length === 0 && `Every file passed ${limit}.`,
    `Prices are for one run, on demand at \\$${pricePerTib} per TiB. The dry runs were free.`,
  ];
  const title = files.length > 0 ? `${counted(files.length, 'file')} would read ${totalOf(estimates)}` : 'nothing was estimated';
  const problems = [...listSection('Failures', failures, prose), ...listSection('Rejected statements', rejected, statementLine)];
  return report(
    [
      `## BigQuery cost: ${prose(title)}`,
      verdicts.filter(Boolean).join(' '),
      ...problems,
      ...(problems.length > 0 && files.length > 0 ? ['### Files'] : []),
    ],
    {
      columns: [
        { title: 'File', cell: ({ file }) => place(file) },
        { title: 'Reads', isFigure: true, cell: ({ total }) => figureOf(total, formatBytes) },
        { title: 'Cost', isFigure: true, cell: ({ total }) => costOf(total, pricePerTib) },
        { title: 'Notes', cell: notesOn },
      ],
      rows: files,
      noun: 'file',
      describeRest: (rest) =>
        prose(`They would read ${totalOf({ files: rest, failures: [], skips: [] })}. Run \`bqopt estimate\` to see them all.`),
    },
    [
      ...listSection('Statements without an exact figure', statementsWhere(isInexact), statementLine),
      ...listSection('Skipped files', skips, prose),
    ],
  );
}

function figureOf({ bytes, accuracy }: EstimatedFile['total'], format: (bytes: number) => string): string {
  return bytes === undefined ? 'unknown' : prose(qualifierOf(accuracy) + format(bytes));
}

function costOf(total: EstimatedFile['total'] & { modelBytes?: number }, pricePerTiB: number): string {
  const { modelBytes } = total;
  const dollarsOf = (bytes: number): string => formatDollars(dollarsForBytes(bytes, pricePerTiB, modelBytes));
  // The price of training depends on the kind of model, and this is that of the most expensive kinds.
  if (modelBytes) return figureOf({ ...total, accuracy: total.accuracy === 'exactly' ? 'at most' : 'about' }, dollarsOf);
  const cost = figureOf(total, dollarsOf);
  // "At least under a cent" would say nothing.
  return total.accuracy === 'exactly' ? cost : cost.replace(/^at least under.*/, 'unknown').replace(/^.* under/, 'under');
}

function notesOn({ statements, breach }: EstimatedFile): string {
  return [statements.some(isRejected) && '**Rejected.**', breach && `**${prose(capitalized(breach))}.**`]
    .filter(Boolean)
    .join(' ');
}

/** Returns true for a statement that makes its file's total inexact. */
function isInexact({ estimate, isRepeated }: Statement): boolean {
  if (estimate?.kind !== 'figure') return estimate?.kind === 'skipped';
  return isRepeated || estimate.bytes === undefined || estimate.caveat !== undefined;
}
