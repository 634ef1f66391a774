import { render, type JSX } from 'preact';
import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { JobReport } from '../jobs/report';
import type { PanelView } from '../protocol/panel';
import { ComparisonView } from './comparison';
import { EstimateView } from './estimate';
import { addBrowserStep, editor, loadState, onBrowserMove, onView, saveState, stateFor, type Choices, type State } from './host';
import { JobList } from './job-list';
import { JobPage } from './job-page';
import { PreviewView } from './preview';
import { ReadinessView } from './readiness';
import { RewriteComparisonView } from './rewrite-comparison';
import { SplitPreviewView } from './split-preview';
import { TuningView } from './tuning';
import { WorkloadPages } from './workload/workload';

function App(first: State): JSX.Element {
  const [{ view, choices }, setState] = useState(first);
  const visited = useRef<JobReport | undefined>(undefined);
  useLayoutEffect(() => {
    onView((next) => setState((current) => stateFor(next, current.choices)));
    onBrowserMove((next) => setState((current) => ({ ...current, choices: next })));
    const { view: saved } = first;
    const isOfPlans = saved.kind === 'jobs' || saved.kind === 'comparison';
    if (isOfPlans && reportsOf(saved).some(lacksPlaces)) editor?.postMessage({ type: 'addPlaces', view: saved });
  }, []);
  // A preview changes while it is hidden, so it is asked for again.
  useEffect(
    () => (view.kind === 'preview' || view.kind === 'split-preview' ? undefined : saveState({ view, choices })),
    [view, choices],
  );
  const choose = (change: Choices): void => {
    setState((current) => ({ ...current, choices: { ...current.choices, ...change } }));
  };
  const go = (next: Choices): void => {
    addBrowserStep(choices, next);
    setState((current) => ({ ...current, choices: next }));
  };

  if (view.kind === 'estimate') return <EstimateView view={view} />;
  if (view.kind === 'readiness') return <ReadinessView view={view} />;
  if (view.kind === 'workload') return <WorkloadPages view={view} choices={choices} choose={choose} go={go} />;
  if (view.kind === 'split-preview') return <SplitPreviewView notes={view.notes} />;
  if (view.kind === 'tuning') return <TuningView view={view} />;
  const jobs = reportsOf(view);
  const job = jobs.length === 1 ? jobs[0] : jobs[choices.job ?? -1];
  if (job) visited.current = job;
  const open = (index?: number): void => {
    go({ job: index, listSort: choices.listSort });
    window.scrollTo(0, 0);
  };
  if (!job) {
    if (view.kind === 'preview') return <PreviewView notes={view.notes} onOpen={open} />;
    if (view.kind === 'rewrite-comparison') return <RewriteComparisonView result={view.result} onOpen={open} />;
    return view.kind === 'jobs' ? (
      <JobList
        jobs={jobs}
        visited={visited.current}
        sort={choices.listSort}
        onSort={(listSort) => choose({ listSort })}
        onOpen={open}
      />
    ) : (
      <ComparisonView comparison={view.comparison} onOpen={open} />
    );
  }

  const back = jobs.length === 1 ? undefined : view.kind === 'jobs' ? 'All jobs' : 'Comparison';
  return <JobPage job={job} choices={choices} choose={choose} go={go} back={back} onBack={open} />;
}

/** Version 0.2.0 saved reports without places. */
function lacksPlaces({ stages, children }: JobReport): boolean {
  return stages.some(({ sql }) => !sql) || children.some(lacksPlaces);
}

function reportsOf(view: PanelView): JobReport[] {
  if (view.kind === 'jobs') return view.jobs;
  const result = view.kind === 'preview' ? view.notes.result : view.kind === 'rewrite-comparison' ? view.result : undefined;
  const runs = view.kind === 'comparison' ? view.comparison : result?.runs;
  return runs ? [runs.before, runs.after] : [];
}

void loadState().then((state) => {
  render(<App {...state} />, document.body.appendChild(document.createElement('main')));
});
