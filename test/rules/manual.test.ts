import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { exampleFixOf, generatedFiles, settingsFor } from '../../scripts/rule-docs';
import { RULES } from '../../src/rules';
import { catalogIn } from '../../src/project/projects';
import { loadCatalog } from '../../src/project/tables';
import { silencingEdit } from '../../src/rules/silence';
import { findingsOf } from '../../src/service/findings';
import { edited } from '../../src/syntax/edit';
import { readScript } from '../../src/semantics/script';
import { assertJudgedSame } from '../harness/judged';
import { tablesNamedIn } from '../harness/transfer';
import { datasetOf } from '../judge/judge';
import { check, SHOP } from './marks';

const OTHER_TABLES = 'CREATE TABLE geo.places (name STRING, location GEOGRAPHY); CREATE TABLE shop.offers (customer_id INT64)';

describe('The manual of the rules', () => {
  it('is current (npm run docs)', async () => {
    for (const [file, text] of Object.entries(await generatedFiles())) assert.ok(readFileSync(file, 'utf8') === text, file);
  });

  for (const rule of RULES) {
    it(`shows an example that ${rule.name} marks, and one that it does not`, async () => {
      const catalog = catalogIn({}, await loadCatalog('examples/tables'));
      const rulesIn = (sql) =>
        findingsOf(readScript(sql, catalog), settingsFor(rule)).flatMap((each) =>
          [rule.name, 'unread-statement'].includes(each.rule) ? each.rule : [],
        );
      assert.deepEqual(rulesIn(rule.doc.example), [rule.name]);
      assert.deepEqual(rulesIn(rule.doc.better ?? exampleFixOf(rule, SHOP).sql), []);
    });

    const fix = exampleFixOf(rule, SHOP);
    // A model's fix is judged in the statement that its tool writes, with the tests of models.
    if (fix && !readScript(rule.doc.example).isTemplate) {
      it(`shows a fix for ${rule.name} that Google's analyzer accepts`, async () => {
        const dataset = tablesNamedIn(rule.doc.example, SHOP, await datasetOf(OTHER_TABLES));
        const accepted = rule.name === 'rejected-join' ? fix.sql : rule.doc.example;
        await assertJudgedSame(dataset, accepted, fix.sql, { evaluates: false });
      });
    }
  }
});

check('select-star', [
  'SELECT * FROM a; -- bqopt-ignore select-star\nSELECT «*» FROM b',
  '-- bqopt-ignore large-sort, select-star: an export\n\n-- more\nSELECT * FROM a;\nSELECT «*» FROM b',
  '/* bqopt-ignore */ SELECT * FROM a',
  'SELECT * FROM a;\n# bqopt-ignore-file select-star',
  '-- bqopt-ignore large-sort\nSELECT «*» FROM a',
  "SELECT «*», '-- bqopt-ignore' FROM a",
]);

describe('Setting rules', () => {
  it('adds a comment that silences the finding, and never inside a string', () => {
    const script = readScript('SELECT\r\n  * FROM a');
    const silenced = edited(script.text, [silencingEdit(script, 'select-star', 10)]);
    assert.equal(silenced, 'SELECT\r\n  -- bqopt-ignore select-star\r\n  * FROM a');
    assert.equal(silencingEdit(readScript('SELECT """\n""", * FROM a'), 'select-star', 16), undefined);
  });
});
