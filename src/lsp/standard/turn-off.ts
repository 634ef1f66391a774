import path from 'node:path';
import { InputError } from '../../format/input-error';
import { CONFIG_FILE } from '../../format/config-file';
import { pathOf } from '../documents';
import type { Server } from '../server';

/**
 * The server runs this command and writes the file itself. An edit would need the version of the editor's copy of
 * `bqopt.json`, which the server is not told, and would do nothing until the user found that copy and saved it.
 */
export const TURN_OFF_COMMAND = 'bqopt.server.turnOffRule';

/** Turns a rule off in the nearest `bqopt.json`, or in a new one at the top of the workspace folder. Returns a message. */
export async function turnOff({ documents, optimizer }: Server, folders: string[], argument: unknown): Promise<string> {
  const { uri, rule } = (argument ?? {}) as { uri?: unknown; rule?: unknown };
  if (typeof uri !== 'string' || typeof rule !== 'string') throw new InputError(`${TURN_OFF_COMMAND} takes { uri, rule }.`);
  const { file } = documents.require(uri);
  const own = pathOf({ uri });
  const [innermost] = folders
    .filter((folder) => own?.startsWith(folder + path.sep))
    .sort()
    .reverse();
  const folder = own === undefined ? folders[0] : (innermost ?? path.dirname(own));
  const config = file.configFile ?? (folder && path.join(folder, CONFIG_FILE));
  if (!config) throw new InputError('Save the file first, so that a bqopt.json can be created for it.');
  await optimizer.turnOffRule(config, rule);
  return `Turned off ${rule} in ${config}.`;
}
