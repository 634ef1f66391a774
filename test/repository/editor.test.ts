import assert from 'node:assert/strict';
import { once } from 'node:events';
import { renameSync, rmSync } from 'node:fs';
import { DEFAULT_PRICES } from '../../src/format/prices';
import { Optimizer } from '../../src/service/optimizer';
import { eachWithRepository, ORDERS } from './repository';

describe('Findings in an open file', () => {
  const { write, pathOf } = eachWithRepository();
  let optimizer;
  const after = async (change) => {
    const changed = once(optimizer, 'changed');
    const result = change();
    await changed;
    return result;
  };
  const opened = (file, text) => after(() => optimizer.open(text, pathOf(file)));
  /** The pause in typing does not keep the process alive, and the test's own timeout does. */
  const expect = async (file, rules) => {
    while (
      file
        .lint()
        .map(({ rule }) => rule)
        .join() !== rules
    )
      await once(optimizer, 'changed');
  };
  beforeEach(() => (optimizer = new Optimizer({ prices: DEFAULT_PRICES, parameters: {}, root: pathOf('.') })));

  it('follow unsaved edits to the DDL, until it is closed', async () => {
    write({ 'ddl/orders.sql': ORDERS, 'ddl/new.sql': '' });
    const reader = await opened('queries/q.sql', 'SELECT id FROM shop.orders');
    assert.equal(reader.lint()[0].rule, 'missing-partition-filter');
    const ddl = await opened('ddl/orders.sql', ORDERS);
    ddl.update(ORDERS.replace('PARTITION BY day', ''));
    await expect(reader, '');
    optimizer.close(ddl);
    await expect(reader, 'missing-partition-filter');

    reader.update('SELECT id FROM shop.returns');
    await expect(reader, '');
    (await opened('ddl/new.sql', '')).update(ORDERS.replace('orders', 'returns'));
    await expect(reader, 'missing-partition-filter');
  });

  it('follow unsaved edits to the filters in other files', async () => {
    const picking = (kind) => `SELECT id FROM shop.events WHERE kind = '${kind}'`;
    write({ 'a.sql': picking('a'), 'b.sql': picking('b') });
    const table = await opened('table.sql', 'CREATE TABLE shop.events AS SELECT id, kind FROM shop.raw');
    await expect(table, 'unclustered-table');
    const other = await opened('b.sql', picking('b'));
    other.update(picking('a'));
    await expect(table, '');
    other.update('SELECT id FROM shop.raw WHERE _PARTITIONDATE = @day');
    await expect(table, 'missing-partition-filter');
  });

  it('use what was saved in the DDL, once it is closed', async () => {
    write({ 'orders.sql': ORDERS });
    const reader = await opened('q.sql', 'SELECT id FROM shop.orders');
    assert.equal(reader.lint()[0].rule, 'missing-partition-filter');
    const ddl = await opened('orders.sql', ORDERS);
    ddl.update(ORDERS.replace('PARTITION BY day', ''));
    write({ 'orders.sql': ddl.text });
    optimizer.close(ddl);
    assert.equal(optimizer.session.projects.followEdits(), true);
    assert.deepEqual(reader.lint(), []);
  });

  it('follow an edit to DDL that nothing had asked for yet', async () => {
    write({ 'orders.sql': ORDERS.replace('PARTITION BY day', '') });
    const reader = await opened('q.sql', 'SELECT id FROM shop.other');
    assert.deepEqual(reader.lint(), []);
    (await opened('orders.sql', '')).update(ORDERS);
    assert.equal(optimizer.session.projects.followEdits(), false);
    reader.update('SELECT id FROM shop.orders');
    assert.equal(reader.lint()[0].rule, 'missing-partition-filter');
  });

  it("follow unsaved edits to a model's config", async () => {
    const model = "{{ config(materialized='table') }} SELECT 1";
    write({ 'dbt_project.yml': 'name: acme', 'models/a.sql': model });
    const reader = await opened('models/b.sql', "SELECT id FROM {{ ref('a') }} WHERE EXTRACT(MONTH FROM day) = 3");
    assert.deepEqual(reader.lint(), []);
    (await opened('models/a.sql', model)).update(model.replace(')', ", partition_by={'field': 'day'})"));
    await expect(reader, 'unprunable-filter');
  });

  it("follow an edit to the model's own table, and keep what is known of the other models", async () => {
    const model = "{{ config(materialized='incremental') }} SELECT id FROM {{ ref('a') }} JOIN {{ this }} USING (id)";
    write({ 'dbt_project.yml': 'name: acme', 'models/a.sql': 'SELECT 1 AS id', 'models/b.sql': model });
    const file = await opened('models/b.sql', model);
    const aboutItself = () => file.hoverAt(file.text.indexOf('this')).markdown;
    assert.doesNotMatch(aboutItself(), /Clustered/);
    const other = file.source.catalog.model('a');
    await after(() => file.update(model.replace(')', ", cluster_by='id')")));
    assert.match(aboutItself(), /Clustered by id/);
    assert.ok(other);
    assert.equal(file.source.catalog.model('a'), other);
  });

  it('follow files that are made, renamed and deleted', async () => {
    const reader = await opened('q.sql', 'SELECT id FROM shop.orders');
    const sourceAfter = async (change) => {
      change();
      await after(() => optimizer.rereadProjects());
      return /From (\w+)/.exec(reader.hoverAt(20)?.markdown)?.[1];
    };
    assert.equal(await sourceAfter(() => write({ 'a.sql': ORDERS })), 'a');
    assert.equal(await sourceAfter(() => renameSync(pathOf('a.sql'), pathOf('b.sql'))), 'b');
    assert.equal(await sourceAfter(() => rmSync(pathOf('b.sql'))), undefined);
  });
});
