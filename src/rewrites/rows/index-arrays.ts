import { itemNamedBy, starsOf } from '../../semantics/readers';
import { columnOf, type Input, type NameUse } from '../../semantics/scope/model';
import type { Semantics } from '../../semantics/semantics';
import { inserting, replacing, type Edit } from '../../syntax/edit';
import { dropsColumn, termsOf } from '../../syntax/predicates';
import { quoteName } from '../../syntax/quoting';
import { contains } from '../../syntax/range';
import type { Expression } from '../../syntax/tree';
import { replaceList, type Writer } from '../../syntax/writer';
import { assumedOfClause, assumedOfItems, isAlwaysWith, mayHaveOtherType, tagsIn, withQueryTail } from '../joins/templates';
import { editsRemoving } from '../joins/term-edits';
import { refuse } from '../refusal';
import { writerFor, type MajorRewrite } from '../rewrite';
import { assumedOfEarlier, editsJoiningStruct } from './once-a-row';
import { isNamedInTemplate, requireNamedParameters } from './uses';
import { offsetOf, zipsIn, type Follower, type Zip } from './zips';

/** A sum of offsets and a number. */
interface Position {
  names: string[];
  shift: number;
}

/**
 * Each follower stays an `UNNEST`, of one element or none. So its alias, its fields and its join type keep their meaning, and
 * a NULL element is still different from a missing one.
 */
export const indexArrays: MajorRewrite<Zip, Zip> = {
  doc: {
    heading: 'Index arrays instead of joining them by offset',
    finds:
      'Use it when two or more arrays are unnested `WITH OFFSET`, and their offsets are compared in `ON`, `USING` or `WHERE`, as in `j = i` or `j = i + 1`. The rewrite still unnests one array, and uses its offset as an index into the others. Arrays of different lengths, NULL arrays and `LEFT JOIN` return the same rows as before. A computed array, such as the result of `SPLIT`, is computed once for each row.',
    examples: [
      "SELECT part, next_part\nFROM (SELECT SPLIT(page, '/') AS parts FROM shop.clicks)\nCROSS JOIN UNNEST(parts) AS part WITH OFFSET AS i\nCROSS JOIN UNNEST(parts) AS next_part WITH OFFSET AS j\nWHERE j = i + 1",
    ],
    limits: [
      'The rewrite does not apply to a `RIGHT` or `FULL JOIN` of arrays.',
      'It does not apply to a join with `USING` if the query selects `*`.',
    ],
  },
  sites: zipsIn,
  plan(semantics, zip) {
    const select = zip.scope.node;
    const withTail = withQueryTail(semantics, select);
    for (const { join, leader, term, array, input } of zip.followers) {
      const isFixed = [leader.node, join.node, term ?? join.node].every((part) => isAlwaysWith(semantics, select, part));
      if (!isFixed || mayHaveOtherType(semantics, join.node) || tagsIn(semantics, input.node).length > 0)
        refuse('template', 'A template decides how the arrays are joined.');
      requireNamedParameters(semantics, array);
      if (semantics.hasRandom(array))
        refuse('unrepeatable', `${semantics.quote(array)} may return a different value each time it is evaluated.`);
      if (!term && starsOf(select).some(({ qualifier }) => !qualifier))
        refuse('column-names', '`USING` decides the order of the columns under `*`. List the columns instead.');
      const name = offsetOf(input)?.key ?? '';
      const isJoinedOn = zip.scope.joins.some(({ using }) => using.some((column) => column.name.key === name));
      if (term && isNamedInTemplate(semantics, withTail, name))
        refuse('template', `A template reads the offset of ${semantics.nameOf(input)}.`);
      if (term && isJoinedOn) refuse('ambiguous-name', `A \`USING\` names the offset of ${semantics.nameOf(input)}.`);
    }
    return zip;
  },
  write(semantics, zip) {
    const { scope, followers } = zip;
    const writer = writerFor(semantics);
    const terms = followers.flatMap(({ term }) => term ?? []);
    const clauses = [scope.node.where, ...scope.joins.map(({ node }) => node.on)].filter(
      (clause): clause is Expression => clause !== undefined && terms.some((term) => contains(clause, term)),
    );
    const computed = followers.filter(({ array }) => array.kind !== 'path' && array.kind !== 'parameter');
    const names = new Map(computed.map(({ input }) => [input, writer.name(`${input.alias?.value ?? 'zipped'}_array`)]));
    const arrays = computed.map(({ array }) => array);
    return {
      title: 'Index the arrays by one offset',
      edits: [
        ...computed.flatMap((follower) => editsComputingOnce(semantics, writer, zip, follower, [...names])),
        ...followers.flatMap((follower) => editsIndexing(semantics, writer, zip, follower, names.get(follower.input))),
        ...editsOfStars(semantics, writer, zip),
        ...clauses.flatMap((clause) => editsDropping(semantics, writer, clause, terms)),
      ],
      assumes: [
        ...clauses.flatMap((clause) => assumedOfClause(semantics, clause)),
        ...assumedOfItems(semantics, scope.node),
        ...assumedOfEarlier(semantics, arrays),
        ...arrays.flatMap((array) => assumedOfNames(semantics, array)),
        ...arrays.flatMap((array) => (semantics.isRepeatable(array) ? [] : `${semantics.quote(array)} is not random.`)),
      ],
      benefit: {
        why: 'Each element is fetched by its position, so BigQuery no longer builds and tests every combination of elements.',
        unless: 'It helps little if the arrays have only two or three elements.',
      },
    };
  },
};

/**
 * Returns the index at which a follower is read, in terms of the remaining offsets. An outer follower's own offset is now 0 or
 * NULL.
 */
function indexOf(zip: Zip, { leader, shift }: Follower): Position {
  const base = valueOf(zip, leader);
  return { ...base, shift: base.shift + shift };
}

function valueOf(zip: Zip, input: Input): Position {
  const follower = zip.followers.find((each) => each.input === input);
  const own = quoteName(offsetOf(input)?.value ?? '');
  if (!follower) return { names: [own], shift: 0 };
  const index = indexOf(zip, follower);
  return follower.isOuter && follower.term ? { ...index, names: [...index.names, own] } : index;
}

function written({ names, shift }: Position): string {
  return names.join(' + ') + (shift === 0 ? '' : ` ${shift < 0 ? '-' : '+'} ${Math.abs(shift)}`);
}

function editsIndexing(semantics: Semantics, writer: Writer, zip: Zip, follower: Follower, name?: string): Edit[] {
  const { sql } = writer;
  const { input, array, offset, join, term, isOuter } = follower;
  const [list, position] = [name ?? semantics.textOf(array), indexOf(zip, follower)];
  const index = written(position);
  const test = position.shift < 0 ? sql`${index} BETWEEN 0 AND ARRAY_LENGTH(${list}) - 1` : sql`${index} < ARRAY_LENGTH(${list})`;
  const element = sql`IF(${test}, [${list}[OFFSET(${index})]], [])`;
  const alias = input.alias && !('alias' in input.node && input.node.alias) ? sql` AS ${quoteName(input.alias.value)}` : '';
  const edits = [replacing(array, input.node.kind === 'table' ? sql`UNNEST(${element})${alias}` : element)];
  if (join.node.type === 'LEFT' && !isOuter)
    edits.push(replacing({ start: join.node.start, end: input.node.start }, join.node.on ? sql`JOIN ` : sql`CROSS JOIN `));
  const uses = term ? usesOfOffset(semantics, zip, follower) : [];
  const isRead = isOuter && (uses.length > 0 || zip.followers.some(({ leader }) => leader === input));
  if (!term || !(isRead || semantics.isStarred(input))) {
    const keyword = semantics.tokensIn(input.node).findLast(({ key, start }) => key === 'WITH' && start < offset.start);
    const start = semantics.tokenAt(keyword?.start ?? 0, -1).end;
    edits.push(replacing({ start, end: term ? input.node.end : join.node.end }, ''));
  }
  return [...edits, ...uses.map((use) => editOfOffset(semantics, writer, zip, follower, use))];
}

/** Returns the uses of a follower's offset, except in the equalities that are removed. */
function usesOfOffset(semantics: Semantics, { followers }: Zip, { input, offset }: Follower): NameUse[] {
  return semantics
    .usesOfColumn(input, offset.key)
    .filter(({ path }) => path.parts.length === 1 && !followers.some(({ term }) => term && contains(term, path)));
}

function editOfOffset(semantics: Semantics, writer: Writer, zip: Zip, { input }: Follower, { path, name }: NameUse): Edit {
  const value = valueOf(zip, input);
  const select = zip.scope.node;
  const isSum = value.shift !== 0 || value.names.length > 1;
  const holder = semantics.holderOf(path);
  const isOwn = holder === select || (holder?.kind === 'query' && holder.body === select);
  const isTaken = (key: string): boolean =>
    select.items.some(({ alias }) => alias?.key === key) ||
    zip.scope.inputs.filter(({ shape }) => columnOf(shape, key)).length > 1;
  const isInArray = zip.followers.some(({ array }) => contains(array, path));
  if (!isOwn || isInArray || semantics.seesLocals(path) || value.names.some((each) => isTaken(each.toLowerCase())))
    refuse('ambiguous-name', `${semantics.quote(path)} is used in a place where the other array's offset may not be in scope.`);
  if (isSum && select.groupBy) refuse('query-shape', `The query groups rows and reads ${semantics.quote(path)}.`);
  const item = itemNamedBy(semantics, path);
  if (item && !item.alias && item.expression !== path) refuse('query-shape', `Give ${semantics.quote(item)} an alias.`);
  if (item?.expression === path)
    return replacing(path, written(value) + (item.alias ? '' : writer.sql` AS ${semantics.textOf(name)}`));
  return replacing(path, isSum ? `(${written(value)})` : written(value));
}

/** Under a `*` the offset stays as a column, and gets its old value. */
function editsOfStars(semantics: Semantics, writer: Writer, zip: Zip): Edit[] {
  return starsOf(zip.scope.node).flatMap((star) => {
    const shown = star.qualifier ? [] : zip.followers.filter(({ offset }) => !dropsColumn(star, offset.key));
    const items = shown.map(({ input, offset }) => writer.sql`${written(valueOf(zip, input))} AS ${quoteName(offset.value)}`);
    const [first] = star.replace;
    if (items.length === 0) return [];
    if (tagsIn(semantics, star).length > 0) refuse('template', 'A template decides what a `*` reads. List the columns instead.');
    return first ? inserting(first.start, `${items.join(', ')}, `) : inserting(star.end, replaceList(writer, items));
  });
}

/**
 * Computes the arrays before the first `UNNEST`, so that they are not computed again for each element. The call for the first
 * computed array writes them all.
 */
function editsComputingOnce(
  semantics: Semantics,
  writer: Writer,
  zip: Zip,
  follower: Follower,
  names: [Input, string][],
): Edit[] {
  const first = Math.min(...zip.followers.map(({ leader }) => leader.index));
  const join = zip.scope.joins.find(({ middle }) => middle === first);
  const later = zip.scope.inputs.slice(first);
  const readsLater = semantics.columnsIn(follower.array).some(({ owner }) => owner.inputs.every((each) => later.includes(each)));
  if (
    !join ||
    readsLater ||
    zip.scope.joins.some(({ start, node }) => start > 0 || (node.start >= join.node.start && /RIGHT|FULL/.test(node.type)))
  )
    refuse(
      'query-shape',
      `${semantics.quote(follower.array)} would be computed for each element. Compute it in a subquery first.`,
    );
  if (names[0]?.[0] !== follower.input) return [];
  if (starsOf(zip.scope.node).some(({ qualifier }) => !qualifier))
    refuse('column-names', 'A `*` would also return the arrays that the rewrite computes. List the columns instead.');
  const fields = names.map(([{ array }, name]) => writer.sql`${writer.copy(array ?? follower.array)} AS ${name}`);
  const struct = writer.list(writer.sql`STRUCT`, fields);
  return editsJoiningStruct(semantics, writer, zip.scope, semantics.tokenAt(join.node.start, -1).end, { struct, columns: [] });
}

function assumedOfNames(semantics: Semantics, array: Expression): string[] {
  return semantics
    .columnsIn(array)
    .filter(({ owner }) => !owner.certain && owner.inputs.some(offsetOf))
    .map(({ name }) => `${semantics.quote(name)} is not a field of an unnested array.`);
}

/** A join of a correlated array needs no `ON`. */
function editsDropping(semantics: Semantics, writer: Writer, clause: Expression, terms: Expression[]): Edit[] {
  const join = semantics.parentOf(clause);
  const isFollower = join?.kind === 'join' && 'offset' in join.right && join.right.offset !== undefined;
  const isEmptied = isFollower && !semantics.script.isTemplate && termsOf(clause, 'AND').every((term) => terms.includes(term));
  return isEmptied ? [replacing({ start: join.right.end, end: join.end }, '')] : editsRemoving(semantics, writer, clause, terms);
}
