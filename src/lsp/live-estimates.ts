import type { TextDocument } from 'vscode-languageserver-textdocument';
import { estimateFrom, figureLabel, labelOf, questionFor, totalOf, type Question } from '../bigquery/dry-run/estimate';

import { capitalized } from '../format/figures';
import { estimatesChanged, visibleChanged } from '../protocol/online';
import { isAbove } from '../service/estimates';
import { estimationOf, settled, type Estimation, type MaybeEstimated } from '../service/model-estimate';
import type { Script } from '../semantics/script';
import { positionsOf } from './documents';
import type { Link, Session } from './session';

/** A pause in typing. */
const DELAY_MS = 700;
/** Of one document, without being asked. */
const MOST_STATEMENTS = 100;

interface Watched {
  timer?: NodeJS.Timeout;
  /** By question. */
  pending: Map<string, AbortController>;
  /** Why the last attempt had no answer. */
  problem?: string;
}

/** Keeps the dry runs and table metadata of the visible documents current, while connected. */
export class LiveEstimates {
  private readonly watched = new Map<string, Watched>();
  private readonly estimations = new WeakMap<Script, Estimation>();

  constructor(
    private readonly session: Session,
    private readonly onAnswer: (document: TextDocument) => void,
  ) {
    const { editor, documents } = session;
    editor.onNotification(visibleChanged, ({ uris }) => {
      for (const uri of [...this.watched.keys()].filter((known) => !uris.includes(known))) this.forget(uri);
      for (const uri of uris.filter((shown) => !this.watched.has(shown))) {
        this.watched.set(uri, { pending: new Map() });
        this.schedule(uri, 0);
      }
    });
    documents.onDidChangeContent(({ document }) => this.schedule(document.uri, DELAY_MS));
    session.on('changed', () => {
      for (const [uri, { timer }] of this.watched) if (!timer) this.schedule(uri, 0);
    });
  }

  /** Nothing until it is known that the file is BigQuery's, since its SQL must not leave before. */
  estimationOf(document: TextDocument): Estimation | undefined {
    const projectContext = this.session.oursAround(document);
    if (!projectContext || projectContext.isInDoubt) return undefined;
    const script = this.session.documents.scriptOf(document);
    const estimation = this.estimations.get(script) ?? estimationOf(script, projectContext.model);
    this.estimations.set(script, estimation);
    return estimation;
  }

  /** Always for the document's present text: replies are looked up by what it would ask now. */
  of(document: TextDocument): MaybeEstimated[] {
    const { link, settings } = this.session;
    const estimation = link && this.estimationOf(document);
    if (!estimation) return [];
    const { script, plans, inFile } = estimation;
    const problem = this.watched.get(document.uri)?.problem;
    const parts = plans.flatMap((planned, index): MaybeEstimated[] => {
      const question = questionFor(planned, settings.parameters);
      const reply = 'kind' in question ? undefined : link.dryRuns.lastReplyTo(question);
      if (reply) return [{ ...planned, estimate: estimateFrom(script, planned, reply) }];
      if (!settings.estimatesAsYouType) return [];
      const reason = index < MOST_STATEMENTS ? problem : `only the first ${MOST_STATEMENTS} statements are, until you click here`;
      return [{ ...planned, estimate: 'kind' in question ? question : reason ? { kind: 'skipped', reason } : undefined }];
    });
    return inFile(parts);
  }

  /** Tells the status bar. */
  publish(document: TextDocument): void {
    const { editor, settings, link } = this.session;
    const watched = this.watched.get(document.uri);
    if (!watched || !link) return;
    const [all, price] = [this.of(document), settings.prices.perTiB];
    const statements = all.map(({ unit, estimate, isRepeated }) => ({
      range: positionsOf(document, unit.statement),
      label: !estimate
        ? ''
        : estimate.kind === 'figure'
          ? capitalized(figureLabel(estimate, price))
          : estimate.kind === 'error'
            ? 'Rejected'
            : 'Not estimated',
      detail: estimate ? labelOf(estimate, isRepeated, price) : 'Estimating…',
      isAbove: estimate !== undefined && isAbove(estimate, settings.warnAboveBytes),
    }));
    const total = settled(all).length < all.length ? '' : capitalized(figureLabel(totalOf(settled(all)), price));
    void editor.sendNotification(estimatesChanged, { uri: document.uri, total, statements, problem: watched.problem });
  }

  private forget(uri: string): void {
    const watched = this.watched.get(uri);
    clearTimeout(watched?.timer);
    for (const controller of watched?.pending.values() ?? []) controller.abort();
    this.watched.delete(uri);
  }

  private schedule(uri: string, delayMs: number): void {
    const watched = this.watched.get(uri);
    if (!watched) return;
    clearTimeout(watched.timer);
    watched.timer = setTimeout(() => {
      watched.timer = undefined;
      const { link, documents } = this.session;
      const document = documents.get(uri);
      if (link && document)
        this.update(link, document, watched).catch((error: unknown) => this.session.reportQuietly(link, error));
    }, delayMs);
  }

  private async update(link: Link, document: TextDocument, watched: Watched): Promise<void> {
    const { settings } = this.session;
    const { script, plans = [] } = this.estimationOf(document) ?? {};
    const questions = (settings.estimatesAsYouType ? plans.slice(0, MOST_STATEMENTS) : [])
      .map((planned) => questionFor(planned, settings.parameters))
      .filter((question): question is Question => !('kind' in question) && !link.dryRuns.isFresh(question));
    const wanted = new Map(questions.map((question) => [JSON.stringify([link.api.target, question]), question]));
    for (const [key, controller] of watched.pending) if (!wanted.has(key) || controller.signal.aborted) this.drop(watched, key);
    for (const [key, question] of wanted) if (!watched.pending.has(key)) void this.ask(link, document, watched, key, question);
    this.publish(document);
    if (script && (await link.tables.load(script, link.ending.signal))) this.session.useTables();
  }

  private drop({ pending }: Watched, key: string): void {
    pending.get(key)?.abort();
    pending.delete(key);
  }

  private async ask(link: Link, document: TextDocument, watched: Watched, key: string, question: Question): Promise<void> {
    const controller = new AbortController();
    const end = (): void => controller.abort();
    link.ending.signal.addEventListener('abort', end);
    watched.pending.set(key, controller);
    try {
      await link.dryRuns.ask(question, controller.signal);
      watched.problem = undefined;
    } catch (error) {
      if (controller.signal.aborted) return;
      watched.problem = (error as Error).message;
      this.session.reportQuietly(link, error);
      // The others would fail in the same way. The next edit tries again.
      for (const other of [...watched.pending.keys()]) this.drop(watched, other);
    } finally {
      link.ending.signal.removeEventListener('abort', end);
      if (watched.pending.get(key) === controller) watched.pending.delete(key);
    }
    if (this.session.documents.get(document.uri)) this.onAnswer(document);
  }
}
