import assert from 'node:assert/strict';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { pathToFileURL } from 'node:url';
import { DEFAULT_PRICES } from '../../src/format/prices';
import { until } from '../bigquery/fake';
import { GIB, job, joinPlan, ORDERS_SQL } from '../jobs/synthetic';
import { startServer } from './start';

const DBT_SQL = `/* {"app": "dbt", "node_id": "model.acme.regions"} */
create or replace table \`example-project\`.marts.regions as (
${ORDERS_SQL}
)`;
const DATAFORM_SQL = `create or replace table \`example-project.reports.by_region\` as (\n${ORDERS_SQL}\n)`;

describe('The plan of a last run, in the editor', () => {
  let folder, server;
  const sent = [];
  const write = (name, text) => {
    mkdirSync(path.dirname(path.join(folder, name)), { recursive: true });
    writeFileSync(path.join(folder, name), text);
    return pathToFileURL(path.join(folder, name)).href;
  };
  async function show(uri, text) {
    await server.open(uri, text);
    await server.connection.sendNotification('bqopt/visible', { uris: [uri] });
  }
  async function plansAt(uri, version) {
    const last = () => sent.findLast((each) => each.uri === uri && each.version === version);
    await until(last);
    return last().plans;
  }
  const labelsOf = ([{ labels }]) => Object.fromEntries(labels.map(({ range, text }) => [range.start.line + 1, text]));

  before(async () => {
    folder = mkdtempSync(path.join(tmpdir(), 'bqopt-'));
    server = await startServer();
    server.connection.onNotification('bqopt/inlinePlans', (plans) => sent.push(plans));
    const stages = joinPlan({ spilled: 6 * GIB, name: 'S02: Join+ [x](command:y)' });
    const jobs = Object.entries({ plain: ORDERS_SQL, dbt: DBT_SQL, dataform: DATAFORM_SQL }).map(([id, sql]) =>
      job(stages, { id, sql }),
    );
    await server.connection.sendRequest('bqopt/plan', { sources: [{ name: 'jobs', text: JSON.stringify(jobs) }] });
  });
  after(() => {
    server.stop();
    rmSync(folder, { recursive: true });
  });

  it('has figures, tints and stages on the lines of the file, and a hover in which names stay text', async () => {
    await show('untitled:own', `SELECT 1;\r\n-- By region\r\n${ORDERS_SQL.replace(' ON ', '\n  on ').replaceAll('\n', '\r\n')}`);
    const plans = await plansAt('untitled:own', 1);
    assert.equal(labelsOf(plans)[4], 'scan 18% · 200M → 200M rows');
    assert.match(labelsOf(plans)[5], /^join 59% of slot time · 240M → 200M rows · 6 GiB spilled \| scan 12%/);
    const [{ run, operations, tints, labels }] = plans;
    assert.deepEqual([run, operations[0].lines, operations[0].stages], ['plain', [5, 6], [2]]);
    assert.deepEqual(
      tints.filter(({ tint }) => tint === 'hottest').map(({ line }) => line),
      [5, 6],
    );
    assert.ok(labels[0].hover.includes(String.raw`- S02\: Join\+ \[x\]\(command\:y\)`));
    assert.match(labels[0].hover.replaceAll('\\', ''), /last run, on Jan 5, 2026, 09:00 UTC\. That job ran exactly this SQL/);
  });

  it('tells two views apart by the metadata of the folder', async () => {
    const sql = 'SELECT 1 FROM shop.buyers AS b\nJOIN shop.recent AS r ON r.who = b.who';
    const views = Object.entries({ recent: 'orders', buyers: 'customers' }).map(([tableId, table]) => ({
      tableReference: { projectId: 'example-project', datasetId: 'shop', tableId },
      type: 'VIEW',
      view: { query: `SELECT * FROM shop.${table}` },
    }));
    write('views/bqopt-tables/shop.json', JSON.stringify(views));
    const root = path.join(folder, 'views');
    await server.connection.sendNotification('bqopt/settings', { prices: DEFAULT_PRICES, parameters: {}, root });
    const text = JSON.stringify(job(joinPlan(), { id: 'views', sql }));
    await server.connection.sendRequest('bqopt/plan', { sources: [{ name: 'job', text }] });
    const uri = write('views/buyers.sql', sql);
    await show(uri, sql);
    // The metadata is read in the background.
    await until(() => sent.some((each) => each.uri === uri && each.plans[0]?.labels.some(({ text }) => text.includes('scan'))));
    const labels = labelsOf(await plansAt(uri, 1));
    assert.match(labels[1], /scan 12%/);
    assert.match(labels[2], /scan 18%/);
  });

  it('follows edits above and inside the statement, and goes when it no longer matches', async () => {
    const uri = 'untitled:edited';
    const joinLine = async (version) => (await plansAt(uri, version))[0]?.operations[0].lines;
    await show(uri, `SELECT 1;\n${ORDERS_SQL}`);
    assert.deepEqual(await joinLine(1), [4]);
    await server.type(uri, { line: 0, character: 8 }, ',\n  2');
    assert.deepEqual(await joinLine(2), [5]);
    await server.type(uri, { line: 4, character: 0 }, '-- Each has one.\n');
    assert.deepEqual(await joinLine(3), [6]);
    await server.type(uri, { line: 5, character: 0 }, 'LEFT ');
    assert.deepEqual(await plansAt(uri, 4), []);
  });

  it('sends nothing for a file that has no past run', async () => {
    await show('untitled:new', 'SELECT 1 FROM d.a JOIN d.b ON a.k < b.k');
    await server.nextMarks('untitled:new');
    await server.connection.sendRequest('textDocument/codeLens', { textDocument: { uri: 'untitled:new' } });
    assert.equal(sent.filter(({ uri }) => uri === 'untitled:new').length, 0);
  });

  const graph = { tables: [{ target: { schema: 'reports', name: 'by_region' }, fileName: 'definitions/by_region.sqlx' }] };
  for (const { run, name, head, table, project } of [
    {
      run: 'dbt',
      name: 'models/regions.sql',
      head: "{{ config(materialized='table') }}",
      table: (name) => `{{ ref('${name}') }}`,
      project: { 'dbt_project.yml': 'name: acme' },
    },
    {
      run: 'dataform',
      name: 'definitions/by_region.sqlx',
      head: 'config { type: "table" }',
      table: (name) => `\${ref("${name}")}`,
      project: { 'workflow_settings.yaml': '', 'compiled.json': JSON.stringify({ projectConfig: {}, ...graph }) },
    },
  ])
    it(`stands on a ${run} model, but for an operation that was changed`, async () => {
      const text = `${head}\n\n${ORDERS_SQL.replace(/shop\.(\w+)/g, (_, each) => table(each))}`;
      for (const [file, content] of Object.entries(project)) write(`${run}/${file}`, content);
      const uri = write(`${run}/${name}`, text);
      await show(uri, text);
      const plans = await plansAt(uri, 1);
      assert.equal(plans[0].run, run);
      assert.match(labelsOf(plans)[4], /^scan 18%/);
      assert.match(labelsOf(plans)[5], /^join 59%/);
      await server.type(uri, { line: 4, character: 0 }, 'JOIN shop.days AS d ON o.day = d.day\n');
      const edited = labelsOf(await plansAt(uri, 2));
      assert.deepEqual([edited[5], edited[6]], [undefined, labelsOf(plans)[5]]);
      await server.type(uri, { line: 5, character: 999 }, ' AND c.day = d.day');
      assert.match(labelsOf(await plansAt(uri, 3))[6], /^scan 12%/);
    });
});
