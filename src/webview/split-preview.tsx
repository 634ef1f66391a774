import type { JSX } from 'preact';
import type { SplitNotes } from '../protocol/panel';
import { Prose, Remark, Section } from './parts';
import { PreviewActions } from './preview';

export function SplitPreviewView({ notes: { work, price, dryRun } }: { notes: SplitNotes }): JSX.Element {
  const paragraphs = (sentences: string[]): JSX.Element[] =>
    sentences.map((text) => (
      <p key={text}>
        <Prose text={text} />
      </p>
    ));
  return (
    <div class="sheet preview">
      <h1>Split the join into chunks</h1>
      <PreviewActions />
      <p class="all-clear">
        The script returns the same result as the query. Apply only edits the file, and does not run the script.
      </p>
      <Section title="How it runs" name="work">
        {paragraphs(work)}
      </Section>
      <Section title="What it costs" name="price">
        {paragraphs(price)}
      </Section>
      {dryRun && (
        <Section title="Dry run" name="dry-run">
          {dryRun === 'running' ? (
            <p class="unknown">BigQuery is checking the script…</p>
          ) : (
            <Remark severity={dryRun.isAccepted ? 'info' : 'warning'} text={dryRun.message} />
          )}
        </Section>
      )}
      <p class="notice">The comments at the top of the script have more details.</p>
    </div>
  );
}
