import { oneUpdate } from '../../rewrites/rows/one-update';
import { partitioningOf } from '../../semantics/filters/pruning';
import { isTarget } from '../../semantics/targets';
import { findAll } from '../../syntax/walk';
import { reportAt, type Rule } from '../rule';

/** A filter on such a column likely picks partitions. */
const TIME = /(^|_)(date|day|dt|month|year|time|timestamp|ts|at|partition\w*)$/;

export const repeatedUpdate: Rule = {
  name: 'repeated-update',
  title: 'The same table is updated several times',
  severity: 'info',
  rewrites: ['one-update'],
  doc: {
    harm: 'Each `UPDATE` is billed for every column of the table, or of the partitions that it touches, even if it changes little. One statement can make all the changes for the price of one.',
    example:
      "UPDATE shop.customers SET region = 'EU' WHERE region = 'Europe';\nUPDATE shop.customers SET phone = NULL WHERE phone = ''",
    silent: [
      'An `UPDATE` reads a column that an earlier one sets',
      'The statements have different filters on a date or a time, so they may touch different partitions',
    ],
    hints: ['There are only two statements, and they join other tables'],
  },
  looksAround: ({ statement }) => statement.kind === 'update',
  check: (semantics) =>
    oneUpdate.sites(semantics).flatMap((site) => {
      const { units, own } = site;
      const target = semantics.inputs.find(isTarget);
      const partitioned = target && partitioningOf(semantics, target);
      const names = own.flat().flatMap((term) => findAll(term, 'name'));
      if (!target || names.some(({ key }) => TIME.test(key) || key === partitioned?.column.toLowerCase())) return [];
      const message = `${units.length} \`UPDATE\` statements in a row are each billed for all columns of ${semantics.describe(target)}. Write one \`UPDATE\`, with a condition for each column.`;
      const mostlyJoins = units.length === 2 && units.some(({ statement }) => statement.from);
      return reportAt(site, message, { isMinor: mostlyJoins, work: { measure: 'rows', inputs: [target] } });
    }),
};
