import { estimateFrom, questionFor, type Question } from '../bigquery/dry-run/estimate';
import type { Script } from '../semantics/script';
import { estimationOf, type Estimation, type MaybeEstimated } from './model-estimate';
import type { Link, Session } from './session';
import type { Source } from './source';

/** A pause in typing. */
const DELAY_MS = 700;
/** Of one file, without being asked. */
const MOST_STATEMENTS = 100;

/** Keeps a file's dry runs and table metadata current, while it is watched and the user is connected. */
export class LiveEstimates {
  /** Why the last attempt had no answer. */
  problem?: string;
  private onAnswer?: () => void;
  private timer?: NodeJS.Timeout;
  /** By question. */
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

  /** Always for the present text: replies are looked up by what it would ask now. */
  get known(): MaybeEstimated[] {
    const { link, settings } = this.session;
    const estimation = link && this.source.isOpen && this.estimation;
    if (!estimation) return [];
    const { script, plans, inFile } = estimation;
    const parts = plans.flatMap((planned, index): MaybeEstimated[] => {
      const question = questionFor(planned, settings.parameters);
      const reply = 'kind' in question ? undefined : link.dryRuns.lastReplyTo(question);
      if (reply) return [{ ...planned, estimate: estimateFrom(script, planned, reply) }];
      if (!settings.estimatesAsYouType) return [];
      const reason =
        index < MOST_STATEMENTS ? this.problem : `only the first ${MOST_STATEMENTS} statements are, until you click here`;
      return [{ ...planned, estimate: 'kind' in question ? question : reason ? { kind: 'skipped', reason } : undefined }];
    });
    return inFile(parts);
  }

  watch(onAnswer: (() => void) | undefined): void {
    const wasWatched = this.onAnswer !== undefined;
    this.onAnswer = onAnswer;
    if (onAnswer && !wasWatched) {
      this.session.events.on('changed', this.updateSoon);
      this.updateAfter(0);
    } else if (!onAnswer) {
      this.session.events.off('changed', this.updateSoon);
      clearTimeout(this.timer);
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

  private async update(link: Link): Promise<void> {
    const { settings } = this.session;
    const { script, plans = [] } = this.estimation ?? {};
    const questions = (settings.estimatesAsYouType ? plans.slice(0, MOST_STATEMENTS) : [])
      .map((planned) => questionFor(planned, settings.parameters))
      .filter((question): question is Question => !('kind' in question) && !link.dryRuns.isFresh(question));
    const wanted = new Map(questions.map((question) => [JSON.stringify([link.api.target, question]), question]));
    this.dropAllBut(wanted);
    for (const [key, question] of wanted) if (!this.pending.has(key)) void this.ask(link, key, question);
    if (script && (await link.tables.load(script, link.ending.signal))) this.session.useTables();
  }

  private dropAllBut(wanted?: Map<string, Question>): void {
    for (const [key, controller] of this.pending) {
      if (wanted?.has(key) && !controller.signal.aborted) continue;
      controller.abort();
      this.pending.delete(key);
    }
  }

  private async ask(link: Link, key: string, question: Question): Promise<void> {
    const controller = new AbortController();
    const end = (): void => controller.abort();
    link.ending.signal.addEventListener('abort', end);
    this.pending.set(key, controller);
    try {
      await link.dryRuns.ask(question, controller.signal);
      this.problem = undefined;
    } catch (error) {
      if (controller.signal.aborted) return;
      this.problem = (error as Error).message;
      this.session.reportQuietly(link, error);
      // The others would fail in the same way. The next edit tries again.
      this.dropAllBut();
    } finally {
      link.ending.signal.removeEventListener('abort', end);
      if (this.pending.get(key) === controller) this.pending.delete(key);
    }
    this.onAnswer?.();
  }
}
