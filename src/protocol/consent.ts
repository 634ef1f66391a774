import { statSync } from 'node:fs';

/**
 * Each window has a copy of its workspace's state, so a disconnection reaches the others through a file for each folder,
 * which grows with each. A consent is the sizes that those files had when the user connected.
 */
export type Consent = Record<string, number>;

export function consentNow(files: string[]): Consent {
  return Object.fromEntries(files.map((file) => [file, statSync(file, { throwIfNoEntry: false })?.size ?? 0]));
}

export function stillHolds(consent: Consent): boolean {
  return Object.entries(consentNow(Object.keys(consent))).every(([file, size]) => size === consent[file]);
}
