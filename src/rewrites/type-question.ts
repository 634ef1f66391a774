import { excerpt, listed } from '../format/figures';
import { suggestedTypeOf } from '../semantics/hints';
import type { Semantics } from '../semantics/semantics';
import type { Expression } from '../syntax/tree';
import { TypeQuestion } from './refusal';
import type { JoinOptions } from './rewrite';

/** Asks for the types of some values. A type from the repository is the first choice, and is also offered as a suggestion. */
export function questionOn(semantics: Semantics, values: Expression[], choices: string[]): TypeQuestion {
  const byText = new Map(values.map((value) => [semantics.textOf(value), value]));
  const suggestions = [...byText].flatMap(([column, value]) => {
    const { type, files = [] } = suggestedTypeOf(semantics, value) ?? {};
    return type && files.length > 0 ? { column, type, assumption: assumedType(column, type, files) } : [];
  });
  const likeliest = suggestions.map(({ type }) => type).filter((type) => choices.includes(type));
  return new TypeQuestion([...byText.keys()], [...new Set([...likeliest, ...choices])], suggestions);
}

export function assumedType(column: string, type: string, files: string[]): string {
  return `${excerpt(column)} has type ${type}, according to ${listed(files)}.`;
}

/** The type that the user gave for a column, in upper case. */
export function answeredType(column: string, { types = {} }: JoinOptions = {}): string | undefined {
  return Object.entries(types)
    .find(([name]) => name.toLowerCase() === column.toLowerCase())?.[1]
    .toUpperCase();
}
