import { attemptAt, JOIN_REWRITE_NAMES, sitesIn, SKEW_REWRITE_NAMES, type RewriteSite } from '../../src/rewrites/attempts';
import { Refusal } from '../../src/rewrites/refusal';
import { readScript } from '../../src/semantics/script';
import { Semantics } from '../../src/semantics/semantics';
import { edited } from '../../src/syntax/edit';
import { contains } from '../../src/syntax/range';
import { verdictOn } from '../../test/judge/verdict';
import { excerptOf, partsAround } from './excerpt';
import { datasetFor, typeFor, type RealJoin } from './list';

/** Hot keys would apply to any join with a key. */
const NAMES = JOIN_REWRITE_NAMES.filter((name) => !SKEW_REWRITE_NAMES.includes(name));

export interface Outcome {
  isAccepted: boolean;
  /** The rewrite's name, or why there is none. */
  label: string;
  /** What else holds of the rewrite. */
  notes: string[];
  detail?: string;
}

/** What the best rewrite at a join's line comes to, with no table metadata. */
export async function outcomeOf(join: RealJoin, text: string): Promise<Outcome> {
  const failure = (label: string, detail?: string): Outcome => ({ isAccepted: false, label, notes: [], detail });
  const script = readScript(text);
  const before = text.split(/(?<=\n)/).slice(0, join.line);
  const line = { start: before.slice(0, -1).join('').length, end: before.join('').length - 1 };
  const unit = script.units.findLast(({ statement }) => statement.start <= line.end);
  if (!unit || unit.problem) return failure('refused: unread-statement', unit?.problem?.message);

  const sites = sitesIn(new Semantics(script, unit), NAMES).filter(({ start }) => contains(line, { start, end: start }));
  const attempts = sites.map((site) => ({ site, ...answered(site, join) }));
  const offers = attempts.filter(({ result }) => !(result instanceof Refusal));
  const best = offers.find(({ result }) => !result.benefit?.whyNoGain) ?? offers[0];
  if (attempts.length === 0) return failure('not recognized');
  if (!best)
    return failure(
      `refused: ${attempts[0].result.code}`,
      attempts.map(({ site, result }) => `${site.name}: ${result.message}`).join(' '),
    );

  const { edits, assumes, benefit } = best.result;
  const { kind, reason } = await analyzed(join, best.site, edited(text, edits));
  if (kind !== 'same-columns') return failure(`not accepted: ${kind}`, `${best.site.name}: ${reason}`);
  const notes = [
    assumes.length > 0 && 'assumes something',
    best.wasAsked && 'asks for a type',
    benefit?.whyNoGain && 'not recommended',
  ];
  return {
    isAccepted: true,
    label: best.site.name,
    notes: notes.filter(Boolean),
    detail: [...assumes, benefit?.whyNoGain].join(' '),
  };
}

function answered(site: RewriteSite, join: RealJoin, types: Record<string, string> = {}) {
  const result = attemptAt(site, types);
  const question = result instanceof Refusal ? undefined : result.questions[0];
  if (!question) return { result, wasAsked: Object.keys(types).length > 0 };
  const answers = question.columns.map((column) => [column, typeFor(join, column)]).filter(([, type]) => type);
  if (answers.every(([column]) => column in types)) return { result: question };
  return answered(site, join, { ...types, ...Object.fromEntries(answers) });
}

/** Compares the part that holds the join, with those that the rewrite changed or added. */
async function analyzed(join: RealJoin, { semantics, start }: RewriteSite, rewritten: string) {
  const script = readScript(rewritten);
  const unit = script.units[semantics.script.units.indexOf(semantics.unit)];
  if (unit.problem) return { kind: 'rejected', reason: unit.problem.message };
  const versions = [semantics, new Semantics(script, unit)];
  const queryIndex = semantics.all('query').findIndex((query) => contains(query, { start, end: start }));
  const parts = versions.map((version, index) =>
    partsAround(version, index === 0 ? start : version.all('query')[queryIndex].start),
  );
  const isChanged = (name: string): boolean =>
    new Set(versions.map((version, index) => parts[index].has(name) && version.textOf(parts[index].get(name)))).size > 1;
  const [before, after] = versions.map((version, index) =>
    excerptOf(version, new Map([...parts[index]].filter(([name]) => isChanged(name))), join.values),
  );
  return verdictOn(await datasetFor(join), before, after, { evaluates: false });
}
