import { outletOf } from '../../../semantics/readers';
import type { Input } from '../../../semantics/scope/model';
import type { Semantics } from '../../../semantics/semantics';
import { fieldsOf } from '../../../semantics/statement-index';
import { dropsColumn, nameOfItem } from '../../../syntax/predicates';
import type { Node, Select } from '../../../syntax/tree';
import { contextOf, partsOf, type Context } from './context';
import { isNoArray, type NullArrayRisk } from './values';

/** Follows a value to every place that reads it, through select lists, stars, CTEs and subqueries. */
export class Flow {
  private readonly contexts = new Set<Context>();
  /** Steps are keyed by what they visit, and run in a loop: a chain of CTEs can be very long. */
  private readonly steps = new Map<string, (() => void) | undefined>();
  private isSerialized = false;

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
    this.isSerialized ||= serializes(parent);
    const siblings = parent && context === 'sensitive' ? partsOf(parent) : undefined;
    this.contexts.add(siblings?.some((sibling) => isNoArray(semantics, sibling)) ? 'scalar' : context);
    const select = semantics.ancestorsOf(node).find(({ kind }) => kind === 'select');
    if (context === 'output' && parent?.kind === 'item' && select?.kind === 'select')
      this.fromOutput(select, nameOfItem(parent)?.key);
    return this;
  }

  fromColumn(input: Input, key: string): this {
    return this.step(`input ${input.node.start} ${key}`, () => {
      const { semantics } = this;
      for (const parent of semantics.usesOfColumn(input).map(({ path }) => semantics.parentOf(path))) {
        this.isSerialized ||= serializes(parent);
        if (parent && parent.kind !== 'star') this.contexts.add('sensitive');
      }
      for (const use of semantics.usesOfColumn(input, key))
        if (use.kind === 'column' && fieldsOf(use).length === 0) this.fromNode(use.path);
      const isPassedOn = [...semantics.resolution.stars].some(
        ([star, inputs]) => inputs.includes(input) && !dropsColumn(star, key),
      );
      if (isPassedOn && input.scope.node.kind === 'select') this.fromOutput(input.scope.node, key);
    });
  }

  fromOutput(select: Select, key: string | undefined): this {
    return this.step(`select ${select.start} ${key ?? ''}`, () => {
      const { semantics } = this;
      const { readers, isUntraced, comparesRows, rename } = outletOf(semantics, select);
      const readAs = key && rename(key);
      if (comparesRows || select.groupBy) this.contexts.add('grouping');
      if (isUntraced || (readers.length > 0 && !readAs)) this.contexts.add('sensitive');
      const laterClauses = { start: (select.where ?? select.from ?? select).end, end: select.end };
      for (const use of semantics.usesIn(laterClauses)) if (use.item && use.name.key === key) this.fromNode(use.path);
      if (readAs) for (const reader of readers) this.fromColumn(reader, readAs);
    });
  }

  /** Whether storing the value, which turns a NULL array into `[]`, could change what the statement gives. */
  mustKeepNull(risk: NullArrayRisk): boolean {
    if (risk === 'none' || this.reaches('scalar')) return false;
    return this.reaches('sensitive') || this.reaches('grouping');
  }

  isGrouped(): boolean {
    return this.reaches('grouping');
  }

  /** Whether the value is turned into text with all that is inside it. */
  isReadWhole(): boolean {
    return this.reaches('sensitive') && this.isSerialized;
  }

  private reaches(context: Context): boolean {
    for (const [id, run] of this.steps) {
      this.steps.set(id, undefined);
      run?.();
    }
    return this.contexts.has(context);
  }

  private step(id: string, run: () => void): this {
    if (!this.steps.has(id)) this.steps.set(id, run);
    return this;
  }
}

function serializes(node: Node | undefined): boolean {
  return node?.kind === 'call' && /^(TO_JSON|FORMAT$)/.test(node.name);
}
