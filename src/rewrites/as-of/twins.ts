import { rightOf, type Input, type ScopedJoin } from '../../semantics/scope/model';
import { columnSignature } from '../../semantics/statement-index';
import { isUncollated } from '../../semantics/types/type';
import type { Expression, Node } from '../../syntax/tree';
import type { Tools } from '../aggregate-first/group-columns';
import { refuse } from '../refusal';
import type { Operands } from './lookup';
import type { Roles } from './roles';

/** An equality of the join, with the signature of the candidate's value. */
export interface Key extends Operands {
  signature: string;
}

/**
 * Tracks what a joined pair has in common with its twin. The twin pairs the same row with the nearest candidate, and replaces
 * the pair.
 */
export class Twins {
  /** The values of a candidate that a twin must share, besides the keys. */
  readonly groups = new Set<string>();

  constructor(
    private readonly tools: Tools,
    private readonly roles: Roles,
    private readonly keys: Key[],
  ) {}

  /** Whether a part has the same value for a pair and its twin, because it reads only join keys of the candidate. */
  agreeOn(part: Node): boolean {
    const { roles, tools } = this;
    const varying = roles.usesIn(part).filter((use) => !/^(row|other)$/.test(roles.ofUse(use)));
    return (
      this.areKeys([tools.semantics.signatureOf(part)]) ||
      (roles.of(part) !== 'unsure' && this.areKeys(varying.map(({ path }) => tools.semantics.signatureOf(path))))
    );
  }

  /** Keeps a pair and its twin in the same group. Returns the grouping keys that need a nearest candidate for each value. */
  keepTogether(groupKeys: Expression[]): Expression[] {
    const { roles, tools } = this;
    for (const key of groupKeys) roles.infer(key, 'row');
    const own = groupKeys.filter((key) => !this.agreeOn(key));
    for (const key of own) {
      if (roles.of(key) !== 'candidate')
        roles.refuseFor(
          key,
          key.kind === 'path'
            ? 'groups the joined rows by a value that comes from a later join, an alias or a `*`'
            : 'groups the joined rows by a value that uses both sides',
        );
      if (groupKeys.every((other) => own.includes(other))) roles.refuseFor(key, 'groups the joined rows only by the ranked side');
      this.groups.add(tools.safe.of(key));
    }
    return own;
  }

  /**
   * Whether a later join adds columns that depend on the candidate, and rejects no rows. Its right side then varies with the
   * candidate.
   */
  follow(join: ScopedJoin): boolean {
    const { roles, tools } = this;
    const { node, using } = join;
    const varies = (input: Input): boolean => /^(candidate|mixed)$/.test(roles.ofInput(input));
    const added = rightOf(join);
    const merged = using.flatMap(({ name, left, right }) =>
      [...left.inputs, ...right.inputs].filter(varies).map((input) => columnSignature(String(input.node.start), name.key)),
    );
    const isLinked =
      !this.areKeys(merged) || added.some((input) => !varies(input) && [...tools.semantics.ownersIn(input.node)].some(varies));
    if (node.natural) refuse('natural-join', 'A `NATURAL` join would match on the added columns too. Use `USING` instead.');
    const follows =
      node.type === 'LEFT' && !added.some(varies) && (isLinked || (node.on !== undefined && !this.agreeOn(node.on)));
    if (follows) for (const input of added) roles.followers.add(input);
    else if (isLinked)
      refuse(
        'query-shape',
        `The join to ${tools.semantics.quote(node.right)} may reject the row that is nearest in time and keep another row.`,
      );
    return follows;
  }

  private areKeys(signatures: string[]): boolean {
    const read = signatures.flatMap((signature) => this.keys.find((key) => key.signature === signature) ?? []);
    if (read.length < signatures.length) return false;
    for (const key of read) if (!isExact(key)) this.groups.add(key.candidate.text);
    return true;
  }
}

/** Whether equal values are also identical. That is not true of floats, or of strings with a collation. */
export function isExact({ row, candidate }: Operands): boolean {
  const types = [row.type, candidate.type];
  return (
    types.some((type) => /^(DATE|DATETIME|TIMESTAMP|BYTES|BOOL)$/.test(type?.name ?? '')) ||
    types.every((type) => isUncollated(type) && /^(INT64|\w*NUMERIC|STRING)$/.test(type?.name ?? ''))
  );
}
