import assert from 'node:assert/strict';
import { mayBeSameTable } from '../../src/format/table-names';
import { fingerprintOf } from '../../src/jobs/history/fingerprint';
import { withoutComments, writtenBy } from '../../src/workload/titles';

describe("A query's title", () => {
  for (const [sql, code] of [
    ['/* a */ SELECT -- b\r1 # c\n/*/ d */, 2 /* open', 'SELECT 1 , 2'],
    [
      `SELECT '--', "#", '''it's /* */''', 'a\\'#' FROM \`a--b#\` -- é`,
      `SELECT '--', "#", '''it's /* */''', 'a\\'#' FROM \`a--b#\``,
    ],
    ["-- it's\nSELECT 'größe 😀' - -1, 'cut -- off", "SELECT 'größe 😀' - -1, 'cut -- off"],
  ])
    it(`has the code of ${JSON.stringify(sql)}, as its fingerprint does`, () => {
      assert.equal(withoutComments(sql), code);
      assert.equal(fingerprintOf(sql), fingerprintOf(code));
    });

  it('names the table that is written, and none in a string', () =>
    assert.equal(writtenBy("INSERT `p.d.t` SELECT '; INSERT d.other'"), 'p.d.t'));
});

describe('Two table names', () => {
  const same = (one, other, leeway?) => mayBeSameTable(one.split('.'), other.split('.'), leeway);
  it('may differ by a missing project, and by a missing dataset only where that is allowed', () => {
    assert.deepEqual(
      [same('p.d.t', 'd.t'), same('p.d.t', 'q.d.t'), same('d.t', 'e.t'), same('t', 't')],
      [true, false, false, true],
    );
    assert.deepEqual([same('t', 'd.t'), same('t', 'd.t', { mayLackDataset: true })], [false, true]);
  });
});
