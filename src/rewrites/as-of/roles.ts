import { excerpt } from '../../format/figures';
import type { Input, NameUse } from '../../semantics/scope/model';
import type { Semantics } from '../../semantics/semantics';
import { contains } from '../../syntax/range';
import type { Expression, Name, Node } from '../../syntax/tree';
import { findAll } from '../../syntax/walk';
import { isSetting, isSettled } from '../joins/templates';
import { refuse } from '../refusal';
import { originOf, type Reader } from './reader';

/**
 * Where a value comes from: the `row` that needs a match, a `candidate` for that match, some `other` input or no input, or a
 * candidate `mixed` with something else. The role is `unsure` if a name or a template expression may belong to the candidate.
 */
export type Role = 'row' | 'candidate' | 'other' | 'mixed' | 'unsure';

/** Returns the role of an alias of a value. The alias is not in scope in a subquery that is added to the join. */
function renamed(role: Role): Role {
  return role === 'row' ? 'other' : role === 'candidate' ? 'mixed' : role;
}

export class Roles {
  /** The inputs that are joined to a candidate later, and so vary with it. */
  readonly followers = new Set<Input>();
  /** The unqualified names whose side is inferred from how they are used. */
  private readonly inferred = new Map<string, Role>();

  constructor(
    private readonly semantics: Semantics,
    private readonly rows: Input[],
    private readonly candidates: Input[],
    private readonly reader?: Reader,
  ) {}

  of(node: Node): Role {
    const roles = new Set(this.usesIn(node).map((use) => this.ofUse(use)));
    if (roles.has('unsure') || findAll(node, 'template').some((part) => !isSetting(this.semantics, part))) return 'unsure';
    if (roles.size > 1) return roles.has('candidate') || roles.has('mixed') ? 'mixed' : 'other';
    return [...roles][0] ?? 'other';
  }

  /** Whether a value is the same for all the candidates of one row. */
  isFixed(node: Node): boolean {
    return /^(row|other)$/.test(this.of(node));
  }

  /** Whether a value depends only on the candidate, or on no column at all. */
  isOwn(node: Node): boolean {
    return this.of(node) === 'candidate' || (this.isFixed(node) && this.usesIn(node).length === 0);
  }

  /** Returns the columns that a node reads, except those of its own subqueries' tables. */
  usesIn(node: Node): NameUse[] {
    return this.semantics
      .columnsIn(node)
      .filter(({ item, owner }) => item ?? owner.inputs.some(({ scope }) => !contains(node, scope.node)));
  }

  ofUse(use: NameUse): Role {
    const { semantics, reader } = this;
    const { kind, item, owner, name } = use;
    if (kind === 'alias' && item)
      return semantics.hasRandom(item) || !isSettled(semantics, item) ? 'mixed' : renamed(this.of(item.expression));
    if (!reader || !owner.inputs.includes(reader.input)) return this.ofColumn(name, owner.inputs);
    const { expression, inputs } = originOf(semantics, reader, use);
    return renamed(expression ? this.of(expression) : inputs.length > 0 ? this.ofColumn(name, inputs) : 'mixed');
  }

  private ofColumn({ key }: Name, inputs: Input[]): Role {
    const [role = 'other', ...others] = new Set(inputs.map((input) => this.ofInput(input)));
    if (others.length === 0) return role;
    const isFixed = [role, ...others].every((each) => each === 'row' || each === 'other');
    return this.inferred.get(key) ?? (isFixed ? 'other' : 'unsure');
  }

  ofInput(input: Input): Role {
    if (this.candidates.includes(input)) return 'candidate';
    return this.followers.has(input) ? 'mixed' : this.rows.includes(input) ? 'row' : 'other';
  }

  /** Whether some text that is not parsed has a candidate's alias before a dot. */
  mayNameCandidate(text: string): boolean {
    const qualifiers: string[] = text.toLowerCase().match(/\w+(?=\.)/g) ?? [];
    return [...this.candidates, ...this.followers].some(({ alias }) => alias && qualifiers.includes(alias.key));
  }

  /** If an expression has exactly one name, and its side is unsure, assumes that the name belongs to `role`. */
  infer(expression: Expression, role: 'row' | 'candidate'): void {
    const [use, another] = this.usesIn(expression);
    if (use && !another && this.ofUse(use) === 'unsure') this.inferred.set(use.name.key, role);
  }

  get assumes(): string[] {
    return [...this.inferred].map(
      ([name, role]) =>
        `${excerpt(name)} is ${role === 'row' ? 'not a' : 'a'} column of the side from which the latest or next row is picked.`,
    );
  }

  /** Refuses with the sentence "`part` `reason`". If the real problem is that the part's side is unknown, says that instead. */
  refuseFor(part: Node, reason: string): never {
    const { semantics } = this;
    const name = this.usesIn(part).find((use) => this.ofUse(use) === 'unsure');
    if (name)
      refuse(
        'ambiguous-name',
        `${semantics.quote(name.path)} may be a column of either side. Qualify it with its table's alias.`,
      );
    if (this.of(part) === 'unsure')
      refuse('template', `The template expression in ${semantics.quote(part)} may read either side of the join.`);
    return refuse('query-shape', `${semantics.quote(part)} ${reason}.`);
  }
}
