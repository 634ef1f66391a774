import type { Severity } from '../format/severity';
import type { RewriteName } from '../rewrites';
import type { Input } from '../semantics/scope/model';
import type { Script, Unit } from '../semantics/script';
import type { Semantics } from '../semantics/semantics';
import type { Range } from '../syntax/range';
import type { Measure } from './analysis/table-scale';

export interface Rule {
  /** Names the problem, not the fix. */
  name: string;
  /** The problem in a few words. It is the heading of a finding in a job's plan. */
  title: string;
  severity: Severity;
  /** The files that it checks unless a project names the rule. By default it checks all files. */
  appliesTo?: 'dashboards' | 'nothing';
  /** The rule's section of the manual. The examples are tested against the tables in `examples/tables`. */
  doc: {
    harm: string;
    example: string;
    /** What to write instead. Without it, the manual shows the fix. */
    better?: string;
    /** The cases that get no finding. Each is one row of a table in the manual. */
    silent?: string[];
    /** The cases that get a finding only if a project names the rule. */
    onlyIfNamed?: string[];
    /** The cases that get a hint, apart from those that only lack evidence of size. */
    hints?: string[];
  };
  /** Another rule that names the cause. In a statement with one of its findings, this rule's hints are not listed. */
  explainedBy?: string;
  /** The rewrites that may fix a finding, best first. */
  rewrites?: RewriteName[];
  /**
   * Returns true if an edit to another statement can change this one's findings. Statements that create its tables do not
   * count.
   */
  looksAround?(unit: Unit): boolean;
  /** What a statement's findings take from other statements, if that is quick to compute. Its cached findings last until this changes. */
  keyAround?(script: Script, unit: Unit): string;
  /** Called for each statement that could be read. Without `showsGuesses`, a guess is dropped, so it is worth no effort. */
  check(semantics: Semantics, showsGuesses?: boolean): Report[];
}

export interface Report extends Range {
  /**
   * Says what BigQuery will do, and ends with what to write instead. A plan shows the last sentence as the next step, together
   * with any sentences after it that start with "Or", "Otherwise" or "That".
   */
  message: string;
  /** The finding is too often wrong, mostly because the size is unknown. It is shown only if a project names the rule. */
  isGuess?: boolean;
  /** The problem is there, but a change likely gains little. The finding is a hint. */
  isMinor?: boolean;
  /** A change gains next to nothing. A hint is listed only if a project names the rule, but fix-all still applies its safe fix. */
  isNegligible?: boolean;
  /** Nothing shows that the data is large, and `work` cannot describe it. The finding is a hint. */
  lacksSize?: boolean;
  /**
   * What the cost grows with. The finding is a hint without evidence that this is large. Leave it out if the size does not
   * matter.
   */
  work?: Work;
  /** The rule's rewrites that fix this finding, if not all do. It is empty if their assumptions are likely false. */
  fixedBy?: RewriteName[];
  /** The finding spans several statements, so the report of a script's job shows it. */
  isAcrossStatements?: boolean;
  /** What the change saves in each run. It is added to the message, and a small saving makes the finding a hint. */
  savedBytes?: Saving;
}

export interface Work {
  measure: Measure;
  inputs: Input[];
  /**
   * Set if the waste grows faster than the work that is needed: with a table's history, or with the pairs of rows. It then needs
   * only a sign of size. Other waste is a fixed share of the work, and needs a size in table metadata.
   */
  growsFast?: boolean;
}

export interface Saving {
  bytes: number;
  /** True if `bytes` is an upper limit, and false if it is an estimate. */
  isCeiling: boolean;
}

export function reportAt({ start, end }: Range, message: string, more?: Omit<Report, keyof Range | 'message'>): Report {
  return { start, end, message, ...more };
}
