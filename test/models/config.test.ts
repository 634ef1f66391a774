import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import path from 'node:path';
import { InputError } from '../../src/format/input-error';
import { readConfig } from '../../src/project/config';
import { bqoptIn, eachInFolder } from '../tables/folder';
import { writeFiles } from './project';

const COMMENTED = `// The team's settings
{
  "rules": {
    "select-star": "error", // "large-sort": "off"
  },
  /* Old code,
     in another dialect */
  "exclude": ["old//*.sql", "legacy/**/*",],
}
`;

describe('Reading bqopt.json', () => {
  for (const lineEnd of ['\n', '\r\n', '\r']) {
    it(`takes comments and trailing commas, and counts lines that end with ${JSON.stringify(lineEnd)}`, () => {
      const text = COMMENTED.replaceAll('\n', lineEnd);
      const { levels, exclude } = readConfig(text, 'bqopt.json');
      assert.deepEqual([levels, exclude], [{ 'select-star': 'error' }, ['old//*.sql', 'legacy/**/*']]);
      assert.throws(() => readConfig(text.replace('exclude', 'exclud'), 'bqopt.json'), /bqopt\.json:8:3: /);
    });
  }

  it('takes a file of comments for the default settings', () => {
    assert.deepEqual(readConfig('// { "exclude": ["old"] }\n', 'bqopt.json'), readConfig('{}', 'bqopt.json'));
  });

  for (const [text, expected] of [
    [' \n', ' is empty. Write {} in it'],
    ['{\n"views": []\n"exclude": []}', ':3:1: This is not JSON. A comma is missing'],
    ['{\n"views": [,]}', ':2:11: This is not JSON. A value is missing'],
    ['{\n"views" []}', ':2:9: This is not JSON. A colon is missing'],
    ['{\n"views": []\n', ':3:1: This is not JSON. A closing } is missing'],
    ['{\n"views": ["a]\n}', ':2:11: This is not JSON. This string has no closing quote'],
    ['{\n/* note\n}', ':2:1: This is not JSON. This comment has no closing */'],
    ['{}\n{}', ':2:1: This is not JSON. There is more text'],
    ['{\n# note\n}', ':2:1: This is not JSON. A comment begins with //'],
    ["{\n'views': []}", ":2:1: This is not JSON. `'views'` is not expected here. Put names and strings in straight double"],
    ['{\n\u00a0"views": []}', ':2:1: This is not JSON. Delete the invisible character U+00A0'],
    ['{\n"views": ["sql\\views"]}', ':2:11: This is not JSON. This string has a backslash'],
    ['['.repeat(100_000), ':1:1: The values in this file are nested too deeply'],
    ['\n[]', ':2:1: The settings must be one object'],
    ['null', ':1:1: The settings must be one object'],
    ['{\n"rule": {}}', ':2:1: There is no setting `rule`. The settings are rules, '],
    ['{\n"": {}}', ':2:1: There is no setting'],
    ['{\n"select-star": "off"}', ':2:1: There is no setting `select-star`. Put rules inside "rules"'],
    ['{\n"rules": ["select-star"]}', ':2:10: `rules` must be an object'],
    ['{"rules": {\n"select_star":\n"off"}}', ':2:1: This rule does not exist: `select_star`. Did you mean `select-star`?'],
    ['{"rules": {"select-star":\nfalse}}', ':2:1: `false` is not a severity. Set `select-star` to one of off, error'],
    [
      '{"rules": {"large-sort": "off",\n"large-sort": "warn"}}',
      ':2:15: `"warn"` is not a severity. Set `large-sort` to one of off, error',
    ],
    ['{\n"dashboards": "looker"}', ':2:15: `dashboards` must be a list of paths'],
    ['{"exclude": ["a",\n7]}', ':2:1: `exclude` must be a list of paths'],
  ]) {
    it(`names the place and the cause in ${JSON.stringify(text.slice(0, 60))}`, () =>
      assert.throws(
        () => readConfig(text, 'bqopt.json'),
        (error) => error instanceof InputError && error.message.startsWith(`bqopt.json${expected}`),
      ));
  }

  describe('in the built command line', () => {
    let folder;
    eachInFolder((made) => (folder = made));

    it('excludes a folder however the accent in its name is encoded', async () => {
      const sql = 'SELECT * FROM d.t';
      const exclude = ['caf\u00e9', 'the\u0301'];
      writeFiles(folder, { 'bqopt.json': { exclude }, 'cafe\u0301/a.sql': sql, 'th\u00e9/a.sql': sql, 'b.sql': sql });
      assert.deepEqual((await bqoptIn(folder, 'lint', '.')).out.match(/^.*\.sql(?=:)/gm), ['b.sql']);
    });

    for (const encoding of ['utf8', 'utf16le'] as const) {
      it(`follows a commented file in ${encoding} with a byte-order mark`, async () => {
        writeFileSync(path.join(folder, 'bqopt.json'), `\ufeff${COMMENTED}`, encoding);
        writeFileSync(path.join(folder, 'a.sql'), 'SELECT * FROM d.t');
        assert.match((await bqoptIn(folder, 'lint', 'a.sql')).out, /error: .*\[select-star\]/);
      });
    }
  });
});
