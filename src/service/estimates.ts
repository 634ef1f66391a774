import { figureLabel, labelOf, totalOf, type Estimate, type Estimated } from '../bigquery/dry-run/estimate';

import { capitalized, formatBytes } from '../format/figures';
import { positionCounter } from '../format/lines';
import { contains, textOf, type Range } from '../syntax/range';
import { tokensIn, type Script } from '../semantics/script';
import type { Finding } from './findings';

/** A file's dry runs as the panel shows them. Lines start at 1. */
export interface EstimateReport {
  total: string;
  statements: {
    line: number;
    /** The start of its text. */
    sql: string;
    kind: Estimate['kind'];
    label: string;
    bytes?: number;
    note?: string;
    tables: string[];
    findings: (Pick<Finding, 'rule' | 'severity' | 'message'> & { line: number })[];
  }[];
}

export function estimateReport(script: Script, estimates: Estimated[], findings: Finding[], pricePerTiB: number): EstimateReport {
  const positionOf = positionCounter(script.text);
  const ownerOf = (finding: Finding): Estimated | undefined =>
    estimates.findLast(({ unit }) => contains(unit.statement, finding));
  const owners = findings.map(ownerOf);
  return {
    total: capitalized(figureLabel(totalOf(estimates), pricePerTiB)),
    statements: estimates.map((estimated) => {
      const { unit, estimate, isRepeated } = estimated;
      const { bytes, note, tables = [] } = estimate.kind === 'figure' ? estimate : {};
      return {
        line: positionOf(unit.statement.start).line,
        sql: textOf(script.text, unit.statement).slice(0, 400).replace(/\s+/g, ' '),
        kind: estimate.kind,
        label: labelOf(estimate, isRepeated, pricePerTiB),
        ...{ bytes, note, tables },
        findings: findings
          .filter((_, index) => owners[index] === estimated)
          .map(({ rule, severity, message, start }) => ({ rule, severity, message, line: positionOf(start).line })),
      };
    }),
  };
}

export function isAbove(estimate: Estimate, bytes = Infinity): boolean {
  return estimate.kind === 'figure' && (estimate.bytes ?? 0) > bytes;
}

/** BigQuery's objections, and the statements that read more than `warnAboveBytes`. */
export function estimateFindings(
  script: Script,
  estimates: Estimated[],
  pricePerTiB: number,
  warnAboveBytes: number | undefined,
): Finding[] {
  const findings = estimates.flatMap(({ unit, estimate }): Finding[] => {
    if (estimate.kind === 'error')
      return [{ ...estimate.range, rule: 'dry-run-error', severity: 'error', message: estimate.message }];
    if (estimate.kind !== 'figure' || !isAbove(estimate, warnAboveBytes)) return [];
    const { start, end }: Range = tokensIn(script, unit.statement)[0] ?? unit.statement;
    const message = `This reads ${figureLabel(estimate, pricePerTiB)}, which is over your limit of ${formatBytes(warnAboveBytes ?? 0)}.`;
    return [{ start, end, rule: 'large-scan', severity: 'warning', message }];
  });
  // An error in a temporary function comes back from every statement that calls it.
  return [...new Map(findings.map((finding) => [`${finding.start} ${finding.message}`, finding])).values()];
}
