import type { JSX } from 'preact';
import { formatMoments } from '../../format/dates';
import { counted, formatDollars, formatDuration, formatShare, shown } from '../../format/figures';
import type { Queue, TableAdvice } from '../../workload/report';
import { Bar, Prose, Section } from '../parts';
import { useWorkload } from './context';
import { formatSpend } from './measure';
import { Cards, GroupLink, GroupLinks, SavingNote, SqlActions } from './pieces';

export function Advice({ advice }: { advice: TableAdvice[] }): JSX.Element | null {
  if (advice.length === 0) return null;
  const draw = ({ kind, table, title, reason, ddl, groups, spend, saving }: TableAdvice): JSX.Element => (
    <>
      <div>
        <h3>
          <Prose text={title} />
        </h3>
        <p class="links">
          <code>{table}</code>
          <GroupLinks label={kind === 'unread' ? 'Written by' : 'Read by'} keys={groups} />
        </p>
        <p>
          <Prose text={reason} />
        </p>
        <SavingNote saving={saving} />
      </div>
      {formatSpend(spend) && (
        <p class="stake">
          <strong>{formatSpend(spend)}</strong>
          <small>{kind === 'unread' ? 'spent writing it' : 'spent on these reads'}</small>
        </p>
      )}
      {ddl !== undefined && (
        <details class="ddl">
          <summary class="link">Show the DDL</summary>
          <pre tabIndex={0}>{ddl}</pre>
          <SqlActions sql={ddl} noun="DDL" />
        </details>
      )}
    </>
  );
  return (
    <Section title="Advice for tables" name="advice">
      <Cards items={advice} first={4} draw={draw} />
    </Section>
  );
}

export function Pricing(): JSX.Element | null {
  const { pricing } = useWorkload().report;
  if (!pricing) return null;
  const { onDemandDollars, slotDollars, summary, assumptions } = pricing;
  const most = Math.max(onDemandDollars ?? 0, slotDollars ?? 0);
  return (
    <Section title="On demand or slots" name="pricing">
      <p>
        <Prose text={summary} />
      </p>
      <div class="bars">
        {Object.entries({ 'All on demand': onDemandDollars, 'All on slots': slotDollars }).map(([label, dollars]) => (
          <p key={label}>
            <span>{label}</span>
            {dollars ? <Bar share={dollars / most} /> : <span />}
            <strong class="number">{shown(dollars, formatDollars, 'about ')}</strong>
          </p>
        ))}
      </div>
      <ul class="aside">
        {assumptions.map((assumption) => (
          <li key={assumption}>
            <Prose text={assumption} />
          </li>
        ))}
      </ul>
    </Section>
  );
}

export function Queues(): JSX.Element | null {
  const { queues } = useWorkload().report;
  if (queues.length === 0) return null;
  const draw = (queue: Queue): JSX.Element => (
    <div class="queue">
      <h3>
        {counted(queue.waitingJobs, 'job')} waited {queue.waitingJobs > 1 && 'up to '}
        {formatDuration(queue.longestWaitMs)}
      </h3>
      <p class="links">
        <span>
          {formatMoments(queue)} UTC, {queue.reservation === undefined ? 'on demand' : `on ${queue.reservation}`}
        </span>
        <GroupLinks label="Waiting:" keys={queue.groups} />
      </p>
      {queue.holders.length > 0 && (
        <div class="bars">
          <small>Queries that used the slots</small>
          {queue.holders.map(({ title, group, user, share }, index) => (
            <p key={index}>
              <span>
                <GroupLink groupKey={group} title={title} />
                {user !== undefined && <small class="clipped">{user}</small>}
              </span>
              <Bar share={share} />
              <span class="number">{formatShare(share)}</span>
            </p>
          ))}
        </div>
      )}
    </div>
  );
  return (
    <Section title="Jobs that waited for slots" name="queues">
      <Cards items={queues} first={2} draw={draw} />
    </Section>
  );
}
