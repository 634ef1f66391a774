import { textOf, type Range } from '../../syntax/range';
import { tokensIn, type Script } from '../../semantics/script';

/** The names of the query parameters in some parts of a script, in lower case. A positional one is `?`. */
export function parametersIn(script: Script, ranges: Range[]): string[] {
  const tokens = ranges.flatMap((range) => tokensIn(script, range)).filter(({ kind }) => kind === 'parameter');
  return [...new Set(tokens.map((token) => textOf(script.text, token).replace(/[@`]/g, '').toLowerCase()))];
}
