import assert from 'node:assert/strict';
import { runBilled } from '../../src/bigquery/billed';
import { DryRuns } from '../../src/bigquery/dry-runs';
import { jobReferenceOf } from '../../src/format/job-id';
import { wholeJob } from '../../src/bigquery/jobs';
import { listPeriod } from '../../src/bigquery/period-jobs';
import { TableCache } from '../../src/bigquery/table-cache';
import { readScript } from '../../src/semantics/script';
import { GIB, job, joinPlan, scriptJobs } from '../jobs/synthetic';
import { DROP, dryRun, eachWithFake, failure, HANG, NEVER, TOKEN, until } from './fake';

const question = (sql = 'SELECT 1') => ({ sql, parameters: [] });

describe("Google's client over HTTP", () => {
  let fake;
  eachWithFake((started) => (fake = started));

  it('sends a dry run as GoogleSQL, uncached, with its text untouched', async () => {
    const sql = "SELECT '{{projectId}} ✓'";
    const { job: answered } = await fake.api({ location: 'EU', dataset: 'other.geo' }).dryRun(question(sql), NEVER);
    assert.equal(answered.bytesProcessed, GIB);
    assert.equal(fake.requests[0].headers.authorization, `Bearer ${TOKEN}`);
    assert.deepEqual(fake.requests[0].body, {
      jobReference: { projectId: 'example-project', location: 'EU' },
      configuration: {
        dryRun: true,
        query: {
          query: sql,
          useLegacySql: false,
          useQueryCache: false,
          defaultDataset: { projectId: 'other', datasetId: 'geo' },
        },
      },
    });
  });

  for (const [name, answer, advice, attempts] of [
    [
      'an expired login',
      failure(401, 'authError', `Invalid ${TOKEN}`),
      /login has expired. Run `gcloud auth application-default login`/,
      1,
    ],
    [
      'no permission',
      failure(403, 'accessDenied', 'Access Denied: Project example-project: User does not have bigquery.jobs.create permission'),
      /roles\/bigquery.jobUser/,
      1,
    ],
    ['a narrow scope', failure(403, 'insufficientPermissions', 'Insufficient Permission'), /does not have the BigQuery scope/, 1],
    ['an API that is off', failure(403, 'accessNotConfigured', 'It has not been used'), /gcloud services enable/, 1],
    ['no such project', failure(404, 'notFound', 'Not found: Project example-project'), /gcloud projects list/, 1],
    ['no such location', failure(400, 'invalid', 'Invalid value for location: EU is not a valid value'), /no location EU/, 1],
    ['429', failure(429, 'rateLimitExceeded', 'Too many'), /limiting requests/, 4],
    ['a rate limit as 403', failure(403, 'rateLimitExceeded', 'Exceeded rate limits'), /limiting requests/, 4],
    ['503', failure(503, 'backendError', 'Backend error'), /failed to respond \(Backend error\)/, 4],
    ["a proxy's page that echoes headers", { status: 407, html: `<p>${TOKEN}</p>` }, /HTTP 407.*proxy/, 1],
    ["a portal's page", { status: 200, html: '<p>Sign in</p>' }, /not from BigQuery/, 1],
    ['a dropped connection', DROP, /cannot be reached/, 4],
  ]) {
    it(`explains ${name}, without the token`, async () => {
      fake.intercept = () => answer;
      await assert.rejects(
        fake.api({ location: 'EU' }).check(NEVER),
        ({ message }) => advice.test(message) && !message.includes(TOKEN),
      );
      assert.equal(fake.requests.length, attempts);
    });
  }

  it('names the location of the default dataset where the one given is wrong', async () => {
    await assert.rejects(
      fake.api({ location: 'US', dataset: 'geo' }).check(NEVER),
      /is in EU, not US. Connect with the location EU/,
    );
    await fake.api({ location: 'eu', dataset: 'geo' }).check(NEVER);
  });

  for (const [message, advice] of [
    ['Could not load the default credentials. Browse to', /No credentials were found/],
    ['invalid_grant', /login has expired/],
    [
      `Unexpected token in "private_key": ${TOKEN}`,
      /^Your login cannot be used. Run `gcloud auth application-default login` again.$/,
    ],
  ]) {
    it(`sends nothing when signing in fails with "${message}"`, async () => {
      const authClient = { getRequestHeaders: () => Promise.reject(new Error(message)) };
      await assert.rejects(fake.api({}, { authClient }).dryRun(question(), NEVER), { message: advice });
      assert.deepEqual(fake.requests, []);
    });
  }

  it('names a key file that does not exist', async () => {
    await assert.rejects(
      fake.api({ keyFile: '/no/such/key.json' }, { authClient: undefined }).check(NEVER),
      /key file \/no\/such\/key.json does not exist/,
    );
    assert.deepEqual(fake.requests, []);
  });

  it('recovers from a transient failure', async () => {
    const answers = [DROP, failure(500, 'internalError', 'Oops')];
    fake.intercept = (_, usual) => answers.shift() ?? usual();
    assert.equal((await fake.api().dryRun(question(), NEVER)).job.bytesProcessed, GIB);
  });

  it('gives up on a hang, and at once when cancelled', async () => {
    fake.intercept = () => HANG;
    await assert.rejects(fake.api({}, { timeLimitMs: 300 }).check(NEVER), /did not respond within 300 ms/);
    const controller = new AbortController();
    const checking = fake.api().dryRun(question('SELECT 2'), controller.signal);
    await until(() => fake.dryRuns.includes('SELECT 2'));
    controller.abort();
    await assert.rejects(checking, { name: 'AbortError' });
  });

  it('runs three dry runs at a time, keeps answers that come out of order apart, and asks nothing twice', async () => {
    const waiting = [];
    fake.onDryRun = (sql) => new Promise((resolve) => waiting.push(() => resolve(dryRun(sql.split(' ')[1]))));
    const dryRuns = new DryRuns(fake.api());
    const ask = () => Promise.all([1, 2, 3, 4, 5, 6].map((count) => dryRuns.ask(question(`SELECT ${count}`), NEVER)));
    const asking = ask();
    for (let left = 6; left > 0; left--) {
      await until(() => waiting.length >= Math.min(3, left));
      assert.ok(waiting.length <= 3);
      waiting.pop()();
    }
    assert.deepEqual(
      (await asking).map((reply) => reply.job.bytesProcessed),
      [1, 2, 3, 4, 5, 6],
    );
    await ask();
    assert.equal(fake.requests.length, 6);
  });

  it('fetches each real table once, under its full name', async () => {
    const tableReference = { projectId: 'example-project', datasetId: 'geo', tableId: 'places' };
    fake.tables['geo.places'] = {
      tableReference,
      schema: { fields: [] },
      timePartitioning: { type: 'DAY' },
      requirePartitionFilter: true,
      clustering: { fields: ['a'] },
    };
    const tables = new TableCache(fake.api({ dataset: 'geo' }));
    const script = readScript(`CREATE TEMP TABLE own AS SELECT 1; WITH c AS (SELECT 1)
      SELECT 1 FROM places, geo.places, \`corp.com:p.d.gone\`, c, own, geo.INFORMATION_SCHEMA.TABLES, \`geo.log_*\`, {{ ref('x') }}`);
    assert.deepEqual([await tables.load(script, NEVER), await tables.load(script, NEVER)], [true, false]);
    assert.deepEqual(fake.requests.map(({ project, path }) => `${project} ${path}`).sort(), [
      'corp.com:p datasets/d/tables/gone',
      'example-project datasets/geo/tables/places',
    ]);
    assert.deepEqual(tables.table(['places']).partitioning, {
      column: '_PARTITIONTIME',
      unit: 'DAY',
      isFilterRequired: true,
      count: undefined,
    });
  });

  it('reads on past empty pages, and stops at a token that repeats', async () => {
    const pages = {
      undefined: { nextPageToken: 'a' },
      a: { jobs: [], nextPageToken: 'b' },
      b: { jobs: [job([])], nextPageToken: 'c' },
      c: { nextPageToken: 'c' },
    };
    fake.intercept = ({ query }) => pages[query.pageToken];
    const { jobs, notes } = await listPeriod(fake.api(), { startMs: 0, endMs: Date.now() }, () => {}, { signal: NEVER });
    assert.equal(jobs, 1);
    assert.match(notes.join(), /kept sending pages with nothing new/);
  });

  it('opens a script with every page of its children, and their plans', async () => {
    Object.assign(fake, { history: scriptJobs([0, GIB, 0]), pageSize: 3 });
    const { children } = await wholeJob(fake.api(), { id: 'synthetic_script' }, NEVER);
    assert.deepEqual(
      children.map(({ stages }) => stages.length),
      [1, 4, 4, 4],
    );
  });

  it('finds a job outside the connected location, or says where it looked', async () => {
    fake.history = [job(joinPlan())];
    assert.equal((await wholeJob(fake.api({ location: 'asia-east1' }), { id: 'synthetic_job' }, NEVER)).stages.length, 4);
    await assert.rejects(
      wholeJob(fake.api(), { id: 'synthetic_job', location: 'US' }, NEVER),
      /no job synthetic_job of the project example-project in US. If it ran elsewhere/,
    );
  });

  describe('A billed job', () => {
    const billed = { ...question(), maxBytes: GIB };

    for (const lost of [DROP, failure(503, 'backendError', 'Backend error')]) {
      it(`starts once when its answer is lost as ${lost.error?.code ?? 'a dropped connection'}`, async () => {
        fake.intercept = (_, usual) => [usual(), lost][Number(fake.requests.length === 1)];
        assert.equal((await runBilled(fake.api(), billed, NEVER)).state, 'done');
        assert.equal(fake.requests.filter(({ method }) => method === 'POST').length, 2);
        assert.deepEqual(
          [...fake.started.values()].map(({ settings }) => settings.maximumBytesBilled),
          [String(GIB)],
        );
      });
    }

    it('is cancelled even where the cancellation comes before BigQuery has it', async () => {
      const controller = new AbortController();
      fake.onRun = () => undefined;
      fake.intercept = async ({ sql }, usual) => {
        if (sql) await new Promise((resolve) => setTimeout(resolve, 50, controller.abort()));
        return usual();
      };
      await assert.rejects(runBilled(fake.api(), billed, controller.signal), { name: 'AbortError' });
      assert.deepEqual(
        [...fake.started.values()].map(({ isCancelled }) => isCancelled),
        [true],
      );
    });

    it('is cancelled where it starts only after its request was given up, or else is named', async () => {
      fake.onRun = () => undefined;
      const cancels = () => fake.requests.filter(({ sql }) => !sql).length;
      fake.intercept = async ({ sql }, usual) => {
        if (sql) await until(() => cancels() > 0);
        else if (cancels() > 1) await until(() => fake.started.size > 0);
        return usual();
      };
      const run = () => runBilled(fake.api({}, { timeLimitMs: 1000 }), billed, NEVER);
      await assert.rejects(run(), /did not respond/);
      assert.deepEqual(
        [...fake.started.values()].map(({ isCancelled }) => isCancelled),
        [true],
      );
      fake.intercept = ({ sql }, usual) => (sql ? HANG : usual());
      await assert.rejects(run(), /may still start: stop it with `bq cancel/);
    });

    it('is named, with the command that stops it, where it can be neither watched nor cancelled', async () => {
      fake.onRun = () => undefined;
      fake.intercept = ({ sql }, usual) => (sql ? usual() : DROP);
      await assert.rejects(
        runBilled(fake.api(), billed, NEVER),
        /may still be running: stop it with `bq cancel example-project:EU.bqopt_/,
      );
    });
  });
});

describe('The spellings of a job', () => {
  const CONSOLE = 'https://console.cloud.google.com/bigquery';
  for (const [spelling, expected] of Object.entries({
    ' bquxjob_1a_2b ': '||bquxjob_1a_2b',
    'my-shop:US.job_a-b': 'my-shop|US|job_a-b',
    '"my-shop:job_1"': 'my-shop||job_1',
    'europe-west2.9c1e-77': '|europe-west2|9c1e-77',
    'corp.com:shop:EU.job_1': 'corp.com:shop|EU|job_1',
    'corp.com:shop:job_1': 'corp.com:shop||job_1',
    [`${CONSOLE}?project=my-shop&j=bq:EU:job_1&page=queryresults`]: 'my-shop|EU|job_1',
    [`${CONSOLE}?j=bq%3AUS%3Ajob_1`]: '|US|job_1',
    [`${CONSOLE}?project=billing&ws=!1m10!1m4!4m3!1sa!2sd!3st!1m4!1m3!1smy-shop!2sjob_1!3sasia-east1`]:
      'my-shop|asia-east1|job_1',
    'https://www.googleapis.com/bigquery/v2/projects/my-shop/jobs/job_1?location=EU': 'my-shop|EU|job_1',
    'projects/my-shop/jobs/job_1': 'my-shop||job_1',
    [`${CONSOLE}?ws=!1m7!1m6!12m5!1m3!1smy-shop!2sus-west1!3ssaved!2e1`]: undefined,
    'jobs/../x': undefined,
    '': undefined,
  })) {
    it(spelling || 'nothing', () => {
      const found = jobReferenceOf(spelling);
      assert.equal(found && [found.project, found.location, found.id].join('|'), expected);
    });
  }
});
