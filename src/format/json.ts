import * as z from 'zod/mini';
import { InputError } from './input-error';

/** BigQuery writes 64-bit integers as strings, and exports write them either way. NULL is unknown. */
export const optionalNumber = z.pipe(
  z.nullish(z.union([z.number(), z.string().check(z.regex(/^-?\d+(\.\d+)?([eE][+-]?\d+)?$/))])),
  z.transform((value) => (value === null || value === undefined ? undefined : Number(value))),
);

/** `bq` prints progress lines before its JSON, and they end up in the saved file. */
export function parseJson(text: string, source: string): unknown {
  if (text.trim() === '') throw new InputError(`${source} is empty.`);
  try {
    return JSON.parse(text.slice(Math.max(0, text.search(/(?<=^\s*|\bDONE\s*)[[{]/m))));
  } catch (error) {
    throw new InputError(`${source} is not JSON: ${(error as Error).message.replace(/\s+/g, ' ')}.`);
  }
}

/** `what` completes "… is not". */
export function validated<Schema extends z.ZodMiniType>(schema: Schema, value: unknown, source: string, what: string): z.output<Schema> {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  const path = result.error.issues[0]?.path.join('.');
  throw new InputError(`${source} is not ${what}${path ? `: \`${path}\` is missing or has the wrong type` : ''}.`);
}
