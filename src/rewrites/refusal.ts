import { InputError } from '../format/input-error';

/** The kinds of construct that stop a split. `docs/splitting.md` explains each. */
export type RefusalCode =
  | 'unread-statement'
  | 'no-join'
  | 'already-split'
  | 'no-rows'
  | 'view'
  | 'function-body'
  | 'statement-kind'
  | 'pipe-syntax'
  | 'correlated-subquery'
  | 'recursive-cte'
  | 'if-not-exists'
  | 'positional-parameter'
  | 'open-transaction'
  | 'template'
  | 'system-variable'
  | 'destination'
  | 'encryption-key'
  | 'privacy-clause'
  | 'natural-join'
  | 'array-join'
  | 'outer-join'
  | 'strategy'
  | 'unassigned-filter'
  | 'pseudo-column'
  | 'column-names'
  | 'null-array'
  | 'unrepeatable'
  | 'ambiguous-name'
  | 'second-reader';

/** Why a join cannot be split with the same result. The message names the construct and what to try. */
export class Refusal extends InputError {
  constructor(
    readonly code: RefusalCode,
    message: string,
    /** Where in the text it applies. */
    readonly offset?: number,
  ) {
    super(message);
  }
}

export function refuse(code: RefusalCode, message: string): never {
  throw new Refusal(code, message);
}
