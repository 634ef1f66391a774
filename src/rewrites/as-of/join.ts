import { conditionsOf } from '../../semantics/scope/conditions';
import { columnSignature } from '../../semantics/statement-index';
import type { Tools } from '../aggregate-first/group-columns';
import { editsAdding } from '../joins/join-edits';
import { columnOn, usingKeysOf } from '../joins/keys';
import { inputsOn, opposite, requireRewritable } from '../joins/pairing';
import { secondReadOf } from '../joins/second-read';
import { assumedOfTerms } from '../joins/templates';
import { refuse } from '../refusal';
import { joinOn, lookupFor, noteOn, operandsOf, type Rewritten } from './lookup';
import { ageLimitsIn, assumedOfDistance, equalitiesIn, matchOf } from './match';
import { reductionBy } from './reduction';
import { rolesIn, type AsOfJoin } from './sites';
import { Twins, type Key } from './twins';

/**
 * Adds the equality `candidate's time = nearest time` to the join. This is safe because each dropped pair has a twin: a pair
 * that passes the same conditions and ranks before it in its group. So the dropped pair never reached the result.
 */
export function rewriteJoin(tools: Tools, site: AsOfJoin): Rewritten {
  const { semantics, writer, types } = tools;
  const { scope, join, terms, match, side, picker } = site;
  requireRewritable(semantics, site);
  if (site.kept.includes(side))
    refuse(
      'outer-join',
      `The outer join keeps the rows for every ${semantics.quote(match.rank)}, so a row that the rewrite skips would come back with NULLs.`,
    );

  const roles = rolesIn(semantics, site, side, picker.reader);
  const equalities = equalitiesIn(roles, terms);
  const keys = [
    ...equalities.map((each) => ({ ...operandsOf(tools, each), signature: semantics.signatureOf(each.candidate) })),
    ...keysOfUsing(tools, site),
  ];
  const twins = new Twins(tools, roles, keys);
  const later = scope.joins.slice(scope.joins.indexOf(join) + 1);
  const rejecting = later.filter((other) => !twins.follow(other));
  if (!matchOf(semantics, roles, terms, picker)) roles.refuseFor(picker.call, 'is ordered by a column from a later join');
  const reduction = reductionBy(semantics, roles, picker, terms);
  const groups = twins.keepTogether(reduction.groupKeys);

  const compared = [match.time, ...equalities];
  const [rowValues, ownValues] = [compared.map(({ row }) => row), compared.map(({ candidate }) => candidate)];
  const rowInputs = usingKeysOf(site).map((key) => key[opposite(side)]);
  const reads = {
    row: secondReadOf(semantics, writer, site, opposite(side), rowValues, rowInputs),
    // The rows may be a superset of the join's rows, but the candidates must be exactly the join's candidates.
    candidate: secondReadOf(semantics, writer, site, side, [...ownValues, match.rank, ...groups], inputsOn(join, side)),
  };
  const settled = [...reads.row.copied, ...reads.candidate.copied, ...equalities.map(({ term }) => term)];
  for (const { node: term, join: holder } of conditionsOf(scope)) {
    if (holder && holder !== join && !rejecting.includes(holder)) continue;
    const isHarmless = (): boolean =>
      settled.includes(term) ||
      (terms.includes(term) && ageLimitsIn(semantics, roles, types, match, term) !== undefined) ||
      twins.agreeOn(term);
    if (semantics.hasRandom(term) || !isHarmless())
      roles.refuseFor(term, 'may reject the row that is nearest in time and keep another row');
  }

  const lookup = lookupFor(tools, { match, keys, groups: [...twins.groups], reads });
  return {
    edits: editsAdding(semantics, writer, site, {
      note: noteOn(match),
      [side]: [joinOn(writer, writer.sql`JOIN ${lookup.query}`, lookup.toCandidate)],
      conditions: lookup.toRow,
      columns: [...lookup.names, lookup.found],
    }),
    assumes: [
      ...roles.assumes,
      ...reduction.assumes,
      ...assumedOfDistance(semantics, roles, types, match, reduction.tiesMatter),
      ...reads.row.assumes,
      ...reads.candidate.assumes,
      ...assumedOfTerms(semantics, site, [match.comparison.term, ...settled]),
    ],
    caveat: lookup.caveat,
  };
}

function keysOfUsing({ semantics, types }: Tools, site: AsOfJoin): Key[] {
  const columns = usingKeysOf(site);
  if (columns.length < site.join.using.length)
    refuse('ambiguous-name', 'A column in `USING` may belong to several of the joined tables. Write the join with `ON`.');
  return columns.map(({ name, [site.side]: own, [opposite(site.side)]: other }) => {
    const [row, candidate] = [other, own].map((input) => ({
      text: columnOn(semantics, input, name.value),
      type: types.ofColumn(input, name.key),
    }));
    return { row, candidate, signature: columnSignature(String(own.node.start), name.key) } as Key;
  });
}
