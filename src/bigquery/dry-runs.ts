import { LRUCache } from 'lru-cache';
import pLimit from 'p-limit';
import { estimateFrom, questionFor, type Estimated, type Question, type Reply } from './dry-run/estimate';
import type { ParameterValues } from '../format/parameter-values';
import type { Planned } from './dry-run/request';
import type { Script } from '../semantics/script';
import type { Api } from './api';

const AT_ONCE = 3;
const FRESH_MS = 10 * 60_000;
/** The user may be about to create the missing table, or to be given access. */
const REJECTION_FRESH_MS = 30_000;

/** Dry runs, a few at a time. A reply is kept under its question, so one that comes late cannot be taken for another's. */
export class DryRuns {
  private readonly limit = pLimit(AT_ONCE);
  private readonly replies = new LRUCache<string, Reply>({
    max: 2000,
    maxSize: 20_000_000,
    sizeCalculation: (_, key) => key.length,
    ttl: FRESH_MS,
    allowStale: true,
    noDeleteOnStaleGet: true,
  });

  constructor(private readonly api: Api) {}

  /** The last reply, however old. */
  lastReplyTo(question: Question): Reply | undefined {
    return this.replies.get(JSON.stringify(question));
  }

  isFresh(question: Question): boolean {
    return this.replies.has(JSON.stringify(question));
  }

  async ask(question: Question, signal: AbortSignal): Promise<Reply> {
    return this.limit(async () => {
      const fresh = this.isFresh(question) ? this.lastReplyTo(question) : undefined;
      if (fresh) return fresh;
      const reply = await this.api.dryRun(question, signal);
      this.replies.set(JSON.stringify(question), reply, { ttl: reply.rejection === undefined ? FRESH_MS : REJECTION_FRESH_MS });
      return reply;
    });
  }

  /** The first failure ends them all. */
  async estimateAll(script: Script, plans: Planned[], values: ParameterValues, signal: AbortSignal): Promise<Estimated[]> {
    const ended = new AbortController();
    const estimate = async (planned: Planned): Promise<Estimated> => {
      const question = questionFor(planned, values);
      if ('kind' in question) return { ...planned, estimate: question };
      return {
        ...planned,
        estimate: estimateFrom(script, planned, await this.ask(question, AbortSignal.any([signal, ended.signal]))),
      };
    };
    return Promise.all(plans.map(estimate)).finally(() => ended.abort());
  }
}
