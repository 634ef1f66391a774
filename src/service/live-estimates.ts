import { estimateFrom, apiQueryFor, type ApiQuery, type Reply } from '../bigquery/dry-run/estimate';
import type { Planned } from '../bigquery/dry-run/request';
import { REJECTION_FRESH_MS } from '../bigquery/dry-runs';
import type { Script } from '../semantics/script';
import { estimationOf, type Estimation, type MaybeEstimated } from './model-estimate';
import type { Link, Session } from './session';
import type { Source } from './source';

/** A pause in typing. */
const DELAY_MS = 700;
/** How many statements of a file are dry-run automatically. */
const MOST_STATEMENTS = 100;

/** Keeps a file's dry runs and table metadata current, while it is watched and the user is connected. */
export class LiveEstimates {
  /** Why the last dry run got no reply. */
  problem?: string;
  private onAnswer?: () => void;
  private timer?: NodeJS.Timeout;
  private ticker?: NodeJS.Timeout;
  /** The dry runs in progress, by their keys from `dueQueries`. */
  private readonly pending = new Map<string, AbortController>();
  private readonly estimations = new WeakMap<Script, Estimation>();

  constructor(
    private readonly session: Session,
    private readonly source: Source,
  ) {}

  get estimation(): Estimation | undefined {
    if (this.source.whyNotSent) return undefined;
    const { script, context } = this.source;
    const estimation = this.estimations.get(script) ?? estimationOf(script, context?.model);
    this.estimations.set(script, estimation);
    return estimation;
  }

  /** The estimates of the current text. Replies are looked up by their query, so a reply for older text is never shown. */
  get known(): MaybeEstimated[] {
    const { link, settings } = this.session;
    const estimation = link && this.source.isOpen && this.estimation;
    if (!estimation) return [];
    const { script, plans, inFile } = estimation;
    const parts = plans.flatMap((planned, index): MaybeEstimated[] => {
      const apiQuery = apiQueryFor(planned, settings.parameters);
      const { reply, ageMs } = ('kind' in apiQuery ? undefined : link.dryRuns.lastReplyTo(apiQuery)) ?? {};
      const estimate = reply && estimateFrom(script, planned, reply);
      if (estimate?.kind === 'figure') return [{ ...planned, estimate: { ...estimate, ageMs } }];
      // Hide an old error that will not be checked again, because its cause may be gone.
      const isKeptCurrent = settings.estimatesAsYouType && index < MOST_STATEMENTS;
      if (reply && (ageMs === undefined || isKeptCurrent || !mayBeTemporary(reply))) return [{ ...planned, estimate }];
      if (!settings.estimatesAsYouType) return [];
      const reason =
        index < MOST_STATEMENTS
          ? this.problem
          : `only the first ${MOST_STATEMENTS} statements are estimated automatically. Click to estimate all`;
      return [{ ...planned, estimate: 'kind' in apiQuery ? apiQuery : reason ? { kind: 'skipped', reason } : undefined }];
    });
    return inFile(parts);
  }

  watch(onAnswer: (() => void) | undefined): void {
    const wasWatched = this.onAnswer !== undefined;
    this.onAnswer = onAnswer;
    if (onAnswer && !wasWatched) {
      this.session.events.on('changed', this.updateSoon);
      this.ticker = setInterval(() => this.tick(), REJECTION_FRESH_MS).unref();
      this.updateAfter(0);
    } else if (!onAnswer) {
      this.session.events.off('changed', this.updateSoon);
      clearTimeout(this.timer);
      clearInterval(this.ticker);
      this.dropAllBut();
      this.problem = undefined;
    }
  }

  updateAfter(delayMs = DELAY_MS): void {
    if (!this.onAnswer) return;
    clearTimeout(this.timer);
    this.timer = setTimeout(() => {
      this.timer = undefined;
      const { link } = this.session;
      if (link) this.update(link).catch((error: unknown) => this.session.reportQuietly(link, error));
    }, delayMs);
  }

  private readonly updateSoon = (): void => {
    if (!this.timer) this.updateAfter(0);
  };

  /** Even without an edit, estimates age and the cause of an error can go away. Only errors are dry-run again. */
  private tick(): void {
    const { link } = this.session;
    if (!link || this.timer) return;
    for (const [key, apiQuery] of this.dueQueries(link)) {
      const last = link.dryRuns.lastReplyTo(apiQuery);
      if ((!last || mayBeTemporary(last.reply)) && !this.pending.has(key)) void this.ask(link, key, apiQuery);
    }
    const isOld = (planned: Planned): boolean => {
      const apiQuery = apiQueryFor(planned, this.session.settings.parameters);
      return !('kind' in apiQuery) && link.dryRuns.lastReplyTo(apiQuery)?.ageMs !== undefined;
    };
    if (this.estimation?.plans.some(isOld)) this.onAnswer?.();
  }

  private async update(link: Link): Promise<void> {
    const wanted = this.dueQueries(link);
    this.dropAllBut(wanted);
    for (const [key, apiQuery] of wanted) if (!this.pending.has(key)) void this.ask(link, key, apiQuery);
    if (wanted.size === 0 && this.problem !== undefined) {
      this.problem = undefined;
      this.onAnswer?.();
    }
    const script = this.estimation?.script;
    if (script && (await link.tables.load(script, link.ending.signal))) this.session.useTables();
  }

  /** Returns the queries that have no fresh reply, by their keys in `pending`. */
  private dueQueries(link: Link): Map<string, ApiQuery> {
    const { settings } = this.session;
    const plans = settings.estimatesAsYouType ? (this.estimation?.plans.slice(0, MOST_STATEMENTS) ?? []) : [];
    const queries = plans
      .map((planned) => apiQueryFor(planned, settings.parameters))
      .filter((apiQuery): apiQuery is ApiQuery => !('kind' in apiQuery) && !link.dryRuns.isFresh(apiQuery));
    return new Map(queries.map((apiQuery) => [JSON.stringify([link.api.target, apiQuery]), apiQuery]));
  }

  private dropAllBut(wanted?: Map<string, ApiQuery>): void {
    for (const [key, controller] of this.pending) {
      if (wanted?.has(key) && !controller.signal.aborted) continue;
      controller.abort();
      this.pending.delete(key);
    }
  }

  private async ask(link: Link, key: string, apiQuery: ApiQuery): Promise<void> {
    const controller = new AbortController();
    const end = (): void => controller.abort();
    link.ending.signal.addEventListener('abort', end);
    this.pending.set(key, controller);
    try {
      await link.dryRuns.ask(apiQuery, controller.signal);
      this.problem = undefined;
    } catch (error) {
      if (controller.signal.aborted) return;
      this.problem = (error as Error).message;
      this.session.reportQuietly(link, error);
      // The others would fail in the same way. The next edit or tick tries again.
      this.dropAllBut();
    } finally {
      link.ending.signal.removeEventListener('abort', end);
      if (this.pending.get(key) === controller) this.pending.delete(key);
    }
    this.onAnswer?.();
  }
}

/** Whether the reply is an error that can go away without an edit, such as a missing table. */
function mayBeTemporary({ rejection }: Reply): boolean {
  return rejection !== undefined && !/^(Query error: )?Syntax error/.test(rejection);
}
