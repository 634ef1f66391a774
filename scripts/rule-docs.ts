// The manual of the rules and the schema of bqopt.json, both made from the rule files, and the other generated pages.
import { format, resolveConfig } from 'prettier';
import type { Catalog } from '../src/catalog/metadata';
import { FINDING_NAMES, RULE_GROUPS, RULES } from '../src/rules';
import { LEVELS } from '../src/project/config';
import type { Rule } from '../src/rules/rule';
import { findingsOf } from '../src/service/findings';
import { fixOf } from '../src/service/fixes';
import { edited } from '../src/syntax/edit';
import { readScript } from '../src/semantics/script';
import { loadCatalog } from '../src/project/tables';
import { filled, rewritesManual, sqlBlock, tourPage } from './rewrite-docs';

const APPLIES = { dashboards: 'dashboards', nothing: 'off' };

/** The settings under which a rule's example must be reported. They are only what the manual says that the rule needs. */
export function settingsFor({ name, severity, appliesTo }: Rule) {
  return { levels: appliesTo === 'nothing' ? { [name]: severity } : {}, isDashboard: appliesTo === 'dashboards' };
}

export function exampleFixOf(rule: Rule, catalog: Catalog) {
  const script = readScript(rule.doc.example, catalog);
  const finding = findingsOf(script, settingsFor(rule)).find((each) => each.rule === rule.name);
  const fix = finding && fixOf(script, finding);
  return fix && { ...fix, sql: edited(script.text, fix.edits) };
}

/** Returns the text of each generated file, by its path. */
export async function generatedFiles(): Promise<Record<string, string>> {
  const catalog = await loadCatalog('examples/tables');
  const rows = RULES.map((rule) => {
    const fix = exampleFixOf(rule, catalog);
    const kindOfFix = !fix ? '' : fix.benefit ? 'rewrite' : fix.assumes.length > 0 ? 'for review' : 'safe';
    return [
      `[${rule.name}](#${rule.name})`,
      rule.title,
      rule.severity,
      rule.appliesTo ? APPLIES[rule.appliesTo] : 'on',
      kindOfFix,
    ];
  });
  const groups = Object.entries(RULE_GROUPS).flatMap(([title, rules]) => [
    `## ${title}`,
    ...rules.map((rule) => sectionOf(rule, catalog)),
  ]);
  const table = tableOf(['Rule', 'Finds', 'Severity', 'Default', 'Fix'], rows);
  const files = {
    'docs/rules.md': await filled('rules', { TABLE: table, RULES: groups.join('\n\n') }),
    'docs/rewrites.md': await rewritesManual(catalog),
    'media/walkthrough/rewrite.md': await tourPage(),
    'media/bqopt.schema.json': JSON.stringify(schema()),
  };
  const formatted = Object.entries(files).map(async ([filepath, text]) => [
    filepath,
    await format(text, { ...(await resolveConfig(filepath)), filepath }),
  ]);
  return Object.fromEntries(await Promise.all(formatted));
}

function sectionOf(rule: Rule, catalog: Catalog): string {
  const { harm, example, better, silent = [], onlyIfNamed = [], hints = [] } = rule.doc;
  const fix = exampleFixOf(rule, catalog);
  const blocks = [`-- Reported\n${example}`, `-- ${better ? 'Better' : 'Fixed'}\n${better ?? fix?.sql}`].map(sqlBlock);
  const exceptions = [
    ...silent.map((condition) => [condition, 'No finding']),
    ...onlyIfNamed.map((condition) => [condition, '[Opt-in](#setting-rules)']),
    ...hints.map((condition) => [condition, 'Hint']),
  ];
  return [
    `### ${rule.name}`,
    harm,
    ...blocks,
    fix?.assumes[0] && `Check before you apply the fix: ${fix.assumes.join(' ')}`,
    exceptions.length > 0 && tableOf(['Exception', 'Result'], exceptions),
  ]
    .filter(Boolean)
    .join('\n\n');
}

function tableOf(headings: string[], rows: string[][]): string {
  return [headings, headings.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`).join('\n');
}

function schema(): object {
  const globs = (description: string) => ({ type: 'array', items: { type: 'string' }, description });
  const level = (name: string) => ({ enum: LEVELS, markdownDescription: RULES.find((rule) => rule.name === name)?.doc.harm });
  return {
    // Without these, VS Code warns about each trailing comma.
    allowComments: true,
    allowTrailingCommas: true,
    type: 'object',
    additionalProperties: false,
    properties: {
      $schema: { type: 'string' },
      rules: {
        description: 'Sets the severity of a rule, or turns it off.',
        type: 'object',
        additionalProperties: false,
        properties: Object.fromEntries(FINDING_NAMES.map((name) => [name, level(name)])),
      },
      dashboards: globs('Files, folders or glob patterns with dashboard queries. The BI Engine rules run only on these.'),
      views: globs('Files, folders or glob patterns in which a plain SELECT defines a view.'),
      include: globs(
        'If set, only these files, folders or glob patterns are checked. They count as BigQuery SQL whatever a .sqlfluff file says.',
      ),
      exclude: globs('Files, folders or glob patterns that are never checked or sent to BigQuery.'),
    },
  };
}
