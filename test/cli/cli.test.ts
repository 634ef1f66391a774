import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { chmodSync, existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { GIB, job, joinPlan, scriptJobs } from '../jobs/synthetic';

const SQL = 'examples/nearby-places.sql';
const JOB = 'examples/nearby-places.job.json';
const { bin } = JSON.parse(readFileSync('package.json', 'utf8'));

describe('bqopt', () => {
  let folder;
  const bqopt = (args, input) => spawnSync(process.execPath, [bin.bqopt, ...args.split(' ')], { input, encoding: 'utf8' });
  const saved = (name, content) => (writeFileSync(path.join(folder, name), content), path.join(folder, name));
  before(() => (folder = mkdtempSync(path.join(tmpdir(), 'bqopt-'))));
  after(() => rmSync(folder, { recursive: true }));

  describe('lint', () => {
    it('gives positions from 1, and exits with 1', () => {
      const { status, stdout } = bqopt(`lint --format json ${SQL}`);
      const [{ message, ...first }, second] = JSON.parse(stdout);
      assert.deepEqual(
        [status, first, second.rule],
        [
          1,
          {
            file: path.normalize(SQL),
            rule: 'expensive-join',
            severity: 'warning',
            line: 9,
            column: 1,
            endLine: 10,
            endColumn: 49,
          },
          'select-star',
        ],
      );
      assert.match(message, /square of the density/);
    });
    it('leaves out findings below --min-severity, and does not fail on them', () => {
      const statuses = ['hint', 'info'].map((level) => bqopt(`lint --min-severity ${level} -`, 'SELECT * FROM t').status);
      assert.deepEqual(statuses, [1, 0]);
    });
    it("checks a folder's SQL templates, and not its other templates", () => {
      mkdirSync(path.join(folder, 'templates'));
      for (const name of ['a.sql.j2', 'b.SQL.jinja', 'c.html.j2', 'd.sql.bak']) saved(`templates/${name}`, 'SELECT * FROM d.t');
      const findings = JSON.parse(bqopt(`lint --format json ${path.join(folder, 'templates')}`).stdout);
      assert.deepEqual(
        findings.map(({ file }) => path.basename(file)),
        ['a.sql.j2', 'b.SQL.jinja'],
      );
    });
    it('exits with 0 on clean SQL from standard input', () => {
      const { status, stdout } = bqopt('lint -', 'SELECT x FROM t');
      assert.deepEqual([status, stdout], [0, '']);
    });
    it('writes for GitHub and as SARIF', () => {
      assert.match(
        bqopt(`lint --format github ${SQL}`).stdout,
        /^::warning file=examples\/nearby-places\.sql,line=9,col=1,.*title=expensive-join::Each row of/,
      );
      const [{ results }] = JSON.parse(bqopt(`lint --format sarif ${SQL}`).stdout).runs;
      assert.deepEqual(
        results.map(({ level, locations }) => [level, locations[0].physicalLocation.region.startLine]),
        [
          ['warning', 9],
          ['note', 15],
        ],
      );
    });
    it('gives the same findings however the file was saved', () => {
      const text = 'SELECT\t"😀", *\nFROM\u00a0t';
      const forms = [
        text,
        `\ufeff${text}`,
        text.replace('\n', '\r\n'),
        Buffer.from(`\ufeff${text}`, 'utf16le'),
        Buffer.from(`\ufeff${text}`, 'utf16le').swap16(),
      ];
      const outputs = new Set(forms.map((form) => bqopt('lint -', form).stdout));
      assert.equal(outputs.size, 1);
      assert.match([...outputs][0], /^-:1:14: hint/);
    });
  });

  describe('fix', () => {
    const BEFORE = "-- é\r\nSELECT x FROM t WHERE REGEXP_CONTAINS(x, '^a') AND x NOT IN (SELECT x FROM u)\r\n";
    const AFTER = BEFORE.replace("REGEXP_CONTAINS(x, '^a')", "STARTS_WITH(x, 'a')");

    it('prints a diff and leaves the file', () => {
      const file = saved('diff.sql', BEFORE);
      const { status, stdout } = bqopt(`fix ${file}`);
      assert.deepEqual([status, readFileSync(file, 'utf8')], [1, BEFORE]);
      assert.match(stdout, /^\+SELECT x FROM t WHERE STARTS_WITH/m);
    });
    it('writes in the encoding, line ends and mode that the file had', () => {
      const utf16 = (text) => Buffer.from(`\ufeff${text}`, 'utf16le');
      for (const encode of [Buffer.from, (text) => Buffer.from(`\ufeff${text}`), utf16, (text) => utf16(text).swap16()]) {
        const file = saved('write.sql', encode(BEFORE));
        chmodSync(file, 0o750);
        const { mode } = statSync(file);
        assert.deepEqual(
          [bqopt(`fix --write ${file}`).status, readFileSync(file), statSync(file).mode],
          [0, encode(AFTER), mode],
        );
      }
    });
    it('leaves a file in another encoding whole', () => {
      const file = saved('latin.sql', Buffer.from(BEFORE, 'latin1'));
      assert.deepEqual([bqopt(`fix --write ${file}`).status, readFileSync(file, 'latin1')], [2, BEFORE]);
    });
  });

  describe('for dashboards', () => {
    it('gives the readiness, and a view or what forbids it', () => {
      assert.match(
        bqopt('readiness - --tables examples/tables', 'SELECT page FROM shop.clicks').stdout,
        /^2 obstacles[^]*no {2}Output\n +Line 1/,
      );
      assert.match(bqopt('materialize - --into d.v', 'SELECT SUM(x) AS x FROM d.t').stdout, /CREATE MATERIALIZED VIEW `d.v`/);
      const { status, stderr } = bqopt('materialize - --into d.v', 'SELECT x FROM d.t\nLIMIT 1');
      assert.deepEqual([status, stderr.split('\n')[0]], [1, '-:2: A materialized view cannot have `LIMIT`.']);
    });
  });

  describe('split', () => {
    it('prints the whole file and leaves it as it was', () => {
      const before = readFileSync(SQL, 'utf8');
      const { status, stdout } = bqopt(`split ${SQL} --chunks 80 --tables examples/tables --price-per-tib 5`);
      assert.deepEqual([status, readFileSync(SQL, 'utf8')], [0, before]);
      assert.match(stdout, /^-- Every pair[^]*in 80 chunks[^]*at \$5 per TiB[^]*LIMIT 10;\n$/);
    });

    const TWO = 'CREATE VIEW d.v AS SELECT a.x FROM d.a, d.b;\nSELECT c.x\nFROM d.c,\n  d.e;\nSELECT 1;\n';
    it('gives the same script as JSON, with its strategy and bytes', () => {
      const args = `split ${SQL} --chunks 64 --tables examples/tables`;
      const { script, bytesBefore, bytesAfter, ...rest } = JSON.parse(bqopt(`${args} --format json`).stdout);
      assert.deepEqual([script, rest], [bqopt(args).stdout, { strategy: 'range', chunks: 64 }]);
      assert.ok(bytesAfter > bytesBefore && bytesAfter < 8 * bytesBefore);
    });

    it('asks for the type that a split by range needs', () => {
      const sql = 'SELECT a.id FROM d.a a JOIN d.b b ON ABS(a.x - b.x) < 5';
      const { status, stderr } = bqopt('split - --strategy range', sql);
      assert.equal(status, 1);
      assert.match(stderr, /^-:1: not split: .*--type a\.x=TYPE --type b\.x=TYPE.*\[unknown-type\]/);
      const { strategy, bytesBefore, bytesAfter } = JSON.parse(
        bqopt('split - --strategy range --type x=int64 --format json', sql).stdout,
      );
      assert.deepEqual([strategy, bytesBefore, bytesAfter], ['range', null, null]);
    });

    it('takes the first join that can be split, or the one on a line', () => {
      for (const line of ['', ' --line 2', ' --line 4'])
        assert.match(
          bqopt(`split - --into p-1:d.t${line}`, TWO).stdout,
          /^CREATE VIEW.*\n-- Split by[^]*CREATE TABLE `p-1.d.t` COPY/,
        );
    });
    it('refuses with 1, a reason and no output', () => {
      const outcomes = [
        bqopt('split - --line 1', TWO),
        bqopt('split - --line 5', TWO),
        bqopt('split -', '\nSELECT a::int FROM t JOIN u ON x'),
      ];
      assert.deepEqual(
        outcomes.map(({ status, stdout, stderr }) => [
          status,
          stdout,
          /^-:(\d): not split: .* \[(.*)\]\n$/.exec(stderr).slice(1),
        ]),
        [
          [1, '', ['1', 'view']],
          [1, '', ['5', 'no-join']],
          [1, '', ['2', 'unread-statement']],
        ],
      );
    });
    it('will not print a file whose bytes it cannot decode', () => {
      const { status, stdout, stderr } = bqopt('split -', Buffer.from("SELECT 'é' AS e FROM d.a, d.b", 'latin1'));
      assert.deepEqual([status, stdout, stderr], [2, '', 'bqopt: -:1 is not valid UTF-8. Save the file as UTF-8.\n']);
    });
  });

  describe('a command that writes SQL from a file', () => {
    const QUERY = "SELECT a.x\nFROM d.a, d.b\nWHERE a.s != '\uFFFD'\nAND REGEXP_CONTAINS(b.s, '^Zürich')";
    for (const command of ['split', 'materialize --into d.v', 'fix']) {
      it(`${command} keeps a real U+FFFD, and names the first line with bytes of another encoding`, () => {
        for (const valid of [QUERY, Buffer.from(`\ufeff${QUERY}`, 'utf16le')])
          assert.match(bqopt(`${command} -`, valid).stdout, /'\uFFFD'[^]*Zürich/);
        const [before, after] = QUERY.split('ü');
        const { status, stdout, stderr } = bqopt(
          `${command} -`,
          Buffer.concat([Buffer.from(before), Buffer.from(`ü${after}`, 'latin1')]),
        );
        assert.deepEqual(
          [status, stdout, stderr.split('\n')[0]],
          [2, '', 'bqopt: -:4 is not valid UTF-8. Save the file as UTF-8.'],
        );
      });
    }
    it('refuses another dialect', () => {
      mkdirSync(path.join(folder, 'postgres'));
      saved('postgres/.sqlfluff', 'dialect = postgres');
      for (const command of ['split', 'materialize --into d.v']) {
        const { status, stdout, stderr } = bqopt(`${command} ${saved('postgres/a.sql', 'SELECT "x" AS x FROM d.a, d.b')}`);
        assert.deepEqual([status, stdout], [1, '']);
        assert.match(stderr, /This file is not BigQuery SQL: its dialect is postgres/);
      }
    });
  });

  describe('output', () => {
    before(function () {
      if (!existsSync('/dev/full')) this.skip();
    });
    /** `"$@"` in the script is the command. */
    const inShell = (script, args, input) =>
      spawnSync('bash', ['-c', script, 'bash', process.execPath, bin.bqopt, ...args.split(' ')], { input, encoding: 'utf8' });
    const QUERY = "SELECT x FROM d.t WHERE REGEXP_CONTAINS(x, '^a')";

    for (const args of [
      `split ${SQL}`,
      'lint -',
      'fix -',
      'readiness -',
      'materialize - --into d.v',
      'check-query d.a d.b',
      `plan ${JOB}`,
      `compare ${JOB} ${JOB}`,
      '--version',
      'lint --help',
    ])
      it(`fails with 2 on a full disk: ${args}`, () => {
        const { status, stderr } = inShell('"$@" > /dev/full', args, QUERY);
        assert.equal(status, 2);
        assert.match(stderr, /^bqopt: Cannot write the output.*no space left on device.*\n$/);
      });
    it('fails with 2 where only a part could be written', () => {
      const file = saved('short.sql', '');
      const { status, stderr } = inShell(`ulimit -f 1; "$@" > '${file}'`, `split ${SQL}`);
      assert.deepEqual([status, statSync(file).size], [2, 1024]);
      assert.match(stderr, /incomplete.*file too large/);
    });
    it('comes before the summary in a log that is read slowly', () => {
      const sql = 'SELECT * FROM `d.events_*`;\n'.repeat(1000);
      const { stdout, stderr } = bqopt('lint -', sql);
      assert.equal(inShell('"$@" 2>&1 | (read -r first; sleep 0.5; echo "$first"; cat)', 'lint -', sql).stdout, stdout + stderr);
    });
    it('is whole in a file, and ends quietly in a pipe that closes early', () => {
      const [file, long] = [saved('whole.sql', ''), `${'-- é\n'.repeat(100_000)}SELECT a.x FROM d.a, d.b`];
      assert.equal(inShell(`"$@" > '${file}'`, 'split -', long).status, 0);
      assert.equal(readFileSync(file, 'utf8'), bqopt('split -', long).stdout);
      const { status, stdout, stderr } = inShell('set -o pipefail; "$@" | head -n 1', 'split -', long);
      assert.deepEqual([status, stdout, stderr], [0, '-- é\n', '']);
    });
  });

  describe('plan', () => {
    it('gives one object for one job', () => {
      const { status, stdout } = bqopt(`plan --format json ${JOB}`);
      const { stageCount, depth, spilledBytes, findings } = JSON.parse(stdout);
      assert.deepEqual([status, stageCount, depth, spilledBytes], [1, 7, 3, 6100 * GIB]);
      assert.deepEqual(
        findings.map(({ rule, severity, stages }) => [rule, severity, stages[0]]),
        [
          ['join-fan-out', 'warning', 'S02: Join+'],
          ['spill', 'warning', 'S02: Join+'],
          ['pipelined-repartition', 'warning', 'S03: Repartition'],
        ],
      );
      const text = bqopt(`plan ${JOB}`).stdout;
      assert.deepEqual(
        findings.filter(({ message }) => !text.includes(message)),
        [],
      );
    });
    it('gives null for what is unknown, and says why there is no plan', () => {
      const { status, stdout, stderr } = bqopt('plan --format json -', JSON.stringify(job([], { query: { cacheHit: true } })));
      assert.deepEqual([status, JSON.parse(stdout).spilledBytes], [0, null]);
      assert.match(stderr, /came from the cache/);
    });
    it("lists each run of a script's loop", () => {
      assert.match(
        bqopt('plan -', JSON.stringify(scriptJobs([0, 5 * GIB]))).stdout,
        /Line 9: .*2 runs.*\n +Run 1: 20 s, 0 B spilled\n +Run 2: 1 min 10 s, 5 GiB spilled/,
      );
    });
    it('sends no control characters from a job to the terminal', () => {
      assert.ok(bqopt('plan -', JSON.stringify(job([], { id: 'a\u001b[2Jb' }))).stdout.includes('a [2Jb'));
    });
  });

  it('compares two runs', () => {
    const files = `${saved('before.json', JSON.stringify(job(joinPlan({ spilled: GIB }))))} ${saved('after.json', JSON.stringify(scriptJobs([0])))}`;
    assert.match(bqopt(`compare ${files}`).stdout, /Spilled +1 GiB +0 B +100% less/);
    assert.equal(JSON.parse(bqopt(`compare --format json ${files}`).stdout).after.elapsedMs, 150_000);
  });

  it('prints a check query', () => assert.match(bqopt('check-query d.one d.two').stdout, /FROM `d.one`[^]*FROM `d.two`/));

  describe('fails with 2 and one line that names the cause', () => {
    const cases = {
      'lint missing.sql': /Cannot read missing.sql: no such file/,
      'lint media': /media contains no .sql/,
      [`lint --tables missing ${SQL}`]: /Cannot read missing: no such file/,
      [`lint --format xml ${SQL}`]: /Allowed choices/,
      [`split ${SQL} --chunks 4001`]: /from 1 to 4000/,
      [`split ${SQL} --line 99`]: /has only 16 lines/,
      [`split ${SQL} --into table`]: /dataset.table/,
      'split examples': /Cannot read examples/,
      [`plan ${SQL}`]: /is not JSON/,
      'plan package.json': /is not a BigQuery job/,
    };
    for (const [args, message] of Object.entries(cases)) {
      it(args, () => {
        const { status, stdout, stderr } = bqopt(args);
        assert.deepEqual([status, stdout, stderr.trim().split('\n').length], [2, '', 1]);
        assert.match(stderr, message);
      });
    }
  });
});
