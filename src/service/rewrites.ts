import type { RewriteName } from '../rewrites';
import { attemptAt, JOIN_REWRITE_NAMES, MAJOR_REWRITE_NAMES, sitesIn, type RewriteSite } from '../rewrites/attempts';
import { Refusal } from '../rewrites/refusal';
import type { JoinOptions, Proposal } from '../rewrites/rewrite';
import { joinSitesAt, joinSitesIn } from '../semantics/joins/sites';
import type { Script, Unit } from '../semantics/script';
import { semanticsOf, type FileContext } from '../semantics/semantics';
import { merged, type Edit } from '../syntax/edit';
import { overlaps, type Range } from '../syntax/range';
import type { Finding } from './findings';

/** A rewrite that applies at a place. The split has neither an `edit` nor a `question`, because `FileSplits` writes it. */
export interface RewriteOffer extends Omit<Proposal, 'edits'> {
  name: RewriteName;
  isMajor: boolean;
  /** Whether it is one of the join rewrites. */
  isAtJoin?: boolean;
  /** Where its join or other site begins. */
  offset: number;
  /** The findings that it fixes. Empty if the rewrite would gain nothing. */
  findings: Finding[];
  edit?: Edit;
  /** What must be answered, in `types`, before there is an `edit`. */
  question?: { columns: string[]; choices: string[] };
  /** The columns of that question, and of those that would follow it. */
  untyped?: string[];
}

/** Why a rewrite does not apply at a place. Without a name, the reason applies to all rewrites. */
export interface RewriteRefusal {
  name?: RewriteName;
  offset?: number;
  code: string;
  message: string;
}

/** In the order of the text, and best first at each place. */
export interface Rewrites {
  offers: RewriteOffer[];
  refusals: RewriteRefusal[];
}

/** Returns the major rewrites at a range, or in a whole script, whether or not there are findings. */
export function offersAt(
  script: Script,
  range: Range | undefined,
  { names = MAJOR_REWRITE_NAMES, types, model }: JoinOptions & FileContext & { names?: RewriteName[] } = {},
): Rewrites {
  return outcomesOf(new Map(sitesAt(script, range, names, model).map((site) => [site, []])), types);
}

/** Returns the sites at the joins that a range points at, and the other sites in the range, such as correlated subqueries. */
export function sitesAt(
  script: Script,
  range: Range | undefined,
  names: RewriteName[],
  model: FileContext['model'],
): RewriteSite[] {
  const pointedAt = new Set(range && joinSitesAt(script, range).map(({ start }) => start));
  const inOtherBranches = script.otherReadings
    .filter(({ isConstant }) => !isConstant)
    .flatMap((other) => sitesAt(other.script, range, names, model).filter(other.isNew));
  // A site in a model's config is outside its query.
  const mayHaveSite = ({ statement }: Unit): boolean =>
    !range || overlaps(statement, range) || (model !== undefined && statement.kind === 'query-statement');
  return script.units
    .filter((unit) => !unit.problem && mayHaveSite(unit))
    .flatMap((unit) => {
      const joins = new Set(joinSitesIn({ unit }).map(({ start }) => start));
      return sitesIn(semanticsOf(script, unit, model), names, range && pointedAt).filter(
        (site) => !range || (joins.has(site.start) ? pointedAt.has(site.start) : overlaps(site, range)),
      );
    })
    .concat(inOtherBranches);
}

/** Tries each site, which comes with the findings that it would fix. */
export function outcomesOf(sites: Map<RewriteSite, Finding[]>, types: JoinOptions['types']): Rewrites {
  const { offers, refusals }: Rewrites = { offers: [], refusals: [] };
  for (const [site, findings] of sites) {
    const { name, start: offset, semantics } = site;
    const outcome = attemptAt(site, types);
    if (outcome instanceof Refusal) refusals.push({ name, offset, code: outcome.code, message: outcome.message });
    else {
      const { title, assumes, benefit, edits, newFile, questions } = outcome;
      const [question] = questions;
      offers.push({
        ...{ name, offset, title, assumes, benefit },
        ...(newFile && { newFile }),
        isMajor: MAJOR_REWRITE_NAMES.includes(name),
        isAtJoin: JOIN_REWRITE_NAMES.includes(name),
        findings: benefit?.whyNoGain ? [] : findings,
        ...(question
          ? {
              question: { columns: question.columns, choices: question.choices },
              untyped: questions.flatMap(({ columns }) => columns),
            }
          : { edit: merged(semantics.script.text, edits) }),
      });
    }
  }
  return { offers, refusals };
}
