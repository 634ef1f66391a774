import type { Severity } from '../format/severity';
import type { RewriteName } from '../rewrites';
import type { Input } from '../semantics/scope/model';
import type { Unit } from '../semantics/script';
import type { Semantics } from '../semantics/semantics';
import type { Range } from '../syntax/range';
import type { Measure } from './analysis/table-scale';

export interface Rule {
  /** Names the pattern, not the remedy. */
  name: string;
  /** The problem in a few words. It is the heading of a finding in a job's plan. */
  title: string;
  severity: Severity;
  /** Where it applies unless a project names it. By default, everywhere. */
  appliesTo?: 'dashboards' | 'nothing';
  /** Its page in the manual. The examples are tested, against the tables in `examples/tables`. */
  doc: {
    harm: string;
    example: string;
    /** What to write instead. Without it, the manual shows the fix. */
    better?: string;
    silent?: string;
  };
  /** What may fix a finding, best first. */
  rewrites?: RewriteName[];
  /** Whether its findings for a statement can change with an edit to another, apart from what made its tables. */
  looksAround?(unit: Unit): boolean;
  /** Called for each statement that could be read. */
  check(semantics: Semantics): Report[];
}

export interface Report extends Range {
  /** What BigQuery will do, and what to write instead. */
  message: string;
  /** It is too often wrong to show by default, mostly for want of a size. It is shown only where a project names the rule. */
  isGuess?: boolean;
  /** The pattern is there, but in a form where a change likely gains little. It is a hint. */
  isMinor?: boolean;
  /** What its cost grows with. It is a hint without evidence that this is large. Without `work`, it matters at any size. */
  work?: Work;
  /** Those of the rule's rewrites that fix it, where not all do. None does where what they assume is likely false. */
  fixedBy?: RewriteName[];
  /** What acting on it takes off each run's bill. The message gains a sentence that says so, and a small saving makes it a hint. */
  savedBytes?: Saving;
}

export interface Work {
  measure: Measure;
  inputs: Input[];
  /** How often the SQL repeats it. */
  times?: number;
  /** It needs no evidence of size, as where it grows with the square of the rows. Evidence that they are few still makes it a hint. */
  mattersUnlessSmall?: boolean;
}

export interface Saving {
  bytes: number;
  /** The saving may be less. Otherwise it is an estimate. */
  isCeiling: boolean;
}

export function reportAt(
  { start, end }: Range,
  message: string,
  more?: Pick<Report, 'isGuess' | 'isMinor' | 'work' | 'fixedBy' | 'savedBytes'>,
): Report {
  return { start, end, message, ...more };
}
