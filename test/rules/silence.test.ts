import assert from 'node:assert/strict';
import { readConfig } from '../../src/project/config';
import { silencingEdit } from '../../src/rules/silence';
import { readScript } from '../../src/semantics/script';
import { findingsOf } from '../../src/service/findings';
import { edited } from '../../src/syntax/edit';
import { textOf } from '../../src/syntax/range';

const QUERY = 'SELECT * FROM a CROSS JOIN b';
const [STAR, JOIN] = ['select-star', 'expensive-join'];

/** The rules that are left, with an unknown name as `name?suggestion`. */
function leftIn(sql, settings) {
  return findingsOf(readScript(sql), settings).map((finding) =>
    finding.rule === 'unknown-rule' ? `${textOf(sql, finding)}?${/mean `(.*)`/.exec(finding.message)?.[1] ?? ''}` : finding.rule,
  );
}

describe('A silencing comment', () => {
  const cases = {
    '': [],
    ':': [],
    ': a one-off export': [],
    ': one-off, large-scale export of the largest table': [],
    ': intentional': [],
    ': end-of-month export for finance': [],
    ': no-such-thing: for finance': ['no-such-thing?', STAR, JOIN],
    ' no-such-thing for finance': ['no-such-thing?', STAR, JOIN],
    ' -- agreed with finance': [],
    ' select-star': [JOIN],
    ': select-star': [JOIN],
    ':select-star: not expensive-join': [JOIN],
    ': we need select-star for a one-off': [JOIN],
    ' [select-star]': [JOIN],
    ' select-star: unlike expensive-join': [JOIN],
    ' select-star - unlike expensive-join': [JOIN],
    ' select-star, as it is a one-off': [JOIN],
    ' select-star expensive-join': [],
    ': select-star, expensive-join': [],
    ' select_star': [`select_star?${STAR}`, STAR, JOIN],
    ' Select-Star': [`Select-Star?${STAR}`, STAR, JOIN],
    ' star': [`star?${STAR}`, STAR, JOIN],
    ' selct-str: an export': [`selct-str?${STAR}`, STAR, JOIN],
    ' because it is small': ['because?', STAR, JOIN],
    ': selectstar': [`selectstar?${STAR}`, STAR, JOIN],
    ': select star': [`select star?${STAR}`, STAR, JOIN],
    ': select-satr is meant': [`select-satr?${STAR}`, STAR, JOIN],
    ': no-such-thing': ['no-such-thing?', STAR, JOIN],
    ' select-star, joins': ['joins?', JOIN],
    ': select-star, expensive_join': [`expensive_join?${JOIN}`, JOIN],
  };
  for (const [rest, expected] of Object.entries(cases)) {
    it(`bqopt-ignore${rest}`, () => {
      for (const form of ['-- %', '# %', '/* % */', '/*\n%\n*/', '{# % #}', '{#- % -#}'])
        for (const directive of ['bqopt-ignore', 'bqopt-ignore-file'])
          assert.deepEqual(leftIn(`${form.replace('%', directive + rest)}\n${QUERY}`), expected, `${form} ${directive}`);
    });
  }

  it('has its unknown name reported once, in either branch of a template', () => {
    const sql = '-- bqopt-ignore aaa\nSELECT {% if x %} 1 -- bqopt-ignore bbb\n{% else %} 2 -- bqopt-ignore ccc\n{% endif %}';
    assert.deepEqual(leftIn(sql), ['aaa?', 'bbb?', 'ccc?']);
  });

  it('has that finding set and silenced like a rule', () => {
    const sql = '-- bqopt-ignore later-rule\nSELECT 1';
    assert.deepEqual(leftIn(sql, readConfig('{"rules": {"unknown-rule": "off"}}', 'bqopt.json')), []);
    assert.deepEqual(leftIn(edited(sql, [silencingEdit(readScript(sql), 'unknown-rule', 16)])), []);
  });
});
