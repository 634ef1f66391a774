import { memoized } from '../../../format/collections';
import { starsOf } from '../../../semantics/readers';
import { columnOf, ownerAfterJoin, soleOwner, type Input } from '../../../semantics/scope/model';
import { labelOf } from '../../../semantics/statement-index';
import { replacing, type Edit } from '../../../syntax/edit';
import { quoteName } from '../../../syntax/quoting';
import type { Item, Name, Star } from '../../../syntax/tree';
import { exceptList, isShort, replaceList, type Writer } from '../../../syntax/writer';
import { refuse } from '../../refusal';
import type { Block } from '../analysis/block';
import type { Collector } from './collector';
import { surelyHas } from './stars';

/** Consecutive columns of a star: the row of one input without some columns, or one column that `USING` merged. */
interface Run {
  input?: Input;
  merged?: Name;
  /** The inputs that give a merged column its value. Set only if its name alone may be ambiguous. */
  owners?: Input[];
  except: Name[];
  replace: Item[];
}

/** Stores each input under a star as one struct, so that columns with the same name do not clash. */
export function storeAsRows(block: Block, collector: Collector, writer: Writer): (edits: Edit[]) => Edit[] {
  const { sql } = writer;
  const writers = starsOf(block.select).map((star) => {
    const runs = runsOf(block, star).map((run) => ({ ...run, column: storeRun(block, star, run, collector, writer) }));
    return (edits: Edit[]): Edit => {
      const texts = runs.map(({ column, merged, except, replace }) => {
        const replacements = replace.map((item) => writer.copy(item, edits));
        if (merged) return replacements[0] ?? sql`${column} AS ${quoteName(merged.value)}`;
        return `${column}.*${exceptList(
          writer,
          except.map(({ value }) => value),
        )}${replaceList(writer, replacements)}`;
      });
      return replacing(star, texts.join(isShort(texts.join(', ')) ? ', ' : ',\n'));
    };
  });
  return (edits) => writers.map((write) => write(edits));
}

/** The aliases that the script adds to inputs that have none. */
export const addedAliases = memoized<Writer, Map<Input, string>>(() => new Map());

function storeRun(
  block: Block,
  { qualifier }: Star,
  { input, merged, owners }: Run,
  collector: Collector,
  writer: Writer,
): string {
  if (merged) {
    const name = quoteName(merged.value);
    const [first = name, ...others] = owners?.map((owner) => `${aliasOf(block, owner, writer)}.${name}`) ?? [];
    const value = others.length > 0 ? writer.sql`COALESCE(${[first, ...others].join(', ')})` : first;
    return collector.storeAs(writer.name(merged.value), [value]);
  }
  const column = writer.name(`${(input && labelOf(input)) ?? ''}_row`);
  if (qualifier || !input) return collector.storeAs(column, qualifier ? [qualifier] : []);
  return collector.storeAs(column, [aliasOf(block, input, writer)]);
}

function aliasOf(block: Block, input: Input, writer: Writer): string {
  const alias = block.semantics.qualifierOf(input) ?? addedAliases(writer).get(input) ?? writer.name('input');
  addedAliases(writer).set(input, alias);
  return quoteName(alias);
}

function runsOf(block: Block, star: Star): Run[] {
  const [input] = block.semantics.resolution.stars.get(star) ?? [];
  if (star.qualifier) return [{ input, except: star.except, replace: star.replace }];
  const runs = runsOfFrom(block);
  const holdersOf = (name: Name): Run[] => {
    const sure = runs.filter((run) => has(run, name, (held) => surelyHas(block, held, name.key)));
    const possible = runs.filter((run) => mayHave(run, name));
    return possible.length === 1 || possible.length === sure.length ? possible : refuseUnplaced(name);
  };
  for (const name of star.except) for (const run of holdersOf(name)) run.except.push(name);
  for (const item of star.replace) if (item.alias) for (const run of holdersOf(item.alias)) run.replace.push(item);
  return runs.filter(({ input: held, except }) =>
    held ? held.shape.unknownRuns > 0 || held.shape.columns.length > except.length : except.length === 0,
  );
}

function has({ input, merged, except }: Run, name: Name, test: (held: Input) => boolean): boolean {
  return input ? test(input) && !except.some(({ key }) => key === name.key) : merged?.key === name.key;
}

function mayHave(run: Run, name: Name): boolean {
  return has(run, name, ({ shape }) => shape.unknownRuns > 0 || columnOf(shape, name.key) !== undefined);
}

function runsOfFrom({ scope, semantics }: Block): Run[] {
  const array = scope.inputs.find(({ kind }) => kind === 'array');
  if (array)
    refuse(
      'column-names',
      `\`*\` over ${semantics.quote(array.node)} and the other inputs may repeat a column name, which a temporary table does not allow. List the columns.`,
    );
  const sides = new Map(scope.inputs.map((input): [number, Run[]] => [input.index, [{ input, except: [], replace: [] }]]));
  for (const { node, start, middle, using } of scope.joins) {
    const both = [start, middle].map((index) => sides.get(index) ?? []);
    for (const { name, left, right } of using) {
      [left, right].forEach((owner, side) => {
        const runs = both[side] ?? [];
        const holder =
          runs.find(({ merged }) => merged?.key === name.key) ?? runs.find(({ input }) => input && input === soleOwner(owner));
        if (!holder) refuseUnplaced(name);
        if (holder.merged) runs.splice(runs.indexOf(holder), 1);
        else holder.except.push(name);
      });
    }
    const merged = using.map((column): Run => ({
      merged: column.name,
      owners: ownerAfterJoin(node, column).inputs,
      except: [],
      replace: [],
    }));
    sides.set(start, merged.concat(...both));
    sides.delete(middle);
  }
  const runs = [...sides.values()].flat();
  const isAmbiguous = (run: Run, name: Name): boolean =>
    runs.some((other) => other !== run && (mayHave(other, name) || other.input?.alias?.key === name.key));
  return runs.map((run) => (run.merged && !isAmbiguous(run, run.merged) ? { ...run, owners: undefined } : run));
}

function refuseUnplaced({ value }: Name): never {
  return refuse(
    'column-names',
    `\`*\` may repeat a column name, and it is unclear which input has \`${value}\`. List the columns, name a destination, or supply table metadata.`,
  );
}
