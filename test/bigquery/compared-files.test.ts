import assert from 'node:assert/strict';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { JOIN_REWRITES } from '../../src/rewrites';
import { readScript } from '../../src/semantics/script';
import { Optimizer } from '../../src/service/optimizer';
import { GIB } from '../jobs/synthetic';
import { DBT_FILES, manifest, writeFiles } from '../models/project';
import { answerComparison, dryRun, eachWithFake, failure, NEVER, NO_GOOGLE_SETTINGS, until } from './fake';

const query = (points, ranges) => `SELECT p.id, r.name\nFROM ${points} AS p\nJOIN ${ranges} AS r ON p.x BETWEEN r.low AND r.high`;
const PLAIN = query('shop.points', 'shop.ranges');
const MODEL = `{{ config(materialized='table') }}\n${query("{{ ref('points') }}", "{{ ref('ranges') }}")}\n`;

function dbtFiles(compiled = PLAIN, config = {}, model = MODEL) {
  const built = manifest(config);
  Object.assign(built.nodes['model.acme.regions'], { raw_code: model.trim(), compiled_code: compiled });
  return {
    ...DBT_FILES,
    'models/regions.sql': model,
    'target/manifest.json': built,
    'target/compiled/acme/models/regions.sql': compiled,
  };
}

describe("Comparing a file's rewrite", () => {
  const environment = process.env;
  let fake, folder, optimizer;
  eachWithFake((started) => {
    fake = started;
    answerComparison(fake);
    // With none of these, a loopback endpoint gets a stub login.
    process.env = { ...environment, ...NO_GOOGLE_SETTINGS };
    folder = mkdtempSync(path.join(tmpdir(), 'bqopt-'));
    optimizer = new Optimizer();
    optimizer.connect({ project: 'example-project', endpoint: fake.endpoint });
  });
  afterEach(() => {
    process.env = environment;
    rmSync(folder, { recursive: true });
  });

  async function binned(files, name = 'models/regions.sql', change = (text) => text) {
    writeFiles(folder, files);
    const file = await optimizer.read(path.join(folder, name));
    file.update(change(file.text));
    const types = { x: 'INT64', low: 'INT64', high: 'INT64' };
    const [{ offset, edit }] = file.rewrites({ name: 'bins', types }).offers;
    const rewrite = { name: 'bins', offset, edit, types };
    return { estimate: () => file.comparisons.estimate(rewrite, NEVER), offer: () => file.comparisons.offer(rewrite, NEVER) };
  }
  const plain = () => binned({ 'plain.sql': `INSERT shop.out ${PLAIN}` }, 'plain.sql');

  it('dry-runs the query of both forms, and says which BigQuery rejects', async () => {
    fake.onDryRun = (sql) => (sql === PLAIN ? failure(400, 'invalidQuery', 'No at [1:1]') : dryRun(1024 * GIB));
    assert.deepEqual(await (await plain()).estimate(), [
      { label: 'BigQuery rejects it: No', bytes: undefined, isRejected: true },
      { label: '1 TiB ($6.25)', bytes: 1024 * GIB, isRejected: false },
    ]);
    assert.equal(fake.started.size, 0);
  });

  for (const [name, statement] of [
    ['merge-range', 'MERGE d.t USING (SELECT * FROM d.s) AS s ON t.id = s.id AND t.day = s.day WHEN MATCHED THEN DELETE'],
    ['filter-variable', 'DELETE d.t WHERE day IN (SELECT day FROM d.s)'],
  ]) {
    it(`sends nothing of ${name}, and says why`, async () => {
      writeFiles(folder, { 'load.sql': `CREATE TABLE d.t (id INT64, day DATE) PARTITION BY day;\n${statement}` });
      const file = await optimizer.read(path.join(folder, 'load.sql'));
      const [offer] = file.rewrites({ name }).offers;
      fake.onDryRun = () => assert.fail('It was sent.');
      await assert.rejects(file.comparisons.estimate(offer, NEVER), /^\w*Error: This rewrite/);
      await assert.rejects(file.comparisons.offer(offer, NEVER), /^\w*Error: This rewrite/);
      assert.equal(fake.started.size, 0);
    });
  }

  it("rewrites a dbt model's compiled SQL as it would a plain file, after the model's header", async () => {
    const header = 'CREATE TEMP FUNCTION same(n INT64) AS (n)';
    const compiled = PLAIN.replace('p.id', 'same(p.id)');
    const { setUp, original, rewrite, caveats } = await (await binned(dbtFiles(compiled, { sql_header: `${header};` }))).offer();
    const expected = await (await plain()).offer();
    assert.deepEqual(
      [...setUp, original, rewrite].map(({ sql }) => sql.replace('same(p.id)', 'p.id')),
      [header, expected.original.sql, expected.rewrite.sql],
    );
    assert.match(caveats.join(), /compiled query.*hooks are not run\.$/);
  });

  it('says that the other branches of a model are not compared', async () => {
    const model = `${MODEL}{% if is_incremental() %} WHERE p.id > 7 {% endif %}`;
    const { caveats } = await (await binned(dbtFiles(PLAIN, {}, model))).offer();
    assert.match(caveats.join(), /Only the branches that the model was compiled with/);
  });

  it("runs a SQLX model's compiled query with its variables, and none of its other operations", async () => {
    const action = {
      type: 'table',
      target: { database: 'example-project', schema: 'shop', name: 'named' },
      fileName: 'definitions/named.sqlx',
      query: `${PLAIN} WHERE p.id > since`,
      preOps: ['DECLARE since INT64 DEFAULT 1', 'DELETE shop.log WHERE TRUE'],
      postOps: ['DROP TABLE shop.log'],
    };
    const source = `config { type: "table" }\npre_operations { ${action.preOps.join('; ')} }\n${query('${ref("points")}', '${ref("ranges")}')} WHERE p.id > since`;
    const files = {
      'workflow_settings.yaml': 'defaultProject: example-project',
      [action.fileName]: source,
      'compiled.json': { projectConfig: {}, tables: [action] },
    };
    const { setUp, rewrite } = await (await binned(files, action.fileName)).offer();
    assert.deepEqual(
      setUp.map(({ sql }) => sql),
      [action.preOps[0]],
    );
    assert.match(rewrite.sql, /shop\.ranges[^]*GENERATE_ARRAY[^]*p\.id > since/);
  });

  it('sends nothing of a model that is not compiled, has changed since, or compiles to other joins', async () => {
    const uncompiled = { 'dbt_project.yml': DBT_FILES['dbt_project.yml'], 'models/regions.sql': MODEL };
    for (const [files, reason, change] of [
      [uncompiled, /only a model's compiled SQL\. Run `dbt compile`/],
      [dbtFiles(), /source is newer.*run `dbt compile`/, (text) => `${text} WHERE TRUE`],
      [dbtFiles(`${PLAIN} UNION ALL ${PLAIN}`), /turns this join into several joins/],
    ]) {
      optimizer.rereadProjects();
      await assert.rejects((await binned(files, undefined, change)).offer(), reason);
    }
    assert.deepEqual(fake.requests, []);
  });

  for (const [name, { doc }] of Object.entries(JOIN_REWRITES)) {
    it(`can compare each example of ${name}, in a MERGE source too`, async () => {
      await optimizer.loadTables('examples/tables', 'throw');
      for (const example of doc.examples) {
        const rows = example.trim().replace(/;$/, '');
        for (const sql of [rows, `MERGE shop.out USING (\n${rows}\n) ON FALSE WHEN NOT MATCHED THEN INSERT ROW`]) {
          writeFiles(folder, { 'example.sql': sql });
          const file = await optimizer.read(path.join(folder, 'example.sql'));
          const [{ offset, edit }] = file.rewrites({ name }).offers;
          const { original, rewrite } = await file.comparisons.offer({ name, offset, edit }, NEVER);
          const [was, is] = [original, rewrite].map((form) => readScript(form.sql).units.map(({ statement }) => statement));
          assert.deepEqual(
            [...was, ...is].map(({ temporary }) => temporary),
            [true, true],
            sql,
          );
          assert.notEqual(rewrite.sql.replace(/.*/, ''), original.sql.replace(/.*/, ''));
        }
      }
    });
  }

  it('cancels the running job on disconnecting, and still gives a result', async () => {
    const usual = fake.onRun;
    fake.onRun = (sql) => (sql.includes('_original') ? undefined : usual(sql));
    const comparing = optimizer.compareRewrite(await (await plain()).offer(), () => {}, NEVER);
    const running = await until(() => [...fake.started.values()].find(({ end }) => !end));
    await optimizer.disconnect();
    assert.ok(running.isCancelled);
    assert.equal((await comparing).verdict.title, 'The rewrite ran, and the original was cancelled');
  });
});
