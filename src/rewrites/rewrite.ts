import { memoized } from '../format/collections';
import type { SelectScope, Semantics } from '../semantics/semantics';
import type { Edit } from '../syntax/edit';
import type { Range } from '../syntax/range';
import { styleOf, Writer } from '../syntax/writer';

/** A way to make a statement cheaper. It keeps the result, or says what it assumes, or refuses with a reason. */
export interface Rewrite<Site extends Range = Range, Plan = unknown, Options = never> {
  /** Whether the user has choices to make first, so that it is never applied as a plain fix. */
  asksUser?: boolean;
  /** Whether every proposal of it assumes something, so that a search for safe fixes need not try it. */
  alwaysAssumes?: boolean;
  /** Where it may apply. A finding's rewrite is that of the site that starts where the finding does. */
  sites(semantics: Semantics, selects?: SelectScope[]): Site[];
  /** Whether `sites` looks at the joins of `selects` only, so that one join's fix needs no search of all the others. */
  searchesJoins?: boolean;
  /** Throws a `Refusal`. */
  plan(semantics: Semantics, site: Site, options?: Options): Plan;
  write(semantics: Semantics, plan: Plan): Proposal;
}

/** What the user has told a join rewrite. */
export interface JoinOptions {
  /** By the column or expression as a `TypeQuestion` spells it, or by a column's bare name. Case does not matter. */
  types?: Record<string, string>;
}

/** One that changes how a statement does its work, and so is previewed and never in fix-all. A join's site starts where the join does. */
export interface MajorRewrite<Site extends Range = Range, Plan = unknown> extends Rewrite<Site, Plan, JoinOptions> {
  /** Its part of the manual. Each example is rewritten against the tables in `examples/tables`, and judged. */
  doc: { heading: string; finds: string; examples: string[]; limits: string[] };
}

/** Why a rewrite is worth taking, for the preview. */
export interface Benefit {
  /** One sentence on why it is faster. */
  why: string;
  /** One sentence on when it would not be. */
  unless: string;
  /** The pairs of rows compared, where sizes give them. `after` is completed by `basis`, which says what it rests on. */
  pairs?: { before: number; after: number; basis: string };
  /** Why the SQL or the metadata shows that it gains nothing here. It is then offered, and never recommended. */
  futility?: string;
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
  /** What the user must check. With nothing here, the result is kept. */
  assumes: string[];
  benefit?: Benefit;
  /** Whether it has made sure that the templates in the text that it replaces mean the same in their new place. */
  movesTemplates?: boolean;
  /** Whether it has read the templates that it edits, such as a model's config, and answers for them itself. */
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
