import assert from 'node:assert/strict';
import { execFile, execSync } from 'node:child_process';
import { chmodSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import fc from 'fast-check';
import MarkdownIt from 'markdown-it';
import { load } from 'js-yaml';
import { place, prose, report } from '../../src/cli/markdown';
import { dryRun, eachWithFake, failure, NO_GOOGLE_SETTINGS } from '../bigquery/fake';
import { GIB } from '../jobs/synthetic';
import { writeFiles } from '../models/project';

const PROGRAM = path.resolve('dist/bqopt.js');
const WILDCARD = 'SELECT a FROM `d.events_*`';
const HINT = "SELECT page\nFROM shop.clicks\nWHERE REGEXP_CONTAINS(page, r'^/cart');\n";
const HOSTILE = '<img src=x> | @octocat [a](https://evil.example) www.evil.example **b** _c_ ~~d~~ #12 :tada: \\| &amp; $x$';

/** As a reader sees it. `prose` is all the text outside code, where GitHub looks for mentions and links. */
function rendered(markdown) {
  const tokens = new MarkdownIt({ html: true, linkify: true }).parse(markdown, {});
  const page = { headings: [], paragraphs: [], items: [], rows: [], prose: '', markup: [] };
  for (const [index, { type, children }] of tokens.entries()) {
    if (type === 'tr_open') page.rows.push([]);
    if (/^(html_block|fence|code_block|hr|blockquote_open|ordered_list_open)$/.test(type)) page.markup.push(type);
    if (type !== 'inline') continue;
    const [parent, grandparent] = [tokens[index - 1].type, tokens[index - 2]?.type];
    const list = { heading_open: page.headings, th_open: page.rows.at(-1), td_open: page.rows.at(-1) }[parent];
    (list ?? (grandparent === 'list_item_open' ? page.items : page.paragraphs)).push(
      children.map(({ content }) => content).join(''),
    );
    page.prose += `${children.map((child) => (child.type === 'text' ? child.content : ' ')).join('')}\n`;
    page.markup.push(...children.map((child) => child.type).filter((each) => !/^(text|code_inline)$/.test(each)));
  }
  return page;
}

function assertOnlyText({ prose, markup }, allowed = /^$/) {
  assert.deepEqual(
    markup.filter((type) => !allowed.test(type)),
    [],
  );
  assert.doesNotMatch(prose, /@\w|:\/\/|www\.\w|#\d|:\w+:/);
}

describe('--format markdown', () => {
  let folder, fake;
  eachWithFake((started) => (fake = started));
  beforeEach(() => (folder = mkdtempSync(path.join(tmpdir(), 'bqopt-'))));
  afterEach(() => rmSync(folder, { recursive: true }));

  function run(command, args, env = {}) {
    const options = { cwd: folder, env: { ...process.env, ...NO_GOOGLE_SETTINGS, ...env } };
    return new Promise((resolve) =>
      execFile(command, args, options, (error, out, err) => resolve({ code: error?.code ?? 0, out, err })),
    );
  }
  async function bqopt(...args) {
    const { code, out } = await run(process.execPath, [PROGRAM, ...args, '--format', 'markdown']);
    return { code, bytes: Buffer.byteLength(out), ...rendered(out) };
  }
  const estimate = (...args) => bqopt('estimate', '--project', 'example-project', '--endpoint', fake.endpoint, ...args);

  it('keeps any text as text, in a cell and in a list', () => {
    const pieces = [...'`|\\*_[]()<>&~$#!@:-+=. \n', '``', '1', 'a', 'www.', 'http://', 'b.com', '<b>', '&lt;', '\x1b'];
    const texts = fc.array(fc.constantFrom(...pieces), { maxLength: 14 }).map((some) => `${some.join('')}z`);
    const visible = (text) => text.replaceAll('\x1b', '').replace(/[\s`]/g, '');
    fc.assert(
      fc.property(texts, (text) => {
        const columns = [place, prose, () => 'last'].map((write) => ({ title: 'T', cell: (row) => write(row) }));
        const page = rendered(report([`- ${prose(text)}`], { columns, rows: [text], noun: 'row', describeRest: () => '' }, []));
        assertOnlyText(page);
        assert.deepEqual([...page.items, ...page.rows[1]].map(visible), [text, text, text, 'last'].map(visible));
      }),
      { numRuns: 5000 },
    );
  });

  describe('lint', () => {
    it('has totals, the worst first, and what failed or was not checked', async () => {
      writeFiles(folder, {
        'a.sql': `${HINT}SELECT a b c`,
        'b.sql': WILDCARD,
        'pg/.sqlfluff': 'dialect = postgres',
        'pg/c.sql': '',
      });
      const { code, headings, paragraphs, rows, items } = await bqopt('lint', '.', 'missing.sql');
      assert.deepEqual(
        [code, headings[0], paragraphs],
        [2, 'BigQuery Optimizer: 3 findings in 2 files, and 1 failure', ['1 warning and 2 hints.']],
      );
      assert.deepEqual(
        rows.map(([severity, where, , rule]) => `${severity} ${where} ${rule}`),
        [
          'Severity Place Rule',
          'Warning b.sql:1 unfiltered-wildcard',
          'Hint a.sql:3 simple-regex',
          'Hint a.sql:4 unread-statement',
        ],
      );
      assert.match(
        items.join('\n'),
        /^Cannot read missing\.sql: no such.*\n1 statement could not be parsed.*\nSkipped pg.c\.sql.*\na\.sql:4:/,
      );
    });

    it('tells a clean run from one that checked nothing', async () => {
      writeFiles(folder, { 'a.sql': 'SELECT 1' });
      const [clean, failed] = [await bqopt('lint', 'a.sql'), await bqopt('lint', 'b.sql')];
      assert.deepEqual([clean.code, clean.headings, clean.rows], [0, ['BigQuery Optimizer: no findings in 1 file'], []]);
      assert.deepEqual([failed.code, failed.headings[0]], [2, 'BigQuery Optimizer: nothing could be checked']);
    });

    it("keeps a file's name and its SQL as text", async () => {
      const name = process.platform === 'win32' ? '@a`b.sql' : '@a|`b`\n# <i>.sql';
      writeFiles(folder, { [name]: 'SELECT a FROM `d.<b>|@octocat[a](b)_*`' });
      const page = await bqopt('lint', '--unchecked', '.', HOSTILE);
      assertOnlyText(page);
      assert.deepEqual([page.rows.length, page.rows[1][1]], [2, `${name.replace('\n', ' ')}:1`]);
      assert.ok(page.rows[1][2].includes('d.<b>|@octocat[a](b)_*') && page.items[0].includes(HOSTILE), page.items[0]);
    });

    it('stays within the size of a comment, and counts what it leaves out', async () => {
      writeFiles(folder, { [`${'表'.repeat(70)}.sql`]: HINT.repeat(2000) + 'SELECT a b c;'.repeat(500), 'z.sql': WILDCARD });
      const missing = Array.from({ length: 300 }, (_, index) => `missing${index}.sql`);
      const { bytes, rows, paragraphs, items } = await bqopt('lint', '.', ...missing);
      assert.ok(bytes > 30_000 && bytes <= 32_000, `${bytes}`);
      const rest = (2501 - (rows.length - 1)).toLocaleString('en-US');
      assert.deepEqual([rows[1][0], paragraphs[0]], ['Warning', '1 warning and 2,500 hints.']);
      assert.match(paragraphs[1], new RegExp(`${rest} more findings. That is ${rest} hints, most often from simple-regex and`));
      const shown = items.filter((item) => item.startsWith('Cannot read')).length;
      assert.equal(items[shown], `And ${300 - shown} more, not shown.`);
    });
  });

  describe('estimate', () => {
    it('has the total, then what is rejected, over the limit, large, or not estimated', async () => {
      const sql = {
        small: 'SELECT 1',
        large: 'SELECT 2048',
        wrong: 'SELECT 1;\nSELECT nope',
        needy: 'SELECT @day',
        fair: 'SELECT 512',
      };
      writeFiles(folder, Object.fromEntries(Object.entries(sql).map(([name, text]) => [`${name}.sql`, text])));
      fake.onDryRun = (text) =>
        /nope/.test(text) ? failure(400, 'invalidQuery', `${HOSTILE} at [1:8]`) : dryRun(/\d+/.exec(text)[0] * GIB);
      const page = await estimate('.', '--max-bytes', '1TiB', '--allow-unknown');
      assertOnlyText(page, /^strong/);
      assert.deepEqual([page.code, page.headings[0]], [1, 'BigQuery cost: 5 files would read at least 2.5 TiB ($15.64)']);
      assert.match(page.paragraphs[0], /^BigQuery rejects 1 statement\. 1 file did not pass the limit of 1 TiB/);
      assert.deepEqual(page.rows.slice(1), [
        ['wrong.sql', 'at least 1 GiB', 'unknown', 'Rejected.'],
        ['large.sql', '2 TiB', '$12.50', 'Over the limit of 1 TiB.'],
        ['fair.sql', '512 GiB', '$3.13', ''],
        ['small.sql', '1 GiB', 'under $0.01', ''],
        ['needy.sql', 'unknown', 'unknown', ''],
      ]);
      assert.equal(page.items[0], `wrong.sql:2 BigQuery rejects it: ${HOSTILE}`);
      assert.match(page.items[1], /^needy\.sql:1 Not estimated: .*--parameter/);
    });

    it('never says that the files passed where BigQuery did not answer', async () => {
      writeFiles(folder, { 'a.sql': 'SELECT 1' });
      const { code, paragraphs, items } = await estimate(
        '.',
        '--max-bytes',
        '1TiB',
        '--allow-unknown',
        '--key-file',
        '/no/such/key.json',
      );
      assert.deepEqual(
        [code, /^This estimate is incomplete/.test(paragraphs[0]), /passed/.test(paragraphs[0])],
        [2, true, false],
      );
      assert.match(items[0], /^No credentials/);
    });

    it('sums the files that do not fit', async () => {
      writeFiles(
        folder,
        Object.fromEntries(Array.from({ length: 200 }, (_, index) => [`${'n'.repeat(180)}${index}.sql`, `SELECT ${index}`])),
      );
      const { bytes, rows, headings, paragraphs } = await estimate('.');
      const rest = 201 - rows.length;
      assert.ok(bytes <= 32_000 && /200 files would read 200 GiB/.test(headings[0]));
      assert.match(paragraphs.at(-1), new RegExp(`${rest} more files. They would read ${rest} GiB`));
    });
  });

  (process.platform === 'win32' ? describe.skip : describe)("the manual's workflows", () => {
    const manual = readFileSync('docs/ci.md', 'utf8');
    const [lintFlow, costFlow] = [...manual.matchAll(/```yaml\n([^]*?)```/g)].map(([, text]) => load(text));
    const read = (name) => readFileSync(path.join(folder, name), 'utf8');
    const script = (name, text) => (
      writeFiles(folder, { [name]: `#!/bin/sh\n${text}\n` }),
      chmodSync(path.join(folder, name), 0o755)
    );

    /** Runs the shell steps as GitHub does, and returns the names of those that failed. */
    async function runSteps({ jobs }) {
      const values = {
        'vars.BIGQUERY_PROJECT': 'example-project',
        'github.event.pull_request.number': '7',
        'github.token': 'stub',
      };
      const shared = {
        PATH: [path.join(folder, 'stubs'), path.join(folder, 'global/bin'), process.env.PATH].join(path.delimiter),
        GITHUB_STEP_SUMMARY: path.join(folder, 'summary.md'),
        npm_config_prefix: path.join(folder, 'global'),
        npm_config_cache: path.join(folder, 'cache'),
        npm_config_offline: 'true',
      };
      writeFileSync(shared.GITHUB_STEP_SUMMARY, '');
      const failed = [];
      for (const { name, run: lines, env = {}, if: condition } of Object.values(jobs)[0].steps) {
        if (!lines || (failed.length > 0 && condition !== '${{ !cancelled() }}')) continue;
        const own = Object.entries(env).map(([key, value]) => [key, values[value.slice(4, -3)]]);
        if ((await run('bash', ['-e', '-c', lines], { ...shared, ...Object.fromEntries(own) })).code !== 0) failed.push(name);
      }
      return failed;
    }

    beforeEach(() => {
      mkdirSync(path.join(folder, 'tools'));
      execSync(`npm pack --ignore-scripts --silent --pack-destination "${folder}/tools"`);
      writeFiles(folder, { 'sql/cart.sql': HINT, 'sql/one.sql': 'SELECT 1' });
    });

    it('write the summary that it shows, pass on a hint, and fail on a warning or an unreadable file', async () => {
      assert.deepEqual(await runSteps(lintFlow), []);
      const [shown, written] = [
        rendered(
          manual
            .match(/^>.*\n/gm)
            .join('')
            .replace(/^> ?/gm, ''),
        ),
        rendered(read('summary.md')),
      ];
      assert.deepEqual(
        [shown.headings[0], shown.paragraphs, shown.rows],
        [written.headings[0], written.paragraphs, written.rows],
      );
      writeFiles(folder, { 'sql/all.sql': WILDCARD });
      assert.deepEqual(await runSteps(lintFlow), ['Mark the lines, and fail on a warning']);
      writeFiles(folder, { 'sql/binary.sql': '\0\0' });
      assert.equal((await runSteps(lintFlow))[0], 'Write the summary');
    });

    it('publish the cost, also when it fails the limit', async () => {
      script('stubs/bqopt', `exec "${folder}/global/bin/bqopt" "$@" --endpoint ${fake.endpoint}`);
      script('stubs/gh', 'echo "$1 $2 $3" > gh.txt && cp "$5" comment.md');
      assert.deepEqual(await runSteps(costFlow), []);
      assert.match(read('comment.md'), /2 files would read 2 GiB[^]*Every file passed/);
      fake.onDryRun = () => dryRun(501 * GIB);
      assert.deepEqual(await runSteps(costFlow), ['Estimate']);
      assert.match(read('comment.md'), /2 files did not pass the limit of 500 GiB/);
      assert.deepEqual([read('gh.txt'), read('summary.md')], ['pr comment 7\n', read('comment.md')]);
    });
  });
});
