import type { JSX } from 'preact';
import type { Readiness } from '../service/readiness';
import { LineLink, Prose } from './parts';

const SIGNS = { passed: '✓', failed: '!', unknown: '?' };

export function ReadinessView({ uri, readiness: { verdict, line, checks } }: { uri: string; readiness: Readiness }): JSX.Element {
  return (
    <div class="sheet">
      <h1>
        <span>{verdict}</span>
        <span class="id">
          <LineLink uri={uri} line={line} />
        </span>
      </h1>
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
