import type { JSX } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { runIdOf } from '../jobs/job';
import type { JobReport } from '../jobs/report';
import { useCursor } from './editor-link';
import type { Choices } from './host';
import { JobView } from './job';

interface Props {
  job: JobReport;
  choices: Choices;
  choose: (change: Choices) => void;
  go: (choices: Choices) => void;
  /** The name of the page that led here. */
  back?: string;
  onBack: () => void;
}

/** Shows a job or its open child job, with a back button. */
export function JobPage({ job, choices, choose, go, back, onBack }: Props): JSX.Element {
  const child = job.children[choices.child ?? -1];
  const openChild = (index?: number, finding?: number): void => {
    go({ job: choices.job, listSort: choices.listSort, workload: choices.workload, child: index, finding });
    window.scrollTo(0, 0);
  };
  // The button that opened this page is gone, so move the keyboard focus to the back button.
  const way = useRef<HTMLButtonElement>(null);
  useLayoutEffect(() => {
    // The editor's cursor can lead here too, and keeps the focus.
    if (document.hasFocus()) way.current?.focus({ preventScroll: true });
  }, [child]);
  // A statement of the open script leads to its own plan.
  useCursor(({ run, stages: [stage] }) => {
    const index = job.children.findIndex((each) => runIdOf(each) === run);
    if (index >= 0 && index !== choices.child) choose({ child: index, stage, finding: undefined });
  });
  return (
    <>
      {(child ?? back) && (
        <button class="link back" ref={way} onClick={() => (child ? openChild() : onBack())}>
          ← {child ? 'Script' : back}
        </button>
      )}
      <JobView
        key={`${choices.job} ${choices.child}`}
        report={child ?? job}
        choices={choices}
        choose={choose}
        onOpenChild={openChild}
      />
    </>
  );
}
