import { unwatchFile, watchFile } from 'node:fs';
import path from 'node:path';
import { DidChangeWatchedFilesNotification } from 'vscode-languageserver/node';
import { CONFIG_FILE } from '../../format/config-file';
import { PULLED_TABLES_FOLDER } from '../../format/table-files';
import type { EditorSettings } from '../../protocol/requests';
import { WATCHED_FILES } from '../../protocol/settings';
import { pathOf } from '../documents';
import { batchedChanges, type Server } from '../server';

const TABLE_EXPORTS = '**/*.{csv,jsonl,ndjson}';
const POLLING = { interval: 500, persistent: false };

/**
 * Reads the project's files and the table metadata again when they change. Not every editor watches files, and none
 * watches outside its workspace, so the few paths that matter most are also polled.
 */
export class Watcher {
  private polled = new Set<string>();
  private readonly changed = batchedChanges((files) => {
    const tables = this.tablesPath();
    const touchesTables = files.some((file) => (file + path.sep).startsWith(tables + path.sep));
    if (touchesTables) this.server.configure(this.settings());
    else this.server.optimizer.rereadProjects();
  });

  constructor(
    private readonly server: Server,
    private readonly settings: () => EditorSettings,
  ) {}

  /** Call it once the editor has said that it is initialized. */
  start(editorWatches: boolean): void {
    const { editor, documents } = this.server;
    editor.onDidChangeWatchedFiles(({ changes }) => this.changed(changes.flatMap((change) => pathOf(change) ?? [])));
    if (editorWatches) {
      const watchers = [WATCHED_FILES, TABLE_EXPORTS].map((globPattern) => ({ globPattern }));
      editor.client
        .register(DidChangeWatchedFilesNotification.type, { watchers })
        .catch((error: unknown) => editor.console.warn(`The editor does not watch files: ${String(error)}`));
    } else documents.onDidSave(() => this.changed([this.tablesPath()]));
    documents.onDidOpen(() => this.update());
    documents.onDidClose(() => this.update());
    this.update();
  }

  /** Polls the table metadata, and each place where an open file's `bqopt.json` is or could appear. */
  update(): void {
    const wanted = new Set([this.tablesPath()]);
    for (const uri of this.server.documents.keys())
      for (let file = pathOf({ uri }); file !== undefined && file !== path.dirname(file); file = path.dirname(file))
        wanted.add(path.join(path.dirname(file), CONFIG_FILE));
    for (const file of this.polled) if (!wanted.has(file)) unwatchFile(file);
    for (const file of wanted)
      if (!this.polled.has(file))
        // A file that does not exist is reported once at the start, with no change of its time.
        watchFile(file, POLLING, (now, before) => now.ctimeMs !== before.ctimeMs && this.changed([file]));
    this.polled = wanted;
  }

  private tablesPath(): string {
    const { tablesFolder, root = '' } = this.settings();
    return tablesFolder ?? path.resolve(root, PULLED_TABLES_FOLDER);
  }
}
