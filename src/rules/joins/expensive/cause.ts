import { excerpt } from '../../../format/figures';
import type { RewriteName } from '../../../rewrites';
import type { Input, ScopedJoin } from '../../../semantics/scope/model';
import type { Semantics } from '../../../semantics/semantics';
import type { Report } from '../../rule';

/** A join, with the inputs that make it expensive: one of its left side and one of its right. */
export interface JoinInputs {
  join: ScopedJoin;
  first: Input;
  second: Input;
}

/** Why a join is expensive, and what to do. */
export interface Cause extends Pick<Report, 'isGuess' | 'isMinor' | 'work'> {
  harm: string;
  /** The advice if no rewrite applies. It must be right for any condition, because an added equality could drop rows. */
  advice: string;
  /** The rewrites that remove this cause, if not all do. */
  rewrites?: RewriteName[];
  /** A sentence that follows the advice or the name of the rewrite. */
  alternative?: string;
}

export function nameOf(semantics: Semantics, { alias, node }: Input): string {
  if (alias) return excerpt(alias.value);
  return node.kind === 'table' ? semantics.quote(node.name) : node.kind === 'unnest' ? 'an array' : 'a subquery';
}

export function namesOf(semantics: Semantics, { first, second }: Pick<JoinInputs, 'first' | 'second'>): string {
  return `${nameOf(semantics, first)} and ${nameOf(semantics, second)}`;
}
