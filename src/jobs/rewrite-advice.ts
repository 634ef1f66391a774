import { positionCounter } from '../format/lines';
import { bestAt, JOIN_REWRITE_NAMES, sitesFrom } from '../rewrites/attempts';
import { equalitiesIn, type Comparison } from '../semantics/joins/comparisons';
import { joinsArray, joinSites } from '../semantics/joins/sites';
import { sideOf } from '../semantics/scope/conditions';
import type { ScopedJoin } from '../semantics/scope/model';
import { semanticsOf, type Semantics } from '../semantics/semantics';
import { contains } from '../syntax/range';
import type { Node } from '../syntax/tree';
import type { StageGraph } from './graph';
import { placeOf, type SqlPlace } from './places/place';

/** A join that is worth rewriting. */
export interface RewriteAdvice {
  /**
   * Places in the job's SQL. There are several if the plan does not show which join is the problem, and none if it was not
   * found.
   */
  places: SqlPlace[];
  isSkewed: boolean;
  /** Set if there is exactly one place. */
  line?: number;
  /** The best rewrite that applies to the job's SQL alone. With table metadata there may be others. */
  best?: { name: string; title: string };
}

/** Returns undefined if the job's SQL shows that no rewrite applies to these joins. */
export function rewriteAdviceFor({ script }: StageGraph, joins: SqlPlace[], isSkewed = false): RewriteAdvice | undefined {
  const [join, another] = joins;
  const unit = join && script.units.findLast(({ statement }) => contains(statement, join));
  if (!join || !unit) return { places: [], isSkewed };
  const semantics = semanticsOf(script, unit);
  const places = joins.filter(({ start }) => sitesFrom(semantics, start, JOIN_REWRITE_NAMES, isSkewed).length > 0);
  if (places.length === 0) return undefined;
  if (another) return { places: joins, isSkewed };
  const best = bestAt(semantics, join.start, JOIN_REWRITE_NAMES, isSkewed);
  return { places, isSkewed, line: join.line, best: best && { name: best.name, title: best.title } };
}

/** Finds an outer join that BigQuery rejected for having no equality. All such joins need a fix, so the first is returned. */
export function rejectedJoinOf({ script }: StageGraph, type: string): SqlPlace[] {
  const keyless = joinSites(script).filter(({ unit, join }) => !joinsArray(join) && !hasKey(semanticsOf(script, unit), join));
  const site = keyless.find(({ join }) => join.node.type === type) ?? keyless.find(({ join }) => join.node.type === 'RIGHT');
  return site ? [placeOf('join', site, positionCounter(script.text))] : [];
}

function hasKey(semantics: Semantics, join: ScopedJoin): boolean {
  const sidesIn = (node: Node): unknown[] => [...new Set([...semantics.ownersIn(node)].map((input) => sideOf(join, input)))];
  const isKey = ({ first, second }: Comparison): boolean => {
    const [one, other] = [sidesIn(first), sidesIn(second)];
    return (one.includes('left') && other.includes('right')) || (one.includes('right') && other.includes('left'));
  };
  return join.using.length > 0 || equalitiesIn(join.scope).some((equality) => equality.join === join && isKey(equality));
}
