import { setImmediate as nextTurn } from 'node:timers/promises';
import { pathToFileURL } from 'node:url';
import pLimit from 'p-limit';
import { DiagnosticSeverity, type Connection as Editor, type Diagnostic } from 'vscode-languageserver/node';
import { TextDocument } from 'vscode-languageserver-textdocument';
import { InputError } from '../format/input-error';
import { joinedUnchecked, type Unchecked } from '../format/unchecked';
import { workspaceCheckProgressed, type WorkspaceTally } from '../protocol/requests';
import type { OnProblem, Optimizer, Visit } from '../service/optimizer';
import type { SqlFile } from '../service/sql-file';
import { diagnosticsOf } from './diagnostics';
import { pathOf, type Documents } from './documents';

/** Changes come in bursts, and each may bear on every file. */
const DELAY_MS = 500;

/** What is followed, from the first check until it is cleared. */
interface Followed {
  folders: string[];
  listed: Set<string>;
  /** Fewer than are listed, where the user stopped the check. */
  checked: Set<string>;
  marked: Set<string>;
}

/**
 * Lints whole folders as `bqopt lint` does, and then keeps the findings true. Its files never join the open documents, so
 * none is dry-run. The findings of an open file are those of its document.
 */
export class WorkspaceCheck {
  private followed?: Followed;
  /** Of the latest pass over all the files. An earlier one stops. */
  private passTimer?: NodeJS.Timeout;
  private listTimer?: NodeJS.Timeout;
  /** So that an older reading of a file never lands after a newer one. */
  private readonly inTurn = pLimit(1);

  constructor(
    private readonly editor: Editor,
    private readonly optimizer: Optimizer,
    private readonly documents: Documents,
  ) {
    // Its unsaved edits are gone, so the disk's text counts again.
    documents.onDidClose(({ document }) => this.filesChanged([pathOf(document) ?? []].flat()));
    optimizer.on('projectChanged', () => this.checkAllSoon());
  }

  /** Throws an `InputError` if no file could be checked. Under a bad configuration, earlier findings stay. */
  async check(folders: string[], signal: AbortSignal): Promise<WorkspaceTally> {
    const followed = (this.followed ??= { folders, listed: new Set(), checked: new Set(), marked: new Set() });
    followed.folders = folders;
    this.optimizer.rereadProjects();
    this.stopPass();
    const { files, failures } = await this.optimizer.filesIn(folders);
    this.keepOnly(followed, files);
    if (files.length === 0) throw new InputError(failures.join(' '));
    const tally = { files: 0, findings: 0, hints: 0, skipped: 0, failures, isComplete: true };
    const unchecked: Unchecked[] = [];
    const percentAt = (index: number): number => Math.floor((100 * index) / files.length);

    for (const [index, file] of files.entries()) {
      tally.isComplete = !signal.aborted && followed === this.followed;
      if (!tally.isComplete) break;
      const outcome = await this.checkFile(followed, file, 'throw', (sql) => unchecked.push(sql.unchecked()));
      if ('failure' in outcome) {
        if (!failures.includes(outcome.failure)) failures.push(outcome.failure);
      } else if ('result' in outcome) {
        tally.files++;
        for (const { severity } of outcome.result) tally[severity === DiagnosticSeverity.Hint ? 'hints' : 'findings']++;
      } else if (outcome.skipReason) {
        tally.skipped++;
        this.editor.console.info(`Skipped ${file}, because ${outcome.skipReason}.`);
      }
      const increment = percentAt(index + 1) - percentAt(index);
      if (increment > 0)
        void this.editor.sendNotification(workspaceCheckProgressed, { message: `${index + 1} of ${files.length}`, increment });
    }
    if (tally.files === 0 && tally.isComplete && failures.length > 0) throw new InputError(failures.join(' '));
    return { ...tally, unchecked: joinedUnchecked(unchecked) };
  }

  clear(): void {
    if (this.followed) this.keepOnly(this.followed, []);
    this.followed = undefined;
  }

  /** These do not wait for the pass over all the files. */
  filesChanged(files: string[]): void {
    const { followed } = this;
    for (const file of new Set(files)) if (followed?.checked.has(file)) void this.checkAgain(followed, file);
  }

  /** The editor tells of a folder that is made, moved or deleted, and not of the files in it. */
  pathsChanged(): void {
    const { followed } = this;
    const compare = async ({ folders, listed }: Followed): Promise<void> => {
      const { files } = await this.optimizer.filesIn(folders);
      if (files.length !== listed.size || files.some((file) => !listed.has(file))) this.optimizer.rereadProjects();
    };
    clearTimeout(this.listTimer);
    if (followed) this.listTimer = setTimeout(() => void compare(followed), DELAY_MS);
  }

  private stopPass(): void {
    clearTimeout(this.passTimer);
    this.passTimer = undefined;
  }

  private checkAllSoon(): void {
    const { followed } = this;
    this.stopPass();
    if (!followed) return;
    const timer = setTimeout(() => void this.checkAll(followed, () => timer === this.passTimer), DELAY_MS);
    this.passTimer = timer;
  }

  private async checkAll(followed: Followed, isLatest: () => boolean): Promise<void> {
    const { files, failures } = await this.optimizer.filesIn(followed.folders);
    if (!isLatest()) return;
    const added = files.filter((file) => !followed.listed.has(file));
    for (const file of added) followed.checked.add(file);
    // A folder that could not be listed may still hold its files. One that is gone fails its check.
    this.keepOnly(followed, failures.length > 0 ? [...followed.listed, ...added] : files);
    for (const file of new Set([...added, ...followed.marked, ...followed.checked])) {
      if (!isLatest() || followed !== this.followed) return;
      await this.checkAgain(followed, file);
    }
  }

  private keepOnly(followed: Followed, files: string[]): void {
    followed.listed = new Set(files);
    for (const file of [...followed.checked].filter((each) => !followed.listed.has(each))) {
      followed.checked.delete(file);
      this.publish(followed, file, []);
    }
  }

  private async checkAgain(followed: Followed, file: string): Promise<void> {
    await this.checkFile(followed, file, 'warn').catch((error: unknown) =>
      this.editor.console.error(`Could not check ${file}: ${String(error)}`),
    );
  }

  private checkFile(
    followed: Followed,
    file: string,
    onBadConfig: OnProblem,
    onRead?: (sql: SqlFile) => void,
  ): Promise<Visit<Diagnostic[]>> {
    const lint = (sql: SqlFile): Diagnostic[] => {
      onRead?.(sql);
      return diagnosticsOf(TextDocument.create(file, 'sql', 0, sql.text), sql.lint());
    };
    return this.inTurn(async () => {
      // An edit that waits is served first.
      await nextTurn();
      const outcome = await this.optimizer.visit(file, lint, { onBadConfig });
      if (followed.listed.has(file) && !('failure' in outcome && outcome.isOfProject)) {
        followed.checked.add(file);
        this.publish(followed, file, 'result' in outcome ? outcome.result : []);
      }
      return outcome;
    });
  }

  private publish(followed: Followed, file: string, diagnostics: Diagnostic[]): void {
    if (followed !== this.followed) return;
    const wasMarked = followed.marked.has(file);
    if (diagnostics.length > 0) followed.marked.add(file);
    else followed.marked.delete(file);
    // By path, as the editor and Node spell a file's URI differently.
    if ((wasMarked || diagnostics.length > 0) && !this.documents.all().some((document) => pathOf(document) === file))
      void this.editor.sendDiagnostics({ uri: pathToFileURL(file).href, diagnostics });
  }
}
