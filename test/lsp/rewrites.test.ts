import assert from 'node:assert/strict';
import { TextDocument } from 'vscode-languageserver-textdocument';
import { DEFAULT_PRICES } from '../../src/format/prices';
import { GIB, job, joinPlan, MINUTE, START } from '../jobs/synthetic';
import { CORRELATED, EITHER, NO_GAIN, KEYED, RANGE, REGEX, UNTYPED } from '../service/joins';
import { startServer } from './start';

describe('The rewrites of the language server', () => {
  let server;
  let opened = 0;
  const send = (method, params) => server.connection.sendRequest(method, params);
  before(async () => {
    server = await startServer();
    await server.connection.sendNotification('bqopt/settings', {
      prices: DEFAULT_PRICES,
      parameters: {},
      tablesFolder: 'examples/tables',
    });
    await send('bqopt/checkQuery', { first: 'd.a', second: 'd.b' });
  });
  after(() => server.stop());

  /** The last statement is always marked, which shows when the file is ready. `line` starts at 1. */
  async function placeIn(sql, line) {
    const [uri, text] = [`untitled:${++opened}`, `${sql};\nSELECT * FROM d.t`];
    const [marks] = await Promise.all([server.nextMarks(uri), server.open(uri, text)]);
    const start = { line: line - 1, character: 2 };
    const place = { uri, version: 1, range: { start, end: start } };
    const diagnostics = marks.filter(({ range }) => range.start.line <= start.line && start.line <= range.end.line);
    return {
      place,
      actions: (only) =>
        send('textDocument/codeAction', { textDocument: { uri }, range: place.range, context: { diagnostics, only } }),
      applied: ({ place: { range }, text: newText }) =>
        TextDocument.applyEdits(TextDocument.create(uri, 'sql', 1, text), [{ range, newText }]),
    };
  }
  const outlineOf = (actions) =>
    actions
      .filter(({ disabled, title }) => !disabled && !/^(Ignore|Turn off)/.test(title))
      .map(({ kind, isPreferred, command }) => [kind, command.arguments[0].name ?? command.command, isPreferred ?? false]);

  it('puts the best first and prefers it, previews it, and has the split after it', async () => {
    const { actions, applied } = await placeIn(EITHER, 3);
    const all = await actions();
    assert.deepEqual(outlineOf(all), [
      ['quickfix', 'either-key', true],
      ['quickfix', 'bqopt.splitJoin', false],
    ]);
    const [{ command, diagnostics }] = all;
    assert.deepEqual([command.command, diagnostics.map(({ code }) => code)], ['bqopt.reviewFix', ['expensive-join']]);
    assert.match(applied(command.arguments[0]), /bqopt_[^]*;\nSELECT \* FROM d.t$/);
    assert.match(command.arguments[0].benefit.why, /\w\.$/);
  });

  it('has them as refactorings on an unmarked join, in the Refactor menu, and in a correlated subquery', async () => {
    const refactorings = [
      ['refactor.rewrite', 'either-key', false],
      ['refactor.rewrite', 'bqopt.splitJoin', false],
    ];
    assert.deepEqual(outlineOf(await (await placeIn(`${EITHER} /* bqopt-ignore */`, 3)).actions()), refactorings);
    assert.deepEqual(outlineOf(await (await placeIn(EITHER, 3)).actions(['refactor'])), refactorings);
    assert.deepEqual(outlineOf(await (await placeIn(CORRELATED, 7)).actions()), [['refactor.rewrite', 'as-of', false]]);
  });

  it('has one that gains nothing only as a refactoring', async () => {
    const { actions } = await placeIn(NO_GAIN, 3);
    assert.deepEqual(outlineOf(await actions())[0], ['refactor.rewrite', 'bins', false]);
  });

  it('tells apart the joins that a cursor in the select list points at', async () => {
    const { actions } = await placeIn(`${RANGE}\nJOIN shop.ip_ranges AS q ON s.id BETWEEN q.first_ip AND q.last_ip`, 1);
    assert.match((await actions()).map(({ title }) => title).join('\n'), /^.*bins.* on line 3…\n.*bins.* on line 5…\n/);
  });

  it('leaves them out of fix-all', async () => {
    const { actions, applied } = await placeIn(`${EITHER};\n${REGEX}`, 3);
    const [{ command }] = await actions(['source.fixAll']);
    const [place, text] = command.arguments;
    assert.ok(applied({ place, text }).startsWith(`${EITHER};\nSELECT name FROM d.t WHERE STARTS_WITH`));
  });

  it('asks for a type, and has no edit until it is answered', async () => {
    const { actions, applied } = await placeIn(UNTYPED, 3);
    const [{ command, isPreferred }] = await actions();
    assert.deepEqual([command.command, isPreferred], ['bqopt.rewriteJoin', true]);
    const [{ question, text }] = (await send('bqopt/rewrites', command.arguments[0])).result.offers;
    assert.deepEqual([text, question.choices.includes('DATE')], [undefined, true]);
    const types = Object.fromEntries(question.columns.map((column) => [column, 'DATE']));
    const [answered] = (await send('bqopt/rewrites', { ...command.arguments[0], types })).result.offers;
    assert.deepEqual(answered.types, types);
    assert.match(applied(answered), /UNIX_DATE/);
  });

  it('gives the reason for a refusal, and nothing for older text', async () => {
    const { actions, place } = await placeIn(RANGE.replace('s.ip', 's.ip + RAND()'), 3);
    assert.match((await actions()).find(({ disabled }) => disabled).disabled.reason, /RAND/);
    assert.match((await send('bqopt/rewrites', place)).result.reasons.join(), /RAND/);
    await server.type(place.uri, place.range.start, ' ');
    assert.match((await send('bqopt/rewrites', place)).problem, /text changed/);
  });

  it('offers hot-keys only where a plan or the last run shows skew', async () => {
    const sql = KEYED.replace('k.page', 'k.id').replace('clicks', 'orders');
    const namesAt = async (place) => (await send('bqopt/rewrites', place)).result.offers.map(({ name }) => name);
    const ran = (join, minute) => {
      const run = job(joinPlan(join), {
        id: `run_${minute}`,
        sql,
        statistics: { creationTime: START + minute * MINUTE },
      });
      return send('bqopt/plan', { sources: [{ name: 'job', text: JSON.stringify(run) }] });
    };
    const { place } = await placeIn(sql, 3);
    assert.deepEqual(await namesAt(place), ['split']);
    assert.deepEqual(await namesAt({ ...place, isSkewed: true }), ['hot-keys', 'split']);
    await ran({ spilled: 40 * GIB }, 1);
    assert.deepEqual(await namesAt(place), ['split']);
    await ran({ spilled: 40 * GIB, compute: [1000, 50_000] }, 2);
    assert.deepEqual(outlineOf(await (await placeIn(sql, 3)).actions())[0], ['quickfix', 'hot-keys', true]);
  });
});
