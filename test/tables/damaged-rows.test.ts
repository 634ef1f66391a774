import assert from 'node:assert/strict';
import { savedCatalogOf } from '../../src/catalog/saved-catalog';
import { readSavedTables } from '../../src/project/saved/file';
import { resource } from './folder';

describe('A table metadata file with a damaged row', () => {
  const HEADER = 'table_schema,table_name,total_rows';
  const line = (name) => JSON.stringify({ table_schema: 'd', table_name: name, total_rows: 1 });
  const field = (name) => JSON.stringify({ name, type: 'INTEGER' });
  const ddl = (name) => `d,${name},"CREATE TABLE d.${name}\n(\n  é INT64,\n  id INT64\n);"`.replace('é', '`é`');
  const columnsOf = (...files) => {
    const parts = files.flatMap(([file, text]) => readSavedTables(text, file).parts);
    const { columns, mayHaveMoreColumns = false } = savedCatalogOf(parts).table(['d', 't']);
    return { names: columns.map(({ name }) => name).join(), isComplete: !mayHaveMoreColumns };
  };

  for (const [name, file, text, problem] of [
    ['too few cells', 'x.csv', `${HEADER}\nd,a,1\nd,b\nd,c,1`, 'Line 3 of x.csv has 2 cells, but the header has 3.'],
    [
      'too many cells',
      'x.csv',
      `Title\r\n${HEADER}\r\n\r\nd,a,1\r\nd,b,1,\r\nd,c,1\r\n`,
      'Line 5 of x.csv has 4 cells, but the header has 3.',
    ],
    ['a quote inside a cell', 'x.csv', `${HEADER}\nd,a,1\nd,b"b,1\nd,c,1`, 'Line 3 of x.csv has a misplaced or unclosed quote.'],
    [
      'a quote that never closes',
      'x.csv',
      `${HEADER}\nd,a,1\nd,"b,1\nd,"c",1`,
      'Line 3 of x.csv has a misplaced or unclosed quote.',
    ],
    [
      'cells that span lines',
      'x.csv',
      `table_schema,table_name,ddl\n${ddl('a')}\nd\n${ddl('c')}`,
      'Line 7 of x.csv has 1 cell, but the header has 3.',
    ],
    ['a bad line in the middle', 'x.jsonl', `${line('a')}\n\n{"table_\n${line('c')}\n`, 'Line 3 of x.jsonl is not valid JSON.'],
    ['a first line without its end', 'x.jsonl', `{"table_\n${line('a')}\n${line('c')}`, 'Line 1 of x.jsonl is not valid JSON.'],
    ['a first line without its start', 'x.jsonl', `rows":1}\n${line('a')}\n${line('c')}`, 'Line 1 of x.jsonl is not valid JSON.'],
    ['a last line that is cut short', 'x.json', `${line('a')}\r\n${line('c')}\r\n{"ta`, 'Line 3 of x.json is not valid JSON.'],
  ])
    it(`names the row and keeps the others: ${name}`, () => {
      const { parts, problems } = readSavedTables(text, file);
      assert.deepEqual(
        parts.map(({ path }) => path.join('.')),
        ['d.a', 'd.c'],
      );
      assert.deepEqual(
        problems.map((each) => each.replace(/ Columns may be missing.*/, '')),
        [`${problem} Skipped 1 row and used the rest of the file.`],
      );
    });

  it('names the first rows, and counts them all', () => {
    const { problems } = readSavedTables(`${HEADER}\nd,a,1\n${'d\n'.repeat(50)}`, 'x.csv');
    assert.match(problems.join(), /^Line 3 of .* Line 4 of .* Line 5 of x.csv has 1 cell, but the header has 3. Skipped 50 rows/);
  });

  it('does not take a list of columns for complete', () => {
    const table = JSON.stringify(resource('d.t', { schema: { fields: [{ name: 'id', type: 'INTEGER' }] } }));
    for (const [file, text, damaged, names] of [
      ['d.t.json', `${field('a')}\n${field('c')}`, '{"name":"b","ty', 'a,c'],
      ['x.jsonl', table, table.slice(0, 40), 'id'],
      ['x.jsonl', table, '{"tableReference":7}', 'id'],
      ['x.csv', `table_schema,table_name,ddl\n${ddl('t')}`, 'd,t', 'é,id'],
    ]) {
      assert.deepEqual(columnsOf([file, text]), { names, isComplete: true });
      assert.deepEqual(columnsOf([file, `${text}\n${damaged}`]), { names, isComplete: false });
      assert.match(readSavedTables(`${text}\n${damaged}`, file).problems[0], /no rewrite expands `\*`/);
    }
  });

  it('gives way to a newer file that is whole', () => {
    const table = (lastModifiedTime) => JSON.stringify(resource('d.t', { lastModifiedTime }));
    assert.equal(columnsOf(['old.jsonl', `${table('1')}\n{`], ['new.json', table('2')]).isComplete, true);
    assert.equal(columnsOf(['old.json', table('1')], ['new.jsonl', `${table('2')}\n{`]).isComplete, false);
  });

  it('never takes a nested field of damaged JSON for a column', () => {
    for (const opening of ['[\n{"name":"r","type":"RECORD","fields":[', '{\n"fields":['])
      assert.throws(() => readSavedTables(`${opening}\n${field('nested')}\n`, 'd.t.json'), /d.t.json is not JSON/);
  });
});
