import type { Catalog, TableMetadata } from '../catalog/metadata';
import { memoized, once } from '../format/collections';
import { excerpt, listed } from '../format/figures';
import { declaredBeforehand } from '../syntax/template/model';
import type { Expression } from '../syntax/tree';
import { inputsUnder } from './readers';
import { conditionsOf } from './scope/conditions';
import { columnOf, soleOwner, type Input, type NameUse, type Resolution } from './scope/model';
import { inputsOf, unitsIn, type Script } from './script';
import { Semantics } from './semantics';
import { unitsOf } from './units';

/**
 * The repository's columns may be out of date, so only this file resolves a script with them. A rewrite that uses the result must
 * state that as an assumption.
 */

const readings = memoized<Script, Map<Catalog['believes'], Script>>(() => new Map());

/** The same tree, with its names resolved by the repository's columns too. */
function hintedScript(script: Script, believes: NonNullable<Catalog['believes']>): Script {
  const { text, statements, catalog } = script;
  return once(readings(script), believes, () =>
    repositoryTablesIn(script).length > 0
      ? { ...script, ...unitsOf(text, statements, { ...catalog, believes }, declaredBeforehand(script)) }
      : script,
  );
}

/** Like `hintedScript`, for one statement. Returns undefined if the repository describes none of the script's tables. */
export function hintedSemantics(
  { script, unit, context }: Semantics,
  believes: NonNullable<Catalog['believes']>,
): Semantics | undefined {
  const hinted = hintedScript(script, believes);
  const own = hinted === script ? undefined : unitsIn(hinted, unit.statement)[0];
  return own && new Semantics(hinted, own, context);
}

/**
 * A statement's names, resolved with the repository's columns of the tables under some inputs only. Reading a model's
 * columns means parsing it and the models before it, and a long statement reads dozens.
 */
export function hintedResolution(semantics: Semantics, inputs: Input[]): Resolution {
  const { script, unit } = semantics;
  const { text, statements, catalog, units } = script;
  const wanted = new Set(inputsUnder(semantics, inputs).flatMap(({ metadata }) => (metadata?.origin ? metadata : [])));
  if (wanted.size === 0) return unit.resolution;
  const ifWanted = (table: TableMetadata | undefined): TableMetadata | undefined =>
    table?.origin && !wanted.has(table) ? undefined : table;
  const narrowed: Catalog = {
    believes: 'all',
    table: (name) => ifWanted(catalog.table(name)),
    model: (name, schema) => ifWanted(catalog.model?.(name, schema)),
    templated: (name) => ifWanted(catalog.templated?.(name)),
  };
  const others = new Map(units.filter((each) => each !== unit).map((each) => [each.statement, each]));
  const hinted = unitsOf(text, statements, narrowed, declaredBeforehand(script), others).units;
  return (hinted[units.indexOf(unit)] ?? unit).resolution;
}

/** A value's type by the repository's columns, and the files that those come from. */
export function suggestedTypeOf(given: Semantics, value: Expression): { type: string; files: string[] } | undefined {
  const semantics = hintedSemantics(provenOf(given), 'all');
  const type = semantics?.types.of(value)?.name;
  return semantics && type ? { type, files: filesBehind(semantics, semantics.columnsIn(value)) } : undefined;
}

/** Returns the files that define the columns of some tables, or of the tables that those read. */
export function filesOfColumns(semantics: Semantics, inputs: Input[], keys: string[] = []): string[] {
  const near = inputsUnder(semantics, inputs);
  // A column may have another name beneath, or come through a temporary table.
  const lists = [
    near.filter(({ shape }) => keys.some((key) => columnOf(shape, key))),
    near,
    repositoryTablesIn(semantics.script),
  ];
  const filesOf = (tables: Input[]): string[] => [
    ...new Set(tables.flatMap(({ metadata }) => metadata?.origin?.columns().file ?? [])),
  ];
  return lists.map(filesOf).find((files) => files.length > 0) ?? [];
}

function filesBehind(semantics: Semantics, uses: NameUse[]): string[] {
  return filesOfColumns(
    semantics,
    uses.flatMap(({ owner }) => owner.inputs),
    uses.map(({ name }) => name.key),
  );
}

/** A statement whose unqualified columns were assigned to tables by the repository's files. Their types stay unknown. */
export interface HintedStatement {
  semantics: Semantics;
  assumption: string;
}

const provenReadings = new WeakMap<Semantics, Semantics>();

/**
 * Returns undefined unless the repository decides which table a column of a join condition is in. Reading its columns is slow.
 */
export const withRepositoryColumns = memoized((proven: Semantics): HintedStatement | undefined => {
  if (repositoryTablesIn(proven.script).length === 0) return undefined;
  const isDescribed = (input: Input): boolean =>
    inputsUnder(proven, [input], (_, { shape }) => shape.unknownRuns > 0).some(({ metadata }) => metadata?.origin);
  const open = proven.resolution.scopes.flatMap((scope) => {
    const isJoined = (input: Input): boolean => input.scope === scope && input.kind !== 'array';
    if (scope.inputs.filter(isJoined).length < 2) return [];
    const isOpen = ({ owner }: NameUse): boolean =>
      !owner.certain && owner.inputs.filter(isJoined).length > 1 && owner.inputs.some(isDescribed);
    return conditionsOf(scope)
      .map(({ node }) => proven.columnsIn(node))
      .flatMap((uses) => (new Set(uses.map(({ path }) => proven.textOf(path))).size > 1 ? uses.filter(isOpen) : []));
  });
  const semantics = open.length > 0 ? hintedSemantics(proven, 'names') : undefined;
  const settled = open.flatMap(({ path }) => semantics?.useOf(path) ?? []).filter(({ owner }) => soleOwner(owner));
  if (!semantics || settled.length === 0) return undefined;
  provenReadings.set(semantics, proven);
  const places = settled.map(
    ({ name, owner }) => `${excerpt(name.value)} is in ${owner.inputs.map((input) => semantics.nameOf(input)).join()}`,
  );
  return { semantics, assumption: `${listed([...new Set(places)])}, according to ${listed(filesBehind(semantics, settled))}.` };
});

/** Returns the analysis without the repository's columns that `withRepositoryColumns` started from, or else the argument itself. */
export function provenOf(semantics: Semantics): Semantics {
  return provenReadings.get(semantics) ?? semantics;
}

const repositoryTablesIn = memoized(({ units }: Script): Input[] =>
  units.flatMap((unit) => inputsOf(unit).filter(({ metadata }) => metadata?.origin)),
);
