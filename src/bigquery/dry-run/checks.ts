import type { Script } from '../../semantics/script';
import type { Statement } from '../../syntax/tree';
import { Definitions } from './definitions';
import type { Estimate } from './estimate';
import { planDryRun, type Planned } from './request';

/** A scheduler may run the statement with rights that the user lacks, and the user may have just run it. */
const NOT_A_SQL_ERROR = /^(Already Exists|Access Denied)/i;

/** Plans dry runs of whole statements, to find errors in the parts that their estimates do not send. */
export function plannedChecks(script: Script): Planned[] {
  const definitions = new Definitions(script);
  return script.units
    .filter(({ statement }) => hasUnsentPart(statement))
    .map((unit) => ({ ...planDryRun(definitions, unit, false, unit.statement), isCheck: true }));
}

/** BigQuery cannot dry-run the creation of a temporary table. */
function hasUnsentPart(statement: Statement): boolean {
  if (statement.kind === 'create-table') return statement.query !== undefined && !statement.temporary;
  if (statement.kind !== 'declare' || !statement.value) return false;
  return statement.type !== undefined || statement.value.kind !== 'literal';
}

/** A check is shown only if it finds an error, which then replaces the statement's estimate. */
export function withChecksApplied<Part extends Planned & { estimate?: Estimate }>(parts: Part[]): Part[] {
  const byUnit = new Map(parts.filter(({ isCheck }) => !isCheck).map((part) => [part.unit, part]));
  for (const part of parts) {
    const { unit, estimate, isCheck } = part;
    const isFault = isCheck && estimate?.kind === 'error' && !NOT_A_SQL_ERROR.test(estimate.message);
    if (isFault && byUnit.get(unit)?.estimate?.kind !== 'error') byUnit.set(unit, part);
  }
  return [...byUnit.values()].sort((first, second) => first.unit.statement.start - second.unit.statement.start);
}
