import path from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { pathToFileURL } from 'node:url';
import pLimit from 'p-limit';
import { DiagnosticSeverity, type Connection as Editor, type Diagnostic } from 'vscode-languageserver/node';
import { TextDocument } from 'vscode-languageserver-textdocument';
import { InputError } from '../format/input-error';
import { workspaceCheckProgressed, type WorkspaceTally } from '../protocol/requests';
import type { Optimizer, Visit } from '../service/optimizer';
import { answer } from './answers';
import { diagnosticsOf } from './diagnostics';
import { pathOf, type Documents } from './documents';

/** One run's files. A new run takes its place, which stops all work for the old one. */
interface Run {
  checked: Set<string>;
  marked: Set<string>;
  /** Files that wait to be checked again. */
  outdated: Set<string>;
}

/**
 * Lints whole folders as `bqopt lint` does, and then keeps the findings true. Its files never join the open documents, so
 * none is dry-run. The findings of an open file are those of its document.
 */
export class WorkspaceCheck {
  private run?: Run;
  /** So that an older reading of a file never lands after a newer one. */
  private readonly inTurn = pLimit(1);

  constructor(
    private readonly editor: Editor,
    private readonly optimizer: Optimizer,
    private readonly documents: Documents,
  ) {
    // Its unsaved edits are gone, so the disk's text counts again.
    documents.onDidClose(({ document }) => this.checkAgain([pathOf(document) ?? []].flat()));
  }

  /** Throws an `InputError` for a bad configuration, or if there is nothing to check. */
  async check(folders: string[], signal: AbortSignal): Promise<WorkspaceTally> {
    const { editor, optimizer } = this;
    this.clear();
    optimizer.rereadProjects();
    const run: Run = (this.run = { checked: new Set(), marked: new Set(), outdated: new Set() });
    const { files, failures } = await filesUnder(optimizer, folders);
    const tally: WorkspaceTally = { files: 0, findings: 0, hints: 0, skipped: 0, failures, isComplete: false };
    const percentAt = (index: number): number => Math.floor((100 * index) / files.length);

    for (const [index, file] of files.entries()) {
      if (signal.aborted || run !== this.run) return tally;
      const outcome = await this.inTurn(() => this.checkFile(run, file));
      if ('failure' in outcome) failures.push(outcome.failure);
      else if ('result' in outcome) {
        tally.files++;
        for (const { severity } of outcome.result) tally[severity === DiagnosticSeverity.Hint ? 'hints' : 'findings']++;
      } else if (outcome.skipReason) {
        tally.skipped++;
        editor.console.info(`Skipped ${file}, as ${outcome.skipReason}.`);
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

  /** A changed file that is not one of the SQL files may be a project's, and so bear on any finding. */
  filesChanged(files: string[]): void {
    this.checkAgain(files);
    if (files.some((file) => !this.run?.checked.has(file))) this.projectChanged();
  }

  /** The editor tells of a deleted folder, and not of the files in it. */
  pathDeleted(deleted: string): void {
    this.checkAgain([...(this.run?.marked ?? [])].filter((file) => file === deleted || file.startsWith(deleted + path.sep)));
  }

  /** Only the files with findings are read again: the rest can hold nothing stale. */
  projectChanged(): void {
    this.checkAgain([...(this.run?.marked ?? [])]);
  }

  private checkAgain(files: string[]): void {
    const { run } = this;
    for (const file of files) {
      if (!run?.checked.has(file) || run.outdated.has(file)) continue;
      run.outdated.add(file);
      void this.inTurn(async () => {
        run.outdated.delete(file);
        // With a bad configuration, what the findings should be is unknown.
        if (run === this.run) await this.checkFile(run, file).catch(() => this.publish(run, file));
      });
    }
  }

  private async checkFile(run: Run, file: string): Promise<Visit<Diagnostic[]>> {
    // An edit that waits is served first.
    await nextTurn();
    run.checked.add(file);
    const outcome = await this.optimizer.visit(file, (sql) =>
      diagnosticsOf(TextDocument.create(file, 'sql', 0, sql.text), sql.lint()),
    );
    this.publish(run, file, 'result' in outcome ? outcome.result : []);
    return outcome;
  }

  private publish(run: Run, file: string, diagnostics: Diagnostic[] = []): void {
    if (run !== this.run) return;
    const wasMarked = run.marked.has(file);
    if (diagnostics.length > 0) run.marked.add(file);
    else run.marked.delete(file);
    // By path, as the editor and Node spell a file's URI differently.
    if ((wasMarked || diagnostics.length > 0) && !this.documents.all().some((document) => pathOf(document) === file))
      void this.editor.sendDiagnostics({ uri: pathToFileURL(file).href, diagnostics });
  }
}

/** A folder that fails does not stop the others. */
async function filesUnder(optimizer: Optimizer, folders: string[]): Promise<{ files: string[]; failures: string[] }> {
  const lists = await Promise.all(folders.map((folder) => answer(() => optimizer.filesIn([folder]))));
  const files = new Set(lists.flatMap((list) => (list.problem === undefined ? list.result : [])));
  const failures = lists.flatMap(({ problem }) => problem ?? []);
  if (files.size === 0) throw new InputError(failures.join(' '));
  return { files: [...files], failures };
}
