import type { FileTally } from '../commands/files';
import { howToSupplyMetadata, worstFirst, type FileFinding } from '../commands/lint';
import { groupedBy, rankedBy } from '../format/collections';
import { capitalized, counted, listed } from '../format/figures';
import type { Severity } from '../format/severity';
import { uncheckedList, uncheckedSummary, type Unchecked } from '../format/unchecked';
import { listSection, place, prose, report } from './markdown';

const RULES_NAMED = 5;

/** A summary for a pull request. `listsTables` is set by `--unchecked`. */
export function lintAsMarkdown(
  all: FileFinding[],
  { read, failures, skips }: FileTally,
  unchecked: Unchecked,
  { minSeverity, listsTables }: { minSeverity: Severity; listsTables: boolean },
): string {
  const findings = worstFirst(all);
  const result = `${findings.length > 0 ? counted(findings.length, 'finding') : 'no findings'} in ${counted(read, 'file')}`;
  const failed = counted(failures.length, 'failure');
  const title = failures.length === 0 ? result : read === 0 ? 'nothing could be checked' : `${result}, and ${failed}`;
  const totals = [
    ...(findings.length > 0 ? [`${severitiesOf(findings)}.`] : []),
    ...(minSeverity === 'hint' ? [] : [`Findings less severe than ${minSeverity} are left out.`]),
  ];
  const summary = [...uncheckedSummary(unchecked), ...howToSupplyMetadata(unchecked)].join(' ');
  const places = uncheckedList(listsTables ? unchecked : { ...unchecked, tables: [] });
  return report(
    [
      `## BigQuery Optimizer: ${title}`,
      ...(totals.length > 0 ? [totals.join(' ')] : []),
      ...listSection('Failures', failures, prose),
      ...(failures.length > 0 && findings.length > 0 ? ['### Findings'] : []),
    ],
    {
      columns: [
        { title: 'Severity', cell: ({ severity }) => capitalized(severity) },
        { title: 'Place', cell: ({ file, line }) => place(file, line) },
        { title: 'Finding', cell: ({ message }) => prose(message) },
        { title: 'Rule', cell: ({ rule }) => `\`${rule}\`` },
      ],
      rows: findings,
      noun: 'finding',
      describeRest: (rest) =>
        `That is ${severitiesOf(rest)}, most often from ${rulesOf(rest)}. Run \`bqopt lint\` to see them all.`,
    },
    listSection('Not checked', [...(summary ? [summary] : []), ...skips, ...places], prose),
  );
}

/** Such as "2 warnings and 1 hint". */
function severitiesOf(findings: FileFinding[]): string {
  return listed([...groupedBy(findings, ({ severity }) => severity)].map(([severity, some]) => counted(some.length, severity)));
}

function rulesOf(findings: FileFinding[]): string {
  const rules = rankedBy([...groupedBy(findings, ({ rule }) => rule)], ([, some]) => some.length);
  return listed(rules.slice(0, RULES_NAMED).map(([rule]) => `\`${rule}\``));
}
