import { starsOf } from '../../semantics/readers';
import type { Semantics } from '../../semantics/semantics';
import { inserting, replacing } from '../../syntax/edit';
import { contains } from '../../syntax/range';
import type { Node, Select, Subquery } from '../../syntax/tree';
import { comment, type Writer } from '../../syntax/writer';
import { failingPartsOf } from '../joins/safe-text';
import { repeatedIn, scanIn, type Scan } from './scans';
import { headOf, rangeOf, type RepeatedScans } from './site';
import { Totals } from './totals';

interface Scalar {
  scan: Scan;
  subquery: Subquery;
  holder: Select;
}

/** `SELECT (SELECT COUNT(*) FROM t WHERE a), (SELECT COUNT(*) FROM t WHERE b)`. */
export function scalarScansIn(semantics: Semantics): RepeatedScans[] {
  const scalars = semantics.all('subquery').flatMap((subquery) => scalarOf(semantics, subquery) ?? []);
  return repeatedIn(scalars, ({ holder, scan }) => `${holder.start} ${scan.kind}`).map((group) => {
    const scans = group.map(({ scan }) => scan) as RepeatedScans['scans'];
    const { holder } = group[0];
    const merge = (writer: Writer): ReturnType<RepeatedScans['merge']> => {
      const totals = new Totals(semantics, writer, scans);
      const values = group.map((scalar) => ({ ...scalar, name: writer.name('total') }));
      const columns = values.flatMap(({ scan, name }) =>
        scan.select.items.map(
          ({ expression }) => writer.sql`${totals.columnOf(scan, expression, [totals.rowTestOf(scan) ?? []].flat())} AS ${name}`,
        ),
      );
      const query = writer.parenthesized(
        `${comment('Compute the values of all the subqueries in one scan.')}\n${totals.query([], columns)}`,
      );
      const from = writer.sql`\n${writer.keyword(holder.from ? 'CROSS JOIN' : 'FROM')} ${query}`;
      const edits = values.map(({ subquery, name }) => {
        const parent = semantics.parentOf(subquery);
        // A plain name would give a name to a column that had none.
        return replacing(subquery, parent?.kind === 'item' && !parent.alias ? writer.sql`(SELECT ${name})` : name);
      });
      const added = inserting((holder.from ?? holder).end, writer.atMargin(from, writer.marginAt(holder.start)));
      const risky = holder.from && scans.flatMap(({ select }) => failingPartsOf(semantics, select))[0];
      const assumes = risky
        ? [`${semantics.quote(risky)} never fails. It is now computed even if the outer query has no rows.`]
        : [];
      return { edits: [...edits, added], assumes };
    };
    return { ...rangeOf(scans), scans, ctes: [], places: [headOf(holder)], merge };
  });
}

function scalarOf(semantics: Semantics, subquery: Subquery): Scalar | undefined {
  const scan = subquery.form === 'scalar' ? scanIn(semantics, subquery.query) : undefined;
  const holder = scan && semantics.holderOf(subquery);
  if (
    !scan?.isAggregated ||
    scan.select.groupBy ||
    scan.select.distinct ||
    holder?.kind !== 'select' ||
    semantics.isAggregated(holder)
  )
    return undefined;
  const isInReach = [...holder.items, holder.where].some((clause) => clause && contains(clause, subquery));
  if (semantics.seesLocals(subquery)) return undefined;
  const isAlwaysRun = semantics.ancestorsOf(subquery).every((node) => !contains(holder, node) || !maySkip(node, subquery));
  return isInReach && isAlwaysRun && starsOf(holder).every(({ qualifier }) => qualifier) ? { scan, subquery, holder } : undefined;
}

/** Whether a node may leave a part unevaluated, or hide its error. */
function maySkip(node: Node, part: Node): boolean {
  if (node.kind === 'case') return !contains(node.operand ?? node.conditions[0] ?? node, part);
  if (node.kind !== 'call') return false;
  return node.name.endsWith('ERROR') || (/^(IF|IFNULL|COALESCE)$/.test(node.name) && !contains(node.args[0] ?? node, part));
}
