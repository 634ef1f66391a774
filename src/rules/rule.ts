import type { Severity } from '../format/severity';
import type { Range } from '../sql/range';
import type { Script, Unit } from '../sql/script';

export interface Rule {
  /** Names the pattern, not the remedy. */
  name: string;
  severity: Severity;
  /** Called for each statement that could be read. */
  check(unit: Unit, script: Script): Report[];
}

export interface Report extends Range {
  /** What BigQuery will do, and what to write instead. */
  message: string;
}
