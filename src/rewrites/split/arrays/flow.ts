import { resultUseOf } from '../../../semantics/readers';
import { columnOf, type Input, type NameUse } from '../../../semantics/scope/model';
import type { Semantics } from '../../../semantics/semantics';
import { fieldsOf } from '../../../semantics/statement-index';
import { dropsColumn, nameOfItem } from '../../../syntax/predicates';
import { contains } from '../../../syntax/range';
import type { Expression, Node, Select } from '../../../syntax/tree';
import { contextOf, partsOf, type Context } from './context';
import { isNoArray, type NullArrayRisk } from './values';

/** A column name that means "all the unknown columns of an input". */
export const UNKNOWN_COLUMNS = '';
const CARRIES = /^(struct|array|call|case|cast|subscript|field|binary|named-argument|lambda|with-expression)$/;

/** Follows a value to every place that reads it, through select lists, stars, CTEs and subqueries. */
export class Flow {
  private readonly contexts = new Set<Context>();
  /** Steps are keyed by what they visit, and run in a loop: a chain of CTEs can be very long. */
  private readonly visited = new Set<string>();
  private readonly steps = new Set<() => void>();
  private isSerialized = false;
  private isMerged = false;
  /** The expressions that contain the value in their result, or return a part of it. */
  private carriers = new Set<Node>();
  private carried?: Flow;

  /** `passedOver` are places known to be safe. */
  constructor(
    private readonly semantics: Semantics,
    private readonly passedOver: Node[] = [],
  ) {}

  fromNode(node: Node): this {
    const { semantics } = this;
    const parent = semantics.parentOf(node);
    const context = contextOf(semantics, node);
    if (parent && this.passedOver.includes(parent)) return this;
    let select = semantics.holderOf(node);
    while (select?.kind === 'query') select = semantics.holderOf(select);
    this.carry(node, parent, select);
    const siblings = parent && context === 'sensitive' ? partsOf(parent) : undefined;
    this.contexts.add(siblings?.some((sibling) => isNoArray(semantics, sibling)) ? 'scalar' : context);
    if (context === 'output' && parent?.kind === 'item' && select) this.fromOutput(select, nameOfItem(parent)?.key);
    return this;
  }

  fromColumn(input: Input, key: string): this {
    return this.step(`input ${input.node.start} ${key}`, () => {
      const { semantics } = this;
      const rows = wholeRowsOf(semantics, input);
      if (rows.length > 0) this.contexts.add('sensitive');
      this.fromCarriers(rows);
      if (key === UNKNOWN_COLUMNS) this.fromCarriers(unknownColumnsAmong(semantics.usesOf(input), input));
      else
        for (const use of semantics.usesOfColumn(input, key)) {
          if (fieldsOf(use).length === 0) this.fromNode(use.path);
          else this.carriers.add(use.path);
        }
      const select = selectPassingOn(semantics, input, key);
      if (select) this.fromOutput(select, key);
    });
  }

  /** Follows columns or rows that may contain the value. */
  fromCarriers(uses: NameUse[]): this {
    for (const { path } of uses) this.carriers.add(path);
    return this;
  }

  fromOutput(select: Select, key: string | undefined): this {
    return this.step(`select ${select.start} ${key ?? ''}`, () => {
      const { semantics } = this;
      const { readers, isUntraced, isOperand, comparesRows, rename } = resultUseOf(semantics, select);
      this.isMerged ||= isOperand;
      const readAs = key === undefined ? undefined : rename(key);
      if (comparesRows || select.groupBy) this.contexts.add('grouping');
      if (isUntraced || (readers.length > 0 && readAs === undefined)) this.contexts.add('sensitive');
      const holder = semantics.ancestorsOf(select).find(({ kind }) => !/^(query|parenthesized-query|set-operation)$/.test(kind));
      if (holder?.kind === 'subquery') this.carriers.add(holder);
      for (const { path } of readAs === undefined ? readers.flatMap((reader) => semantics.usesOf(reader)) : [])
        this.carriers.add(path);
      // Pipe operators are not followed.
      if (semantics.all('pipe').some(({ start }) => start >= select.end))
        this.isSerialized ||= semantics.all('call').some((call) => call.start >= select.end && serializes(semantics, call));
      const laterClauses = { start: (select.where ?? select.from ?? select).end, end: select.end };
      for (const use of semantics.usesIn(laterClauses)) if (use.item && use.name.key === key) this.fromNode(use.path);
      if (readAs !== undefined) for (const reader of readers) this.fromColumn(reader, readAs);
    });
  }

  /** Whether storing the value, which turns a NULL array into `[]`, could change the statement's result. */
  mustKeepNull(risk: NullArrayRisk): boolean {
    if (risk === 'none' || this.reaches('scalar')) return false;
    return this.reaches('sensitive') || this.reaches('grouping');
  }

  isGrouped(): boolean {
    return this.reaches('grouping');
  }

  /** Whether the value, or a value that contains it, is read with all its nested fields. */
  isReadWhole(): boolean {
    return this.withCarriers().some(({ isSerialized }) => isSerialized);
  }

  /** Whether a cast, a union or a branch may rename the value's fields, if the value is a struct. */
  mayBeRenamed(): boolean {
    return this.withCarriers().some(({ isMerged }) => isMerged);
  }

  private withCarriers(): Flow[] {
    if (this.carried) return [this, this.carried];
    const carried = (this.carried = new Flow(this.semantics, this.passedOver));
    carried.carriers = this.carriers;
    this.run();
    for (const carrier of this.carriers) if (mayHoldArray(this.semantics, carrier)) carried.fromNode(carrier).run();
    return [this, carried];
  }

  private carry(node: Node, parent: Node | undefined, select: Select | undefined): void {
    const { semantics } = this;
    const holder = parent?.kind === 'item' ? semantics.parentOf(parent) : parent;
    if (!holder) return;
    this.isSerialized ||=
      serializes(semantics, holder) || (holder.kind === 'subscript' && semantics.types.of(holder.operand)?.name === 'STRUCT');
    const [first] = holder.kind === 'array' ? holder.elements : (partsOf(holder) ?? []);
    this.isMerged ||= holder.kind === 'cast' || (first !== undefined && !contains(first, node));
    if (CARRIES.test(holder.kind)) this.carriers.add(holder);
    else if (parent?.kind === 'star' && select) this.fromOutput(select, UNKNOWN_COLUMNS);
    for (const input of semantics.inputsIn(holder.kind === 'unnest' ? holder : node))
      if (input.array && contains(input.array, node) && holder.kind !== 'select') this.fromColumn(input, UNKNOWN_COLUMNS);
  }

  private reaches(context: Context): boolean {
    this.run();
    return this.contexts.has(context);
  }

  private run(): void {
    for (const step of this.steps) {
      this.steps.delete(step);
      step();
    }
  }

  private step(id: string, run: () => void): this {
    if (!this.visited.has(id)) this.steps.add(run);
    this.visited.add(id);
    return this;
  }
}

/** The places that read an input's row as one value. */
export function wholeRowsOf(semantics: Semantics, input: Input): NameUse[] {
  return semantics.usesOfColumn(input).filter(({ path }) => semantics.parentOf(path)?.kind !== 'star');
}

/** The `SELECT` that returns an input's column under a `*`. */
export function selectPassingOn(semantics: Semantics, input: Input, key: string): Select | undefined {
  const { node } = input.scope;
  return node.kind === 'select' && semantics.starsOver(input).some((star) => !dropsColumn(star, key)) ? node : undefined;
}

export function unknownColumnsAmong(uses: NameUse[], { shape }: Input): NameUse[] {
  return uses.filter(({ kind, name }) => kind === 'column' && !columnOf(shape, name.key));
}

/** Whether a value may be an array, and its readers could tell NULL from `[]`. */
export function distinguishesNullArray(semantics: Semantics, value: Expression): boolean {
  return !isNoArray(semantics, value) && new Flow(semantics).fromNode(value).mustKeepNull('real');
}

/** Whether a node exposes all nested fields of its operand: as text, to a user's function, or in a variable. */
function serializes(semantics: Semantics, node: Node): boolean {
  if (node.kind !== 'call') return node.kind === 'command' && node.verb === 'SET';
  const [format] = node.args;
  if (node.name === 'FORMAT') return format?.kind !== 'literal' || /%[^a-z%]*[tp]/i.test(semantics.textOf(format));
  return /^(TO_JSON|JSON_(OBJECT|SET|ARRAY(_APPEND|_INSERT)?)$)/.test(node.name) || semantics.traitsOf(node).isUserDefined;
}

function mayHoldArray(semantics: Semantics, node: Node): boolean {
  const type = node.kind === 'named-argument' || node.kind === 'lambda' ? undefined : semantics.types.of(node as Expression);
  return !type || ['ARRAY', 'STRUCT'].includes(type.name);
}
