import { GIB } from '../format/figures';
import { formatPriced } from '../format/prices';
import { MANY_TIMES, scaleOf, SEVERAL_TIMES } from '../rules/analysis/scale';
import type { Report, Rule } from '../rules/rule';
import type { Severity } from '../format/severity';
import type { Semantics } from '../semantics/semantics';

/** Reading this much costs under a cent on demand. */
const LEAST_THAT_MATTERS = GIB;
const LACKS_SIZE = 'This is a hint until table metadata shows that the data is large.';

/** How much a finding matters. */
export interface Weight {
  severity: Severity;
  /** The finding is a hint only because the size of its data is unknown. The cost of a job can still show the size. */
  lacksSize?: boolean;
  /** A sentence that explains the severity, if the statement itself does not show the reason. */
  sizeNote?: string;
}

/**
 * Decides the severity of every finding. A finding has its rule's severity only with evidence that the change is worth the
 * time.
 */
export function weightOf(semantics: Semantics, { severity }: Rule, { savedBytes, isMinor, work }: Report): Weight {
  if (severity === 'hint' || isMinor) return { severity: 'hint' };
  if (savedBytes) return { severity: savedBytes.bytes < LEAST_THAT_MATTERS ? 'hint' : severity };
  if (!work) return { severity };
  const { size, evidence, table, sign, isUpstream } = scaleOf(semantics, work.inputs, work.measure);
  if (size === 'one' || size === 'small') return { severity: 'hint' };
  if (work.mattersUnlessSmall) return { severity };
  if (size === 'moderate') return { severity: 'hint' };
  const timesNeeded = size === 'unknown' ? MANY_TIMES : evidence === 'indirect' ? SEVERAL_TIMES : 1;
  if ((work.times ?? 1) < timesNeeded) return { severity: 'hint', lacksSize: true, sizeNote: LACKS_SIZE };
  return isUpstream ? { severity, sizeNote: `The rows come from ${table}, which ${sign}.` } : { severity };
}

/** Returns a finding's message, followed by the saving or else by what is known about the size of the data. */
export function messageWithSaving(
  { message, savedBytes, sizeNote }: Report & Pick<Weight, 'sizeNote'>,
  pricePerTiB: number,
): string {
  if (!savedBytes) return sizeNote ? `${message} ${sizeNote}` : message;
  return `${message} That saves ${savedBytes.isCeiling ? 'up to' : 'about'} ${formatPriced(savedBytes.bytes, pricePerTiB)} per run.`;
}
