import { once, rankedBy } from '../../format/collections';
import { isMergeable, MERGED_BY } from '../../semantics/functions';
import { columnKeyOf } from '../../semantics/joins/comparisons';
import { itemNamed, starsOf } from '../../semantics/readers';
import type { SelectScope, Semantics } from '../../semantics/semantics';
import { replacing, type Edit } from '../../syntax/edit';
import { nameOfItem } from '../../syntax/predicates';
import { contains } from '../../syntax/range';
import type { Call, Expression, Item } from '../../syntax/tree';
import { findAll, walk } from '../../syntax/walk';
import type { Writer } from '../../syntax/writer';
import { floatKeysForUnion } from '../literals';
import { SafeText } from '../joins/safe-text';
import { skippingColumnOf } from '../one-pass/one-pass';
import { hasGroups, repeatedIn, scanOf, signatureIn, type Scan } from '../one-pass/scans';
import { assumedOfMacros, refuseTemplates } from '../one-pass/templates';
import { Totals } from '../one-pass/totals';
import { refuse } from '../refusal';
import type { Sharing } from './sharing';

type Scans = [Scan, ...Scan[]];

/** Finds the queries that group the same source by the same keys, or by some of those keys. The largest sets come first. */
export function sharedTotalsOf(semantics: Semantics, alike: SelectScope[]): Sharing[] {
  const grouped = alike.flatMap((scope) => {
    const [scan, query] = [scanOf(semantics, scope, undefined, true), semantics.parentOf(scope.node)];
    // An `ORDER BY` may use a key or an aggregate that the select list does not have.
    const sortKeys = query?.kind === 'query' ? query.orderBy.map(({ expression }) => expression) : [];
    const isSortable = sortKeys.every((key) => key.kind === 'literal' || isOutputName(scope, key));
    return scan?.isAggregated && isSortable && starsOf(scope.node).length === 0 ? scan : [];
  });
  const sets = repeatedIn(grouped, ({ source }) => source).flatMap((scans) =>
    [...new Map(scans.toReversed().map((scan) => [scan.kind, scan])).values()].flatMap((finest): Scans[] => {
      const same = scans.filter((scan) => scan !== finest && scan.kind === finest.kind);
      const coarser = scans.filter((scan) => scan.kind !== finest.kind && rollsUp(semantics, scan, finest));
      return [...(coarser.length > 0 ? [[...same, ...coarser]] : []), same].map((others) => [finest, ...others]);
    }),
  );
  const useful = sets.filter((scans) => scans.length > 1 && !skippingColumnOf(semantics, { scans }));
  return rankedBy(useful, ({ length }) => length).map((scans) => ({
    scopes: scans.map(({ scope }) => scope),
    kind: 'totals',
    write: (writer, name) => new SharedTotals(semantics, writer, scans).write(name),
  }));
}

function isOutputName({ node }: SelectScope, key: Expression): boolean {
  return key.kind === 'path' && key.parts.length === 1 && itemNamed(node, key.parts[0].key) !== undefined;
}

/** Whether a scan's totals can be computed from totals for the keys of `finest`. */
function rollsUp(semantics: Semantics, { select, keys }: Scan, finest: Scan): boolean {
  const finer = finest.keys.map((key) => signatureIn(semantics, key));
  const isKey = (value: Expression): boolean => finer.includes(signatureIn(semantics, value));
  const merges = (call: Call): boolean =>
    (isMergeable(call) && call.name !== 'AVG') || (call.modifiers.join() === 'DISTINCT' && call.args.every(isKey));
  return keys.every(isKey) && semantics.multiRowCallsOf(select).every(merges);
}

/** One row for each group of the first scan, with the columns that all the scans need. */
class SharedTotals {
  private readonly totals: Totals;
  /** The name of each stored column, by its SQL. The keys come first. */
  private readonly columns = new Map<string, string>();

  constructor(
    private readonly semantics: Semantics,
    private readonly writer: Writer,
    private readonly scans: Scans,
  ) {
    refuseTemplates(semantics, { scans, places: [], ctes: [] });
    this.totals = new Totals(semantics, writer, scans);
  }

  write(name: string): ReturnType<Sharing['write']> {
    const { semantics, writer, totals, scans } = this;
    // The keys of the first scan are now computed for the rows of the coarser scans too.
    const safe = new SafeText(semantics, writer, semantics.types);
    const isWidened = totals.termsOf(scans[0]).length > 0 && scans.some(({ kind }) => kind !== scans[0].kind);
    const risky = isWidened ? totals.keys.find((key) => safe.mayRaise(key)) : undefined;
    if (risky) refuse('query-shape', `${semantics.quote(risky)} may fail for the rows that its own query filters out.`);
    for (const key of totals.keys) this.keyColumnOf(key);
    const edits = scans.map((scan) =>
      replacing(scan.select, writer.atMargin(this.readerOf(scan, name), writer.marginAt(scan.select.start))),
    );
    const items = [...this.columns].map(([value, column]) => writer.sql`${value} AS ${column}`);
    const { length } = totals.keys;
    const assumes = [...totals.assumed(), ...scans.flatMap((scan) => assumedOfMacros(semantics, scan))];
    return { query: totals.query(items.slice(0, length), items.slice(length)), edits, assumes };
  }

  private store(value: string, hint: string): string {
    return once(this.columns, value, () => this.writer.name(hint));
  }

  private keyColumnOf(value: Expression): string | undefined {
    const key = this.totals.keyOf(value);
    return key && this.store(this.totals.copy(this.scans[0], key), columnKeyOf(this.semantics, key) ?? 'key');
  }

  private readerOf(scan: Scan, table: string): string {
    const { writer, totals } = this;
    const { sql } = writer;
    const { select, keys, kind } = scan;
    const isCoarser = kind !== this.scans[0].kind;
    const terms = totals.termsOf(scan).join(sql` AND `);
    const test = isCoarser ? terms && sql`COUNTIF(${terms}) > 0` : totals.rowTestOf(scan);
    const floatKeys = floatKeysForUnion(this.semantics, select);
    const items = select.items.map((item) => {
      const { expression } = item;
      if (floatKeys.includes(expression)) return this.named(scan, item, sql`CAST(${writer.copy(expression)} AS FLOAT64)`);
      const isStored = !isCoarser && !totals.keyOf(expression) && !this.isFixed(scan, expression);
      if (!isStored) return this.named(scan, item, this.fromColumns(scan, expression));
      const value = totals.columnOf(scan, expression, test ? [test] : [], true);
      return this.named(scan, item, this.store(value, nameOfItem(item)?.key ?? 'total'));
    });
    for (const key of keys) totals.assumeNoCollation(scan, key);
    if (isCoarser && keys.length === 0 && hasGroups(scan)) refuse('query-shape', 'A query groups by a constant.');
    const groups = isCoarser ? new Set(keys.map((key) => this.keyColumnOf(key))) : [];
    return [
      writer.selectList(sql`SELECT`, items),
      sql`FROM ${table}`,
      ...(test ? [sql`WHERE ${this.store(test, 'found')}`] : []),
      ...(isCoarser && keys.length > 0 ? [sql`GROUP BY ${[...groups].join(', ')}`] : []),
      ...(isCoarser && select.having ? [sql`HAVING ${this.fromColumns(scan, select.having)}`] : []),
    ].join('\n');
  }

  /** A constant stays in its query, where it can take its type from the other branches of a union. */
  private isFixed(scan: Scan, value: Expression): boolean {
    const hasAggregate = this.totals.aggregatesOf(scan).some((call) => contains(value, call));
    return !hasAggregate && this.semantics.columnsIn(value).length === 0;
  }

  private named({ select }: Scan, item: Item, value: string): string {
    const name = nameOfItem(item);
    if (name) return this.writer.sql`${value} AS ${this.semantics.textOf(name)}`;
    const parent = this.semantics.parentOf(select);
    const isLater = parent?.kind === 'set-operation' && parent.operands[0] !== select;
    if (!isLater && this.semantics.parentOf(parent ?? select)?.kind !== 'subquery')
      refuse(
        'column-names',
        `${this.semantics.quote(item)} has no alias, so the rewrite would change its column name. Give it an alias.`,
      );
    return value;
  }

  /** Writes an expression over the stored columns. Each aggregate merges the totals of the finer groups. */
  private fromColumns(scan: Scan, expression: Expression): string {
    const { semantics, writer, totals } = this;
    const aggregates = totals.aggregatesOf(scan);
    const edits: Edit[] = [];
    walk(expression, (node) => {
      const call = aggregates.find((each) => each === node);
      const text = call ? this.mergerOf(scan, call) : node.kind === 'name' ? undefined : this.keyColumnOf(node as Expression);
      // A field takes its name from a column.
      const parent = text ? semantics.parentOf(node) : undefined;
      if (parent?.kind === 'item' && !parent.alias && node !== expression && contains(expression, parent))
        refuse('column-names', `Give ${semantics.quote(node)} an alias.`);
      if (text) edits.push(replacing(node, text));
      return !text;
    });
    const left = semantics
      .usesIn(expression)
      .find(
        ({ kind, path }) =>
          kind !== 'variable' && kind !== 'clock' && kind !== 'alias' && !edits.some((edit) => contains(edit, path)),
      );
    if (left ?? findAll(expression, 'subquery')[0])
      refuse('query-shape', `${semantics.quote(expression)} cannot be computed from stored totals.`);
    return writer.copy(expression, edits);
  }

  private mergerOf(scan: Scan, call: Call): string {
    const { writer, totals } = this;
    const [value] = call.args;
    if (value && call.modifiers.length > 0) {
      totals.assumeNoCollation(scan, value);
      return writer.copy(call, [replacing(value, this.keyColumnOf(value) ?? '')]);
    }
    const merged = `${writer.keyword(MERGED_BY[call.name] ?? '')}(${this.store(totals.columnOf(scan, call, []), call.name)})`;
    return call.name.startsWith('COUNT') && scan.keys.length === 0 ? writer.sql`IFNULL(${merged}, 0)` : merged;
  }
}
