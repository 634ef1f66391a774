import { groupedBy } from '../../format/collections';
import type { Semantics } from '../../semantics/semantics';
import { replacing } from '../../syntax/edit';
import { comment, type Writer } from '../../syntax/writer';
import { refuse } from '../refusal';
import { bodyOf } from './loop-body';
import { unitedLoopsIn, type Loop } from './loops';
import { hasGroups, scanOf, type Scan } from './scans';
import { rangeOf, type RepeatedScans } from './site';
import { spellingOfTail, type TailedScan } from './tails';
import { assumedOfValues } from './templates';
import { UnitedScans } from './united-scans';

/** Returns a site for each source that a loop reads in every iteration. Any of these sites rewrites the whole loop. */
export function loopedScansIn(semantics: Semantics): RepeatedScans[] {
  return unitedLoopsIn(semantics).flatMap((loop) => {
    const fixed = loop.scopes.filter(({ node: { from } }) => from && !loop.varies(semantics.textOf(from)));
    const all = fixed.flatMap((scope) => scanOf(semantics, scope) ?? []);
    const groups = [...groupedBy(all, ({ source }) => source).values()] as RepeatedScans['scans'][];
    return groups.map((scans) => ({
      ...rangeOf([scans[0]]),
      ...{ scans, loop, ctes: [], places: [loop.block] },
      merge: (writer: Writer) => merged(semantics, writer, loop, all),
    }));
  });
}

function merged(semantics: Semantics, writer: Writer, loop: Loop, all: Scan[]): ReturnType<RepeatedScans['merge']> {
  if (loop.isUnrepeatable)
    refuse('template', "The loop's list would be evaluated several times. Store the list with `{% set %}` first.");
  const body = bodyOf(semantics, loop, all);
  const assumed = assumedOfValues(semantics, body);
  const kindOf = (scan: TailedScan): string =>
    JSON.stringify([scan.source, scan.isAggregated, hasGroups(scan), spellingOfTail(semantics, scan)]);
  const groups = [...groupedBy(body, kindOf).values()] as [TailedScan, ...TailedScan[]][];
  const queries = groups.map((scans) => {
    const [{ tail }] = scans;
    const filter = tail && writer.copy(tail);
    return new UnitedScans(semantics, writer, scans, isWholeUnion(semantics, body, scans), { loop, filter }).query();
  });
  const union = queries.map(({ text }) => text).join(writer.sql`\nUNION ALL\n`);
  // The final line break is needed if the closing tag stripped the whitespace after it.
  const lines = [loop.preamble ?? [], comment('Compute the rows of every loop iteration in one scan.'), union, ''].flat();
  return {
    edits: [replacing(loop.block, writer.atMargin(lines.join('\n'), writer.marginAt(loop.block.start)))],
    assumes: [...queries.flatMap(({ assumes }) => assumes), ...assumed],
  };
}

function isWholeUnion(semantics: Semantics, body: Scan[], scans: RepeatedScans['scans']): boolean {
  const union = semantics.parentOf(scans[0].select);
  return scans.length === (union?.kind === 'set-operation' ? union.operands : body).length;
}
