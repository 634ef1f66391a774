import * as z from 'zod';
import { estimateAsJson, estimateFiles, isRejected, priced, totalOfFiles, worstFilesFirst } from '../commands/estimate';
import { forEachFile } from '../commands/files';
import { findingsIn, howToSupplyMetadata, worstFirst, type FileFinding } from '../commands/lint';
import { rankedBy } from '../format/collections';
import { InputError } from '../format/input-error';
import { DEFAULT_PRICES } from '../format/prices';
import { SEVERITIES } from '../format/severity';
import { joinedUnchecked, uncheckedList, uncheckedSummary, type Unchecked } from '../format/unchecked';
import { limitOf, MANY_FILES, pathsOf, TABLES } from './inputs';
import { fitted, shortened } from './sizes';
import type { Tools } from './tools';

/** Failures and skipped files have their own place in a result. */
const sayNothing = (): void => undefined;

export function addSqlTools(tools: Tools): void {
  tools.add('lint', {
    title: 'Check SQL for slow and expensive patterns',
    description:
      'Finds what makes BigQuery SQL slow or expensive, such as a join with no equality or a filter that reads every partition. Use it after you write or change SQL, and before you run a query that may be large. Findings come worst first. Many have a fix: call rewrite with the same file or text and the `line` of the finding. `unchecked` says what could not be checked, so an empty list of findings does not prove that the SQL has no problems.',
    input: {
      ...MANY_FILES,
      tables: TABLES,
      minSeverity: z.enum(SEVERITIES).default('hint').describe('Leaves out the findings below this severity.'),
      limit: limitOf('findings', 50),
      skip: z
        .int()
        .min(0)
        .default(0)
        .describe('How many findings to skip, for reading the next page when `leftOut` says that there are more.'),
    },
    async run({ minSeverity, limit, skip, ...input }, { optimizer, say }) {
      const [badPaths, lists, parts]: [string[], FileFinding[][], Unchecked[]] = [[], [], []];
      const paths = pathsOf(optimizer, input, (problem) => badPaths.push(problem));
      const tally = await forEachFile(optimizer, paths, sayNothing, (file, path) => {
        lists.push(findingsIn(file, path, minSeverity));
        parts.push(file.unchecked());
      });
      const failures = [...badPaths, ...tally.failures];
      if (tally.read === 0 && failures.length > 0) throw new InputError(shortened(failures).join('\n'));
      tally.skips.forEach(say);
      const [findings, unchecked] = [worstFirst(lists.flat()), joinedUnchecked(parts)];
      const counts = SEVERITIES.map((level) => [level, findings.filter(({ severity }) => severity === level).length] as const);
      const summary = [...uncheckedSummary(unchecked), ...howToSupplyMetadata(unchecked)].join(' ');
      return {
        files: tally.read,
        counts: Object.fromEntries(counts),
        ...fitted({ findings: findings.slice(skip) }, limit),
        ...(summary && { unchecked: { summary, places: shortened(uncheckedList(unchecked)) } }),
        ...(failures.length > 0 && { failures: shortened(failures) }),
      };
    },
  });

  if (!tools.flags.online) return;
  tools.add('estimate', {
    title: 'Estimate the bytes and cost of SQL',
    description:
      "Sends SQL to BigQuery as a dry run, which is free and runs nothing. Returns the bytes that each statement would read, their on-demand price, and BigQuery's error if it rejects a statement. Use it before you run a query, and to check SQL that you changed. Rejected files come first, then the largest.",
    mayGoOnline: true,
    input: {
      ...MANY_FILES,
      project: z.string().optional().describe("The project for the dry runs. By default, the server's --project."),
      parameters: z
        .record(z.string(), z.string())
        .optional()
        .describe('The values of query parameters, written as in SQL, such as {"day": "2026-01-31", "ids": "[1, 2]"}.'),
      limit: limitOf('files', 20),
    },
    async run({ project, limit, ...input }, { optimizer, say, connect }) {
      const badPaths: string[] = [];
      const paths = pathsOf(optimizer, input, (problem) => badPaths.push(problem));
      connect(project);
      const estimates = await estimateFiles(optimizer, paths, {}, sayNothing);
      const failures = [...badPaths, ...estimates.failures];
      const isAnswered = estimates.files.some(
        ({ total, statements }) => total.bytes !== undefined || statements.some(isRejected),
      );
      if (!isAnswered && failures.length > 0) throw new InputError(shortened(failures).join('\n'));
      estimates.skips.forEach(say);
      const { pricePerTib = DEFAULT_PRICES.perTiB } = tools.flags;
      const files = worstFilesFirst(estimates.files).map((file) =>
        // A long script is cut short, and its errors must stay.
        estimateAsJson({ ...file, statements: rankedBy(file.statements, (each) => Number(isRejected(each))) }, pricePerTib),
      );
      return {
        total: priced(totalOfFiles({ ...estimates, failures }), pricePerTib),
        ...fitted({ files }, limit),
        ...(failures.length > 0 && { failures: shortened(failures) }),
      };
    },
  });
}
