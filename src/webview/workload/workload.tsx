import type { JSX, RefObject } from 'preact';
import { useEffect, useLayoutEffect, useMemo, useRef } from 'preact/hooks';
import type { WorkloadView } from '../../protocol/panel';
import { editor, type Choices, type WorkloadChoices } from '../host';
import { JobPage } from '../job-page';

import { Advice, Pricing, Queues } from './advice';
import { WhatChanged } from './changes';
import { WorkloadContext, type Workload } from './context';
import { FixFirst } from './fixes';
import { GroupDetail } from './group';
import { SpendOverTime } from './over-time';
import { Ranking } from './ranking';
import { Notes, Summary, titleOf } from './summary';

interface Props {
  view: WorkloadView;
  choices: Choices;
  /** Changes what this page shows. */
  choose: (change: Choices) => void;
  /** Leads to another page. */
  go: (choices: Choices) => void;
}

/** The report, a query of it, or that query's plan. The pages above the open one stay, hidden, so going back finds them as they were. */
export function WorkloadPages({ view, choices, choose, go }: Props): JSX.Element {
  const { source, origin, report } = view;
  const chosen = choices.workload ?? {};
  const groups = useMemo(() => new Map(report.groups.map((group) => [group.key, group])), [report]);
  const group = groups.get(chosen.group ?? '');
  const plan = chosen.isPlanOpen ? group?.worstRun?.plan : undefined;
  const pages = useReturn(plan ? 2 : group ? 1 : 0, group?.key);
  useEffect(() => {
    document.title = titleOf(report);
  }, [report]);

  const open = (change: WorkloadChoices): void => {
    go({ workload: { ...chosen, isPlanOpen: undefined, ...change } });
  };
  const workload: Workload = {
    report,
    groups,
    openGroup: (key) => open({ group: key }),
    ask: editor && ((message) => editor?.postMessage({ ...message, origin })),
  };
  return (
    <WorkloadContext.Provider value={workload}>
      <div ref={pages}>
        <div class="workload" hidden={!!group}>
          <Summary source={source} />
          {report.totals.jobs === 0 && <p class="notice">There are no jobs{report.period && ' in this period'}.</p>}
          <Notes />
          <SpendOverTime />
          <FixFirst />
          <Ranking choices={chosen} choose={(change) => choose({ workload: { ...chosen, ...change } })} />
          <WhatChanged />
          <Advice advice={report.tableAdvice} />
          <Pricing />
          <Queues />
        </div>
        {group && (
          <div key={group.key} class="workload one-query" hidden={!!plan}>
            <button class="link back" onClick={() => open({ group: undefined })}>
              ← {titleOf(report)}
            </button>
            <GroupDetail group={group} onPlan={() => open({ isPlanOpen: true })} />
          </div>
        )}
        {plan && (
          <div>
            <JobPage job={plan} choices={choices} choose={choose} go={go} back="Query" onBack={() => open({})} />
          </div>
        )}
      </div>
    </WorkloadContext.Provider>
  );
}

/** A deeper page starts at its top, with the focus there. Coming back restores the scroll and the focus. */
function useReturn(depth: number, groupKey: string | undefined): RefObject<HTMLDivElement | null> {
  const pages = useRef<HTMLDivElement>(null);
  const places = useRef<({ focused: Element | null; top: number } | undefined)[]>([]);
  const last = useRef({ depth, groupKey });
  // Read while drawing, since a hidden page has lost both.
  if (depth > last.current.depth) places.current[last.current.depth] = { focused: document.activeElement, top: window.scrollY };
  useLayoutEffect(() => {
    if (depth === last.current.depth && groupKey === last.current.groupKey) return;
    const place = depth < last.current.depth ? places.current[depth] : undefined;
    last.current = { depth, groupKey };
    const start = pages.current?.querySelector(':scope > :not([hidden]) :is(.back, h1)');
    const target = place?.focused?.isConnected ? place.focused : start;
    if (target instanceof HTMLElement) target.focus({ preventScroll: true });
    window.scrollTo(0, place?.top ?? 0);
  }, [depth, groupKey]);
  return pages;
}
