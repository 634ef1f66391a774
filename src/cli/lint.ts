import { counted } from '../format/figures';
import { printableLine } from '../format/plain-text';
import { SEVERITIES, type Severity } from '../format/severity';
import {
  datasetsToPull,
  joinedUnchecked,
  needsMetadata,
  uncheckedList,
  uncheckedSummary,
  type Unchecked,
} from '../format/unchecked';
import { forEachFile, optimizerFor } from './inputs';
import { inFile, LINT_FORMATS, type FileFinding } from './lint-formats';
import { EXIT, print } from './output';

const DATASETS_SHOWN = 3;

export async function lintCommand(
  paths: string[],
  options: { format: keyof typeof LINT_FORMATS; tables?: string; unchecked?: boolean; minSeverity: Severity },
): Promise<void> {
  const { format, unchecked: isListed = false } = options;
  const tellsUnchecked = format === 'text' || isListed;
  const findings: FileFinding[] = [];
  const unchecked: Unchecked[] = [];
  const { read, failures } = await forEachFile(await optimizerFor(options), paths, (file, path) => {
    const wanted = file.lint().filter(({ severity }) => SEVERITIES.indexOf(severity) <= SEVERITIES.indexOf(options.minSeverity));
    for (const finding of inFile(path, file.text, wanted)) findings.push(finding);
    if (tellsUnchecked) unchecked.push(file.unchecked());
  });
  process.exitCode = failures.length > 0 ? EXIT.failure : findings.length > 0 ? EXIT.findings : EXIT.clean;
  // An empty list would look like a clean result.
  if (read === 0 && failures.length > 0) return;
  print(LINT_FORMATS[format](findings));
  const count = `${counted(findings.length, 'finding')} in ${counted(read, 'file')}.`;
  if (tellsUnchecked) console.error(summaryOf(count, joinedUnchecked(unchecked), isListed).map(printableLine).join('\n'));
}

function summaryOf(count: string, unchecked: Unchecked, isListed: boolean): string[] {
  const sentences = uncheckedSummary(unchecked);
  if (sentences.length === 0) return [count];
  const datasets = datasetsToPull(unchecked);
  const names = datasets.length > 0 && (isListed || datasets.length <= DATASETS_SHOWN) ? datasets.join(' ') : 'DATASET…';
  const remedy = `Supply their metadata with \`bqopt tables pull ${names}\`, which is free, or with \`bqopt tables query\`.`;
  return [
    ...(isListed ? uncheckedList(unchecked) : []),
    count,
    [...sentences, ...(isListed ? [] : ['--unchecked lists them.'])].join(' '),
    ...(needsMetadata(unchecked) ? [remedy] : []),
  ];
}
