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
  /** It is a hint only because nothing shows the size of its data. A job's cost can show that. */
  lacksSize?: boolean;
  /** A sentence that explains the severity, where the statement does not. */
  sizeNote?: string;
}

/** The one policy for severities: a finding has that of its rule only with evidence that acting on it is worth the time. */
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

/** A finding's message, with what acting on it would save, or else what is known of its data's size. */
export function messageWithSaving(
  { message, savedBytes, sizeNote }: Report & Pick<Weight, 'sizeNote'>,
  pricePerTiB: number,
): string {
  if (!savedBytes) return sizeNote ? `${message} ${sizeNote}` : message;
  return `${message} That saves ${savedBytes.isCeiling ? 'up to' : 'about'} ${formatPriced(savedBytes.bytes, pricePerTiB)} a run.`;
}
