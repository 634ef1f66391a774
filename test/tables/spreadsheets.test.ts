import assert from 'node:assert/strict';
import { readSavedTables } from '../../src/project/saved/file';

describe('Table metadata that went through a spreadsheet or an editor', () => {
  const HEADER = 'table_schema;table_name;total_rows';
  const row = (name, rows) => JSON.stringify({ table_schema: 'd', table_name: name, total_rows: rows });

  for (const [name, text] of Object.entries({
    'a title above the header': `Tables, by size\n\n${HEADER}\nd;t;1500000\nd;u;12`,
    'a sep= line': `sep=;\r\n${HEADER}\r\nd;t;1500000\r\nd;u;12`,
    'a header in words': 'Table Schema,Table Name,Total Rows\nd,t,1500000\nd,u,12',
    'commas in numbers': `${HEADER}\nd;t;1,500,000\nd;u;12`,
    'points in numbers': `${HEADER}\nd;t;1.500.000\nd;u;12.000`,
    'narrow spaces in numbers': `${HEADER}\nd;t;1\u202f500\u202f000\nd;u;12`,
    'carriage returns between JSON lines': `${row('t', 1500000)}\r${row('u', 12)}\r`,
  }))
    it(`is read with ${name}`, () => {
      const { parts, problems } = readSavedTables(text, 'export.txt');
      assert.deepEqual(
        [parts.map(({ path, size }) => `${path.join('.')} ${size.rows}`), problems],
        [['d.t 1500000', 'd.u 12'], []],
      );
    });
});
