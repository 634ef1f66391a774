import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import manifest from '../../package.json';
import { withQuotes } from '../../src/format/plain-text';
import { describeSafeFixes } from '../../src/format/safe-fixes';
import { commonSettings } from '../../src/protocol/settings';
import { RULES } from '../../src/rules';
import { startServer } from './start';

const START = { line: 0, character: 0 };

describe('What an editor shows', () => {
  let server;
  before(async () => (server = await startServer()));
  after(() => server.stop());

  const open = async (uri, text) => (await Promise.all([server.nextMarks(uri), server.open(uri, text)]))[0];
  const actionsAt = (uri, range, diagnostics) =>
    server.connection.sendRequest('textDocument/codeAction', { textDocument: { uri }, range, context: { diagnostics } });

  it("has no backtick in any rule's message or in the titles of its fixes", async () => {
    const texts = [];
    for (const { name, doc } of RULES) {
      // The last statement makes sure that there is a finding to wait for.
      const diagnostics = await open(`untitled:${name}`, `${doc.example};\nSELECT a.x FROM d.a a JOIN d.b b ON a.x < b.x`);
      for (const each of diagnostics)
        texts.push(each.message, ...(await actionsAt(`untitled:${name}`, each.range, [each])).map(({ title }) => title));
    }
    assert.ok(texts.some((text) => text.includes('“a” and “b”')));
    assert.deepEqual(
      texts.filter((text) => text.includes('`')),
      [],
    );
  });

  it("names the safe fixes of the tour's example, and knows that other findings remain", async () => {
    const uri = 'untitled:costly';
    await open(uri, readFileSync('examples/costly.sql', 'utf8'));
    const { result } = await server.connection.sendRequest('bqopt/safeFixes', {
      uri,
      version: 1,
      range: { start: START, end: START },
    });
    assert.deepEqual([result.titles, result.hasOtherFindings], [['Remove the ORDER BY', 'Use STARTS_WITH'], true]);
  });

  for (const name of ['visits-by-country', 'costly', 'nearby-places'])
    it(`offers a fix for each warning in the tour's ${name}.sql`, async () => {
      const uri = `untitled:tour-${name}`;
      const warnings = (await open(uri, readFileSync(`examples/${name}.sql`, 'utf8'))).filter(({ severity }) => severity === 2);
      assert.ok(warnings.length > 0);
      for (const warning of warnings) {
        const [first] = await actionsAt(uri, warning.range, [warning]);
        assert.doesNotMatch(first.title, /^(Ignore|Cannot|Explain)/, warning.message);
      }
    });
});

describe('The wording of', () => {
  it('code in plain text keeps an unpaired backtick, which may be the fault that the message reports', () => {
    assert.equal(withQuotes("Use `x = 'a'` or `y`, not `z"), "Use “x = 'a'” or “y”, not `z");
  });

  it('Apply All Safe Fixes counts the fixes and their repeats', () => {
    assert.equal(describeSafeFixes(['A'], false), 'Applied 1 safe fix: “A”. The result is the same.');
    assert.match(
      describeSafeFixes([...'AABCDEEF'], true),
      /^Applied 8 safe fixes: “A” \(2 times\), “B”, “C”, “D” and 3 more\..* review/,
    );
    assert.match(describeSafeFixes([], true), /^No finding in this file has a safe fix/);
    assert.match(describeSafeFixes([], false), /has no findings/);
  });

  it("a setting's title, which VS Code makes by splitting its key at each capital, has only whole words", () => {
    const shown = Object.entries(manifest.contributes.configuration.properties).filter(([, each]) => !each.deprecationMessage);
    for (const [key] of shown) assert.match(key, /^bqopt\.[a-z]+([A-Z][a-z]+)*$/);
  });

  it("the price's setting may be the new name or the released one", () => {
    const priceOf = (values) => commonSettings((name) => values[name], []).prices.perTiB;
    assert.deepEqual([{}, { pricePerTiB: 5 }, { pricePerTiB: 5, onDemandPrice: 0 }].map(priceOf), [6.25, 5, 0]);
  });
});
