import { plainTextMatch } from '../../rewrites/plain-text-match';
import { readsFewGroupsAt } from '../analysis/many-rows';
import { isLarge } from '../analysis/sizes';
import { reportAt, type Rule } from '../rule';

export const simpleRegex: Rule = {
  name: 'simple-regex',
  title: 'A regular expression searches for plain text',
  severity: 'hint',
  rewrites: ['plain-text-match'],
  doc: {
    harm: '`REGEXP_CONTAINS` looks for plain text, which `STARTS_WITH`, `ENDS_WITH`, `LIKE` or `=` finds with less work.',
    example: "SELECT page FROM shop.clicks WHERE REGEXP_CONTAINS(page, r'^/cart')",
    silent: ['The query reads no large table'],
    onlyIfNamed: [
      'The text contains `_` or `%`, so the fix must use `STRPOS` instead of `LIKE`',
      'The query reads only a few groups, such as a list of distinct names',
    ],
  },
  check: (semantics) =>
    plainTextMatch.sites(semantics).flatMap(({ call, test }) => {
      if (!semantics.inputs.some((input) => isLarge(semantics, input))) return [];
      return reportAt(call, `This pattern is plain text. \`${test}\` finds it without a regular expression.`, {
        isGuess: test === 'STRPOS',
        isNegligible: readsFewGroupsAt(semantics, call),
      });
    }),
};
