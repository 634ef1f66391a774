import type { ModelFile } from '../../catalog/metadata';
import { textOf, type Range } from '../../syntax/range';
import { Jinja, type Piece } from '../../syntax/template/jinja';

/** The names in dbt's context whose values differ between models. */
const OF_THE_MODEL = /^(this|is_incremental|model|config|schema|database|should_full_refresh|context|render)$/;
/** Jinja's and dbt's own, and the packages whose macros read only their arguments. */
const KNOWN =
  /^(ref|source|(env_)?var|is_incremental|run_query|statement|load_result|load_relation|log|print|return|range|dict|zip|namespace|(from|to)(json|yaml)|caller|set|if|elif|else|in|not|and|or|do|(dbt|dbt_utils|dbt_date|adapter|api|modules|exceptions|run_started_at|loop)\..*)$/;

/** Returns the uses of dbt's context that refer to the current model. Ignores the template's own variables with such a name. */
export function contextIn(jinja: Jinja, ranges: Range[]): Piece['names'] {
  const own = variablesOf(jinja);
  return jinja.namesIn(ranges).filter(({ name }) => OF_THE_MODEL.test(name) && !own.has(name));
}

/** The project's macros that a template calls, directly or through one another, with their text. */
export function macrosUsedBy(template: string, file: ModelFile): Map<string, string> {
  const macros = new Map<string, string>();
  const texts = [template];
  for (const text of texts)
    for (const call of callsIn(text)) {
      const body = macros.has(call) ? undefined : file.macro(call);
      if (body === undefined) continue;
      macros.set(call, body);
      texts.push(body);
    }
  return macros;
}

/** Returns the macros that a template calls, with their package, except those known to behave the same in any model. */
export function callsIn(template: string): string[] {
  const jinja = new Jinja(template);
  const own = variablesOf(jinja);
  const calls = jinja.pieces.flatMap(({ names, end }) =>
    names.flatMap(({ name, start }) => (!own.has(name) && /^[\w.]+(?=\s*\()/.exec(template.slice(start, end))?.[0]) || []),
  );
  return [...new Set(calls)].filter((call) => !KNOWN.test(call) && !call.startsWith('this.'));
}

/** Returns the names that a template's `set`s, loops and macro parameters define. */
function variablesOf({ text, pieces }: Jinja): Set<string> {
  const lists = pieces.map((piece) => {
    const [, names, parameters] =
      /^\{%[-+]?\s*(?:(?:set|for)\s+([\w\s,]+?)\s*(?:=|\sin\b|[-+]?%\})|macro\s+\w+\s*\(([^]*)\))/.exec(textOf(text, piece)) ??
      [];
    return names?.match(/\w+/g) ?? parameters?.match(/(?<=(^|,)\s*)\w+/g) ?? [];
  });
  return new Set(lists.flat());
}
