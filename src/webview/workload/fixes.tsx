import type { JSX } from 'preact';
import { formatShare } from '../../format/figures';
import type { GroupFinding, QueryGroup, RankedFinding } from '../../workload/report';
import { Prose, Remark, Section } from '../parts';
import { useWorkload } from './context';
import { formatSpend, measureOf } from './measure';
import { Cards, FileLink, GroupLinks, SavingNote } from './pieces';

export function FixFirst(): JSX.Element | null {
  const { report, groups } = useWorkload();
  if (report.fixFirst.length === 0) return null;
  const measure = measureOf(report.totals);
  const draw = (finding: RankedFinding): JSX.Element => {
    const [spend, share] = [formatSpend(finding.spend), (measure.of(finding.spend) ?? 0) / (measure.of(report.totals) ?? 0)];
    return (
      <>
        <Finding finding={finding} file={finding.file} sql={groups.get(finding.groups[0] ?? '')?.sql} groups={finding.groups} />
        {spend && (
          <p class="stake">
            <strong>{spend}</strong>
            {share > 0 && (
              <small>
                {formatShare(share)} of the {measure.noun}
              </small>
            )}
          </p>
        )}
      </>
    );
  };
  return (
    <Section title="Fix these first" name="fix-first">
      <p class="aside">Ranked by the cost of the queries that have each finding. A fix saves part of that cost.</p>
      <Cards items={report.fixFirst} first={5} draw={draw} />
    </Section>
  );
}

export function GroupFindings({ group: { findings, file, sql } }: { group: QueryGroup }): JSX.Element | null {
  if (findings.length === 0) return null;
  return (
    <Section title="Findings" name="group-findings">
      <Cards items={findings} first={10} draw={(finding) => <Finding finding={finding} file={file} sql={sql} />} />
    </Section>
  );
}

interface Props {
  finding: GroupFinding;
  file?: string;
  sql?: string;
  /** Set only in the list for the whole report, which shows less detail. */
  groups?: string[];
}

function Finding({ finding, file, sql, groups }: Props): JSX.Element {
  const isDetailed = !groups;
  const { ask } = useWorkload();
  const { rule, severity, message, line, rewrites, saving } = finding;
  const place = file === undefined ? sql !== undefined && { sql } : { file };
  return (
    <div class="problem" data-rule={rule}>
      <p class="links subject">
        {groups ? <GroupLinks keys={groups} /> : <Heading finding={finding} />}
        {file !== undefined && <FileLink file={file} line={line} />}
        {file === undefined && line !== undefined && isDetailed && <span>Line {line} of the SQL below</span>}
      </p>
      <Remark severity={severity} text={message} />
      <SavingNote saving={saving} />
      {rewrites.slice(0, isDetailed ? undefined : 1).map(({ name, title, assumes }) => (
        <div key={name} class="rewrite">
          {ask && place ? (
            <div class="actions">
              <button
                class={name === rewrites[0]?.name ? '' : 'secondary'}
                onClick={() => ask({ type: 'rewriteFinding', ...place, line, rule, rewrite: name })}
              >
                <Prose text={title} />…
              </button>
            </div>
          ) : (
            <p>
              <strong>Fix: </strong>
              <Prose text={title} />
            </p>
          )}
          {isDetailed && <Assumptions assumes={assumes} />}
        </div>
      ))}
    </div>
  );
}

/** The rule's name is shown too, because it is what the manual and bqopt.json use. */
function Heading({ finding: { rule, title } }: { finding: GroupFinding }): JSX.Element {
  return (
    <>
      <strong>
        <Prose text={title ?? rule} />
      </strong>
      {title !== undefined && <span class="aside">{rule}</span>}
    </>
  );
}

function Assumptions({ assumes }: { assumes: string[] }): JSX.Element {
  if (assumes.length === 0) return <p class="aside">This fix is safe: the query returns the same result.</p>;
  return (
    <div class="aside">
      This fix assumes:
      <ul>
        {assumes.map((assumption) => (
          <li key={assumption}>
            <Prose text={assumption} />
          </li>
        ))}
      </ul>
    </div>
  );
}
