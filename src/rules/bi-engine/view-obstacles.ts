import { CLOCK_FUNCTIONS, isAggregate, isRandom, isStoredFunction } from '../../sql/functions';
import { wordSet } from '../../sql/keywords';
import { hasTemplate } from '../../sql/lexer';
import { nameOfItem, unparenthesized } from '../../sql/predicates';
import { contains, type Range } from '../../sql/range';
import { factsOf } from '../../sql/scope/shapes';
import { isMetadata } from '../../sql/scope/size';
import type { Input } from '../../sql/scope/model';
import { isTemporary } from '../../sql/script';
import type { Call, Query } from '../../sql/tree';
import { holdsAggregate } from '../analysis/keys';
import { inputsUnder, selectsOf } from '../analysis/sizes';
import type { SelectScope, Subject } from '../analysis/subject';

const AGGREGATES = wordSet(`
  ANY_VALUE APPROX_COUNT_DISTINCT ARRAY_AGG AVG BIT_AND BIT_OR BIT_XOR COUNT COUNTIF HLL_COUNT.INIT LOGICAL_AND
  LOGICAL_OR MAX MAX_BY MIN MIN_BY SUM`);

export interface ViewObstacle extends Range {
  message: string;
  /** Whether a view that is refreshed whole may have it. */
  isOnlyIncremental: boolean;
}

type Found = [what: string, places: Range[]];

/** What BigQuery's documentation forbids in a materialized view, each kind at its first place. */
export function obstaclesToView(subject: Subject, query: Query): ViewObstacle[] {
  const from = (found: Found[], isOnlyIncremental: boolean): ViewObstacle[] =>
    found.flatMap(([what, places]) => {
      const place = places.find((each) => contains(query, each));
      return place
        ? { start: place.start, end: place.end, message: `A materialized view cannot have ${what}.`, isOnlyIncremental }
        : [];
    });
  return [...from(inAnyView(subject, query), false), ...from(inIncrementalView(subject), true)].sort(
    (first, second) => first.start - second.start,
  );
}

function inAnyView(subject: Subject, query: Query): Found[] {
  const { script, resolution } = subject;
  const tables = subject.inputs.flatMap(({ kind, node, facts }) =>
    kind === 'table' && node.kind === 'table' ? { ...node, facts } : [],
  );
  const own = script.units.flatMap(({ statement }) =>
    statement.kind === 'create-function' ? statement.target.parts.join('.').toUpperCase() : [],
  );
  const [first] = selectsOf(subject, query.body);
  const items = first?.node.kind === 'select' ? first.node.items.filter(({ expression }) => expression.kind !== 'star') : [];
  const names = resolution.shapes.get(query)?.columns.flatMap(({ name }) => name?.key ?? []) ?? [];
  return [
    ['a template. Use the compiled SQL', hasTemplate(subject.textOf(query)) ? [query] : []],
    [
      'a query parameter or a variable. Group by its column, and filter when you read the view',
      [...subject.all('parameter'), ...subject.usesIn(query).flatMap(({ kind, path }) => (kind === 'variable' ? path : []))],
    ],
    ['a system variable', subject.all('system-variable')],
    ['a column with no name', items.filter((item) => !nameOfItem(item))],
    ['two columns of one name', new Set(names).size < names.length ? [query] : []],
    ['a query that reads no table', tables.length === 0 ? [query] : []],
    ['a wildcard table', tables.filter(({ name }) => name.parts.at(-1)?.endsWith('*'))],
    ['a temporary table or `INFORMATION_SCHEMA`', tables.filter(({ name }) => isTemporary(script, name) || isMetadata(name))],
    [
      'a table without its dataset',
      tables.filter(({ name }) => name.parts.length === 1 && !name.template && !isTemporary(script, name)),
    ],
    [
      'a snapshot, a plain external table or another materialized view',
      tables.filter(({ facts }) => /SNAPSHOT|EXTERNAL|MATERIALIZED/.test(facts?.type ?? '')),
    ],
    ['a user-defined function', subject.all('call').filter((call) => isStoredFunction(call) || own.includes(call.name))],
    ['`TABLESAMPLE` or `FOR SYSTEM_TIME`', tables.filter(({ sample, systemTime }) => sample ?? systemTime)],
    ['a recursive CTE', subject.all('with').filter(({ recursive }) => recursive)],
  ];
}

function inIncrementalView(subject: Subject): Found[] {
  const calls = subject.all('call');
  const aggregates = calls.filter(isAggregate);
  const selects = subject.selects;
  const isOutput = (call: Call): boolean => {
    const item = subject.parentOf(call);
    return item?.kind === 'item' && subject.parentOf(item)?.kind === 'select';
  };
  const isSort = (call: Call): boolean => subject.holderOf(call)?.kind === 'query';
  return [
    [
      '`COUNT(DISTINCT …)` or another distinct aggregate. `APPROX_COUNT_DISTINCT` is allowed',
      aggregates.filter(({ modifiers }) => modifiers.includes('DISTINCT')),
    ],
    ...aggregates
      .filter(({ name }, index) => !AGGREGATES.has(name) && aggregates.findIndex((other) => other.name === name) === index)
      .map((call): Found => [`the aggregate \`${call.name}\``, [call]]),
    ['this aggregate of a struct or an array', aggregates.filter((call) => isOverStructOrArray(subject, call))],
    [
      'a computation on an aggregate',
      aggregates.filter(
        (call) => !isOutput(call) && !isSort(call) && !selects.some(({ node }) => node.having && contains(node.having, call)),
      ),
    ],
    ['`HAVING`', selects.flatMap(({ node }) => node.having ?? [])],
    [
      'a query that filters, joins, groups or computes on an aggregate',
      selects.filter((scope) => reusesAggregate(subject, scope)).map(({ node }) => node),
    ],
    ['`ROLLUP`, `CUBE` or `GROUPING SETS`', subject.all('group-by').filter(({ hasSets }) => hasSets)],
    ['a window function', calls.filter(({ over }) => over)],
    [
      'a function whose value changes, such as `CURRENT_DATE`',
      [
        ...calls.filter((call) => CLOCK_FUNCTIONS.has(call.name) || isRandom(call) || call.name === 'SESSION_USER'),
        ...subject.usesIn(subject.node).flatMap(({ kind, path }) => (kind === 'clock' ? path : [])),
      ],
    ],
    ['a `RIGHT` or `FULL JOIN`', subject.all('join').filter(({ type }) => type === 'RIGHT' || type === 'FULL')],
    ['a join of a table to itself', selects.flatMap(({ inputs }) => repeatedTables(subject, inputs))],
    ['an `ARRAY` subquery', subject.all('subquery').filter(({ form }) => form === 'array')],
    [
      'a subquery over a table in an expression',
      subject
        .all('subquery')
        .filter((node) => node.form !== 'array' && subject.inputsIn(node).some(({ kind }) => kind !== 'array')),
    ],
    ['a set operator other than `UNION ALL`', subject.all('set-operation').filter(({ operator }) => operator !== 'UNION ALL')],
    ['`LIMIT`', subject.all('limit')],
    [
      'pipe syntax, `PIVOT` or a table function',
      [...subject.all('pipe'), ...subject.all('table-operator'), ...subject.all('table-function')],
    ],
  ];
}

function isOverStructOrArray(subject: Subject, { name, args: [value] }: Call): boolean {
  if (!value || !/^(ANY_VALUE|ARRAY_AGG|M.._BY)$/.test(name)) return false;
  const [use, facts] = [subject.useOf(value), factsOf(value, subject.resolution)];
  // The alias of a table is its row, and that of an `UNNEST` an element of any type.
  const isRow = use?.kind === 'row' && use.owner.inputs.every(({ shape }) => !shape.isValueTable);
  const isArrayOfArrays = name === 'ARRAY_AGG' && facts?.repeated === true;
  return isRow || isArrayOfArrays || /^(struct|array)$/.test(unparenthesized(value).kind) || facts?.type === 'STRUCT';
}

function reusesAggregate(subject: Subject, scope: SelectScope): boolean {
  const grouped = scope.inputs.filter((input) =>
    inputsUnder(subject, [input]).some(
      ({ query }) =>
        query &&
        selectsOf(subject, query.body).some(
          ({ node }) => node.kind === 'select' && (node.groupBy ?? node.items.some(holdsAggregate)),
        ),
    ),
  );
  const { node } = scope;
  const passesOn =
    scope.inputs.length === 1 &&
    !node.where &&
    !node.distinct &&
    !subject.isAggregated(node) &&
    node.items.every(({ expression }) => /^(path|star)$/.test(expression.kind));
  return grouped.length > 0 && !passesOn;
}

function repeatedTables(subject: Subject, inputs: Input[]): Range[] {
  const names = inputs.map((input) =>
    inputsUnder(subject, [input]).flatMap(({ kind, node, facts }) =>
      kind === 'table' && node.kind === 'table' ? (facts?.path ?? node.name.parts).join('.') : [],
    ),
  );
  return inputs.flatMap(({ node }, index) =>
    names[index]?.some((name) => names.slice(0, index).flat().includes(name)) ? node : [],
  );
}
