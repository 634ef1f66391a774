import { listed } from '../../format/figures';
import { isRandom, isStoredFunction, readsHistory } from '../../semantics/functions';
import { FOLLOWS_INPUT } from '../../semantics/order';
import type { Input } from '../../semantics/scope/model';
import { isDynamic, isTemporary, type Unit } from '../../semantics/script';
import { semanticsOf, type Semantics } from '../../semantics/semantics';
import { targetOf } from '../../semantics/targets';
import { contains } from '../../syntax/range';
import { findAll } from '../../syntax/walk';
import type { Form } from './forms';

/** How closely two runs of a query can be expected to agree, judged from its SQL. */
export interface Repeatability {
  /** Whether both can run in one transaction, which gives them the same data and clock. */
  sharesSnapshot: boolean;
  /** Whether it may sum floats, whose last digits then depend on the order. If not, floats must be exactly equal. */
  mayRound: boolean;
  /** Why even the original may return different rows in each run. */
  nondeterminism: string[];
  /** Why the two runs may see different data from each other, or from the script. */
  caveats: string[];
}

export const NO_SNAPSHOT = 'so each run saw the data and the current time as of its own start';

const ADDS_UP = /^(SUM|AVG|CORR|COVAR_\w+|STDDEV\w*|VAR_\w+|VARIANCE|ST_(CENTROID|UNION)_AGG)$/;

export function repeatabilityOf(form: Form, setUp: Unit[]): Repeatability {
  const { definitions, unit, query } = form;
  const { script } = definitions;
  const semantics = semanticsOf(script, unit);
  const tables = semantics.inputs.filter(({ kind, node }) => kind === 'table' && contains(query, node));
  const named = (test: (input: Input) => boolean): string =>
    listed([...new Set(tables.filter(test).map(({ node }) => semantics.quote(node.kind === 'table' ? node.name : node)))]);

  const history = findAll(query, 'table-function').find(({ call }) => readsHistory(call));
  const materialized = named(({ metadata }) => metadata?.type === 'MATERIALIZED_VIEW');
  const outside = named(
    ({ metadata, node }) => metadata?.type === 'EXTERNAL' || /INFORMATION_SCHEMA/i.test(semantics.textOf(node)),
  );
  const skipsWrites = script.units.some(({ statement }) => {
    const target = targetOf(statement);
    const writes = target ? !isTemporary(script, target) : isDynamic(statement) || /^(opaque|create-view)$/.test(statement.kind);
    return writes && statement.end <= unit.statement.start;
  });
  const settings = script.units.flatMap(({ statement }) => {
    const [target] = statement.kind === 'command' && statement.verb === 'SET' ? statement.operands : [];
    return target?.kind === 'system-variable' && statement.end <= unit.statement.start ? semantics.quote(target) : [];
  });
  const remote = [query, ...setUp.map(({ statement }) => statement)]
    .flatMap((root) => findAll(root, 'call'))
    .find((call) => isStoredFunction(call) || /^(EXTERNAL_QUERY|ML\.PREDICT)$/.test(call.name));
  const caveats = [
    remote &&
      `If ${semantics.quote(remote)} calls another service, each run calls it, and the cap does not limit what that service bills.`,
    settings.length > 0 && `Both queries run without the script's ${listed([...new Set(settings)])}.`,
    history && `\`${history.call.name}\` cannot run in a transaction, ${NO_SNAPSHOT}.`,
    materialized &&
      `A transaction would read the base tables of ${materialized} instead of the materialized view. No transaction is used, ${NO_SNAPSHOT}.`,
    outside && `A transaction does not keep a snapshot of ${outside}, so the runs may see different data.`,
    skipsWrites && "The script's earlier writes do not run, so both queries read the tables as they are now.",
  ];
  return {
    sharesSnapshot: !history && !materialized,
    mayRound:
      tables.some(
        ({ metadata, node }) => metadata?.type !== 'TABLE' && !(node.kind === 'table' && isTemporary(script, node.name)),
      ) ||
      findAll(query, 'table-function').length > 0 ||
      findAll(query, 'call').some((call) => ADDS_UP.test(call.name) || semantics.traitsOf(call).isUserDefined),
    nondeterminism: nondeterminismIn(semantics, form),
    caveats: caveats.flatMap((caveat) => (caveat ? caveat : [])),
  };
}

function nondeterminismIn(semantics: Semantics, { query }: Form): string[] {
  const calls = findAll(query, 'call');
  const names = (test: RegExp): string[] => [...new Set(calls.flatMap(({ name }) => (test.test(name) ? `\`${name}\`` : [])))];
  const ordered = [
    ...names(FOLLOWS_INPUT),
    findAll(query, 'window').some((window) => semantics.tokensIn(window).some(({ key }) => key === 'ROWS')) && 'a `ROWS` frame',
    findAll(query, 'subquery').some(({ form }) => form === 'array') && 'an `ARRAY` subquery',
    findAll(query, 'limit').length > 0 && '`LIMIT`',
  ].filter((each) => each !== false);
  const approximate = names(/^(APPROX_|HLL_COUNT\.|KLL_QUANTILES\.)/);
  const random = calls.find(isRandom);
  return [
    ordered.length > 0 &&
      `If rows tie or have no order, the result of ${listed(ordered)} can change in each run. Add a unique column to the ORDER BY, and compare again.`,
    approximate.length > 0 && `The result of ${listed(approximate)} is approximate, and depends on the plan.`,
    semantics.hasRandom(query) &&
      `${random ? `\`${random.name}\`` : 'A sample or a function in the query'} returns different values in each run.`,
  ].filter((cause) => cause !== false);
}
