import type { Tools } from '../aggregate-first/group-columns';
import { refuse } from '../refusal';
import { onOneAxis, type Axis, type Bound } from './bounds';
import { exactPositionOf, exactScaleOf, framesOf, type Frame } from './frames';
import type { Column } from './keys';
import { inMonths, withoutLongerPeriods } from './months';
import type { WindowedInput } from './windowed-input';

/** A join's span as frames, over positions that are computed from the `Axis`. */
export interface Span extends Pick<WindowedInput, 'positions' | 'isOrdinal' | 'mayBeNaN'> {
  axis: Axis;
  /** The frames of the whole span, and then those of each part. */
  frames: Frame[][];
}

/** `parts` are further bounds, each list for an aggregate of its own. */
export function spanOf(tools: Tools, bounds: Bound[], parts: Bound[][]): Span {
  const { semantics, writer, safe, types } = tools;
  const [only, another] = bounds;
  if (only?.operands && !another && parts.length === 0) return runningSpanOf(tools, only.operands, only.operator);

  const all = [bounds, ...parts].flat();
  const aligned =
    onOneAxis(semantics, inMonths(semantics, all)) ??
    refuse(
      'query-shape',
      `The ends of the range in ${semantics.quote((all.at(-1) as Bound).term)} are not a fixed distance from one value on each side, so a \`RANGE\` window frame cannot express it.`,
    );
  const scale = exactScaleOf(semantics, types, aligned);
  const frames = [[], ...parts].map((part) =>
    framesOf(semantics, scale, withoutLongerPeriods([...bounds, ...part].map((bound) => aligned[all.indexOf(bound)] ?? bound))),
  );
  const { current, framed } = aligned[0] as Bound;
  const periods = new Set(frames.flat().flatMap(({ counts, within }) => (within ? [undefined, within] : [counts])));
  const columnOf = (period: string | undefined): Column => ({
    name: writer.name(period ?? 'at'),
    framed: exactPositionOf(writer, scale, safe.of(framed, scale.name), period),
    current: exactPositionOf(writer, scale, safe.of(current, scale.name), period),
    types: [],
  });
  const positions = new Map([...periods].map((period) => [period, columnOf(period)]));
  return { axis: { current, framed }, frames, positions, isOrdinal: false, mayBeNaN: false };
}

/** With one end, only the order of the values matters, so they may be of any type, known or not. */
function runningSpanOf({ writer, safe, types }: Tools, axis: Axis, operator: string): Span {
  const gap = operator.endsWith('=') ? 0 : 1;
  const frame = operator.startsWith('<') ? { low: -Infinity, high: -gap } : { low: gap, high: Infinity };
  const names = [axis.framed, axis.current].map((value) => types.of(value)?.name);
  const column = { types: names, name: writer.name('at'), framed: safe.of(axis.framed), current: safe.of(axis.current) };
  const mayBeNaN = names.some((name) => !name || name === 'FLOAT64');
  return { axis, frames: [[frame]], positions: new Map([[undefined, column]]), isOrdinal: true, mayBeNaN };
}
