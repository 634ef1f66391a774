import type { ComponentChildren, JSX } from 'preact';
import { formatShare } from '../format/figures';

/** Small pieces that several views share. */

export function Section({ title, name, children }: { title: string; name: string; children: ComponentChildren }): JSX.Element {
  return (
    <section class={name} aria-label={title}>
      <h2>{title}</h2>
      {children}
    </section>
  );
}

/** A message whose backticks mark code. It is only ever set as text. */
export function Prose({ text }: { text: string }): JSX.Element {
  return <>{text.split(/`([^`]*)`/).map((part, index) => (index % 2 === 1 ? <code key={index}>{part}</code> : part))}</>;
}

export function Sentences({ title, sentences }: { title: string; sentences: string[] }): JSX.Element | null {
  if (sentences.length === 0) return null;
  return (
    <Section title={title} name="sentences">
      <ul>
        {sentences.map((sentence) => (
          <li key={sentence}>
            <Prose text={sentence} />
          </li>
        ))}
      </ul>
    </Section>
  );
}

/** It repeats a figure beside it, so a screen reader passes over it. */
export function Bar({ share, kind = '' }: { share: number; kind?: string }): JSX.Element {
  return (
    <span class={`bar ${kind}`} aria-hidden="true" title={formatShare(share)}>
      <span style={{ width: `${Math.min(1, share) * 100}%` }} />
    </span>
  );
}

export function classes(...names: (string | false | undefined)[]): string {
  return names.filter(Boolean).join(' ');
}
