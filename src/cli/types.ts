import { excerpt } from '../format/figures';
import { InputError } from '../format/input-error';

/** Parses each `--type COLUMN=TYPE`. */
export function statedTypes(flags: string[] = []): Record<string, string> {
  return Object.fromEntries(flags.map(parseType));
}

/** An expression may contain `=`, and a type cannot. */
function parseType(flag: string): [string, string] {
  const [, column, type] = /^\s*(\S.*?)\s*=\s*([^=\s][^=]*?)\s*$/s.exec(flag) ?? [];
  if (!column || !type) throw new InputError(`--type needs COLUMN=TYPE, such as ts=TIMESTAMP, but got ${excerpt(flag)}.`);
  return [column, type];
}
