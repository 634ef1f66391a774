import assert from 'node:assert/strict';

import { findingsOf } from '../../src/service/findings';

import { readScript } from '../../src/semantics/script';

const problemsIn = (sql) => readScript(sql).units.flatMap(({ problem }) => problem?.message ?? []);

describe('Invalid SQL', () => {
  const cases = {
    'SELECT FROM t': 'Expected an expression but found `FROM`',
    'SELECT a FROM': 'Expected a table name but the text ends',
    'SELECT a b c': 'Expected the end of the statement but found `c`',
    'SELECT (1': 'Expected `)` but the text ends',
    'SELECT a,, b': 'Expected an expression but found `,`',
    'SELECT 123abc': 'Expected an expression but found `123abc`',
    'SELECT a = b = c': 'Chained comparisons need parentheses',
    'SELECT a + NOT b': 'Expected an expression but found `NOT`',
    'SELECT * AS x FROM t': 'Expected the end of the statement but found `AS`',
    'SELECT 1 UNION SELECT 2': 'Expected `ALL` or `DISTINCT` but found `SELECT`',
    'SELECT 1 UNION ALL SELECT 2 UNION DISTINCT SELECT 3': 'Different set operators need parentheses',
    'SELECT 1 LIMIT 1 UNION ALL SELECT 2': 'Expected the end of the statement but found `UNION`',
    'SELECT 1 FROM a JOIN d.b': 'This join needs `ON` or `USING`',
    'SELECT 1 FROM a CROSS JOIN b ON x': 'This `ON` has no matching `JOIN`',
    'SELECT 1 FROM a CROSS JOIN d.b ON x': 'A `CROSS JOIN` can have `ON` or `USING` only if it joins an array',
    'SELECT 1 FROM a, UNNEST(b) ON x': 'This `ON` has no matching `JOIN`',
    'SELECT 1 FROM a, b RIGHT JOIN c ON x': 'A RIGHT JOIN after a comma join needs parentheses',
    'SELECT 1 FROM (a, b)': 'A comma join cannot be inside parentheses',
    'SELECT 1 FROM t GROUP BY a WHERE b': 'Expected the end of the statement but found `WHERE`',
    'SELECT CASE WHEN a THEN b': 'Expected `END` but the text ends',
    "SELECT 'open": 'A string is not closed',
    "SELECT '\\d'": '`\\d` is not a valid escape sequence',
    'SELECT 1 /* open': 'A comment is not closed',
    'SELECT 1 \u001b': 'The invisible character U+001B is not GoogleSQL',
    'DELETE FROM t': 'Expected `WHERE` but the text ends',
    'WHILE x DO SELECT 1;': 'Expected `END` but the text ends',
    'SELEC 1': 'Expected a statement but found `SELEC`',
    'SELECT a::int FROM t': 'Expected the end of the statement but found `:`',
    'SELECT TOP 5 a FROM t': 'Expected the end of the statement but found `5`',
    'SELECT a FROM [project:d.t]': 'Expected a table name but found `[`',
    "SELECT 'it''s'": 'A quote inside a string needs a backslash',
    'CREATE UNIQUE INDEX i ON t (a)': 'Expected a kind of object that BigQuery can create but found `UNIQUE`',
  };
  for (const [sql, message] of Object.entries(cases)) it(sql, () => assert.deepEqual(problemsIn(sql), [message]));
});

describe('A statement that cannot be read', () => {
  const STAR = 'SELECT * FROM d.t';
  const broken = [
    'SELECT (a, FROM;',
    "SELECT 'open;",
    'SELECT `open;',
    'SELECT a FROM t WHERE\n',
    'SELECT a FROM t\n',
    'DROP TABLE d.x\n',
    'END;',
    ');',
    'SELECT ü;',
    'IF a = THEN',
    'BEGIN',
    'WHILE DO',
  ];
  for (const text of broken) {
    it(`does not hide its neighbours: ${text.trim()}`, () => {
      const rules = findingsOf(readScript(`${STAR};\n${text}\n${STAR};`)).map(({ rule }) => rule);
      assert.deepEqual(rules.sort(), ['select-star', 'select-star', 'unread-statement']);
    });
  }

  it('does not hide the others in its block', () => {
    assert.deepEqual(
      findingsOf(readScript(`BEGIN SELECT FROM; ${STAR}; END`)).map(({ rule }) => rule),
      ['unread-statement', 'select-star'],
    );
  });

  it('keeps its own final query, which means nothing without its CTEs', () => {
    assert.deepEqual(
      findingsOf(readScript('WITH t AS (\nSELECT a +\n)\n\nSELECT * FROM t')).map(({ rule }) => rule),
      ['unread-statement'],
    );
  });

  it('keeps a query that reads its CTEs after an earlier one, but not a query that reads other tables', () => {
    const broken = 'WITH a AS (SELECT 1)\nSELECT x FROM a\n)\n, b AS (\nSELECT 2\n)\n';
    const kindsOf = (rest) => readScript(broken + rest).statements.map(({ kind }) => kind);
    assert.deepEqual(kindsOf('SELECT y FROM d.t JOIN b USING (x)'), ['unread']);
    assert.deepEqual(kindsOf('SELECT y FROM d.b'), ['unread', 'query-statement']);
  });
});

describe('Large SQL', () => {
  const chain = (make, separator) => Array.from({ length: 10_000 }, (_, index) => make(index)).join(separator);
  const chains = {
    OR: `SELECT 1 FROM t WHERE ${chain((index) => `a = ${index}`, ' OR ')}`,
    '+': `SELECT ${chain(() => 'a', ' + ')} FROM t`,
    'UNION ALL': chain((index) => `SELECT ${index}`, ' UNION ALL '),
    CTEs: `WITH ${chain((index) => `t${index + 1} AS (SELECT a FROM t${index})`, ', ')} SELECT a FROM t10000 JOIN u USING (a)`,
  };
  for (const [name, sql] of Object.entries(chains))
    it(`reads a chain of 10,000: ${name}`, () => assert.deepEqual(findingsOf(readScript(sql)), []));

  it('refuses a text far longer than BigQuery takes', () => {
    assert.match(problemsIn('SELECT 1;'.repeat(500_000)).join(), /^The text is longer than 4 million characters[^,]*,[^,]*$/);
  });

  for (const [open, close] of [
    ['(', ')'],
    ['(SELECT ', ')'],
    ['- ', ''],
    ['f(', ')'],
    ['[', ']'],
  ]) {
    it(`refuses to nest ${open}${close} without end`, () => {
      assert.deepEqual(problemsIn(`SELECT ${open.repeat(5000)}1${close.repeat(5000)}`), [
        'The SQL is nested more than 200 levels deep',
      ]);
    });
  }
});
