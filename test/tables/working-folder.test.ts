import assert from 'node:assert/strict';
import path from 'node:path';
import { writeFiles } from '../models/project';
import { ORDERS } from '../repository/repository';
import { bqoptIn, eachInFolder, resource } from './folder';

describe('The working folder', () => {
  let folder;
  eachInFolder((made) => (folder = made));
  const SAVED = { 'bqopt-tables/d.json': resource('d.t', { numRows: '9000000000', numBytes: '72000000000' }) };
  const SORT = 'SELECT id FROM d.t ORDER BY id';

  it('is the repository where nothing marks one, for a file as for its folder', async () => {
    writeFiles(folder, { 'ddl/orders.sql': ORDERS, 'reports/a.sql': 'SELECT id FROM shop.orders' });
    for (const given of ['.', 'reports', 'reports/a.sql'])
      assert.match((await bqoptIn(folder, 'lint', given)).out, /missing-partition-filter/, given);
  });

  it('does not hide the DDL beside a file, even if another of its folders disagrees', async () => {
    const other = 'CREATE TABLE shop.orders (id INT64) CLUSTER BY id';
    writeFiles(folder, { 'own/orders.sql': ORDERS, 'own/a.sql': 'SELECT id FROM shop.orders', 'other/orders.sql': other });
    for (const from of ['.', 'own', 'other'])
      for (const given of ['own', 'own/a.sql']) {
        const { out } = await bqoptIn(path.join(folder, from), 'lint', path.join(folder, given));
        assert.match(out, /missing-partition-filter/, `${given} from ${from}`);
      }
  });

  it('leaves a file in a folder of views a view', async () => {
    writeFiles(folder, { 'views/orders.sql': ORDERS, 'views/a.sql': 'SELECT id FROM shop.orders' });
    for (const from of ['.', 'views'])
      assert.equal((await bqoptIn(path.join(folder, from), 'lint', path.join(folder, 'views/a.sql'))).out, '', from);
  });

  it("has its repository's pulled metadata, and says so when that is used", async () => {
    writeFiles(folder, { ...SAVED, '.git/HEAD': '', 'sql/a.sql': SORT, 'sql/b.sql': 'SELECT 1 FROM d.other' });
    const run = (...args) => bqoptIn(path.join(folder, 'sql'), 'lint', ...args);
    const { out, err } = await run('a.sql');
    assert.match(out, /9B rows/);
    assert.match(err, /Using the table metadata in \.\..bqopt-tables\./);
    for (const args of [['b.sql'], ['a.sql', '--tables', '../bqopt-tables']])
      assert.doesNotMatch((await run(...args)).err, /Using/);
  });

  it('has no pulled metadata from above its repository', async () => {
    writeFiles(folder, { ...SAVED, 'own/.git/HEAD': '', 'own/a.sql': SORT, 'loose/a.sql': SORT });
    for (const name of ['own', 'loose']) assert.equal((await bqoptIn(path.join(folder, name), 'lint', 'a.sql')).out, '');
  });
});
