import { LRUCache } from 'lru-cache';
import pLimit from 'p-limit';
import { estimateFrom, apiQueryFor, type Estimated, type ApiQuery, type Reply } from './dry-run/estimate';
import type { ParameterValues } from '../format/parameter-values';
import type { Planned } from './dry-run/request';
import type { Script } from '../semantics/script';
import type { Api } from './api';

const AT_ONCE = 3;
const FRESH_MS = 10 * 60_000;
/** Errors expire sooner, because the user may be about to create the missing table or to be given access. */
export const REJECTION_FRESH_MS = 30_000;

interface CachedReply {
  reply: Reply;
  atMs: number;
  /** When BigQuery first rejected this query. */
  rejectedMs?: number;
}

/** Sends dry runs, a few at a time. Replies are cached by query, so a late reply is never mistaken for that of another query. */
export class DryRuns {
  private readonly limit = pLimit(AT_ONCE);
  private readonly replies = new LRUCache<string, CachedReply>({
    max: 2000,
    maxSize: 20_000_000,
    sizeCalculation: (_, key) => key.length,
  });

  constructor(private readonly api: Api) {}

  /** Returns the last reply, with its age if it is no longer fresh. */
  lastReplyTo(apiQuery: ApiQuery): { reply: Reply; ageMs?: number } | undefined {
    const cached = this.replies.get(JSON.stringify(apiQuery));
    const ageMs = Date.now() - (cached?.atMs ?? 0);
    return cached && { reply: cached.reply, ageMs: ageMs >= FRESH_MS ? ageMs : undefined };
  }

  /** The longer an error has lasted, the longer it stays fresh, so that it is checked less often. */
  isFresh(apiQuery: ApiQuery): boolean {
    const { atMs = -Infinity, rejectedMs = -Infinity } = this.replies.get(JSON.stringify(apiQuery)) ?? {};
    return Date.now() - atMs < Math.min(FRESH_MS, Math.max(REJECTION_FRESH_MS, (atMs - rejectedMs) / 4));
  }

  /** Uses a cached reply if it is fresh and arrived after `afterMs`. */
  async ask(apiQuery: ApiQuery, signal: AbortSignal, afterMs = -Infinity): Promise<Reply> {
    return this.limit(async () => {
      const key = JSON.stringify(apiQuery);
      const cached = this.replies.get(key);
      if (cached && cached.atMs > afterMs && this.isFresh(apiQuery)) return cached.reply;
      const reply = await this.api.dryRun(apiQuery, signal);
      const atMs = Date.now();
      this.replies.set(key, {
        reply,
        atMs,
        rejectedMs: reply.rejection === undefined ? undefined : (cached?.rejectedMs ?? atMs),
      });
      return reply;
    });
  }

  /** The first call that fails aborts the others. */
  async estimateAll(
    script: Script,
    plans: Planned[],
    values: ParameterValues,
    signal: AbortSignal,
    afterMs?: number,
  ): Promise<Estimated[]> {
    const ended = new AbortController();
    const estimate = async (planned: Planned): Promise<Estimated> => {
      const apiQuery = apiQueryFor(planned, values);
      if ('kind' in apiQuery) return { ...planned, estimate: apiQuery };
      return {
        ...planned,
        estimate: estimateFrom(script, planned, await this.ask(apiQuery, AbortSignal.any([signal, ended.signal]), afterMs)),
      };
    };
    return Promise.all(plans.map(estimate)).finally(() => ended.abort());
  }
}
