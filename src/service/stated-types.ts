import { excerpt, listed } from '../format/figures';
import { InputError } from '../format/input-error';
import { MOMENTS, named, NUMBERS } from '../semantics/types/type';

const TYPES = [...NUMBERS, ...MOMENTS, 'TIME', 'STRING', 'BYTES', 'BOOL', 'GEOGRAPHY'];

/** Checks and normalizes the types that the user stated. Throws for an unknown column, which would be silently ignored. */
export function checkedTypes(stated: Record<string, string> = {}, text: string): Record<string, string> {
  const entries = Object.entries(stated);
  const known = new Set(entries.length > 0 ? wordsOf(text) : []);
  return Object.fromEntries(
    entries.map(([column, given]) => {
      const { name } = named(given.toUpperCase().replace(/^FLOAT$/, 'FLOAT64'));
      if (!TYPES.includes(name)) throw new InputError(`${excerpt(given)} is not a type. Use one of ${listed(TYPES)}.`);
      if (!wordsOf(column).every((word) => known.has(word)))
        throw new InputError(`A type was given for ${excerpt(column)}, but the file has no such column.`);
      return [column, name];
    }),
  );
}

/** A column may be named by its table or its alias, with or without quotes, or be an expression. */
function wordsOf(sql: string): string[] {
  return sql.toLowerCase().match(/[\p{L}\p{N}_]+/gu) ?? [];
}
