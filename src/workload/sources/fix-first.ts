import { addTo, sumOf } from '../../format/collections';
import { accuracyOfSum } from '../../format/prices';
import { SEVERITIES } from '../../format/severity';
import type { GroupFinding, QueryGroup, RankedFinding, Saving } from '../report';

const MOST_RANKED = 20;
/** One long query would otherwise fill the list. */
const MOST_OF_A_GROUP = 2;
/** These findings cannot be fixed in the SQL. They are about available slots, or only say where the time went. */
const NOT_TO_FIX = ['slot-contention', 'costly-stage', 'insight'];

/** What can be acted on comes first. */
export function byUsefulness(first: GroupFinding, second: GroupFinding): number {
  return (
    Number(first.severity === 'hint') - Number(second.severity === 'hint') ||
    Number(second.rewrites.length > 0) - Number(first.rewrites.length > 0) ||
    (second.saving?.dollars ?? 0) - (first.saving?.dollars ?? 0) ||
    SEVERITIES.indexOf(first.severity) - SEVERITIES.indexOf(second.severity)
  );
}

/** Ranks findings by the cost of their queries. `groups` must be sorted by cost, and their findings by `byUsefulness`. */
export function fixFirstOf(groups: QueryGroup[]): RankedFinding[] {
  const places = new Map<string, { group: QueryGroup; finding: GroupFinding }[]>();
  for (const group of groups.filter((each) => each.findings.length > 0 && !isReplaced(each, groups))) {
    const worthFixing = group.findings.filter(({ severity, rule }) => severity !== 'hint' && !NOT_TO_FIX.includes(rule));
    // The SQL and the plan often report the same join.
    const distinct = worthFixing.filter(
      (finding) =>
        worthFixing.find(({ rule, line }) => rule === finding.rule || (line !== undefined && line === finding.line)) === finding,
    );
    const chosen = distinct.filter(({ rewrites, saving }, index) => index === 0 || rewrites.length > 0 || saving);
    for (const finding of chosen.slice(0, MOST_OF_A_GROUP))
      addTo(places, [finding.rule, finding.line, group.file && finding.line ? group.file : group.key].join(), { group, finding });
  }
  return [...places.values()]
    .flatMap((found): RankedFinding[] => {
      const [first] = found;
      const total = (figure: 'dollars' | 'bytesBilled' | 'slotMs'): number | undefined =>
        sumOf(found.map(({ group }) => group[figure]));
      const accuracy = accuracyOfSum(found.map(({ group }) => group.accuracy ?? 'exactly'));
      if (!first) return [];
      return [
        {
          ...first.finding,
          saving: joined(found.flatMap(({ finding }) => finding.saving ?? [])),
          groups: found.map(({ group }) => group.key),
          file: first.group.file,
          spend: {
            dollars: total('dollars'),
            bytesBilled: total('bytesBilled'),
            slotMs: total('slotMs'),
            ...(accuracy !== 'exactly' && { accuracy }),
          },
        },
      ];
    })
    .sort(
      ({ spend: first }, { spend: second }) =>
        (second.dollars ?? 0) - (first.dollars ?? 0) || (second.slotMs ?? 0) - (first.slotMs ?? 0),
    )
    .slice(0, MOST_RANKED);
}

/** Whether a group is an old version of a statement, which has not run since the new version started. */
export function isReplaced(
  { file, line, match, hasNewerText = false, lastMs = Infinity }: QueryGroup,
  groups: QueryGroup[],
): boolean {
  if (file === undefined) return hasNewerText;
  return (
    (match === 'destination' || match === 'model' || match === 'edited') &&
    groups.some((other) => other.file === file && other.line === line && (other.firstMs ?? -Infinity) > lastMs)
  );
}

function joined(savings: Saving[]): Saving | undefined {
  const [first, another] = savings;
  if (!another) return first;
  return {
    dollars: sumOf(savings.map(({ dollars }) => dollars)) ?? 0,
    accuracy: accuracyOfSum(savings.map(({ accuracy }) => accuracy)),
    how: `The sum for ${savings.length} queries that come from this statement. For the first: ${first?.how ?? ''}`,
  };
}
