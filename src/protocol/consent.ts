import { statSync } from 'node:fs';

/**
 * Each window has its own copy of the workspace state, so Disconnect reaches other windows through one file for each folder. Each
 * disconnection makes that file longer. A consent records the sizes of the files when the user connected.
 */
export type Consent = Record<string, number>;

export function consentNow(files: string[]): Consent {
  return Object.fromEntries(files.map((file) => [file, statSync(file, { throwIfNoEntry: false })?.size ?? 0]));
}

export function isStillValid(consent: Consent): boolean {
  return Object.entries(consentNow(Object.keys(consent))).every(([file, size]) => size === consent[file]);
}
