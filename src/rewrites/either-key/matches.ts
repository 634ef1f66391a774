import type { Semantics } from '../../semantics/semantics';
import type { Expression } from '../../syntax/tree';
import { findAll } from '../../syntax/walk';
import type { Writer } from '../../syntax/writer';
import type { Additions } from '../joins/join-edits';
import { columnOn, usingKeysOf } from '../joins/keys';
import { opposite, SIDES, sourceOf, type Side } from '../joins/pairing';
import type { SafeText } from '../joins/safe-text';
import { secondReadOf, selectFrom, type SecondRead } from '../joins/second-read';
import { isSetting } from '../joins/templates';
import { refuse } from '../refusal';
import { termsOfBranch, type EitherJoin } from './branches';

/** Each branch repeats the columns of all, so the text grows with the square of their number. */
const MOST_BRANCHES = 50;

/**
 * For any types and any join: one equi-join for each branch lists the fingerprints of the values that match, and the user's
 * join looks its pairs up there. Each pair is listed once and still meets the user's condition, so a collision changes no row.
 */
export function listedMatches(
  semantics: Semantics,
  writer: Writer,
  safe: SafeText,
  site: EitherJoin,
): Additions & { reads: SecondRead[] } {
  const { sql } = writer;
  const { term, branches, kept, join } = site;
  if (branches.length > MOST_BRANCHES)
    refuse(
      'query-shape',
      `The condition has ${branches.length} branches. The rewrite reads both sides again for each branch, so it supports at most ${MOST_BRANCHES}.`,
    );
  // Whatever else narrows the pairs must narrow the list too, or that could outgrow the join.
  const shared = site.terms.filter((other) => other !== term && isAcross(semantics, site, other));
  const paths = [term, ...shared].flatMap((each) => semantics.columnsIn(each).map(({ path }) => path));
  const using = usingKeysOf(site);
  const isNamed = using.every((key) => SIDES.every((side) => semantics.qualifierOf(key[side]) !== undefined));
  if (using.length < join.using.length || !isNamed || (using.length > 0 && join.node.type === 'RIGHT'))
    refuse('ambiguous-name', 'It is unclear which table each `USING` column comes from. Write the join with `ON`.');
  const unsure = paths.find((path) => sourceOf(semantics, site, path) === 'unsure');
  if (unsure)
    refuse(
      'ambiguous-name',
      `${semantics.quote(unsure)} could be a column of either side. Qualify it, or supply table metadata.`,
    );
  const sideOf = (side: Side): { read: SecondRead; name: string; fingerprint: string } => {
    const values = paths.filter((path) => sourceOf(semantics, site, path) === side);
    const columns = [
      ...new Set([
        ...using.map((key) => columnOn(semantics, key[side], key.name.value)),
        ...values.map((path) => semantics.textOf(path)),
      ]),
    ];
    const value = columns.length > 1 ? `(${columns.join(', ')})` : columns.join();
    return {
      read: secondReadOf(
        semantics,
        writer,
        site,
        side,
        values,
        using.map((key) => key[side]),
      ),
      name: writer.name(side),
      fingerprint: sql`FARM_FINGERPRINT(FORMAT(${"'%T'"}, ${value}))`,
    };
  };
  const sides = { left: sideOf('left'), right: sideOf('right') };
  const { left, right } = sides;
  const isBareChain =
    right.read.inputs.length > 1 && semantics.tokenAt(join.node.right.start).start === right.read.inputs[0]?.node.start;
  const queries = branches.map((branch) => {
    const terms = [...termsOfBranch(safe, branch), ...shared.map((each) => safe.ofTerm(each))];
    const condition =
      using.length > 0
        ? sql`USING (${using.map(({ name }) => semantics.textOf(name)).join(', ')})`
        : sql`ON ${terms.join(`\n${writer.indent(sql`AND `)}`)}`;
    return selectFrom(
      writer,
      sql`SELECT`,
      [left, right].map(({ fingerprint, name }) => sql`${fingerprint} AS ${name}`),
      {
        from: sql`${left.read.from}\nJOIN ${isBareChain ? `(${right.read.from})` : right.read.from} ${condition}`,
        filters: [...(using.length > 0 ? terms : []), ...left.read.filters, ...right.read.filters],
      },
    );
  });
  const [outer, inner] = [sides[kept[0] ?? 'left'], sides[opposite(kept[0] ?? 'left')]];
  return {
    note: 'One equality join for each branch of the OR finds the values that match.',
    [opposite(kept[0] ?? 'left')]: [
      sql`JOIN ${writer.parenthesized(queries.join(sql`\nUNION DISTINCT\n`))} ON ${inner.name} = ${inner.fingerprint}`,
    ],
    conditions: [`${outer.name} = ${outer.fingerprint}`],
    columns: [left.name, right.name],
    reads: [left.read, right.read],
  };
}

/** Whether a term tests both sides, by columns whose side is known, and can be repeated. */
function isAcross(semantics: Semantics, site: EitherJoin, term: Expression): boolean {
  const sources = new Set(semantics.columnsIn(term).map(({ path }) => sourceOf(semantics, site, path)));
  const isPlain =
    semantics.isRepeatable(term) &&
    findAll(term, 'subquery').length === 0 &&
    findAll(term, 'template').every((part) => isSetting(semantics, part));
  return isPlain && sources.size === 2 && SIDES.every((side) => sources.has(side));
}
