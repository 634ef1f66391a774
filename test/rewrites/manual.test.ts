import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { TOUR_EXAMPLE } from '../../scripts/rewrite-docs';
import { loadCatalog } from '../../src/project/tables';
import { MAJOR_REWRITES } from '../../src/rewrites';
import { bestAt } from '../../src/rewrites/attempts';
import { RULES } from '../../src/rules';
import { readScript } from '../../src/semantics/script';
import { Semantics } from '../../src/semantics/semantics';
import { findingsOf } from '../../src/service/findings';
import { edited } from '../../src/syntax/edit';
import { rewriteText } from '../harness/product';
import { tablesNamedIn } from '../harness/transfer';
import { Dataset } from '../judge/dataset';
import { verdictOn } from '../judge/verdict';

async function assertAccepted(dataset, original, rewritten) {
  assert.notEqual(rewritten, original);
  const { kind, reason } = await verdictOn(dataset, original, rewritten, { evaluates: false });
  assert.equal(kind, 'same-columns', reason);
}

// The rules' manual test checks that the generated pages are current.
describe('The manual of the rewrites', () => {
  for (const [name, rewrite] of Object.entries(MAJOR_REWRITES)) {
    it(`shows examples of ${name} that Google's analyzer accepts with the same columns`, async () => {
      const catalog = await loadCatalog('examples/tables');
      assert.ok(rewrite.doc.examples.length > 0);
      for (const example of rewrite.doc.examples)
        await assertAccepted(tablesNamedIn(example, catalog), example, rewriteText(rewrite, example, { catalog }).sql);
    });
  }

  it('opens the tour with a finding whose first quick fix is bins, with nothing to ask or assume', async () => {
    const script = readScript(readFileSync(TOUR_EXAMPLE, 'utf8'));
    const [finding, ...others] = findingsOf(script, { levels: {} });
    assert.deepEqual([finding.rule, others], ['expensive-join', []]);
    const { rewrites } = RULES.find(({ name }) => name === finding.rule);
    const { name, questions, assumes, edits } = bestAt(new Semantics(script, script.units.at(-1)), finding.start, rewrites);
    assert.deepEqual([name, questions, assumes], ['bins', [], []]);
    await assertAccepted(new Dataset(), script.text, edited(script.text, edits));
  });
});
