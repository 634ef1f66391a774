import { sum } from '../../src/format/collections';
import { DAY_MS } from '../../src/format/dates';
import { DEFAULT_PRICES } from '../../src/format/prices';

const START = Date.UTC(2026, 8, 1);
const DAYS = Array.from({ length: 30 }, (_, day) => day);
const spendOf = (dollars) => ({ dollars, bytesBilled: (dollars / 6.25) * 1024 ** 4, slotMs: dollars * 4e6 });
const daysFrom = (first, last) => ({ startMs: START + first * DAY_MS, endMs: START + last * DAY_MS });

export const EMPTY_REPORT = {
  prices: DEFAULT_PRICES,
  totals: { jobs: 0, failedJobs: 0, cacheHits: 0, unpricedJobs: 0 },
  timeline: { step: 'day', points: [] },
  ...{ groups: [], models: [], users: [], labels: [], tables: [], fixFirst: [], tableAdvice: [], queues: [], notes: [] },
};

/** A month with every part of a report. Query N costs 60 / (N + 1) dollars a day, and `text` stands in all that users write. */
export function monthReport({ count = 40, text = '', plan = undefined } = {}) {
  const finding = {
    rule: 'unpruned-partitions',
    title: `Every partition is read${text}`,
    severity: 'warning',
    message: `The filter on \`created_at${text}\` reads every partition.`,
    line: 2,
    rewrites: [{ name: 'partition-range', title: `Add a range of days${text}`, assumes: [`\`created_at\` is in UTC.${text}`] }],
    saving: { dollars: 1500, accuracy: 'about', how: `It reads 5 of 30 partitions.${text}` },
  };
  const groups = Array.from({ length: count }, (_, index) => {
    const trend = DAYS.map(() => 60 / (index + 1));
    return {
      ...spendOf(sum(trend)),
      key: `key${index}`,
      title: `reports.query_${index}${text}`,
      sql: `SELECT total_${index} FROM shop.orders\nWHERE FORMAT_TIMESTAMP('%F', created_at) = '2026-09-30'${text}`,
      runs: 30 + index,
      failedRuns: 0,
      firstMs: START,
      lastMs: START + 29 * DAY_MS,
      tables: [`shop.orders${text}`],
      users: [`${index % 2 ? 'dashboards' : 'etl'}@example.com${text}`],
      trend,
      worstRun: { key: `run${index}`, id: `job_${index}${text}`, dollars: 9, elapsedMs: 90_000, plan: index ? undefined : plan },
      ...(index === 0 && { file: `scheduled/sales${text}.sql`, line: 1, match: 'exact', destination: 'reports.query_0' }),
      findings: index < 2 ? [finding] : [],
    };
  });
  const dollars = sum(groups.map((group) => group.dollars));
  const breakdown = (name, own) => ({
    ...spendOf(sum(own.map((group) => group.dollars))),
    name,
    runs: sum(own.map(({ runs }) => runs)),
    groups: own.map(({ key }) => key),
  });
  const usersQueries = (user) => groups.filter(({ users }) => users[0] === user);
  return {
    ...EMPTY_REPORT,
    period: daysFrom(0, 30),
    totals: {
      ...spendOf(dollars),
      accuracy: 'at least',
      jobs: 1980,
      failedJobs: 3,
      cacheHits: 120,
      unpricedJobs: 2,
      reservedDollars: 700,
    },
    timeline: {
      step: 'day',
      points: DAYS.map((day) => ({
        ...spendOf(dollars / 30),
        startMs: START + day * DAY_MS,
        jobs: 66,
        topDollars: groups.slice(0, 5).map(({ trend }) => trend[day]),
      })),
    },
    groups,
    users: [...new Set(groups.map(({ users }) => users[0]))].map((user) => breakdown(user, usersQueries(user))),
    labels: [breakdown(`team=growth${text}`, groups.slice(0, 3))],
    tables: [breakdown(`shop.orders${text}`, groups)],
    fixFirst: [{ ...finding, groups: ['key0'], file: groups[0].file, spend: spendOf(1800) }],
    changes: {
      before: daysFrom(0, 15),
      after: daysFrom(15, 30),
      totals: { before: spendOf(4000), after: spendOf(3000) },
      statements: [
        {
          kind: 'shrunk',
          title: groups[0].title,
          groups: ['key0', 'key1'],
          before: { ...spendOf(1200), runs: 15 },
          after: { ...spendOf(300), runs: 15 },
          editedMs: START + 15.5 * DAY_MS,
          saving: { dollars: 900, accuracy: 'about', how: 'A run cost $80.00 before and $20.00 after.' },
        },
        {
          kind: 'gone',
          title: `reports.unlisted${text}`,
          groups: ['unlisted'],
          before: { ...spendOf(100), runs: 4 },
          after: { runs: 0 },
        },
      ],
    },
    tableAdvice: [
      {
        kind: 'layout',
        table: `shop.orders${text}`,
        title: 'Partition by `created_at`',
        reason: `Queries with 80% of the cost filter on it.${text}`,
        ddl: `CREATE TABLE shop.orders_new\nPARTITION BY DATE(created_at)\nAS SELECT * FROM shop.orders${text}`,
        groups: groups.map(({ key }) => key),
        spend: spendOf(dollars),
      },
    ],
    pricing: {
      onDemandDollars: 7700,
      slotDollars: 2100,
      summary: 'Slots would cost less.',
      assumptions: ['Autoscaling from 0.'],
    },
    queues: [
      {
        startMs: START + 6 * 3_600_000,
        endMs: START + 7 * 3_600_000,
        reservation: `batch${text}`,
        waitingJobs: 4,
        longestWaitMs: 1_500_000,
        groups: ['key1'],
        holders: [{ title: groups[0].title, group: 'key0', user: groups[0].users[0], share: 0.9 }],
      },
    ],
    notes: [`Row 7 of jobs${text}.csv was skipped.`],
  };
}
