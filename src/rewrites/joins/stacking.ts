import { excerpt, listed } from '../../format/figures';
import type { Writer } from '../../syntax/writer';

/** Writes a key for `PARTITION BY`, which does not accept a float. `0.0` and `-0.0` are equal, but have different text. */
export function partitionKeyOf({ sql }: Writer, key: string, types: (string | undefined)[]): string {
  return types.includes('FLOAT64') ? sql`FORMAT(${"'%T'"}, NULLIF(${key}, 0))` : key;
}

/** A value for a union with others of these types. BigQuery compares a DATE with a DATETIME, but documents no such union. */
export function inUnionWith({ sql }: Writer, value: string, type: string | undefined, others: (string | undefined)[]): string {
  return type === 'DATE' && others.includes('DATETIME') ? sql`DATETIME(${value})` : value;
}

/** A value that is compared with another, by its text and the types of both. */
export interface Stacked {
  text: string;
  types: (string | undefined)[];
}

/** Returns the assumption about the types that the two functions above need, and that are unknown. */
export function assumedOfTypes(keys: Stacked[], unions: Stacked[] = []): string[] {
  const doubted = (values: Stacked[], names: RegExp): string[] =>
    values.flatMap(({ text, types }) =>
      types.includes(undefined) && types.every((type) => !type || names.test(type)) ? excerpt(text) : [],
    );
  const [floats, dates] = [doubted(keys, /^(INT64|\w*NUMERIC)$/), doubted(unions, /^DATE(TIME)?$/)];
  const claims = [
    ...(floats.length > 0 ? [`no key (${listed([...new Set(floats)])}) is a \`FLOAT64\``] : []),
    ...(dates.length > 0 ? ['no `DATE` is compared with a `DATETIME`'] : []),
  ];
  return claims.length > 0 ? [`In this join, ${claims.join(', and ')}. Otherwise the query may not compile.`] : [];
}
