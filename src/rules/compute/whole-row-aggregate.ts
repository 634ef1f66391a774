import { counted } from '../../format/figures';
import { narrowRow } from '../../rewrites/rows/narrow-row';
import { oneTopRow } from '../../rewrites/rows/one-top-row';
import { contains } from '../../syntax/range';
import { isLarge } from '../analysis/sizes';
import { reportAt, type Rule } from '../rule';

export const wholeRowAggregate: Rule = {
  name: 'whole-row-aggregate',
  title: 'ARRAY_AGG collects columns that are never used',
  severity: 'info',
  rewrites: ['narrow-row'],
  doc: {
    harm: '`ARRAY_AGG` of a whole row packs every column into a struct and shuffles it, although the statement reads only a few columns.',
    example:
      'WITH latest AS (\n  SELECT ARRAY_AGG(o ORDER BY ordered_at DESC LIMIT 1)[OFFSET(0)].*\n  FROM shop.orders AS o\n  GROUP BY o.customer_id\n)\nSELECT region, COUNT(*) AS customers FROM latest GROUP BY region',
    silent: [
      'The whole row reaches the result, a `*` or a template expression',
      'At least half of the columns are known to be read',
    ],
  },
  check(semantics) {
    const rows = narrowRow.sites(semantics);
    const merged = rows.length > 0 ? oneTopRow.sites(semantics).flatMap(({ columns }) => columns) : [];
    return rows.flatMap((row) => {
      const { input, fields } = row;
      const isWide = input.shape.unknownRuns > 0 || input.shape.columns.length > 2 * fields.length;
      if (!isWide || !isLarge(semantics, input) || merged.some(({ call }) => contains(call, row))) return [];
      const message = `This aggregates every column of ${semantics.nameOf(input)}, but the statement reads only ${counted(fields.length, 'column')}. Aggregate a \`STRUCT\` of the columns that you need.`;
      return reportAt(row, message, { work: { measure: 'rows', inputs: [input] } });
    });
  },
};
