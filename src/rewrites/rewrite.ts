import { memoized } from '../format/collections';
import type { SelectScope, Semantics } from '../semantics/semantics';
import type { Edit } from '../syntax/edit';
import type { Range } from '../syntax/range';
import { styleOf, Writer } from '../syntax/writer';

/** A way to make a statement cheaper. It keeps the result, or says what it assumes, or refuses with a reason. */
export interface Rewrite<Site extends Range = Range, Plan = unknown, Options = never> {
  /** Whether the user has choices to make first, so that it is never applied as a plain fix. */
  asksUser?: boolean;
  /** Whether every proposal has an assumption, so that a search for safe fixes can skip this rewrite. */
  alwaysAssumes?: boolean;
  /** The places where it may apply. A finding's fix comes from the site that starts at the same offset. */
  sites(semantics: Semantics, selects?: SelectScope[]): Site[];
  /** Whether `sites` looks at the joins of `selects` only, so that one join's fix needs no search of all the others. */
  searchesJoins?: boolean;
  /** Throws a `Refusal`. */
  plan(semantics: Semantics, site: Site, options?: Options): Plan;
  write(semantics: Semantics, plan: Plan): Proposal;
}

/** The user's answers to a rewrite's questions. */
export interface JoinOptions {
  /** By the column or expression as a `TypeQuestion` spells it, or by a column's bare name. Case does not matter. */
  types?: Record<string, string>;
}

/**
 * A rewrite that changes how a statement runs, so it is previewed and never part of fix-all. A join's site starts at the
 * join.
 */
export interface MajorRewrite<Site extends Range = Range, Plan = unknown> extends Rewrite<Site, Plan, JoinOptions> {
  /** Its section of the manual. Each example is rewritten with the tables in `examples/tables`, and tested by running it. */
  doc: { heading: string; finds: string; examples: string[]; limits: string[] };
}

/** Why a rewrite is worth taking, for the preview. */
export interface Benefit {
  /** One sentence on why it is faster. */
  why: string;
  /** One sentence on when it would not be. */
  unless: string;
  /** The pairs of rows compared, if table sizes are known. `basis` says what the `after` estimate assumes. */
  pairs?: { before: number; after: number; basis: string };
  /**
   * Why the rewrite gains nothing here. It is then offered, but never recommended. The name is also a field of the JSON
   * output.
   */
  whyNoGain?: string;
}

export interface NewFile {
  /** In the folder of the file that is rewritten. */
  name: string;
  text: string;
}

export interface Proposal {
  title: string;
  edits: Edit[];
  /** A file that the edits need, which must not exist yet. */
  newFile?: NewFile;
  /** What the user must check. If this is empty, the query's result is unchanged. */
  assumes: string[];
  benefit?: Benefit;
  /** Whether the rewrite has checked that the template expressions that it moves mean the same in their new place. */
  movesTemplates?: boolean;
  /** Whether the rewrite edits templates on purpose, such as a model's config, so that `fittedIn` need not check them. */
  editsTemplates?: boolean;
}

/** Keywords take the case of the statement's first `SELECT`. */
const styleIn = memoized((semantics: Semantics) => {
  const { script, node } = semantics;
  const { start } = semantics.all('select')[0] ?? node;
  return styleOf(script, node, /[a-z]/.test(script.text.charAt(start)));
});

export function writerFor(semantics: Semantics): Writer {
  return new Writer(semantics.script.text, styleIn(semantics));
}
