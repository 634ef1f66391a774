import { InputError } from '../format/input-error';
import { Semantics } from './semantics';
import { overlaps, type Range } from '../syntax/range';
import { unreadMessage, type Script } from './script';

/** Returns the query at a range, or else the last query before it. Without a range, returns the file's last query. */
export function queryAt(script: Script, range: Range | undefined): Semantics {
  const units = script.units.filter(
    ({ statement, resolution }) => statement.kind === 'unread' || (resolution.scopes.length > 0 && statement.kind !== 'compound'),
  );
  const unit =
    (range && units.find(({ statement }) => overlaps(statement, range))) ??
    units.findLast(({ statement }) => statement.start <= (range?.start ?? Infinity)) ??
    units[0];
  if (!unit) throw new InputError('There is no query here.');
  if (unit.problem) throw new InputError(unreadMessage(unit.problem));
  return new Semantics(script, unit);
}
