import { inputsOf, tablesOf, tokensIn, unitsIn, type Unit } from '../../semantics/script';
import type { Semantics } from '../../semantics/semantics';
import { isMetadata } from '../../semantics/sizes';
import { isLoop } from '../../semantics/units';
import { isGeneratedName } from '../../syntax/generated';
import type { Token } from '../../syntax/lexer';
import { termsOf, unparenthesized } from '../../syntax/predicates';
import { contains, textOf } from '../../syntax/range';
import type { Compound } from '../../syntax/tree';
import { isNameOfAuditTrail } from '../analysis/table-names';
import { reportAt, type Rule } from '../rule';

/** An equality on anything else, such as a date or a region, picks a batch. */
const ROW_KEY = /(^|_)(id|key|uuid|guid|email)$/;
/** A loop with this many iterations takes minutes. */
const OFTEN = 100;

export const rowByRowDml: Rule = {
  name: 'row-by-row-dml',
  title: 'A loop changes one row at a time',
  severity: 'warning',
  doc: {
    harm: 'Each iteration of the loop is a separate job for one row, and takes a second or more. An `UPDATE` or `DELETE` also scans the table each time. One statement over all the rows does the same.',
    example:
      'FOR c IN (SELECT id FROM shop.customers WHERE spent > 1000) DO\n  INSERT shop.offers (customer_id) VALUES (c.id);\nEND FOR',
    better: 'INSERT shop.offers (customer_id) SELECT id FROM shop.customers WHERE spent > 1000',
    silent: [
      'The loop also does other work, such as a backfill that logs each step',
      'An `UPDATE` or `DELETE` does not pick its rows by an id or a key',
      'An `INSERT` writes to a table that is named like a log or an audit trail',
    ],
    hints: [`Nothing shows that the loop runs often: its condition reads no table, and has no number of ${OFTEN} or more`],
  },
  looksAround: ({ ancestors }) => ancestors.some(isLoop),
  check(semantics) {
    const { unit, node, script } = semantics;
    const loop = unit.ancestors.findLast(isLoop);
    if (!loop || !isSingleRow(unit, loop)) return [];
    const body = unitsIn(script, loop);
    if (body.find((each) => isSingleRow(each, loop)) !== unit || body.some((each) => doesOtherWork(each, loop))) return [];
    const verb = node.kind.toUpperCase();
    const advice = node.kind === 'insert' ? '`INSERT … SELECT`' : node.kind === 'update' ? '`UPDATE … FROM`' : '`DELETE`';
    const end = node.kind === 'insert' || node.kind === 'update' || node.kind === 'delete' ? node.target.end : node.end;
    return [
      reportAt(
        { start: node.start, end },
        `Each iteration of the loop runs this \`${verb}\` as a separate job, for one row. Write one ${advice} over all the rows.`,
        { isMinor: !mayRunOften(semantics, loop) },
      ),
    ];
  },
};

/** Other loops often run over a short list, such as of tables or of checks. */
function mayRunOften({ script }: Semantics, loop: Compound): boolean {
  const [unit] = unitsIn(script, loop);
  const isLargeNumber = (token: Token): boolean => token.kind === 'int' && Number(textOf(script.text, token)) >= OFTEN;
  return (
    (unit !== undefined && tablesOf(unit).some(({ name }) => !isMetadata(name))) ||
    loop.conditions.some((condition) => tokensIn(script, condition).some(isLargeNumber))
  );
}

function isSingleRow(unit: Unit, loop: Compound): boolean {
  const { statement, resolution } = unit;
  if (statement.kind === 'insert') {
    const table = statement.target.parts.at(-1) ?? '';
    // Each step of a loop should be logged as it happens.
    return !isGeneratedName(table) && !isNameOfAuditTrail(table) && inputsOf(unit).length === 0;
  }
  if ((statement.kind !== 'update' && statement.kind !== 'delete') || tablesOf(unit).length > 1) return false;
  return termsOf(statement.where, 'AND')
    .map(unparenthesized)
    .some((test) => {
      const uses =
        test.kind === 'binary' && test.operator === '='
          ? [...resolution.uses.values()].filter(({ path }) => contains(test, path))
          : [];
      const isBatch = uses.some(({ path }) => /date|day|month|partition|shard|batch/.test(path.parts.at(-1)?.key ?? ''));
      const sides = test.kind === 'binary' ? [test.left, test.right].map(unparenthesized) : [];
      const isByKey = uses.some(
        ({ path, kind }) => kind === 'column' && sides.includes(path) && ROW_KEY.test(path.parts.at(-1)?.key ?? ''),
      );
      return (
        isByKey &&
        !isBatch &&
        uses.some(
          ({ kind, name }) => kind === 'variable' && (loop.form !== 'FOR' || loop.variables.some(({ key }) => key === name.key)),
        )
      );
    });
}

function doesOtherWork(unit: Unit, loop: Compound): boolean {
  const { statement } = unit;
  if (statement.kind === 'command') return /CALL|EXECUTE|EXPORT/.test(statement.verb);
  return !['compound', 'declare', 'transaction'].includes(statement.kind) && !isSingleRow(unit, loop);
}
