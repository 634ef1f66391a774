import { transpile } from '@polyglot-sql/sdk';
import { CLOCK_FUNCTIONS } from '../../src/semantics/functions';
import { findAll } from '../../src/syntax/walk';
import { tableName } from '../judge/dataset';

/**
 * A statement as DuckDB SQL. Polyglot translates; the edits before it give BigQuery's meaning to what
 * the two read differently, and fill in variables, parameters and the clock.
 */
export function translate(text, statement, resolution, { variables, parameters, error, now }) {
  const edits = [];
  const replace = ({ start, end }, replacement) => edits.push({ start, end, replacement });
  const insert = (offset, replacement) => replace({ start: offset, end: offset }, replacement);
  const source = ({ start, end }) => text.slice(start, end);
  const find = (kind) => findAll(statement, kind);

  for (const use of resolution.uses.values()) {
    // The resolver has every table's columns here, so a column has already won over a variable of its name.
    if (use.kind === 'variable' && variables.has(use.name.key)) replace(use.name, variables.get(use.name.key).literal);
    if (use.kind === 'clock') replace(use.path, `${CLOCK_FUNCTIONS.get(use.name.value.toUpperCase())}(TIMESTAMP '${now()}')`);
  }
  for (const call of find('call').filter(({ name }) => CLOCK_FUNCTIONS.has(name))) {
    replace(call, `CAST(TIMESTAMP '${now()}' AS ${CLOCK_FUNCTIONS.get(call.name)})`);
  }
  // Polyglot makes this a match of the whole string.
  for (const call of find('call').filter(({ name }) => name === 'REGEXP_CONTAINS')) replace(call.nameRange, 'regexp_finds');
  for (const parameter of find('parameter')) replace(parameter, parameters.get(parameter.name.toLowerCase()).literal);
  for (const variable of find('field').filter(({ operand }) => operand.kind === 'system-variable'))
    replace(variable, JSON.stringify(error.message));
  for (const name of find('table-name')) replace(name, tableName(name.parts));

  // DuckDB wants WINDOW before QUALIFY, and Polyglot writes it after, so named windows are spelled out.
  for (const { windows } of find('select').filter((select) => select.windows.length > 0)) {
    replace({ start: text.toUpperCase().lastIndexOf('WINDOW', windows[0].name.start), end: windows.at(-1).end }, '');
    for (const { over } of find('call').filter((call) => call.over?.base))
      replace(over, source(windows.find(({ name }) => name.key === over.base.key) ?? over));
  }

  for (const scope of resolution.scopes) {
    for (const { node, middle } of scope.joins) {
      // In DuckDB a comma binds more loosely than JOIN.
      if (node.type === 'COMMA') replace({ start: node.start, end: node.start + 1 }, ' CROSS JOIN ');
      else if (node.type !== 'CROSS' && !node.on && !node.using && scope.inputs[middle].kind === 'array')
        insert(node.end, ' ON TRUE');
    }
    for (const { kind, node } of scope.inputs) {
      if (kind !== 'array' || node.kind !== 'table') continue;
      edits.splice(
        edits.findIndex(({ start }) => start === node.name.start),
        1,
      );
      replace(node.name, `UNNEST(${source(node.name)})`);
    }
    // BigQuery puts the columns of USING first.
    const merged = [...new Set(scope.joins.toReversed().flatMap(({ using }) => using.map(({ name }) => name.key)))];
    for (const { expression: star } of merged.length > 0 ? (scope.node.items ?? []) : []) {
      if (star.kind !== 'star' || star.qualifier || star.replace.length > 0) continue;
      const except = star.except.map(({ key }) => key);
      const first = merged.filter((key) => !except.includes(key));
      replace(star, `${first.map((key) => `${key}, `).join('')}* EXCEPT (${[...first, ...except].join(', ')})`);
    }
  }

  let sql = '';
  let position = 0;
  for (const edit of edits.sort((first, second) => first.start - second.start)) {
    if (edit.start < position) continue;
    sql += text.slice(position, edit.start) + edit.replacement;
    position = edit.end;
  }
  const result = transpile(sql + text.slice(position), 'bigquery', 'duckdb');
  if (!result.success) throw new Error(`Polyglot cannot translate: ${result.error}\n${sql}`);
  return result.sql[0];
}
