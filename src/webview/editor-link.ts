import { useEffect } from 'preact/hooks';
import { markedPlacesOf } from '../jobs/heat';
import type { JobReport, ReportedStage } from '../jobs/report';
import type { CursorStages } from '../protocol/panel';
import { editor } from './host';

/** Calls `use` when the editor's cursor moves to an operation. */
export function useCursor(use: (cursor: CursorStages) => void): void {
  useEffect(() => {
    const listener = ({ data }: MessageEvent<Partial<CursorStages> | undefined>): void => {
      if (data?.type === 'cursor') use(data as CursorStages);
    };
    window.addEventListener('message', listener);
    return () => window.removeEventListener('message', listener);
  });
}

/** Has the editor highlight a stage's lines, for as long as the stage is chosen. */
export function useHighlight({ sql = '' }: JobReport, stage: ReportedStage | undefined): void {
  useEffect(() => {
    if (!stage) return undefined;
    // A choice that came from the cursor must not scroll the text under it.
    editor?.postMessage({ type: 'highlight', sql, places: markedPlacesOf(stage), reveals: document.hasFocus() });
    return () => editor?.postMessage({ type: 'highlight', sql: '', places: [], reveals: false });
  }, [stage]);
}
