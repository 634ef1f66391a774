import assert from 'node:assert/strict';
import { homedir } from 'node:os';
import path from 'node:path';
import { commonSettings } from '../../src/protocol/settings';

const [SHOP, DATA] = [path.resolve('/work/$& shop'), path.resolve('/work/${data}')];
const FOLDERS = [
  { name: 'shop', path: SHOP },
  { name: 'Our data', path: DATA },
];
const withTables = (tables, folders = FOLDERS) => commonSettings((name) => ({ tables })[name], folders);

describe('The setting bqopt.tables', () => {
  for (const [setting, expected, folders] of [
    ['', undefined],
    [null, undefined],
    [' meta/ ', path.join(SHOP, 'meta')],
    ['~', homedir()],
    ['~/meta', path.join(homedir(), 'meta')],
    ['~/meta', path.join(homedir(), 'meta'), []],
    ['${userHome}/meta', path.join(homedir(), 'meta'), []],
    ['~old/a~/~', path.join(SHOP, '~old/a~/~')],
    ['${workspaceFolder}/../meta', path.resolve('/work/meta')],
    ['${workspaceFolder:Our data}/meta', path.join(DATA, 'meta')],
    ['${workspaceFolder}/meta', undefined, []],
    ['meta', undefined, []],
  ] as [string, string, []?][]) {
    it(`reads ${JSON.stringify(setting)}${folders ? ' with no workspace' : ''}`, () => {
      const { tablesFolder, problem } = withTables(setting, folders);
      assert.deepEqual([tablesFolder, problem], [expected, undefined]);
    });
  }

  for (const [setting, expected] of [
    ['${workspaceFolder:other}/meta', /No workspace folder is named `other`/],
    ['${workspaceRoot}/meta', /unknown variable `workspaceRoot`/],
    [['meta'], /the path of one file or folder/],
  ] as const) {
    it(`says why it does not use ${JSON.stringify(setting)}`, () => {
      const { tablesFolder, problem } = withTables(setting);
      assert.equal(tablesFolder, undefined);
      assert.match(problem, expected);
    });
  }
});
