import type { ComponentChildren, JSX } from 'preact';
import type { PreviewNotes } from '../protocol/panel';
import { editor } from './host';
import { Bar, Prose, Remark, Section } from './parts';
import { RewriteComparisonView } from './rewrite-comparison';

const SIDES = ['Before', 'After'];

export function PreviewView({ notes, onOpen }: { notes: PreviewNotes; onOpen: (index: number) => void }): JSX.Element {
  const { title, assumes, benefit, newFile, dryRuns, whyNotCompared, isComparing, result } = notes;
  const { pairs } = benefit ?? {};
  return (
    <div class="sheet preview">
      <h1>
        <span>
          <Prose text={title} />
        </span>
      </h1>
      <PreviewActions>
        {benefit && !whyNotCompared && (
          <button class="secondary" disabled={isComparing} onClick={() => editor?.postMessage({ type: 'compare' })}>
            Compare on BigQuery…
          </button>
        )}
      </PreviewActions>
      {benefit?.whyNoGain && <Remark severity="warning" text={`Not recommended here. ${benefit.whyNoGain}`} />}
      {assumes.length > 0 ? (
        <Section title="Check before you apply it" name="assumptions">
          {assumes.map((text) => (
            <Remark key={text} severity="warning" text={text} />
          ))}
        </Section>
      ) : (
        !result && <p class="all-clear">This rewrite is safe: the query returns the same result.</p>
      )}
      {newFile && (
        <Section title="New file, in the same folder" name="new-file">
          <p>
            <code>{newFile.name}</code>
          </p>
          <pre>{newFile.text}</pre>
        </Section>
      )}
      {result && <RewriteComparisonView result={result} onOpen={onOpen} />}
      {benefit && (
        <>
          <Section title="Why it is faster" name="why">
            <Prose text={benefit.why} />
          </Section>
          <Section title="When it is not faster" name="unless">
            <Prose text={benefit.unless} />
          </Section>
          {pairs && (
            <Section title="Pairs of rows compared" name="pairs">
              <Sides
                sides={[
                  { size: pairs.before, label: inWords(pairs.before) },
                  { size: pairs.after, label: `About ${inWords(pairs.after)}, ${pairs.basis}` },
                ]}
              />
            </Section>
          )}
          <Section title="Bytes read, by dry run" name="bytes">
            {whyNotCompared ? (
              <p class="unknown">
                <Prose text={whyNotCompared} />
              </p>
            ) : (
              <DryRuns dryRuns={dryRuns} />
            )}
          </Section>
        </>
      )}
    </div>
  );
}

export function PreviewActions({ children }: { children?: ComponentChildren }): JSX.Element {
  return (
    <div class="actions">
      <button onClick={() => editor?.postMessage({ type: 'apply' })}>Apply</button>
      <button class="secondary" onClick={() => editor?.postMessage({ type: 'discard' })}>
        Discard
      </button>
      {children}
    </div>
  );
}

/** Writes "2.4 billion", because "2.4B" would look like a size next to byte counts. */
function inWords(count: number): string {
  return count.toLocaleString('en-US', {
    notation: 'compact',
    compactDisplay: 'long',
    maximumSignificantDigits: 2,
    useGrouping: true,
  });
}

function DryRuns({ dryRuns }: Pick<PreviewNotes, 'dryRuns'>): JSX.Element {
  if (dryRuns === undefined) return <p class="unknown">Connect to BigQuery to see how many bytes each version reads.</p>;
  if (dryRuns === 'running') return <p class="unknown">Doing a dry run of both versions…</p>;
  if (dryRuns.problem !== undefined) return <Remark severity="info" text={dryRuns.problem || 'The dry runs were stopped.'} />;
  return <Sides sides={dryRuns.result.map(({ bytes, label, isRejected }) => ({ size: bytes, label, isBad: isRejected }))} />;
}

function Sides({ sides }: { sides: { size?: number; label: string; isBad?: boolean }[] }): JSX.Element {
  const most = Math.max(1, ...sides.map(({ size = 0 }) => size));
  return (
    <dl class="sides">
      {sides.map(({ size, label, isBad }, index) => (
        <div key={index}>
          <dt>{SIDES[index]}</dt>
          <dd class={isBad ? 'worse' : ''}>
            <Prose text={label} />
            {size !== undefined && <Bar share={size / most} />}
          </dd>
        </div>
      ))}
    </dl>
  );
}
