import { forEachFile } from '../commands/files';
import { findingsIn, howToSupplyMetadata, type FileFinding } from '../commands/lint';
import { counted, formatCount } from '../format/figures';
import { printableLine } from '../format/plain-text';
import type { Severity } from '../format/severity';
import { joinedUnchecked, uncheckedList, uncheckedSummary, type Unchecked } from '../format/unchecked';
import { limitInlining } from '../service/optimizer';
import { optimizerFor } from './inputs';
import { LINT_FORMATS } from './lint-formats';
import { lintAsMarkdown } from './lint-markdown';
import { complain, EXIT, print, printSummary } from './output';

/** This many fill a screen. */
const MANY_HINTS = 20;

export async function lintCommand(
  paths: string[],
  options: { format: keyof typeof LINT_FORMATS | 'markdown'; tables?: string; unchecked?: boolean; minSeverity: Severity },
): Promise<void> {
  const { format, minSeverity, unchecked: isListed = false } = options;
  const showsUnchecked = format === 'text' || isListed;
  const findings: FileFinding[] = [];
  const unchecked: Unchecked[] = [];
  await limitInlining();
  const tally = await forEachFile(await optimizerFor(options), paths, complain, (file, path) => {
    for (const finding of findingsIn(file, path, minSeverity)) findings.push(finding);
    if (showsUnchecked || format === 'markdown') unchecked.push(file.unchecked());
  });
  const { read, failures } = tally;
  process.exitCode = failures.length > 0 ? EXIT.failure : findings.length > 0 ? EXIT.findings : EXIT.clean;
  if (format === 'markdown') {
    print(lintAsMarkdown(findings, tally, joinedUnchecked(unchecked), { minSeverity, listsTables: isListed }));
    return;
  }
  // An empty list would look like a clean result.
  if (read === 0 && failures.length > 0) return;
  print(LINT_FORMATS[format](findings));
  const count = `${counted(findings.length, 'finding')} in ${counted(read, 'file')}.${noteOnHints(findings)}`;
  if (showsUnchecked) await printSummary(summaryOf(count, joinedUnchecked(unchecked), isListed).map(printableLine).join('\n'));
}

/** A few warnings are easily lost among many hints. */
function noteOnHints(findings: FileFinding[]): string {
  const others = findings.filter(({ severity }) => severity !== 'hint').length;
  return others > 0 && findings.length - others >= MANY_HINTS
    ? ` All but ${formatCount(others)} are hints. Add --min-severity info to leave the hints out.`
    : '';
}

function summaryOf(count: string, unchecked: Unchecked, isListed: boolean): string[] {
  const sentences = uncheckedSummary(unchecked);
  if (sentences.length === 0) return [count];
  return [
    ...(isListed ? uncheckedList(unchecked) : []),
    count,
    [...sentences, ...(isListed ? [] : ['Add --unchecked to list them.'])].join(' '),
    ...howToSupplyMetadata(unchecked, isListed ? Infinity : undefined),
  ];
}
