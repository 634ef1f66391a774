import { CLOCK_FUNCTIONS, isAggregate, isRandom, isStoredFunction } from '../../../semantics/functions';
import type { Script } from '../../../semantics/script';
import type { Call } from '../../../syntax/tree';
import { findAll } from '../../../syntax/walk';

export interface CallTraits {
  /** `maybe` for a function stored in a dataset, which can be an aggregate and look like any other. */
  aggregates: 'yes' | 'no' | 'maybe';
  isUserDefined: boolean;
  /** Whether its body is out of sight: stored in a dataset, or not SQL. */
  isOpaque: boolean;
  isRandom: boolean;
  /** Whether its body reads a table or the clock, either of which moves between statements. */
  readsChangingState: boolean;
}

const definitions = new WeakMap<Script, Map<string, CallTraits>>();

/** What a call does, by the built-in's documentation or the file's own `CREATE FUNCTION`. */
export function traitsOfCall(call: Call, script: Script): CallTraits {
  const defined = definedIn(script).get(call.name);
  if (defined) return call.over ? { ...defined, aggregates: 'no' } : defined;
  const isStored = isStoredFunction(call);
  const aggregates = isAggregate(call) ? 'yes' : isStored && !call.over ? 'maybe' : 'no';
  return { aggregates, isUserDefined: isStored, isOpaque: isStored, isRandom: isRandom(call), readsChangingState: false };
}

function definedIn(script: Script): Map<string, CallTraits> {
  const known = definitions.get(script);
  if (known) return known;
  const byName = new Map<string, CallTraits>();
  definitions.set(script, byName);
  for (const { statement, resolution } of script.units) {
    if (statement.kind !== 'create-function') continue;
    const calls = statement.body ? findAll(statement.body, 'call') : [];
    const called = calls.map((call) => traitsOfCall(call, script));
    const readsClock =
      calls.some(({ name }) => CLOCK_FUNCTIONS.has(name)) || [...resolution.uses.values()].some(({ kind }) => kind === 'clock');
    const readsTable = resolution.scopes.some(({ inputs }) => inputs.some(({ kind }) => kind === 'table'));
    byName.set(statement.target.parts.join('.').toUpperCase(), {
      aggregates: statement.form === 'aggregate' ? 'yes' : 'no',
      isUserDefined: true,
      isOpaque: !statement.body || called.some((traits) => traits.isOpaque),
      isRandom: called.some((traits) => traits.isRandom),
      readsChangingState: readsClock || readsTable || called.some((traits) => traits.readsChangingState),
    });
  }
  return byName;
}
