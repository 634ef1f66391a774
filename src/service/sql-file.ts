import type { DryRunBatch } from '../bigquery/dry-run-batch';
import { withFewerHints } from './fewer-hints';
import { dirname, join } from 'node:path';
import { parametersIn } from '../bigquery/dry-run/parameters';
import { InputError } from '../format/input-error';
import type { Unchecked } from '../format/unchecked';
import { createFile, rewriteFile } from '../project/files';
import type { NewFile } from '../rewrites/rewrite';
import { silencingEdit } from '../rules/silence';
import { readScript, type Script } from '../semantics/script';
import { narrowed, type Edit } from '../syntax/edit';
import { overlaps, type Range } from '../syntax/range';
import { FileComparisons } from './compare-rewrite';
import { estimateFindings, estimateReport, fileEstimateOf, type EstimateReport, type FileEstimate } from './estimates';
import { rewritesIn, type RewriteRequest } from './file-rewrites';
import { FileSplits } from './file-splits';
import { FileTuning } from './file-tuning';
import { asConfigured, findingsOf, type Finding } from './findings';
import { withSafeFixes } from './fixes';
import { hoverAt } from './hover';
import { inlinePlansOf, type InlinePlan } from './inline-plan';
import { fanOutsOf, spillFindings } from './last-run';
import { LiveEstimates } from './live-estimates';
import { expandedScriptAt, materializedViewAt, type MaterializedView } from '../rules/materialized-view/materialized-view';
import { estimationOf, settled, type Estimation } from './model-estimate';
import { readinessAt, type Readiness } from './readiness';
import type { Rewrites } from './rewrites';
import type { Session } from './session';
import type { Source } from './source';
import { uncheckedIn } from './unchecked';

/** A comment that silences a finding. */
export interface Silence {
  title: string;
  edit: Edit;
  finding: Finding;
}

/** One file of an `Optimizer`. Without a range, a method takes the file's last query. */
export class SqlFile {
  readonly splits: FileSplits;
  readonly tuning: FileTuning;
  readonly comparisons: FileComparisons;
  private readonly estimates: LiveEstimates;
  /** The last findings and what they depend on. Several requests ask for them after each edit. */
  private checked?: { basis: object[]; findings: Finding[] };

  constructor(
    private readonly session: Session,
    private readonly source: Source,
  ) {
    this.splits = new FileSplits(session, source);
    this.tuning = new FileTuning(session, source);
    this.comparisons = new FileComparisons(session, source);
    this.estimates = new LiveEstimates(session, source);
  }

  get text(): string {
    return this.source.text;
  }

  /** Whether the file on disk begins with one. `text` leaves it out. */
  get hasByteOrderMark(): boolean {
    return this.source.encoding.hasByteOrderMark ?? false;
  }

  /** A file that was just opened has no findings or rewrites until its project has been read. */
  async ready(): Promise<void> {
    await this.source.contextRead;
  }

  update(text: string): void {
    if (text === this.source.text) return;
    this.source.text = text;
    if (this.source.isOpen) this.session.noteText(this.source.path, text);
    this.estimates.updateAfter();
  }

  /** Returns the rules' findings. An open file also gets findings from its last run and its dry runs. */
  lint(): Finding[] {
    const { settings } = this.source.bigQueryContext ?? {};
    if (!settings) return [];
    const { script } = this.source;
    const estimated = estimateFindings(script, settled(this.estimates.known), this.session.settings);
    return [...withFewerHints(script, this.findingsWithoutDryRuns(), settings), ...asConfigured(script, estimated, settings)];
  }

  /** Lists what `lint` could not check. */
  unchecked(): Unchecked {
    const { script, bigQueryContext, path = '' } = this.source;
    return bigQueryContext ? uncheckedIn(script, bigQueryContext.settings, path) : { tables: [], statements: [] };
  }

  /** Why it is not BigQuery SQL, if it is not. */
  get otherDialect(): string | undefined {
    return this.source.otherDialect;
  }

  /** The nearest `bqopt.json`, if there is one. */
  get configFile(): string | undefined {
    return this.source.context?.configFile;
  }

  /** The rewrites and fixes that apply, and why the others do not. Cheap enough for every move of the cursor. */
  rewrites(request: RewriteRequest = {}): Rewrites {
    return rewritesIn(this.source, this.splits, this.findingsWithoutDryRuns(), request);
  }

  silencesAt(range: Range): Silence[] {
    const { script, context } = this.source;
    const here = context?.isGenerated ? [] : this.lint().filter((finding) => overlaps(finding, range));
    return [...new Map(here.map((finding) => [finding.rule, finding])).values()].flatMap((finding) =>
      [finding.start, undefined].flatMap((offset) => {
        const edit = silencingEdit(finding.reading ?? script, finding.rule, offset);
        const title = `Ignore ${finding.rule} ${offset === undefined ? 'in this file' : 'on this line'}`;
        return edit ? { title, edit, finding } : [];
      }),
    );
  }

  /** Returns all the fixes that keep the result, as one edit and as the new text. Returns undefined if there are none. */
  safeFixes(): { count: number; titles: string[]; edit: Edit; text: string } | undefined {
    const { text: before, path = 'this file', bigQueryContext: context } = this.source;
    if (context?.isGenerated) throw new InputError(`dbt generates ${path}. Fix its model instead.`);
    const fixed = context && withSafeFixes(this.source.script, context.settings);
    if (!fixed?.count) return undefined;
    this.source.requireValidText();
    return { ...fixed, edit: narrowed(before, fixed.text) };
  }

  /** Replaces the file on disk, in its own encoding, unless it changed since it was read. */
  async save(text: string): Promise<void> {
    const { path } = this.source;
    if (path === undefined) throw new InputError('This text has no file to be written to.');
    await rewriteFile(path, this.source.text, text);
    this.session.projects.texts.forget();
    this.update(text);
  }

  /** Makes the file that a rewrite needs, beside this one, and returns its path. */
  async create({ name, text }: NewFile): Promise<string> {
    const file = join(dirname(this.source.path ?? ''), name);
    await createFile(file, text);
    return file;
  }

  hoverAt(offset: number): (Range & { markdown: string }) | undefined {
    return hoverAt(this.source.script, offset);
  }

  readiness(range?: Range): Readiness {
    return readinessAt(this.source.script, range);
  }

  async materialize(name: string, range?: Range): Promise<MaterializedView> {
    const { source } = this;
    const { otherDialect, text } = source;
    if (otherDialect) return { obstacles: [{ line: 1, message: otherDialect }], advice: 'Write the query in GoogleSQL first.' };
    source.requireValidText();
    const script = (): Script => readScript(text, source.catalog);
    if (!source.whyNotSent) await this.session.fetchTables(() => expandedScriptAt(script(), range, source.catalog));
    return materializedViewAt(script(), range, name, source.catalog);
  }

  /** Lists the statements that have run. `key` identifies the last run if it has a plan, and `group` is the key in a report. */
  lastRuns(): { start: number; label: string; details: string; project: string; group: string; key?: string }[] {
    return this.source.lastRuns.map(({ unit, label, details, project, group, key, job }) => {
      const hasPlan = job && [job, ...job.children].some(({ stages }) => stages.length > 0);
      return { start: unit.statement.start, label, details, project, group, key: hasPlan ? key : undefined };
    });
  }

  /** Returns the figures of the last runs, on the lines that they belong to. */
  inlinePlans(): InlinePlan[] {
    const { lastRuns } = this.source;
    return lastRuns.length > 0 ? inlinePlansOf(this.source.script, lastRuns) : [];
  }

  /** The names of the query parameters that a dry run needs. */
  parameters(): string[] {
    const script = this.estimates.estimation?.script;
    return script ? parametersIn(script, script.statements).filter((name) => name !== '?') : [];
  }

  /** While there is a listener, the file is dry-run after each edit, and the listener is called for every reply. */
  watchEstimates(onAnswer: (() => void) | undefined): void {
    this.estimates.watch(onAnswer);
  }

  /** Returns the estimates so far, and why the last dry run failed, if it did. It sends nothing. */
  knownEstimate(): FileEstimate & { problem?: string } {
    return {
      ...fileEstimateOf(this.estimates.known, this.session.settings),
      problem: this.session.link && this.estimates.problem,
    };
  }

  /** Dry-runs every statement, ignoring cached replies. */
  async estimate(signal?: AbortSignal): Promise<FileEstimate> {
    const [{ dryRuns }, stop] = this.session.online(signal);
    const [{ text }, { script, plans, inFile }] = [this.source, this.ownEstimation()];
    const parts = await dryRuns.estimateAll(script, plans, this.session.settings.parameters, stop, Date.now());
    if (this.source.text !== text) throw new InputError('The text changed in the meantime. Try again.');
    this.session.events.emit('changed');
    return fileEstimateOf(inFile(parts), this.session.settings);
  }

  /** Dry-runs one file among many. It throws at once if the file cannot be sent. A failed call only skips its statement. */
  estimateIn(batch: DryRunBatch): Promise<FileEstimate> {
    const [{ settings }, { script, plans, inFile }] = [this.session, this.ownEstimation()];
    return batch.estimateAll(script, plans, settings.parameters).then((parts) => fileEstimateOf(inFile(parts), settings));
  }

  /** Dry-runs every statement and adds its findings. The table metadata is fetched first. */
  async estimateReport(signal: AbortSignal): Promise<EstimateReport> {
    const [{ tables }, stop] = this.session.online(signal);
    if (await tables.load(this.ownEstimation().script, stop)) this.session.useTables();
    const estimate = await this.estimate(stop);
    return estimateReport(this.source.text, estimate, this.findingsWithoutDryRuns());
  }

  private ownEstimation(): Estimation {
    this.source.requireSendable();
    return estimationOf(this.source.ownScript(), this.source.context?.model);
  }

  private findingsWithoutDryRuns(): Finding[] {
    const { settings } = this.source.bigQueryContext ?? {};
    if (!settings) return [];
    const { script, lastRuns } = this.source;
    const { prices } = this.session.settings;
    const basis = [script, settings, prices, ...lastRuns];
    const { checked } = this;
    if (checked?.basis.length === basis.length && checked.basis.every((part, index) => part === basis[index]))
      return checked.findings;
    const findings = [
      ...findingsOf(script, settings, fanOutsOf(lastRuns), prices.perTiB),
      ...asConfigured(script, spillFindings(lastRuns), settings),
    ];
    this.checked = { basis, findings };
    return findings;
  }
}
