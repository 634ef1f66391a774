import { leadOf, numberIn, type Band } from '../joins/band';
import type { Additions } from '../joins/join-edits';
import { opposite, type Side } from '../joins/pairing';
import { positionOf } from '../joins/scale';
import { moved, type Tools } from './positions';

/** Up to this many bins from zero, all the rounding of a float comes to less than `SLACK` of a bin. */
const FARTHEST_BIN = '5e13';
const SLACK = 0.1;
/** A literal beside a NUMERIC is rounded to nine places, which must not matter either. */
const NARROWEST = 1e-7;

/**
 * Writes bins as wide as the band. A row of the `copied` side goes to the two or three bins that it reaches. A row of the
 * other side has one bin, so an outer join can keep that side. Returns undefined if the offsets are too large for an exact
 * width.
 */
export function bandBins(tools: Tools, band: Band, copied: Side): Additions | undefined {
  const { semantics, writer, safe, scale } = tools;
  const { sql } = writer;
  const single = opposite(copied);
  // The single side's value lies between the copied side's plus these.
  const [least, most] = [-leadOf(semantics, band.leads[copied], scale), leadOf(semantics, band.leads[single], scale)];
  const isFloat = scale.name === 'NUMBER';
  const width = isFloat ? Math.max(Number((most - least).toPrecision(6)), NARROWEST) : Math.max(most - least + 1, 1);
  const amounts = [...band.leads.left, ...band.leads.right].map(({ amount }) => Math.abs(numberIn(semantics, amount) ?? 0));
  if (Number.isNaN(width) || (isFloat && Math.max(...amounts) > 1e6 * width)) return undefined;

  const binAt = (side: Side, offset = 0, slack = 0): string => {
    const value = safe.of(band[side], scale.name);
    if (!isFloat) return sql`DIV(${moved(tools, positionOf(writer, scale, value), offset)}, ${width})`;
    const bins = Number((offset / width + slack).toFixed(3));
    const shift = bins === 0 ? '' : ` ${bins < 0 ? '-' : '+'} ${Math.abs(bins)}`;
    return sql`SAFE_CAST(FLOOR(LEAST(GREATEST(IEEE_DIVIDE(${value}, ${width})${shift}, -${FARTHEST_BIN}), ${FARTHEST_BIN})) AS INT64)`;
  };
  const bin = writer.name('bin');
  const reached = [binAt(copied, least, -SLACK), binAt(copied, most, SLACK)];
  return {
    note: 'Join on a bin too, so each row is compared only with nearby rows.',
    [copied]: [writer.list(sql`CROSS JOIN UNNEST(GENERATE_ARRAY`, reached, sql`) AS ${bin}`)],
    conditions: [`${bin} = ${binAt(single)}`],
    columns: [bin],
  };
}
