import type { Catalog } from '../catalog/metadata';
import { InputError } from '../format/input-error';
import { CONFIG_FILE } from '../format/config-file';
import type { Encoding } from '../project/files';
import { catalogIn, type ProjectContext } from '../project/projects';
import { prepareForEdits, rereadScript } from '../semantics/reread';
import { readScript, type Script } from '../semantics/script';
import type { LastRun } from './last-run';
import type { Session } from './session';

/** A file's text and its project's settings. Each version of the text is parsed at most once. */
export class Source {
  /** Whether it is open in an editor. Only then does it follow edits, past runs and dry runs. */
  isOpen = false;
  /** Settles once `context` is known. */
  contextRead?: Promise<unknown>;
  private parsed?: { script: Script; tables: Catalog; context?: ProjectContext };

  constructor(
    private readonly session: Session,
    public text: string,
    readonly path: string | undefined,
    /** Undefined until the project has been read. */
    public context?: ProjectContext,
    readonly encoding: Encoding = {},
  ) {}

  /** Undefined if the file is not BigQuery SQL, or if its project has not been read yet. */
  get bigQueryContext(): ProjectContext | undefined {
    return this.context?.skipReason ? undefined : this.context;
  }

  /** Why the file is not BigQuery SQL. It gets no rewrites, because the same text can mean something else to BigQuery. */
  get otherDialect(): string | undefined {
    return this.context?.skipReason && `This file is not BigQuery SQL: ${this.context.skipReason}.`;
  }

  /** Why the file must not be sent to BigQuery. Nothing is sent until the file is known to be BigQuery SQL. */
  get whyNotSent(): string | undefined {
    if (!this.context) return 'its project is still being read';
    return this.context.configProblem ? `${CONFIG_FILE} cannot be read` : this.context.skipReason;
  }

  requireSendable(): void {
    if (this.whyNotSent) throw new InputError(`This file is not sent to BigQuery, because ${this.whyNotSent}.`);
  }

  /** Writing the replacement character in place of a letter could change a string, and so the result. */
  requireValidText(): void {
    const { invalidLine } = this.encoding;
    if (invalidLine) throw new InputError(`${this.path ?? ''}:${invalidLine} is not valid UTF-8. Save the file as UTF-8.`);
  }

  get catalog(): Catalog {
    return catalogIn(this.context ?? {}, this.session.catalogFor(this.path));
  }

  /** The next edit changes this script in place, so asynchronous work must use `ownScript`. */
  get script(): Script {
    const { parsed, text, context } = this;
    const tables = this.catalog;
    const last = parsed?.tables === tables && parsed.context === context ? parsed.script : undefined;
    if (last?.text === text) return last;
    const script = last ? rereadScript(last, text, tables) : this.ownScript();
    this.parsed = { script, tables, context };
    if (this.isOpen && !last) setImmediate(prepareForEdits, script);
    return script;
  }

  ownScript(): Script {
    return readScript(this.text, this.catalog);
  }

  get lastRuns(): LastRun[] {
    const context = this.isOpen ? this.bigQueryContext : undefined;
    return context ? this.session.pastRuns.of(this.script, context.model, this.path) : [];
  }
}
