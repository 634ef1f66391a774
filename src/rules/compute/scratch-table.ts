import { isGeneratedName } from '../../rewrites/split/generated';
import { quoteName } from '../../syntax/fragment';
import { replacing } from '../../syntax/edit';
import { isMetadata } from '../../semantics/sizes';
import { tablesOf, type Unit } from '../../semantics/script';
import type { CreateTable } from '../../syntax/tree';
import { findAll } from '../../syntax/walk';
import { neighboursIn, unitsIn } from '../analysis/neighbours';
import type { Semantics } from '../../semantics/semantics';
import { reportAt, type Fix, type Rule } from '../rule';

export const scratchTable: Rule = {
  name: 'scratch-table',
  severity: 'info',
  doc: {
    harm: 'A script makes a permanent table, reads it and drops it. It stays behind when the script fails, two runs overwrite each other, and its storage can be billed through time travel.',
    example:
      'CREATE TABLE shop.buyers AS SELECT id FROM shop.customers WHERE spent > 0;\nINSERT shop.offers (customer_id) SELECT id FROM shop.buyers;\nDROP TABLE shop.buyers',
    silent: 'where the table is copied or altered, or a wildcard, a procedure or dynamic SQL may need it',
  },
  looksAround: ({ statement }) => statement.kind === 'create-table',
  check(semantics) {
    const { node, script, unit } = semantics;
    if (
      node.kind !== 'create-table' ||
      node.temporary ||
      node.origin ||
      node.ifNotExists ||
      isGeneratedName(node.target.parts.at(-1) ?? '')
    )
      return [];
    const last = neighboursIn(script).droppingUnitOf(node);
    const between = last ? unitsIn(script, { start: node.end, end: last.statement.start }) : [];
    const isRead = between.some((each) => tablesOf(each).some(({ name }) => script.creatorOf(name) === node));
    if (
      !last ||
      !isRead ||
      between.some((each) => mayNeedPermanent(each, node)) ||
      last.ancestors.some((block) => !unit.ancestors.includes(block))
    )
      return [];
    const message = 'The script drops this table again, and leaves it behind if it fails first. Make it a `TEMP` table.';
    return [reportAt(node.target, message, { fix: () => asTemporary(semantics, node, [...between, last]) })];
  },
};

function mayNeedPermanent(unit: Unit, { target }: CreateTable): boolean {
  const { statement, problem } = unit;
  const mayListIt = tablesOf(unit).some(({ name }) => {
    const pattern = name.parts.at(-1) ?? '';
    return isMetadata(name) || (pattern.endsWith('*') && target.parts.at(-1)?.startsWith(pattern.slice(0, -1)));
  });
  if (problem || mayListIt || statement.kind === 'create-view') return true;
  if (statement.kind === 'opaque') return !statement.dropped;
  return statement.kind === 'command'
    ? /CALL|EXECUTE/.test(statement.verb)
    : statement.kind === 'create-table' && statement.origin !== undefined;
}

/** The last part of its name stays, and with it the alias that its readers have. */
function asTemporary(semantics: Semantics, table: CreateTable, users: Unit[]): Fix | undefined {
  const { script, sql } = semantics;
  const name = table.target.parts.at(-1) ?? '';
  const mentions = script.units.flatMap(({ statement }) => findAll(statement, 'table-name', ({ kind }) => kind !== 'body'));
  const ours = users
    .flatMap(({ statement }) => findAll(statement, 'table-name', ({ kind }) => kind !== 'body'))
    .filter((each) => script.creatorOf(each) === table);
  const isAmbiguous = mentions.some(
    (each) =>
      each !== table.target &&
      each.start > table.start &&
      !ours.includes(each) &&
      each.parts.at(-1)?.toLowerCase() === name.toLowerCase(),
  );
  const isCaptured = users.some(({ statement }) => findAll(statement, 'cte').some((cte) => cte.name.key === name.toLowerCase()));
  if (isAmbiguous || isCaptured || table.options.length > 0 || table.hasConnection) return undefined;
  const keyword = semantics.tokenAt(table.target.start, -1);
  return {
    title: 'Make it a TEMP table',
    review: 'Nothing outside the script can read the table while it runs.',
    edits: [
      replacing(keyword, sql`TEMP ${semantics.textOf(keyword)}`),
      ...[table.target, ...ours].map((each) => replacing(each, quoteName(name))),
    ],
  };
}
