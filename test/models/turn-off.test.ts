import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { turnOffRule } from '../../src/project/turn-off';
import { FINDING_NAMES } from '../../src/rules';
import { eachInFolder } from '../tables/folder';

describe('Turning a rule off', () => {
  let file;
  eachInFolder((folder) => (file = path.join(folder, 'bqopt.json')));
  const NEW = '{\n  "rules": {\n    "large-sort": "off"\n  }\n}\n';

  for (const [before, after] of [
    [undefined, NEW],
    ['', NEW],
    ['{}', '{ "rules": { "large-sort": "off" } }'],
    ['{"rules":{}}\n', '{"rules":{ "large-sort": "off" }}\n'],
    ['{ "rules": { "large-sort" : "error" } }', '{ "rules": { "large-sort" : "off" } }'],
    ['{"rules":{"large-sort":"info","large-sort":"hint"}}', '{"rules":{"large-sort":"info","large-sort":"off"}}'],
    [
      '\ufeff{\r\n\t"exclude": ["rules", "é#"]\r\n}',
      '\ufeff{\r\n\t"rules": { "large-sort": "off" },\r\n\t"exclude": ["rules", "é#"]\r\n}',
    ],
    [
      '\t{\n"views": [\n"v"\n],\n    "rules"\n: {\n        "select-star": "hint"\n}\n}',
      '\t{\n"views": [\n"v"\n],\n    "rules"\n: {\n        "large-sort": "off",\n        "select-star": "hint"\n}\n}',
    ],
    ['// Nothing yet', `// Nothing yet\n${NEW}`],
    ['/* Nothing yet */\r\n', `/* Nothing yet */\r\n${NEW.replaceAll('\n', '\r\n')}`],
    ['{ "rules": { "large-sort": /* why */ "error", }, } // end', '{ "rules": { "large-sort": /* why */ "off", }, } // end'],
    [
      '{\n  "rules": { // ours\n    // Exports need it.\n    "select-star": "off", // agreed\n  },\n}',
      '{\n  "rules": { // ours\n    "large-sort": "off",\n    // Exports need it.\n    "select-star": "off", // agreed\n  },\n}',
    ],
    [
      '{\n  "rules": {\n    // "large-sort": "error"\n  }\n}',
      '{\n  "rules": {\n    "large-sort": "off"\n    // "large-sort": "error"\n  }\n}',
    ],
    ['{\r\n}', '{\r\n  "rules": { "large-sort": "off" }\r\n}'],
    ['{ /* a\nb */ "views": [] }', '{ "rules": { "large-sort": "off" }, /* a\nb */ "views": [] }'],
    ['{ /* a\nb */\n "views": [] }', '{ /* a\nb */\n "rules": { "large-sort": "off" },\n "views": [] }'],
    ['{"rules":{"large-sort":"info"},"rules":{}}', '{"rules":{"large-sort":"info"},"rules":{ "large-sort": "off" }}'],
  ]) {
    it(`changes nothing else in ${JSON.stringify(before)}`, async () => {
      if (before !== undefined) writeFileSync(file, before);
      await turnOffRule(file, 'large-sort');
      assert.equal(readFileSync(file, 'utf8'), after);
    });
  }

  it('leaves an invalid file as it is', async () => {
    writeFileSync(file, '{ "exclude": [');
    await assert.rejects(turnOffRule(file, 'large-sort'), /is not JSON/);
    assert.equal(readFileSync(file, 'utf8'), '{ "exclude": [');
  });
});

describe("A finding's link", () => {
  it('has a heading in the manual to lead to', () => {
    const manual = readFileSync('docs/rules.md', 'utf8');
    assert.deepEqual(
      FINDING_NAMES.filter((name) => !manual.includes(`\n### ${name}\n`)),
      [],
    );
  });
});
