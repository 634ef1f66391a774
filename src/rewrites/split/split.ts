import { DEFAULT_PRICES } from '../../format/prices';
import type { Script } from '../../semantics/script';
import { outerJoinDisagreement } from '../../syntax/second-reader';
import type { SplitOptions } from './options';
import { planSplit, type SplitPlan } from './plan';
import { Refusal, refuse } from '../refusal';
import type { JoinSite } from './sites';
import { summarize, type Summary } from './summary';
import type { Edit } from '../../syntax/edit';
import { writeScript } from './write/script';
import { intoPreOperations } from './write/sqlx';

export interface Split {
  /** Replaces the statement with its script. */
  edit: Edit;
  summary: Summary;
  plan: SplitPlan;
}

/** Rewrites the statement of a join as a script that runs the join in chunks. Throws a `Refusal` if none keeps the result. */
export async function splitJoin(script: Script, site: JoinSite, options: SplitOptions = {}): Promise<Split> {
  const plan = planSplit(script, site, options);
  const disagreement = await outerJoinDisagreement(script.text, site.unit.statement);
  if (disagreement)
    refuse('second-reader', `The split is withheld, as two parsers read this statement differently: ${disagreement}.`);
  const summary = summarize(plan, options.pricePerTiB ?? DEFAULT_PRICES.perTiB);
  const header = ['Split by BigQuery Optimizer.', ...summary.work, ...summary.price, ...summary.notes];
  const edit = writeScript(plan, header);
  return { edit: plan.isSqlx ? intoPreOperations(script, plan, edit) : edit, summary, plan };
}

/** Quick enough to ask on every move of the cursor: it writes nothing and leaves out the second reader. */
export function refusalFor(script: Script, site: JoinSite, options: SplitOptions = {}): Refusal | undefined {
  try {
    planSplit(script, site, options);
    return undefined;
  } catch (error) {
    if (error instanceof Refusal) return error;
    throw error;
  }
}
