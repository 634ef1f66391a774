import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { job } from '../jobs/synthetic';
import { DBT_FILES, writeFiles } from '../models/project';
import { CORRELATED, EITHER, NO_GAIN, KEYED, NOT_IN, RANGE, REGEX, UNTYPED } from '../service/joins';

const { bin } = JSON.parse(readFileSync('package.json', 'utf8'));
const bqopt = (args, input) => spawnSync(process.execPath, [bin.bqopt, ...args.split(' ')], { input, encoding: 'utf8' });
const rewrite = (sql, flags = '') => bqopt(`rewrite - --tables examples/tables ${flags}`.trim(), sql);
const listOf = (sql, flags = '') => JSON.parse(rewrite(sql, `--list --format json ${flags}`).stdout);
const script = (...statements) => statements.map((statement) => `${statement};\n`).join('');

describe('bqopt rewrite', () => {
  let folder;
  beforeEach(() => (folder = mkdtempSync(path.join(tmpdir(), 'bqopt-'))));
  afterEach(() => rmSync(folder, { recursive: true }));

  it('prints the whole file with its first join that has a rewrite, and says why on standard error', () => {
    const { status, stdout, stderr } = rewrite(script(REGEX, KEYED, RANGE, EITHER));
    assert.deepEqual([status, stdout], [0, script(REGEX, KEYED, rewrite(RANGE).stdout, EITHER)]);
    assert.match(stdout, /bqopt_/);
    assert.match(stderr, /^-:7: .* \[bins\]\n( {2}.+\.\n){2,3}-:11: also: either-key applies too. Apply it with --line 11.\n$/);
  });

  for (const page of ['README.md', 'docs/rewrites.md', 'docs/splitting.md'])
    it(`prints what the opening example of ${page} shows, with the command that it shows`, () => {
      const text = readFileSync(page, 'utf8');
      const [before, after] = [...text.matchAll(/```sql\n([^]*?)```/g)].map(([, sql]) => sql);
      const [, command, flags] = /bqopt (rewrite|split) \w+\.sql (--tables [\w/]+)/.exec(text);
      const { stdout } = bqopt(`${command} - ${flags}`, before);
      // An ellipsis stands for lines that the page leaves out.
      const excerpts = after.split('…\n');
      if (excerpts.length === 1) assert.equal(stdout, after);
      else for (const excerpt of excerpts) assert.ok(stdout.includes(excerpt), excerpt);
    });

  it('takes a rewrite that fits any grouped join only where there is no other', () => {
    const grouped = 'SELECT a.k, COUNT(*) AS n FROM d.a AS a JOIN d.b AS b ON a.k = b.k GROUP BY a.k';
    assert.match(rewrite(script(grouped, RANGE)).stderr, /^.*\[bins\]/);
    assert.match(rewrite(grouped).stderr, /^.*\[aggregate-first\]/);
    const { status, stderr } = rewrite(grouped.replace('b.k', 'b.k AND a.x BETWEEN b.lo AND b.hi'));
    assert.deepEqual([status, /bins needs a type/.test(stderr)], [1, true]);
  });

  it('tries only a few places after the one that it takes, however far down that is', () => {
    const chain = (count, column) =>
      Array.from(
        { length: count },
        (_, index) => `\nJOIN d.b AS ${column}${index} ON s.${column} BETWEEN ${column}${index}.lo AND ${column}${index}.hi`,
      ).join('');
    const sql = `SELECT s.id FROM d.a AS s${chain(30, 'untyped')}${chain(30, 'typed')}`;
    for (const flags of ['', '--use bins ']) {
      const { status, stderr } = rewrite(sql, `${flags}--type s.typed=INT64`);
      const lines = [...stderr.matchAll(/^-:(\d+):/gm)].map(([, line]) => Number(line));
      assert.deepEqual([status, lines[0], Math.max(...lines)], [0, 32, flags ? 32 : 41]);
    }
    assert.equal(listOf(sql, '--use bins').length, 60);
  });

  it('names no --line that would take the same join again', () => {
    assert.match(
      rewrite(script(RANGE, RANGE).replaceAll('\n', ' ')).stderr,
      /also: bins applies too. Apply it by rewriting the output/,
    );
  });

  it('rewrites an unmarked join in any branch of a template', () => {
    const sql = `SELECT a.id FROM d.a AS a {% if x %}{% elif y %}
JOIN d.b AS b ON a.k = b.k AND UNIX_DATE(a.x) BETWEEN UNIX_DATE(b.lo) AND UNIX_DATE(b.hi) {% else %}{% endif %}`;
    assert.match(rewrite(sql, '--use bins').stdout, /\{% elif y %\}[^]*bqopt_bin[^]*\{% else %\}\{% endif %\}$/);
  });

  it('takes a range join before an earlier rewrite that fixes only a hint', () => {
    const scans = 'SELECT x FROM d.t WHERE x > 1 UNION ALL SELECT y FROM d.t';
    assert.match(rewrite(script(scans, RANGE)).stderr, /\[bins\]/);
    assert.match(rewrite(scans).stderr, /\[one-pass\]/);
  });

  it('takes the join on or around a line', () => {
    const expected = script(EITHER, `CREATE TABLE d.t AS\n${RANGE}`);
    const outputs = new Set([4, 5, 7, 8].map((line) => rewrite(expected, `--line ${line}`).stdout));
    assert.equal(outputs.size, 1);
    assert.ok([...outputs][0].startsWith(script(EITHER)) && [...outputs][0].includes('bqopt_'));
  });

  it('finds a correlated subquery, which is no join', () => {
    for (const flags of ['', '--line 1', '--line 7'])
      assert.deepEqual(
        listOf(CORRELATED, flags).map(({ name }) => name),
        ['as-of'],
      );
  });

  it('keeps line ends, and reads any encoding that has a byte-order mark', () => {
    const text = `-- é\n${RANGE}\n`;
    const expected = rewrite(text).stdout.replaceAll('\n', '\r\n');
    for (const encoding of ['utf8', 'utf16le'])
      assert.equal(rewrite(Buffer.from(`\ufeff${text.replaceAll('\n', '\r\n')}`, encoding)).stdout, expected);
    const { status, stdout } = rewrite(Buffer.from(text, 'latin1'));
    assert.deepEqual([status, stdout], [2, '']);
  });

  it('names the flags that an unknown type needs, and takes them', () => {
    const { status, stdout, stderr } = rewrite(UNTYPED);
    assert.deepEqual([status, stdout], [1, '']);
    const [flag] = /--type \S+=/.exec(stderr);
    const typed = rewrite(UNTYPED, `${flag}INT64`);
    assert.match(typed.stdout, /bqopt_/);
    assert.equal(rewrite(UNTYPED, '--type ADDRESS=integer').stdout, typed.stdout);
    assert.match(rewrite(UNTYPED, '--type address=timestamp').stdout, /UNIX_MICROS/);
  });

  it('names at once the types that it would ask for in turn', () => {
    const sql = 'SELECT a.k, SUM(b.weight) AS weight, SUM(b.price) AS price FROM d.a AS a JOIN d.b AS b USING (k) GROUP BY a.k';
    const flags = rewrite(sql).stderr.match(/--type \S+=TYPE/g);
    assert.deepEqual(flags, ['--type b.weight=TYPE', '--type b.price=TYPE']);
    assert.equal(rewrite(sql, flags.join(' ').replaceAll('TYPE', 'INT64')).status, 0);
  });

  it('falls back on a safe fix, and says which join it passed over', () => {
    const { status, stdout, stderr } = rewrite(script(UNTYPED, NOT_IN, REGEX));
    assert.deepEqual([status, stdout], [0, script(UNTYPED, NOT_IN, "SELECT name FROM d.t WHERE STARTS_WITH(name, 'a')")]);
    for (const notes of [stderr, rewrite(script(UNTYPED, RANGE), '--use bins').stderr])
      assert.match(notes, /^-:3: also: bins needs a type/m);
  });

  it('takes a fix that assumes something only by name, and states the assumption', () => {
    const [refused, taken] = [rewrite(NOT_IN), rewrite(NOT_IN, '--use not-exists')];
    assert.deepEqual([refused.status, refused.stdout, taken.status], [1, '', 0]);
    assert.match(refused.stderr, /--use not-exists/);
    assert.match(taken.stdout, /NOT EXISTS/);
    assert.match(taken.stderr, /Assumes: .*NULL/);
  });

  it('takes one that gains nothing only by name', () => {
    const [refused, taken] = [rewrite(NO_GAIN), rewrite(NO_GAIN, '--use bins')];
    assert.deepEqual([refused.status, taken.status], [1, 0]);
    assert.match(refused.stderr, /bins gains nothing here.*one row for each key.*--use bins/);
    assert.match(taken.stderr, /Not recommended: /);
    assert.match(listOf(NO_GAIN)[0].whyNoGain, /one row for each key/);
  });

  it('takes the split and hot-keys only by name', () => {
    const { status, stderr } = rewrite(KEYED);
    assert.equal(status, 1);
    assert.match(stderr, /--use split/);
    assert.deepEqual(
      listOf(KEYED).map(({ name }) => name),
      ['split'],
    );
    assert.equal(rewrite(KEYED, '--use split').stdout, bqopt('split - --tables examples/tables', KEYED).stdout);
    assert.match(rewrite(KEYED, '--use hot-keys').stdout, /bqopt_/);
  });

  it('lists all that apply, best first at each place, and each can be taken as listed', () => {
    const sql = script(NOT_IN, RANGE, UNTYPED);
    const entries = listOf(sql);
    assert.deepEqual(
      entries.map(({ name, line, assumes, needsType }) => [name, line, assumes.length, needsType !== undefined]),
      [
        ['not-exists', 1, 1, false],
        ['bins', 4, 0, false],
        ['split', 4, 0, false],
        ['bins', 8, 0, true],
        ['split', 8, 0, false],
      ],
    );
    assert.deepEqual(Object.keys(entries[1]), ['name', 'line', 'title', 'assumes']);
    for (const { name, line, needsType } of entries)
      assert.equal(rewrite(sql, `--use ${name} --line ${line}`).status, needsType ? 1 : 0);
    assert.match(rewrite(sql, '--list').stdout, /^ Line {2}Name +Rewrite\n +1 {2}not-exists[^]*Assumes[^]*Needs --type/);
    assert.deepEqual(listOf('SELECT 1'), []);
  });

  for (const [sql, flags, status, message] of [
    ['SELECT 1', '', 1, /^-: not rewritten: No rewrite applies/],
    [RANGE, '--use either-key', 1, /nothing for either-key/],
    [RANGE, '--use either-key --line 3', 1, /either-key does not fix this expensive-join finding, but bins does.*--use bins/],
    [
      'SELECT DISTINCT * FROM t JOIN u USING (k)',
      '--use one-pass --line 1',
      1,
      /late-deduplication finding, so .* by hand\. This/,
    ],
    ['\nSELECT a::int FROM t JOIN u ON x', '', 1, /^-:2: .*\[unread-statement\]/],
    [RANGE.replace('s.ip', 's.ip + RAND()'), '', 1, /^-:3: not rewritten: bins: .*RAND.*\[unrepeatable\]/],
    [`-- Head.\n\n${RANGE}`, '--line 1', 1, /^-:1: not rewritten: No statement is on this line/],
    [RANGE, '--use bin', 2, /No rewrite is named `bin`.* bins/],
    [RANGE, '--line 9', 2, /only 4 lines/],
    [RANGE, '--format json', 2, /works only with --list/],
    [UNTYPED, '--type address', 2, /COLUMN=TYPE/],
    [UNTYPED, '--type address=NUMBER', 2, /`NUMBER` is not a type.*INT64/],
    [UNTYPED, '--type addres=INT64', 2, /`addres`, but the file has no such column/],
  ])
    it(`exits with ${status} and no output: ${message.source}`, () => {
      const outcome = rewrite(sql, flags);
      assert.deepEqual([outcome.status, outcome.stdout], [status, '']);
      assert.match(outcome.stderr, message);
    });

  it("rewrites a dbt model in place, with its refs and the types of their tables, and refuses another dialect's", () => {
    const model = `{{ config(materialized='view') }}\n${RANGE.replace(/shop\.(\w+)/g, "{{ ref('$1') }}")}\n`;
    const nodes = ['sessions', 'ip_ranges'].map((name) => [
      `model.acme.${name}`,
      { ...DBT_FILES['target/manifest.json'].nodes['model.acme.orders'], name, alias: name, config: {} },
    ]);
    const manifest = { metadata: { adapter_type: 'bigquery' }, nodes: Object.fromEntries(nodes) };
    writeFiles(folder, { ...DBT_FILES, 'models/located.sql': model, 'target/manifest.json': manifest });
    const run = () => bqopt(`rewrite ${path.join(folder, 'models/located.sql')} --tables examples/tables`);
    assert.match(run().stdout, /^\{\{ config[^]*ref\('ip_ranges'\)[^]*bqopt_/);
    writeFiles(folder, { 'target/manifest.json': { ...manifest, metadata: { adapter_type: 'postgres' } } });
    assert.match(run().stderr, /\[dialect\]/);
  });

  it('shows a new model on standard error, writes it only with --create, and never over a file', () => {
    const model = `WITH totals AS (SELECT k, SUM(x) AS x FROM \`d.t_*\` GROUP BY k)
SELECT k FROM totals JOIN {{ ref('orders') }} USING (k) WHERE x > (SELECT AVG(x) FROM totals)\n`;
    writeFiles(folder, { ...DBT_FILES, 'models/large.sql': model });
    const run = (flags = '') => bqopt(`rewrite ${path.join(folder, 'models/large.sql')} --use store-cte${flags}`);
    const read = (name) => readFileSync(path.join(folder, 'models', name), 'utf8');
    const shown = run();
    assert.equal(shown.stdout, model.replace(/\(SELECT k.*\)/, "(SELECT * FROM {{ ref('large__totals') }})"));
    assert.throws(() => read('large__totals.sql'), /ENOENT/);
    assert.equal(run(' --create').stdout, shown.stdout);
    assert.ok(shown.stderr.includes(`--create to write it:\n\n${read('large__totals.sql')}`));
    assert.match(run(' --create').stderr, /Created .*large__totals_2\.sql/);
    assert.equal(read('large.sql'), model);
  });

  it('rewrites a SQLX view in place', () => {
    const model = `config { type: "view" }\n\n${UNTYPED.replace(/net\.(\w+)/g, '${ref("$1")}')}\n`;
    writeFiles(folder, { 'workflow_settings.yaml': 'defaultProject: p', 'definitions/located.sqlx': model });
    const { stdout } = bqopt(`rewrite ${path.join(folder, 'definitions/located.sqlx')} --type address=INT64`);
    assert.match(stdout, /^config \{ type: "view" \}\n[^]*\$\{ref\("blocks"\)\}[^]*bqopt_/);
  });

  it('is the command that a finding and a plan name', () => {
    const sql = EITHER.replace('JOIN', 'LEFT JOIN');
    const message =
      'LEFT OUTER JOIN cannot be used without a condition that is an equality of fields from both sides of the join.';
    const failed = JSON.stringify(job([], { sql, error: { reason: 'invalidQuery', message } }));
    assert.match(bqopt('lint -', sql).stdout, /`bqopt rewrite --use either-key`/);
    assert.match(bqopt('plan -', failed).stdout, /bqopt rewrite FILE --line 3 --use either-key$/m);
    assert.match(JSON.parse(bqopt('plan - --format json', failed).stdout).findings[0].rewriteCommand, /--use either-key$/);
  });

  it('is never applied by bqopt fix', () => {
    const { status, stdout } = bqopt('fix - --tables examples/tables', script(RANGE, EITHER));
    assert.deepEqual([status, stdout], [0, '']);
  });
});
