import { excerpt } from '../../format/figures';
import { quotePath } from '../../syntax/quoting';
import type { NameUse } from '../../semantics/scope/model';
import { alwaysPrecedes, isTemporary, tablesOf, type Unit } from '../../semantics/script';
import { edited, replacing, type Edit } from '../../syntax/edit';
import { contains, textOf } from '../../syntax/range';
import type { Declare, Node, Table, TableName } from '../../syntax/tree';
import { findAll } from '../../syntax/walk';
import { valueGivenBy, type Definitions } from './definitions';

/** Variables built from one another can double in length at each step. */
const LONGEST_VALUE = 20_000;

/** Why a statement cannot be sent as a dry run. The message completes "Not estimated: …". */
export class NotEstimable extends Error {}

export function temporaryTable({ parts }: TableName): NotEstimable {
  return new NotEstimable(`${excerpt(parts.at(-1) ?? '')} is a temporary table, which exists only while the script runs`);
}

/**
 * Makes a part of a script self-contained. A dry run does not prune partitions by a variable, so a variable with a constant
 * value is replaced by that value. Other variables are declared.
 */
export class Inliner {
  /** The declarations that must go first, each with its text. */
  readonly declarations = new Map<Declare, string>();
  /** Every node whose text is sent. */
  readonly sent: Node[] = [];
  private readonly constants = new Map<Unit, string | undefined>();

  /** For a trial, a loop's variables have their first values, and a temporary table is replaced by its query. */
  constructor(
    private readonly definitions: Definitions,
    private readonly isTrial: boolean,
  ) {}

  editsFor(root: Node, unit: Unit): Edit[] {
    this.sent.push(root);
    const { script } = this.definitions;
    // In `(a, b)` and `STRUCT<…>(a, b)` a field takes no alias.
    const structs = findAll(root, 'struct').filter(({ type, start }) => !type && script.text[start] !== '(');
    const items = [...findAll(root, 'select').flatMap((select) => select.items), ...structs.flatMap(({ fields }) => fields)];
    const bareItems = new Set<Node>(items.flatMap(({ alias, expression }) => (alias ? [] : expression)));
    const variables = variablesIn(root, unit).flatMap(({ name, path }) => {
      const value = this.constantOf(name.key, unit);
      if (value === undefined) this.declare(name.key, unit);
      const keepsName = path.parts.length === 1 && bareItems.has(path);
      return value === undefined ? [] : replacing(name, keepsName ? `${value} AS ${textOf(script.text, name)}` : value);
    });
    const temporary = tablesOf(unit).filter((table) => contains(root, table) && isTemporary(script, table.name));
    return [...variables, ...temporary.map((table) => replacing(table.name, this.queryOf(table)))];
  }

  private textFor(root: Node, unit: Unit): string {
    return edited(this.definitions.script.text, this.editsFor(root, unit), root);
  }

  private queryOf({ name, alias }: Table): string {
    const creator = this.definitions.script.creatorOf(name);
    const unit = creator && this.definitions.unitOf(creator);
    const last = name.parts.at(-1) ?? '';
    if (!this.isTrial || !unit || !creator.query || creator.columnsRange || creator.query.with?.recursive)
      throw temporaryTable(name);
    return `(${this.textFor(creator.query, unit)})${alias ? '' : ` AS ${quotePath([last])}`}`;
  }

  private constantOf(key: string, at: Unit): string | undefined {
    const last = this.definitions.writersOf(key, at, this.isTrial).at(-1);
    if (!last || !alwaysPrecedes(last, at)) return undefined;
    if (!this.constants.has(last)) this.constants.set(last, this.constantGivenBy(last, this.definitions.declarationOf(key, at)));
    return this.constants.get(last);
  }

  private constantGivenBy(writer: Unit, declaration: Declare | undefined): string | undefined {
    const value = valueGivenBy(writer.statement);
    if (!value || findAll(value, 'table').length > 0) return undefined;
    if (variablesIn(value, writer).some(({ name }) => this.constantOf(name.key, writer) === undefined)) return undefined;
    const text = this.textFor(value, writer);
    if (text.length > LONGEST_VALUE) return undefined;
    // A cast takes no type parameters, as in `STRING(10)`.
    const type = declaration?.type && textOf(this.definitions.script.text, declaration.type).replace(/\s*\([\d\s,]*\)/g, '');
    return type ? `CAST(${text} AS ${type})` : `(${text})`;
  }

  private declare(key: string, at: Unit): void {
    const declaration = this.definitions.declarationOf(key, at);
    const unit = declaration && this.definitions.unitOf(declaration);
    if (at.ancestors.some(({ variables }) => variables.some((variable) => variable.key === key)))
      throw new NotEstimable(`${excerpt(key)} has a value only while its loop or procedure runs`);
    // A name that nothing declares is BigQuery's to report.
    if (!unit || this.declarations.has(declaration)) return;
    const { start, type, value } = declaration;
    const head = this.definitions.script.text.slice(start, type?.end ?? value?.start);
    this.declarations.set(declaration, type || !value ? head : head + this.textFor(value, unit));
  }
}

export function variablesIn(root: Node, { resolution }: Unit): NameUse[] {
  return [...resolution.uses.values()].filter(({ kind, path }) => kind === 'variable' && contains(root, path));
}
