import type { Semantics } from '../semantics/semantics';
import type { Edit } from '../syntax/edit';
import type { Range } from '../syntax/range';
import { Writer } from '../syntax/writer';

/** A way to make a statement cheaper. It keeps the result, or says what it assumes, or refuses with a reason. */
export interface Rewrite<Site extends Range = Range, Plan = unknown, Options = never> {
  /** Whether the user has choices to make first, so that it is never applied as a plain fix. */
  asksUser?: boolean;
  /** Where it may apply. A finding's rewrite is that of the site that starts where the finding does. */
  sites(semantics: Semantics): Site[];
  /** Throws a `Refusal`. */
  plan(semantics: Semantics, site: Site, options?: Options): Plan;
  write(semantics: Semantics, plan: Plan): Proposal;
}

export interface Proposal {
  title: string;
  edits: Edit[];
  /** What the user must check. With nothing here, the result is kept. */
  assumes: string[];
}

/** Keywords take the case of the statement's first `SELECT`. */
export function writerFor(semantics: Semantics): Writer {
  const { script, node } = semantics;
  const { start } = semantics.all('select')[0] ?? node;
  return new Writer(script.text, node, /[a-z]/.test(script.text.charAt(start)));
}
