import type { Semantics } from '../../semantics/semantics';
import { refuse } from '../refusal';
import { macrosUsedBy } from './macros';

/** Refuses a view that hides rows from some readers, because a table in its dataset would expose those rows. */
export function requireSameRowsForAllReaders({ script: { text, catalog } }: Semantics): void {
  const code = [text, ...(catalog.file ? macrosUsedBy(text, catalog.file).values() : [])].join('\n');
  if (/\bSESSION_USER\s*\(/i.test(code))
    refuse('unrepeatable', 'The view uses `SESSION_USER`, so its rows depend on who reads it, and cannot be stored in a table.');
  if (/\bgrant_access_to\b/.test(code) || catalog.file?.ownSettings().grant_access_to !== undefined)
    refuse('template', 'With `grant_access_to` this is an authorized view, and a table would change who can read what.');
}
