import type { RewriteOffer } from '../service/rewrites';

export type TypeQuestion = NonNullable<RewriteOffer['question']>;

/** How a front end names its options in a message, so that the advice can be followed there. */
export interface Spelling {
  /** `compareFrom` is `--compare-from` on the command line. */
  option: (name: string, value?: string | number) => string;
  /** A sentence that says how to supply the types. */
  howToAnswer: (question: TypeQuestion) => string;
}

/** Tells the user of something that is not part of the result. */
export type Say = (message: string) => void;
