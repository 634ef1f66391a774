import { positionCounter } from '../format/lines';
import { SEVERITIES, type Severity } from '../format/severity';
import { datasetsToPull, needsMetadata, type Unchecked } from '../format/unchecked';
import type { SqlFile } from '../service/sql-file';

const DATASETS_SHOWN = 3;

/** Lines and columns start at 1, and the end is exclusive. */
export interface FileFinding {
  file: string;
  rule: string;
  severity: Severity;
  message: string;
  line: number;
  column: number;
  endLine: number;
  endColumn: number;
}

export function findingsIn(file: SqlFile, path: string, minSeverity: Severity): FileFinding[] {
  const positionOf = positionCounter(file.text);
  return file
    .lint()
    .filter(({ severity }) => SEVERITIES.indexOf(severity) <= SEVERITIES.indexOf(minSeverity))
    .map(({ rule, severity, message, start, end }) => {
      const { line: endLine, column: endColumn } = positionOf(end);
      return { file: path, rule, severity, message, ...positionOf(start), endLine, endColumn };
    });
}

/** Findings of one severity keep their order. */
export function worstFirst(findings: FileFinding[]): FileFinding[] {
  return SEVERITIES.flatMap((level) => findings.filter(({ severity }) => severity === level));
}

/** Says how to get the metadata that rules needed. Returns an empty list if metadata would not help. */
export function howToSupplyMetadata(unchecked: Unchecked, mostDatasets = DATASETS_SHOWN): string[] {
  const datasets = datasetsToPull(unchecked);
  const names = datasets.length > 0 && datasets.length <= mostDatasets ? datasets.join(' ') : 'DATASET…';
  const inDbt = unchecked.tables.some(({ isOfDbt }) => isOfDbt) ? ' For dbt, `dbt docs generate` supplies it too.' : '';
  return needsMetadata(unchecked)
    ? [`Supply their metadata with \`bqopt tables pull ${names}\`, which is free, or with \`bqopt tables query\`.${inDbt}`]
    : [];
}
