import type { JSX } from 'preact';
import type { PanelView } from '../protocol/panel';
import { LineLink, Prose } from './parts';
import { SourceBar } from './report-source';

const SIGNS = { passed: '✓', failed: '!', unknown: '?' };

export function ReadinessView({ view }: { view: Extract<PanelView, { kind: 'readiness' }> }): JSX.Element {
  const { uri } = view;
  const { verdict, line, checks } = view.readiness;
  return (
    <div class="sheet">
      <h1>
        <span>{verdict}</span>
        <span class="id">
          <LineLink uri={uri} line={line} />
        </span>
      </h1>
      <SourceBar source={view} />
      <ol>
        {checks.map(({ title, state, notes }) => (
          <li key={title} class="entry">
            <h2 class={`remark ${state === 'failed' ? 'warning' : state}`}>
              <span class="sign" role="img" aria-label={state}>
                {SIGNS[state]}
              </span>
              {title}
            </h2>
            {notes.map((note, index) => (
              <p key={index}>
                <Prose text={note.message} /> {note.line !== undefined && <LineLink uri={uri} line={note.line} />}
              </p>
            ))}
          </li>
        ))}
      </ol>
    </div>
  );
}
