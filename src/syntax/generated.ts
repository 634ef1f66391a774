import { memoized } from '../format/collections';

const GENERATED_NAME = /^bqopt\d*_/i;

/** A prefix that nothing in the file begins with, the names of an earlier split included. */
export function unusedPrefix(text: string): string {
  const lowerCase = text.toLowerCase();
  let prefix = 'bqopt_';
  for (let number = 2; lowerCase.includes(prefix); number++) prefix = `bqopt${number}_`;
  return prefix;
}

export function isGeneratedName(name: string): boolean {
  return GENERATED_NAME.test(name);
}

/** Most files have no generated name, and then no part of them needs to be searched for one. */
export const mayHaveGeneratedNames = memoized(({ text }: { text: string }): boolean => /bqopt\d*_/i.test(text));

export function withoutPrefix(name: string): string {
  return name.replace(GENERATED_NAME, '');
}

/** Returns a name that does not occur in the file. */
export function unusedName(text: string, hint: string): string {
  const lowerCase = text.toLowerCase();
  let name = hint;
  for (let number = 2; lowerCase.includes(name); number++) name = `${hint}_${number}`;
  return name;
}
