import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { loadCatalog } from '../../src/project/tables';
import { pullDatasets } from '../../src/service/pull';
import { eachWithFake, failure, NEVER } from '../bigquery/fake';
import { writeFiles } from '../models/project';
import { bqoptIn, eachInFolder, resource } from './folder';

describe('Pulling table metadata', () => {
  let folder, fake;
  eachWithFake((started) => (fake = started));
  eachInFolder((made) => (folder = made));
  const FILE = 'example-project.d.json';
  const add = (name, more) => (fake.tables[name] = resource(name, more));
  const addMany = (count) => Array.from({ length: count }, (_, index) => add(`d.t${index}`));
  const pull = (names = ['d'], signal = NEVER) => pullDatasets(fake.api(), names, folder, () => {}, signal);
  const saved = async (name) => (await loadCatalog(folder, assert.fail)).table(name.split('.'));
  const text = () => readFileSync(path.join(folder, FILE), 'utf8');
  const failWhen = (test, answer) => (fake.intercept = (request, usual) => (test(request) ? answer : usual()));
  const DENIED = failure(403, 'accessDenied', 'Access Denied: Table example-project:d.t');

  it('reads every page, eight tables at a time, and starts no job', async () => {
    addMany(40);
    fake.pageSize = 7;
    let [open, most] = [0, 0];
    fake.intercept = async (_, usual) => {
      most = Math.max(most, ++open);
      await sleep(20);
      open--;
      return usual();
    };
    assert.deepEqual(await pull(['d', 'example-project:d']), {
      saved: [`Saved 40 tables of example-project.d in ${path.join(folder, FILE)}.`],
      failures: [],
    });
    assert.ok(most > 1 && most <= 8, `${most} at once`);
    assert.deepEqual([fake.requests.length, fake.requests.filter(({ method }) => method !== 'GET')], [46, []]);
    assert.deepEqual([(await saved('d.t39')).rows, (await saved('d.t39')).columns[0].type], [10, 'INT64']);
  });

  it('saves no description, label or address', async () => {
    add('d.t', { description: 'private', labels: { private: '' }, externalDataConfiguration: { sourceUris: ['gs://private'] } });
    await pull();
    assert.doesNotMatch(text(), /private/);
  });

  it('reads a hundred of three thousand shards, the newest among them, and sizes the wildcard', async () => {
    for (let day = 0; day < 3000; day++) {
      const time = Date.UTC(2018, 0, 1 + day);
      const fields = [{ name: day === 2999 ? 'newest' : 'id', type: 'INTEGER' }];
      const date = new Date(time).toISOString().slice(0, 10).replaceAll('-', '');
      add(`d.hits_${date}`, { creationTime: String(time), numRows: String(day), schema: { fields } });
    }
    fake.pageSize = 1000;
    assert.match((await pull()).saved[0], /3,000 tables.*2,900 date shards is estimated/);
    const { rows, bytes, columns } = await saved('d.hits_*');
    assert.deepEqual([fake.requests.length, bytes, columns[0].name], [103, 240_000, 'newest']);
    assert.ok(Math.abs(rows / ((2999 * 3000) / 2) - 1) < 0.01);
    assert.equal((await saved('d.hits_2019*')).bytes, 365 * 80);
    assert.equal((await saved('d.hits_20180102')).bytes, undefined);
  });

  it('names a table that fails and keeps its earlier entry, and forgets one that is dropped', async () => {
    for (const name of ['d.t', 'd.dropped', 'd.grows']) add(name);
    await pull();
    delete fake.tables['d.dropped'];
    for (const name of ['d.t', 'd.grows']) add(name, { numRows: '99' });
    failWhen((request) => request.path.endsWith('/t'), DENIED);
    assert.match(
      (await pull()).failures.join(),
      /^Could not read example-project\.d\.t, which keeps its earlier metadata: Access/,
    );
    assert.deepEqual([(await saved('d.t')).rows, (await saved('d.grows')).rows, await saved('d.dropped')], [10, 99, undefined]);
  });

  for (const [name, test, answer] of [
    ['a later page fails', ({ query }) => query.pageToken, failure(503, 'backendError', 'Down')],
    ['the login expires', ({ path }) => path.endsWith('/t3'), failure(401, 'authError', 'Expired')],
    ['no table answers', ({ path }) => !path.endsWith('/tables'), failure(503, 'backendError', 'Down')],
    ['the list is empty', () => true, {}],
  ]) {
    it(`leaves the saved file as it is, and stops soon, when ${name}`, async () => {
      addMany(2);
      await pull();
      const before = text();
      addMany(300);
      failWhen(test, answer);
      assert.match((await pull()).failures.join(), /^Did not save example-project\.d: /);
      assert.deepEqual([text(), readdirSync(folder), fake.requests.length < 150], [before, [FILE], true]);
    });
  }

  it('names a table that expires during the pull, which is no failure', async () => {
    addMany(2);
    failWhen((request) => request.path.endsWith('/t1'), failure(404, 'notFound', 'Not found: Table example-project:d.t1'));
    const { saved: lines, failures } = await pull();
    assert.deepEqual([/^Saved 1 table .* Dropped in the meantime: t1\.$/.test(lines[0]), failures], [true, []]);
  });

  it('writes nothing once cancelled', async () => {
    addMany(50);
    const stop = new AbortController();
    fake.intercept = (request, usual) => (request.path.endsWith('/t9') && stop.abort(), usual());
    await assert.rejects(pull(['d'], stop.signal), { name: 'AbortError' });
    assert.deepEqual(readdirSync(folder), []);
  });

  it("does not replace a file of the user's that has the name", async () => {
    add('d.t');
    writeFiles(folder, { [FILE]: '[{"table_name":"t"}]' });
    assert.match((await pull()).failures[0], /contains something other than this dataset's tables/);
    assert.equal(text(), '[{"table_name":"t"}]');
  });

  it('makes file names that no file system confuses or rejects', async () => {
    const long = 'x'.repeat(1024);
    for (const dataset of ['sales', 'Sales', long]) add(`${dataset}.t`);
    assert.deepEqual((await pull(['sales', 'Sales', long, 'example.com:corp.sales'])).failures, []);
    assert.equal(new Set(readdirSync(folder).map((name) => /^[\w.-]{1,120}$/.exec(name)[0].toLowerCase())).size, 4);
    await assert.rejects(pull(['../up']), /is not a dataset/);
  });

  it('serves the next lint with no flag, and goes on past a dataset that is missing', async () => {
    add('d.t', { numRows: '9000000000', numBytes: '72000000000' });
    writeFiles(folder, { 'q.sql': 'SELECT id FROM d.t ORDER BY id' });
    assert.match((await bqoptIn(folder, 'lint', '.')).err, /skipped for 1 table.*\n.*bqopt tables pull d`/);
    const { code, err } = await bqoptIn(
      folder,
      'tables',
      'pull',
      'example-project.no',
      'example-project.d',
      '--endpoint',
      fake.endpoint,
    );
    assert.deepEqual([code, /Did not save example-project\.no: Not found/.test(err)], [2, true]);
    const after = await bqoptIn(folder, 'lint', '.');
    assert.deepEqual(
      [/large-sort/.test(after.out), after.err],
      [true, 'bqopt: Using the table metadata in bqopt-tables. Pull it again after a schema changes.\n1 finding in 1 file.\n'],
    );
  });
});
