import { excerpt, listed } from '../../../format/figures';
import { ctesReadBy } from '../../../semantics/readers';
import type { Input } from '../../../semantics/scope/model';
import { nodesOf } from '../../../syntax/fragment';
import { quoteString } from '../../../syntax/quoting';
import { comment, isShort } from '../../../syntax/writer';
import { writeWith } from '../../with-clause';
import type { Key } from '../analysis/equalities';
import type { SplitPlan } from '../plan';
import type { KeyCheck } from '../stage/filters';

const FAULTS: Record<KeyCheck['kind'], string> = { text: 'are text', collation: 'have a collation', types: 'differ in type' };

/** Writes statements that read no rows, and stop the script if a filter cannot be copied between keys of unknown type. */
export function writeKeyChecks(plan: SplitPlan): string[] {
  const checks = plan.staging.stages.flatMap(({ filters }) => filters.flatMap((filter) => filter.checks));
  const byKeys = new Map<string, { keys: Key[]; kinds: Set<KeyCheck['kind']> }>();
  for (const { kind, keys } of checks) {
    const signature = keys
      .map((key) => key.signature)
      .sort()
      .join();
    byKeys.set(signature, { keys, kinds: (byKeys.get(signature)?.kinds ?? new Set<KeyCheck['kind']>()).add(kind) });
  }
  const why = comment(
    'The script copies a filter to a join key of unknown type. This check reads no rows, and stops if that would be wrong.',
  );
  return [...byKeys.values()].map(
    ({ keys, kinds }, index) => (index === 0 ? `${why}\n` : '') + writeCheck(plan, keys, [...kinds]),
  );
}

/** Writes a subquery that has the type of an expression over an input, and no rows. */
export function probeOf({ block, staging, writer }: SplitPlan, input: Input, value: string): string {
  const { sql } = writer;
  const [select, from] = [sql`SELECT ${value}`, sql`FROM ${writer.copy(input.node)}`];
  // Its filters are there for a table that requires one on its partitions.
  const member = staging.stages.flatMap(({ members }) => members).find((each) => each.input === input);
  const filters = (member?.filters ?? []).filter((filter) => !nodesOf(filter.text).some((node) => block.readsTables(node)));
  const where = [sql`FALSE`, ...filters.map((filter) => writer.fragment(filter.text))];
  const oneLine = sql`${select} ${from} WHERE ${where.join(sql` AND `)} LIMIT 0`;
  return isShort(oneLine)
    ? `(${oneLine})`
    : writer.parenthesized(sql`${select}\n${from}\nWHERE ${where.join(sql`\n${writer.indent(sql`AND`)} `)}\nLIMIT 0`);
}

function writeCheck(plan: SplitPlan, keys: Key[], kinds: KeyCheck['kind'][]): string {
  const { block, writer } = plan;
  const { semantics } = block;
  const { sql } = writer;
  const names = keys.map((_, index) => writer.alias(`value_${index + 1}`));
  const values = keys.map(
    ({ text, input }, index) => sql`${probeOf(plan, input, writer.fragment(text))} AS ${names[index] ?? ''}`,
  );
  const [first = '', ...others] = names.map((name) => sql`TYPEOF(${name})`);
  const tests = {
    text: `${first} = 'STRING'`,
    // Both functions pass a collation on, and BigQuery's only one ignores case.
    collation: sql`IFNULL(CONCAT(${names.join(', ')}), ${"'a'"}) = ${"'A'"}`,
    types: others.map((other) => `${first} != ${other}`).join(sql` OR `),
  };
  const columns = listed(keys.map(({ text }) => excerpt(writer.fragment(text))));
  const faults = kinds.map((kind) => FAULTS[kind]).join(' or ');
  const message = [`The values of ${columns}`, ` ${faults}. Split again with table metadata.`].map(quoteString).join('\n|| ');
  const ctes = ctesReadBy(
    semantics,
    keys.map(({ input }) => input.node),
  );
  const isWrong = kinds.map((kind) => tests[kind]).join(sql`\nOR `);
  const stop = writer.list(sql`IF`, [isWrong, writer.list(sql`ERROR`, [message]), sql`NULL`]);
  const from = writer.parenthesized(writer.selectList(sql`SELECT`, values));
  return sql`${writeWith(semantics, writer, ctes, [])}SELECT ${stop}\nFROM ${from};`;
}
