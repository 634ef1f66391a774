// Estimates the dates that filters keep. The answers decide findings, and prove nothing for a rewrite.
import { levelsOf, type Level } from '../../rewrites/day-ranges/levels';
import { hourNow, hourOf } from '../../semantics/constants';
import { bothWays, comparisonsIn, type Comparison } from '../../semantics/joins/comparisons';
import { columnOf, isPseudoColumn, soleOwner, type Input } from '../../semantics/scope/model';
import type { Semantics } from '../../semantics/semantics';
import type { Expression } from '../../syntax/tree';
import { mayBeTime } from './column-names';

/** Replaces a setting in a CTE with its value, and a variable with its default unless the script may set it. */
export function valueOfSetting(semantics: Semantics, value: Expression): Expression {
  const body = value.kind === 'subquery' ? value.query.body : undefined;
  const use = semantics.useOf((body?.kind === 'select' && body.items[0]?.expression) || value);
  const setting = use && soleOwner(use.owner);
  const [written, another] = setting ? (columnOf(setting.shape, use.name.key)?.expressions ?? []) : [];
  if (written && !another) return written;
  const key = value.kind === 'path' && value.parts.length === 1 ? value.parts[0].key : undefined;
  const { statements } = semantics.script;
  if (!key || statements.some((each) => each.kind === 'compound' || (each.kind === 'command' && each.verb === 'SET')))
    return value;
  const declaration = statements.find((each) => each.kind === 'declare' && each.variables.some((name) => name.key === key));
  return (declaration?.kind === 'declare' && declaration.value) || value;
}

/** Estimates how many days ago a constant or a setting is. Returns NaN if that is unknown. */
export function daysAgoOf(semantics: Semantics, value: Expression): number {
  const now = hourNow();
  return (now - hourOf(semantics, valueOfSetting(semantics, value), now)) / 24;
}

/** Returns the comparisons of an input's dates and times with values that read no other table, with the input's side first. */
export function timeLimitsOn(semantics: Semantics, input: Input): Comparison[] {
  return semantics
    .conditionsOn(input)
    .flatMap(comparisonsIn)
    .flatMap(bothWays)
    .filter(({ first, second }) => {
      const [use, another] = semantics.columnsIn(first);
      const key = use && !another && use.owner.inputs.includes(input) ? (use.path.parts.at(-1)?.key ?? '') : '';
      const isValue = semantics.columnsIn(second).length === 0 || !Number.isNaN(daysAgoOf(semantics, second));
      return (mayBeTime(key) || isPseudoColumn(key)) && (isValue || second.kind === 'subquery');
    });
}

/** Estimates the days from the latest start to the earliest end of some limits. Returns NaN if the start is unknown. */
export function daysKeptBy(semantics: Semantics, limits: Comparison[]): number {
  const daysAgo = (sign: string): number[] =>
    limits.flatMap(({ operator, second }) => (operator.startsWith(sign) ? [] : daysAgoOf(semantics, second)));
  return Math.min(...daysAgo('<')) - Math.max(0, ...daysAgo('>').filter((days) => !Number.isNaN(days)));
}

/** Follows a table's rows through the queries that read them, as long as no second query may need the rows that one drops. */
export function soleRouteOf(semantics: Semantics, table: Input): Level[] {
  const route = levelsOf(semantics)(table).slice(0, 1);
  for (const { above } of route) if (above.length === 1) route.push(...above);
  return route;
}
