import path from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { fileURLToPath, pathToFileURL } from 'node:url';
import pLimit from 'p-limit';
import type { CancellationToken } from 'vscode-languageserver/node';
import { TextDocument } from 'vscode-languageserver-textdocument';
import { InputError } from '../format/input-error';
import { workspaceCheckProgressed, type WorkspaceTally } from '../protocol/requests';
import { findingsOf, type Finding } from '../service/findings';
import { readScript } from '../semantics/script';
import { readText, sqlFilesIn } from '../project/files';
import { catalogIn, Projects } from '../project/projects';
import { answer } from './answers';
import { diagnosticsOf } from './diagnostics';
import type { Session } from './session';

type Outcome = { document: TextDocument; findings: Finding[] } | { failure: string } | { isSkipped: true; reason?: string };

/** One run's files. A new run takes its place, which stops all work for the old one. */
interface Run {
  checked: Set<string>;
  marked: Set<string>;
  /** Files that wait to be checked again. */
  outdated: Set<string>;
}

/**
 * Lints whole folders as `bqopt lint` does, and then keeps the marks true. Its files never join the open documents, so
 * none is dry-run. The marks of an open file are those of its document.
 */
export class WorkspaceCheck {
  private run?: Run;
  private projects = new Projects();
  /** So that an older reading of a file never lands after a newer one. */
  private readonly inTurn = pLimit(1);

  constructor(private readonly session: Session) {
    // Its unsaved edits are gone, so the disk's text counts again.
    session.documents.onDidClose(({ document }) => this.checkAgain(filesOf([document])));
  }

  /** Throws an `InputError` for a bad configuration, or if there is nothing to check. */
  async check(folders: string[], token: CancellationToken): Promise<WorkspaceTally> {
    this.clear();
    this.projects = new Projects(this.projects.artifacts);
    const run: Run = (this.run = { checked: new Set(), marked: new Set(), outdated: new Set() });
    const { files, failures } = await filesUnder(folders);
    const tally: WorkspaceTally = { files: 0, findings: 0, hints: 0, skipped: 0, failures, isComplete: false };
    const percentAt = (index: number): number => Math.floor((100 * index) / files.length);
    const { editor } = this.session;

    for (const [index, file] of files.entries()) {
      if (token.isCancellationRequested || run !== this.run) return tally;
      const outcome = await this.inTurn(() => this.checkFile(run, file));
      if ('failure' in outcome) failures.push(outcome.failure);
      else if ('findings' in outcome) {
        tally.files++;
        for (const { severity } of outcome.findings) tally[severity === 'hint' ? 'hints' : 'findings']++;
      } else if (outcome.reason) {
        tally.skipped++;
        editor.console.info(`Skipped ${file}, as ${outcome.reason}.`);
      }
      const increment = percentAt(index + 1) - percentAt(index);
      if (increment > 0)
        void editor.sendNotification(workspaceCheckProgressed, { message: `${index + 1} of ${files.length}`, increment });
    }
    return { ...tally, isComplete: true };
  }

  clear(): void {
    const { run } = this;
    if (run) for (const file of run.marked) this.publish(run, file);
    this.run = undefined;
  }

  /** A changed file that is not one of the SQL files may be a project's, and so bear on any mark. */
  filesChanged(changes: { uri: string }[]): void {
    const files = filesOf(changes);
    this.checkAgain(files);
    if (files.some((file) => !this.run?.checked.has(file))) this.projectChanged();
  }

  /** The editor tells of a deleted folder, and not of the files in it. */
  pathDeleted(deleted: string): void {
    this.checkAgain([...(this.run?.marked ?? [])].filter((file) => file === deleted || file.startsWith(deleted + path.sep)));
  }

  /** Only the files with marks are read again: the rest can hold nothing stale. */
  projectChanged(): void {
    this.projects = new Projects(this.projects.artifacts);
    this.checkAgain([...(this.run?.marked ?? [])]);
  }

  private checkAgain(files: string[]): void {
    const { run } = this;
    for (const file of files) {
      if (!run?.checked.has(file) || run.outdated.has(file)) continue;
      run.outdated.add(file);
      void this.inTurn(async () => {
        run.outdated.delete(file);
        // With a bad configuration, what the marks should be is unknown.
        if (run === this.run) await this.checkFile(run, file).catch(() => this.publish(run, file));
      });
    }
  }

  private async checkFile(run: Run, file: string): Promise<Outcome> {
    // An edit that waits is served first.
    await nextTurn();
    run.checked.add(file);
    const outcome = await this.outcomeOf(file);
    this.publish(run, file, outcome);
    return outcome;
  }

  private async outcomeOf(file: string): Promise<Outcome> {
    const projectContext = await this.projects.contextOf(file);
    if (projectContext.skipReason ?? projectContext.isGenerated) return { isSkipped: true, reason: projectContext.skipReason };
    try {
      const text = this.documentOf(file)?.getText() ?? (await readText(file));
      const script = readScript(text, catalogIn(projectContext, this.session.documents.catalog));
      return { document: TextDocument.create(file, 'sql', 0, text), findings: findingsOf(script, projectContext.settings) };
    } catch (error) {
      return { failure: error instanceof InputError ? error.message : `Could not check ${file}: ${String(error)}.` };
    }
  }

  private publish(run: Run, file: string, outcome?: Outcome): void {
    if (run !== this.run) return;
    const diagnostics = outcome && 'findings' in outcome ? diagnosticsOf(outcome.document, outcome.findings) : [];
    const wasMarked = run.marked.has(file);
    if (diagnostics.length > 0) run.marked.add(file);
    else run.marked.delete(file);
    if ((wasMarked || diagnostics.length > 0) && !this.documentOf(file))
      void this.session.editor.sendDiagnostics({ uri: pathToFileURL(file).href, diagnostics });
  }

  /** By path, as the editor and Node spell a file's URI differently. */
  private documentOf(file: string): TextDocument | undefined {
    return this.session.documents.all().find((document) => filesOf([document]).includes(file));
  }
}

function filesOf(places: { uri: string }[]): string[] {
  return places.flatMap(({ uri }) => (uri.startsWith('file:') ? fileURLToPath(uri) : []));
}

/** A folder that fails does not stop the others. */
async function filesUnder(folders: string[]): Promise<{ files: string[]; failures: string[] }> {
  const lists = await Promise.all(folders.map((folder) => answer(() => sqlFilesIn([folder]))));
  const files = new Set(lists.flatMap((list) => (list.problem === undefined ? list.result : [])));
  const failures = lists.flatMap(({ problem }) => problem ?? []);
  if (files.size === 0) throw new InputError(failures.join(' '));
  return { files: [...files], failures };
}
