// The manual of the major rewrites and the tour's first page, with each example rewritten by the product.
import type { Catalog } from '../src/catalog/metadata';
import { readText } from '../src/project/files';
import { JOIN_REWRITES, READING_REWRITES } from '../src/rewrites';
import type { MajorRewrite } from '../src/rewrites/rewrite';
import { rewriteText } from '../test/harness/product';

export const TOUR_EXAMPLE = 'examples/visits-by-country.sql';

/** The manual opens with the same query as the README. */
const OPENING_EXAMPLE = `SELECT o.id, c.page
FROM shop.outages AS o
JOIN shop.clicks AS c ON ABS(TIMESTAMP_DIFF(c.clicked_at, o.started_at, MINUTE)) <= 5`;

export const sqlBlock = (sql: string): string => `\`\`\`sql\n${sql}\n\`\`\``;

const bulleted = (items: string[]): string => items.map((item) => `- ${item}`).join('\n');

/** A template with each `%NAME%` filled in. */
export async function filled(template: string, parts: Record<string, string>): Promise<string> {
  const text = (await readText(`scripts/${template}.template.md`)).replace(/%([A-Z]+)%/g, (_, name) => parts[name]);
  return `<!-- Written by npm run docs. -->\n\n${text}`;
}

export function rewritesManual(catalog: Catalog): Promise<string> {
  const rewrites: [string, MajorRewrite][] = Object.entries({ ...JOIN_REWRITES, ...READING_REWRITES });
  const tableOf = (some: Record<string, MajorRewrite>): string => {
    const rows = Object.entries(some).map(([name, { doc }]) => `| [${name}](#${name}) | ${doc.heading} |`);
    return ['| Name | Rewrite |', '| --- | --- |', ...rows].join('\n');
  };
  return filled('rewrites', {
    BEFORE: sqlBlock(OPENING_EXAMPLE),
    AFTER: sqlBlock(rewriteText(JOIN_REWRITES.bins, OPENING_EXAMPLE, { catalog }).sql),
    JOINS: tableOf(JOIN_REWRITES),
    READING: tableOf(READING_REWRITES),
    REWRITES: rewrites.flatMap(([name, rewrite]) => sectionOf(name, rewrite, catalog)).join('\n\n'),
  });
}

function sectionOf(name: string, rewrite: MajorRewrite, catalog: Catalog): string[] {
  const { heading, finds, examples, limits } = rewrite.doc;
  const worked = examples.flatMap((example) => {
    const [, form, before] = /^(?:-- (.*)\n)?([^]*)/.exec(example);
    const { sql, assumes } = rewriteText(rewrite, before, { catalog });
    return [
      form && `### ${form.replace(/\.$/, '')}`,
      sqlBlock(`-- Before\n${before}`),
      sqlBlock(`-- After\n${sql}`),
      assumes.length > 0 && `This rewrite assumes:\n\n${bulleted(assumes)}`,
    ];
  });
  return [`## ${name}`, `**${heading}.** ${finds}`, ...worked, `### Limits of ${name}`, bulleted(limits)].filter(Boolean);
}

export async function tourPage(): Promise<string> {
  const { original, sql } = rewriteText(JOIN_REWRITES.bins, await readText(TOUR_EXAMPLE));
  const queryIn = (text: string): string => sqlBlock(text.slice(original.indexOf('SELECT')).trim());
  return filled('tour', { BEFORE: queryIn(original), AFTER: queryIn(sql) });
}
