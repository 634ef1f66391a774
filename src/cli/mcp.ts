import type { ServerFlags } from '../mcp/main';
import { complain } from './output';

/** The server is a bundle of its own, so that no other command loads the protocol's library. */
export async function mcpCommand(flags: ServerFlags): Promise<void> {
  const { online, project, location, dataset, keyFile, endpoint } = flags;
  if (!online && (project ?? location ?? dataset ?? keyFile ?? endpoint) !== undefined)
    complain('The connection options have no effect. Add --online to allow free calls to BigQuery.');
  await (await import('../mcp/main')).serve(flags, complain);
}
