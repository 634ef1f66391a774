import type { CancellationToken, RequestType } from 'vscode-languageserver/node';
import { InputError } from '../format/input-error';
import type { Answer } from '../protocol/requests';

export type Serve = <Params, Result>(
  type: RequestType<Params, Answer<Result>, void>,
  compute: (params: Params, signal: AbortSignal) => Result | Promise<Result>,
) => void;

/** Turns an `InputError` into a `problem`. A cancelled request has an empty problem, because the user needs no message. */
export async function answer<Result>(compute: () => Result | Promise<Result>): Promise<Answer<Result>> {
  try {
    return { result: await compute() };
  } catch (error) {
    if (error instanceof InputError) return { problem: error.message };
    if ((error as Error).name === 'AbortError') return { problem: '' };
    throw error;
  }
}

export function signalOf(token: CancellationToken): AbortSignal {
  const cancelled = new AbortController();
  if (token.isCancellationRequested) cancelled.abort();
  token.onCancellationRequested(() => cancelled.abort());
  return cancelled.signal;
}
