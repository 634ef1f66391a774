import type { ComponentChildren, JSX } from 'preact';
import { formatMoment } from '../../format/dates';
import { formatBytes, formatDollars, formatDuration, formatShare } from '../../format/figures';
import type { PastRun, QueryGroup } from '../../workload/report';
import { classes, Section } from '../parts';
import { Advice } from './advice';
import { ChangeTable } from './changes';
import { useWorkload } from './context';
import { GroupFindings } from './fixes';
import { formatSpend, formatWhole, measureOf } from './measure';
import { GroupOverTime } from './over-time';
import { FileLink, Money, SqlActions, Tile } from './pieces';
import { UsageTiles } from './summary';

const MATCHES = {
  exact: 'has the same SQL',
  similar: 'has similar SQL',
  model: 'is the file of this model',
  destination: 'writes the same table',
  edited: 'has been edited since this query ran',
};

/** One query: what it cost, where it lives and how to fix it. */
export function GroupDetail({ group, onPlan }: { group: QueryGroup; onPlan: () => void }): JSX.Element {
  const { report } = useWorkload();
  const { key, title, file, line, match, runs, failedRuns, dollars, spilledBytes, firstMs, lastMs, worstRun, possibleFiles } =
    group;
  const measure = measureOf(report.totals);
  const share = (measure.of(group) ?? 0) / (measure.of(report.totals) ?? 0);
  const changes = report.changes?.statements.filter(({ groups }) => groups.includes(key)) ?? [];
  return (
    <>
      <header>
        <h1 tabIndex={-1}>{title}</h1>
        {file !== undefined && (
          <p class="aside">
            <FileLink file={file} line={line} /> {match && MATCHES[match]}
          </p>
        )}
        {possibleFiles && (
          <p class="links aside">
            <span>Several files match this query equally well:</span>
            {possibleFiles.map((each, index) => (
              <FileLink key={index} file={each} />
            ))}
          </p>
        )}
        <dl class="tiles">
          <Tile label="Cost" notes={[share > 0 && `${formatShare(share)} of the ${measure.noun} of all jobs`]}>
            <Money spend={group} />
          </Tile>
          <Tile
            label="Runs"
            notes={[
              !!dollars && runs > 1 && `${formatDollars(dollars / runs)} per run on average`,
              failedRuns > 0 && `${formatWhole(failedRuns)} failed`,
            ]}
          >
            {formatWhole(runs)}
          </Tile>
          <UsageTiles spend={group} />
          {!!spilledBytes && <Tile label="Spilled to disk">{formatBytes(spilledBytes)}</Tile>}
        </dl>
        {worstRun && <WorstRun run={worstRun} label={runs > 1 ? 'Worst run' : 'Only run'} onPlan={onPlan} />}
      </header>
      <GroupFindings group={group} />
      <GroupOverTime group={group} changes={changes} />
      {changes.length > 0 && (
        <Section title="What changed" name="changes">
          <ChangeTable statements={changes} own={key} />
        </Section>
      )}
      <Section title="Details" name="details">
        <dl class="facts">
          <Fact label={runs > 1 ? 'Worst run' : 'Job'}>{worstRun?.id !== undefined && <code>{worstRun.id}</code>}</Fact>
          <Fact label="First run">{runs > 1 && firstMs !== undefined && `${formatMoment(firstMs)} UTC`}</Fact>
          <Fact label="Last run">{runs > 1 && lastMs !== undefined && `${formatMoment(lastMs)} UTC`}</Fact>
          <Fact label="Run by">{group.users.join(', ')}</Fact>
          <Fact label="Model">{group.model}</Fact>
          <Fact label="Writes">{group.destination}</Fact>
          <Fact label="Reads">{group.tables.join(', ')}</Fact>
        </dl>
      </Section>
      <Sql group={group} />
      <Advice advice={report.tableAdvice.filter(({ groups }) => groups.includes(key))} />
    </>
  );
}

function Fact({ label, children }: { label: string; children: ComponentChildren }): JSX.Element | null {
  if (!children) return null;
  return (
    <div>
      <dt>{label}</dt>
      <dd>{children}</dd>
    </div>
  );
}

function WorstRun({ run, label, onPlan }: { run: PastRun; label: string; onPlan: () => void }): JSX.Element {
  const { ask } = useWorkload();
  const { key, user, startMs, elapsedMs, plan } = run;
  const facts = [
    formatSpend(run),
    elapsedMs !== undefined && `took ${formatDuration(elapsedMs)}`,
    startMs !== undefined && `${formatMoment(startMs)} UTC`,
    user,
  ];
  return (
    <div class="titles">
      <p>
        {facts.some(Boolean) && <strong>{label}: </strong>}
        {facts.filter(Boolean).join(' · ')}
      </p>
      {(plan ?? ask) && (
        <div class="actions">
          <button class="secondary" onClick={() => (plan ? onPlan() : ask?.({ type: 'openRun', key }))}>
            Open its plan
          </button>
        </div>
      )}
    </div>
  );
}

/** Lines are numbered only if the findings refer to this SQL, and not to a file. */
function Sql({ group: { sql, isSqlCut, file, findings, runs } }: { group: QueryGroup }): JSX.Element {
  const found = new Set(file === undefined ? findings.flatMap(({ line }) => line ?? []) : []);
  return (
    <Section title={runs > 1 && sql !== undefined ? 'SQL of the last run' : 'SQL'} name="sql">
      {sql === undefined ? (
        <p class="aside">
          These jobs came without their SQL. To see the SQL and its findings, include the query column in the export.
        </p>
      ) : (
        <>
          <pre tabIndex={0}>
            {found.size === 0
              ? sql
              : sql.split(/(?<=\n)/).map((text, index) => (
                  <span key={index} class={classes('numbered', found.has(index + 1) && 'found')}>
                    {text}
                  </span>
                ))}
          </pre>
          {isSqlCut && <p class="aside">The export has only the start of this SQL.</p>}
          <SqlActions sql={sql} noun="SQL" />
        </>
      )}
    </Section>
  );
}
