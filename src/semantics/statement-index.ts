import { addTo, once } from '../format/collections';
import { excerpt } from '../format/figures';
import type { Token } from '../syntax/lexer';
import { unparenthesized } from '../syntax/predicates';
import { contains, firstFrom, startingIn, textOf, type Range } from '../syntax/range';
import type { Expression, Node, Statement } from '../syntax/tree';
import { walk } from '../syntax/walk';
import { soleOwner, type Input, type NameUse, type Resolution } from './scope/model';
import { UseIndex, type UsePicker } from './scope/use-index';
import { inputsOf, tokensIn, type Script, type Unit } from './script';

/** One statement, indexed for the questions that rules and rewrites ask of it. Each index is built when first needed. */
export class StatementIndex {
  readonly node: Statement;
  readonly resolution: Resolution;
  readonly inputs: Input[];
  private inputsInOrder?: Input[];
  private signatures?: Map<Node, string>;
  private tree?: { parents: Map<Node, Node | undefined>; byKind: Map<Node['kind'], Node[]> };
  private names?: UseIndex;

  constructor(
    readonly script: Script,
    readonly unit: Unit,
  ) {
    this.node = unit.statement;
    this.resolution = unit.resolution;
    this.inputs = inputsOf(unit);
  }

  private indexTree(): NonNullable<StatementIndex['tree']> {
    const parents = new Map<Node, Node | undefined>();
    const byKind = new Map<Node['kind'], Node[]>();
    walk(this.node, (node, parent) => {
      // Names are two in five of all nodes, and no question starts from one.
      if (node.kind === 'name') return false;
      parents.set(node, parent);
      addTo(byKind, node.kind, node);
      return node.kind !== 'body' && node.kind !== 'path';
    });
    return (this.tree = { parents, byKind });
  }

  private get uses(): UseIndex {
    return (this.names ??= new UseIndex(this.resolution));
  }

  /** Every node of a kind, without the statements inside a block. */
  all<Kind extends Exclude<Node['kind'], 'name'>>(kind: Kind): Extract<Node, { kind: Kind }>[] {
    return ((this.tree ?? this.indexTree()).byKind.get(kind) ?? []) as Extract<Node, { kind: Kind }>[];
  }

  textOf(range: Range): string {
    return textOf(this.script.text, range);
  }

  /** Passes over parentheses around an expression. */
  parentOf(node: Node): Node | undefined {
    const { parents } = this.tree ?? this.indexTree();
    let parent = parents.get(node);
    while (parent?.kind === 'parenthesized') parent = parents.get(parent);
    return parent;
  }

  /** Nearest first. */
  ancestorsOf(node: Node): Node[] {
    const ancestors: Node[] = [];
    for (let parent = this.parentOf(node); parent; parent = this.parentOf(parent)) ancestors.push(parent);
    return ancestors;
  }

  /** Whether a node is inside a lambda or a `WITH` expression, whose names it may use. */
  seesLocals(node: Node): boolean {
    if (this.all('lambda').length + this.all('with-expression').length === 0) return false;
    return this.ancestorsOf(node).some(({ kind }) => kind === 'lambda' || kind === 'with-expression');
  }

  useOf(expression: Expression): NameUse | undefined {
    const inner = unparenthesized(expression);
    return inner.kind === 'path' ? this.resolution.uses.get(inner) : undefined;
  }

  usesIn(range: Range): NameUse[] {
    return startingIn(this.uses.all, range, ({ path }) => path.start);
  }

  /**
   * The uses that are, or may be, of this input's columns or row. A caller that asks about every input can pass a memoized
   * `pick`, which drops what the caller would ignore from the long lists that many inputs share.
   */
  usesOf(input: Input, pick?: UsePicker): NameUse[] {
    return this.uses.of(input, pick);
  }

  /** Like `usesOf(input).some(test)`, without making the list. */
  hasUseOf(input: Input, test: (use: NameUse) => boolean): boolean {
    return this.uses.some(input, test);
  }

  /** The uses of one column, or without a key the uses of the whole row. */
  usesOfColumn(input: Input, key = ''): NameUse[] {
    return this.uses.ofColumn(input, key);
  }

  inputsIn(range: Range): Input[] {
    this.inputsInOrder ??= this.inputs.toSorted((first, second) => first.node.start - second.node.start);
    return startingIn(this.inputsInOrder, range, ({ node }) => node.start).filter(({ node }) => contains(range, node));
  }

  tokensIn(range: Range): Token[] {
    return tokensIn(this.script, range);
  }

  /** Equal for parts that are written alike, layout and case aside. The case of a struct's field names is in its value. */
  wordsIn(range: Range): string[] {
    let mayNameField = false;
    return this.tokensIn(range).map((token) => {
      const word = this.wordOf(token, mayNameField);
      mayNameField ||= word === 'STRUCT';
      return word;
    });
  }

  private wordOf(token: Token, keepsCase: boolean): string {
    return token.key && (!keepsCase || token.key === 'AS') ? token.key : this.textOf(token);
  }

  /** The first token at or after an offset, or one some steps from it. */
  tokenAt(offset: number, steps = 0): Range {
    return this.script.tokens[firstFrom(this.script.tokens, offset, ({ start }) => start) + steps] ?? { start: 0, end: 0 };
  }

  /** The start of the first token at or after an offset, or the end of the text if there is none. */
  nextTokenStart(offset: number): number {
    return this.tokenAt(offset).start || this.script.text.length;
  }

  /** Equal for expressions that differ only in layout, case or how columns are qualified. */
  signatureOf(node: Node, nameInput?: (input: Input) => string): string {
    const range = node.kind === 'parenthesized' ? unparenthesized(node) : node;
    if (nameInput) return this.signatureWith(range, nameInput);
    return once((this.signatures ??= new Map<Node, string>()), range, () =>
      this.signatureWith(range, (input) => String(input.node.start)),
    );
  }

  private signatureWith(range: Range, nameInput: (input: Input) => string): string {
    const uses = this.usesIn(range);
    const words: string[] = [];
    let covered = range.start;
    let next = 0;
    let mayNameField = false;
    for (const token of this.tokensIn(range)) {
      if (token.start < covered) continue;
      while ((uses[next]?.path.start ?? Infinity) < token.start) next++;
      const use = uses[next];
      const input = use?.path.start === token.start && use.kind === 'column' ? soleOwner(use.owner) : undefined;
      if (use && input) {
        words.push(columnSignature(nameInput(input), mayNameField ? use.name.value : use.name.key, fieldsOf(use)));
        covered = use.path.end;
      } else {
        const word = this.wordOf(token, mayNameField);
        mayNameField ||= word === 'STRUCT';
        words.push(this.script.placeholders?.positionalIn(word) ? String(token.start) : word);
      }
    }
    return words.join(' ');
  }

  quote(range: Range): string {
    return excerpt(textOf(this.script.text, range));
  }

  nameOf(input: Input): string {
    const label = labelOf(input);
    return label === undefined ? this.quote(input.node) : excerpt(label);
  }
}

/** The field names after the column, as written: those of a JSON value keep their case. */
export function fieldsOf({ path, name }: NameUse): string[] {
  return path.parts.slice(path.parts.indexOf(name) + 1).map(({ value }) => value);
}

export function columnSignature(input: string, key: string, fields: string[] = []): string {
  return [`#${input}`, key, ...fields].join('.');
}

/** Whether a column is written with its input's alias. */
export function isQualified({ path, name }: NameUse): boolean {
  return path.parts[0] !== name;
}

/** What people call an input: its alias, or the last part of its table's path. */
export function labelOf({ alias, node }: Input): string | undefined {
  return node.kind === 'table' && !node.alias ? alias?.value.split('.').at(-1) : alias?.value;
}
