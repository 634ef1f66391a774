import {
  ageLabel,
  figureLabel,
  labelOf,
  totalOf,
  type Estimate,
  type Estimated,
  type Figure,
} from '../bigquery/dry-run/estimate';
import { capitalized, formatBytes } from '../format/figures';
import { positionCounter } from '../format/lines';
import { tokensIn, type Script } from '../semantics/script';
import { contains, textOf, type Range } from '../syntax/range';
import type { Finding } from './findings';
import { settled, type MaybeEstimated } from './model-estimate';
import type { Settings } from './settings';

export interface StatementEstimate extends Range {
  /** Undefined while the dry run is in progress. */
  estimate?: Estimate;
  isRepeated: boolean;
  label: string;
  /** For a status bar. */
  shortLabel: string;
  /** Whether the statement reads more than `warnAboveBytes`. */
  isAbove: boolean;
}

export interface FileEstimate {
  statements: StatementEstimate[];
  /** The total of the statements that have an estimate. */
  total: Pick<Figure, 'bytes' | 'accuracy'> & { label: string };
}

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

export function fileEstimateOf(parts: MaybeEstimated[], { prices: { perTiB }, warnAboveBytes }: Settings): FileEstimate {
  const shortLabelOf = (estimate: Estimate): string =>
    estimate.kind === 'figure'
      ? capitalized(figureLabel(estimate, perTiB)) + ageLabel(estimate)
      : estimate.kind === 'error'
        ? 'Rejected'
        : 'Not estimated';
  const total = totalOf(settled(parts));
  return {
    total: { ...total, label: figureLabel(total, perTiB) },
    statements: parts.map(({ unit: { statement }, estimate, isRepeated }) => ({
      start: statement.start,
      end: statement.end,
      estimate,
      isRepeated,
      label: estimate ? labelOf(estimate, isRepeated, perTiB) : 'Estimating…',
      shortLabel: estimate ? shortLabelOf(estimate) : '',
      isAbove: estimate !== undefined && isAbove(estimate, warnAboveBytes),
    })),
  };
}

export function estimateReport(text: string, { total, statements }: FileEstimate, findings: Finding[]): EstimateReport {
  const positionOf = positionCounter(text);
  const owners = findings.map((finding) => statements.findLast((statement) => contains(statement, finding)));
  return {
    total: capitalized(total.label),
    statements: statements.map((statement) => {
      const { estimate, label } = statement;
      const { bytes, note, tables = [] } = estimate?.kind === 'figure' ? estimate : {};
      return {
        line: positionOf(statement.start).line,
        sql: textOf(text, statement).slice(0, 400).replace(/\s+/g, ' '),
        kind: estimate?.kind ?? 'skipped',
        ...{ label, bytes, note, tables },
        findings: findings
          .filter((_, index) => owners[index] === statement)
          .map(({ rule, severity, message, start }) => ({ rule, severity, message, line: positionOf(start).line })),
      };
    }),
  };
}

function isAbove(estimate: Estimate, bytes = Infinity): boolean {
  return estimate.kind === 'figure' && (estimate.bytes ?? 0) > bytes;
}

/** Returns findings for BigQuery's errors, and for the statements that read more than `warnAboveBytes`. */
export function estimateFindings(script: Script, estimates: Estimated[], { prices, warnAboveBytes }: Settings): Finding[] {
  const findings = estimates.flatMap(({ unit, estimate }): Finding[] => {
    if (estimate.kind === 'error')
      return [{ ...estimate.range, rule: 'dry-run-error', severity: 'error', message: estimate.message }];
    if (estimate.kind !== 'figure' || !isAbove(estimate, warnAboveBytes)) return [];
    const { start, end }: Range = tokensIn(script, unit.statement)[0] ?? unit.statement;
    const message = `This reads ${figureLabel(estimate, prices.perTiB)}, which is over your limit of ${formatBytes(warnAboveBytes ?? 0)}.`;
    return [{ start, end, rule: 'large-scan', severity: 'warning', message }];
  });
  // An error in a temporary function comes back from every statement that calls it.
  return [...new Map(findings.map((finding) => [`${finding.start} ${finding.message}`, finding])).values()];
}
