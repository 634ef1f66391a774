import type { Input, Resolution } from '../../semantics/scope/model';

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

/** Whether an input is a chunk: the part of a staged table that a split's loop selects. */
export function isChunk({ query }: Input, { scopeOf, uses }: Resolution): boolean {
  const where = query?.body.kind === 'select' ? scopeOf.get(query.body)?.filters[0] : undefined;
  const column = where?.kind === 'between' && where.operand.kind === 'path' ? uses.get(where.operand) : undefined;
  return column !== undefined && isGeneratedName(column.name.key);
}
