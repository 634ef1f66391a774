import assert from 'node:assert/strict';
import fc from 'fast-check';
import { longModel, longQuery } from '../../scripts/bench/shapes';
import { plannedDryRuns } from '../../src/bigquery/dry-run/request';
import { findingsOf } from '../../src/service/findings';
import { fixOf } from '../../src/service/fixes';
import { Optimizer } from '../../src/service/optimizer';
import { offersAt } from '../../src/service/rewrites';
import { splitOfferAt } from '../../src/service/splits';
import { rereadScript } from '../../src/semantics/reread';
import { readScript } from '../../src/semantics/script';
import { EVERY_RULE } from '../rules/every-rule';
import { SHOP } from '../rules/marks';
import { edits, PLAIN, RUN, SCRIPT, TEMPLATES, withEdit } from './samples';

/** All that the editor asks of a text as it is typed. */
function analysed(script) {
  const findings = findingsOf(script, EVERY_RULE).map((finding) => {
    const { rule, start, end, message } = finding;
    assert.ok(0 <= start && start <= end && end <= script.text.length, `${rule} lies outside the text`);
    return { rule, start, end, message, fix: fixOf(script, finding)?.edits };
  });
  offersAt(script, undefined);
  splitOfferAt(script, { start: 0, end: script.text.length });
  return { findings, sent: plannedDryRuns(script).map(({ request }) => request?.sql.text) };
}

describe('Fuzzed SQL', function () {
  this.timeout(RUN.numRuns * 300);

  for (const text of [...PLAIN, ...TEMPLATES]) {
    it(`is analysed at every point of being typed: ${JSON.stringify(text.slice(0, 30))}`, () => {
      for (let end = 0; end <= text.length; end++) analysed(readScript(text.slice(0, end), SHOP));
    });
  }

  it('is analysed after any damage', () => {
    const damaged = fc.tuple(fc.constantFrom(...PLAIN, ...TEMPLATES), fc.array(edits, { maxLength: 5 }));
    fc.assert(
      fc.property(damaged, ([text, changes]) => void analysed(readScript(changes.reduce(withEdit, text), SHOP))),
      RUN,
    );
  });

  it('gives an open file the findings and rewrites of a file that was just read', async () => {
    const optimizer = new Optimizer();
    const opened = async (text) => {
      const file = optimizer.open(text);
      await file.ready();
      return file;
    };
    const viewOf = (file, at) => ({
      findings: file.lint().map(({ rule, start, end, severity, message }) => ({ rule, start, end, severity, message })),
      edits: file.rewrites({ range: { start: at, end: at }, isAtCursor: true }).offers.map(({ name, edit }) => [name, edit]),
    });
    let found = 0;
    const texts = fc.constantFrom(...PLAIN, ...TEMPLATES, longQuery(12), longModel(12), `${longQuery(12)};\n${SCRIPT}`);
    const property = fc.asyncProperty(texts, fc.array(edits, { minLength: 1, maxLength: 2 }), async (text, changes) => {
      const file = await opened(text);
      viewOf(file, 0);
      for (const change of changes) {
        file.update(withEdit(file.text, change));
        const [fresh, at] = [await opened(file.text), change.at % (file.text.length + 1)];
        assert.deepEqual(viewOf(file, at), viewOf(fresh, at));
        found += file.lint().length;
        optimizer.close(fresh);
      }
      optimizer.close(file);
    });
    await fc.assert(property, { ...RUN, numRuns: RUN.numRuns / 5 });
    assert.ok(found > RUN.numRuns / 5);
  });

  it('reads after an edit just as it reads afresh', () => {
    let reused = 0;
    const viewOf = (script) => ({
      tokens: script.tokens,
      comments: script.comments,
      tree: script.statements,
      ...analysed(script),
    });
    const property = fc.property(
      fc.constantFrom(SCRIPT, ...PLAIN),
      fc.array(edits, { minLength: 1, maxLength: 3 }),
      (first, changes) => {
        let script = readScript(first, SHOP);
        findingsOf(script, EVERY_RULE);
        for (const change of changes) {
          const { units, text } = script;
          script = rereadScript(script, withEdit(text, change), SHOP);
          if (script.units.some((unit) => units.includes(unit))) reused++;
          assert.deepEqual(viewOf(script), viewOf(readScript(script.text, SHOP)));
        }
      },
    );
    fc.assert(property, RUN);
    assert.ok(reused > RUN.numRuns / 2);
  });
});
