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

/** Two values that are stacked in one column, by the text of one and the types of both. */
export interface Stacked {
  text: string;
  types: (string | undefined)[];
}

/**
 * A sentence for a benefit's `unless`, about the types that the two functions above need to know. Those types are rare, and
 * BigQuery rejects the query before it runs, so there is no need to ask the user or to list an assumption.
 */
export function whenUncompilable(keys: Stacked[], unions: Stacked[]): string {
  const doubted = (values: Stacked[], names: RegExp): string[] =>
    values.flatMap(({ text, types }) =>
      types.includes(undefined) && types.every((type) => !type || names.test(type)) ? excerpt(text) : [],
    );
  const [floats, dates] = [doubted(keys, /^(INT64|\w*NUMERIC)$/), doubted(unions, /^DATE(TIME)?$/)];
  const cases = [
    ...(floats.length > 0 ? [`a key (${listed(floats)}) is a \`FLOAT64\``] : []),
    ...(dates.length > 0 ? ['the join compares a `DATE` with a `DATETIME`'] : []),
  ];
  return cases.length > 0
    ? ` If ${cases.join(', or ')}, supply table metadata or the types, or the rewritten query may not compile.`
    : '';
}
