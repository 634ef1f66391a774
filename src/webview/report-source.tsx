import type { JSX } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { ReportSource, SourceChanged, SourceState } from '../protocol/panel';
import { editor } from './host';
import { Remark } from './parts';

/** Names the file that a report is about, warns once that file has changed, and offers to make the report again. */
export function SourceBar({ source }: { source: ReportSource & { kind: 'estimate' | 'readiness' } }): JSX.Element {
  const { kind, uri, textHash, resultHash, offset } = source;
  const [state, setState] = useState<SourceState>('current');
  useEffect(() => {
    const listen = ({ data }: MessageEvent<SourceChanged | undefined>): void => {
      if (data?.type === 'sourceChanged') setState(data.state);
    };
    window.addEventListener('message', listen);
    editor?.postMessage({ type: 'watchSource', source: { uri, textHash, resultHash, offset } });
    return () => window.removeEventListener('message', listen);
  }, [uri, textHash, resultHash, offset]);

  const name = decodeURIComponent(uri.split(/[/:]/).at(-1) ?? '');
  const warning = {
    current: undefined,
    changed: `This report is out of date, because ${name} has changed.`,
    'metadata-changed': 'This report is out of date, because table metadata has changed.',
    missing: `This report is out of date, because ${name} no longer exists.`,
  }[state];
  return (
    <div class={`report-source ${state}`} role="status">
      {warning ? <Remark severity="warning" text={warning} /> : <p class="unknown">For {name}</p>}
      <div class="actions">
        {state !== 'missing' && (
          <button class={warning ? '' : 'secondary'} onClick={() => editor?.postMessage({ type: 'refreshReport', kind })}>
            {kind === 'estimate' ? 'Estimate again' : 'Check again'}
          </button>
        )}
      </div>
    </div>
  );
}
