import { rightOf, type Input, type ScopedJoin } from '../../semantics/scope/model';
import { columnSignature } from '../../semantics/statement-index';
import { isUncollated } from '../../semantics/types/type';
import type { Expression, Node } from '../../syntax/tree';
import { refuse } from '../refusal';
import type { Operands, Tools } from './lookup';
import type { Roles } from './roles';

/** An equality of the join, with the signature of the candidate's value. */
export interface Key extends Operands {
  signature: string;
}

/** What a pair has in common with its twin, the pair of the same row and the nearest candidate, which takes its place. */
export class Twins {
  /** The values of a candidate that a twin must share, besides the keys. */
  readonly groups = new Set<string>();

  constructor(
    private readonly tools: Tools,
    private readonly roles: Roles,
    private readonly keys: Key[],
  ) {}

  /** Whether a part is the same for both, since all that it reads of the candidate is keys. */
  agreeOn(part: Node): boolean {
    const { roles, tools } = this;
    const varying = roles.usesIn(part).filter((use) => !/^(row|other)$/.test(roles.ofUse(use)));
    return (
      this.areKeys([tools.semantics.signatureOf(part)]) ||
      (roles.of(part) !== 'unsure' && this.areKeys(varying.map(({ path }) => tools.semantics.signatureOf(path))))
    );
  }

  /** Keeps both in one group. Gives the keys that take a nearest candidate for each of their values. */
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

  /** Whether a later join adds to a pair by its candidate, and rejects none. Its right side then varies with the candidate. */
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

/** Whether two values that are equal cannot be told apart, as they can under a collation or as floats. */
export function isExact({ row, candidate }: Operands): boolean {
  const types = [row.type, candidate.type];
  return (
    types.some((type) => /^(DATE|DATETIME|TIMESTAMP|BYTES|BOOL)$/.test(type?.name ?? '')) ||
    types.every((type) => isUncollated(type) && /^(INT64|\w*NUMERIC|STRING)$/.test(type?.name ?? ''))
  );
}
