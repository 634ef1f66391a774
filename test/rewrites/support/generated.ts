import { Template } from '@huggingface/jinja';
import assert from 'node:assert/strict';
import { NO_TABLES } from '../../../src/catalog/metadata';
import { Refusal, attempt } from '../../../src/rewrites/refusal';
import { readScript } from '../../../src/semantics/script';
import { assertShare, itHolds } from '../../harness/cases';
import { assertJudgedSame, metadataOf, verdictOnLine } from '../../harness/judged';
import { rewriteText } from '../../harness/product';
import { datasetOf } from '../../judge/judge';
import { verdictOn } from '../../judge/verdict';
import { hostileTables, TYPES } from './tables';

/** Where a query can stand. A template is rendered before it is judged. */
const PLACES = {
  query: (query) => query,
  'lower case': (query) => query.replace(/'[^']*'|\b[A-Z][A-Z_\d]+\b/g, (word) => (word[0] === "'" ? word : word.toLowerCase())),
  comments: (query) => query.replace(/\n/g, ' -- note\r\n'),
  cte: (query) => `WITH joined AS (\n  ${query.replaceAll('\n', '\n  ')}\n)\nSELECT * FROM joined`,
  table: (query) => `CREATE TABLE d.result AS\n${query}`,
  view: (query) => `CREATE VIEW d.result AS\n${query};\nSELECT * FROM d.result`,
  merge: (query) => `MERGE d.c AS target\nUSING (${query}\n) AS source ON FALSE\nWHEN NOT MATCHED THEN INSERT (id) VALUES (1)`,
  dbt: (query) => `{{ config(materialized='table') }}\n${query.replace(/\bd\.([abc])\b/g, "{{ ref('$1') }}")}`,
  sqlx: (query) => `config { type: "table" }\n${query.replace(/\bd\.([abc])\b/g, '${ref("$1")}')}`,
};

function rendered(text) {
  return text
    .replace(/^(\{\{ config.*|config \{.*)/, '')
    .replace(/^pre_operations \{([^]*?)^\}/m, '$1')
    .replace(/\{\{ ref\('(\w)'\) \}\}|\$\{ref\("(\w)"\)\}/g, 'd.$1$2');
}

/**
 * Generated cases over `hostileTables`, in every place, with metadata and with the user's answers in its stead.
 * `generate(dice, data)` gives `{ sql, kind, isNearMiss, breaksAssumptions }`. `§` may mark the join. A near miss must be
 * refused. A case that `breaksAssumptions` is judged only where the rewrite states none. At least `floor` of the rest
 * must be rewritten, and each of `kinds` evaluated with some rows. An `equivalent` stands in for SQL that BigQuery rejects.
 * With `variables`, the query is Jinja, and both forms are rendered with them.
 */
export function itRewritesAlike(
  title,
  rewrite,
  generate,
  { count, floor, kinds = [], makeData = hostileTables, types = TYPES, isOnLine = false },
) {
  const check = async ({ dice, data, dataset, catalog }, tally) => {
    const { sql, kind = 'case', isNearMiss, breaksAssumptions, equivalent, variables } = generate(dice, data);
    const [place, hasMetadata] = [variables || dice.chance(40) ? 'query' : dice.pick(Object.keys(PLACES)), dice.chance(60)];
    const text = PLACES[place](sql);
    const known = { ...catalog, model: (name) => catalog.table(['d', name]) };
    const made = attempt(() => rewriteText(rewrite, text, hasMetadata ? { catalog: known } : { catalog: NO_TABLES, types }));
    const report = `\n\n-- Query ${JSON.stringify({ hasMetadata })}\n${text}\n\n-- Rewritten\n${made.sql}`;
    if (isNearMiss) {
      assert.ok(made instanceof Refusal, `A near miss was rewritten.${report}`);
      return tally.add('near miss, refused');
    }
    tally.add('candidate');
    if (made instanceof Refusal) return tally.add(`refused: ${kind}: ${made.code}`);
    tally.add('rewritten');
    assert.ok(
      readScript(made.sql).units.every(({ problem }) => !problem),
      `It cannot be read again.${report}`,
    );
    assert.equal(made.sql.split('-- note').length >= text.split('-- note').length, true, `A comment was lost.${report}`);
    const evaluates = !breaksAssumptions || made.assumes.length === 0;
    const [before, after] = [equivalent ? PLACES[place](equivalent) : made.original, made.sql].map((each) =>
      variables ? new Template(each).render(variables) : rendered(each),
    );
    const verdict = await (isOnLine ? verdictOnLine : verdictOn)(dataset, before, after, { evaluates });
    assert.ok(['same', 'same-columns', 'original-fails'].includes(verdict.kind), `${verdict.kind}: ${verdict.reason}${report}`);
    const rows = verdict.outcome?.result?.rows ?? verdict.outcome?.tables['d.result']?.rows ?? [];
    tally.add(verdict.kind, ...(rows.length > 0 ? [`same, with rows: ${kind}`] : []));
  };
  const conclude = (tally) => {
    assertShare(tally, 'rewritten', floor * tally.of('candidate'));
    assertShare(tally, 'same', 0.5 * tally.of('rewritten'));
    for (const kind of kinds) assertShare(tally, `same, with rows: ${kind}`, 1);
  };
  itHolds(title, count, check, conclude, makeData);
}

/** Rewrites one query over a set-up, with metadata unless told otherwise. The evaluator must give the same for both. */
export async function rewrittenAlike(rewrite, setUp, sql, { hasMetadata = true, parameters, isOnLine, ...options } = {}) {
  const dataset = await datasetOf(setUp);
  const made = rewriteText(rewrite, sql, { ...options, catalog: hasMetadata ? metadataOf(dataset) : NO_TABLES });
  const { kind, reason, outcome } = await assertJudgedSame(dataset, made.original, made.sql, { parameters, isOnLine });
  assert.equal(kind, 'same', reason);
  return { ...made, outcome };
}
