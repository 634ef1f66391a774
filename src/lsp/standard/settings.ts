import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { InitializeParams, WorkspaceFolder as EditorFolder } from 'vscode-languageserver/node';
import type { EditorSettings } from '../../protocol/requests';
import { commonSettings, type WorkspaceFolder } from '../../protocol/settings';
import { pathOf } from '../documents';
import type { Server } from '../server';
import type { EditorSupport } from './support';

const SECTION = 'bqopt';
/** If the editor takes longer than this to send its settings, the first findings use the defaults. */
const LONGEST_WAIT_MS = 1000;

/** Settings by their names without `bqopt.`. */
export type SettingValues = Record<string, unknown>;

/** Keeps the server's settings current. The editor's settings win over its `initializationOptions`, and those over flags. */
export class Settings {
  /** Resolves when the editor has answered the last request for its settings. */
  received: Promise<unknown> = Promise.resolve();
  current: EditorSettings;
  private folders: WorkspaceFolder[];
  private readonly initial: SettingValues;
  private fromEditor: SettingValues = {};

  constructor(
    private readonly server: Server,
    private readonly support: EditorSupport,
    private readonly flags: SettingValues,
    params: InitializeParams,
    private readonly onChange: () => void,
  ) {
    // eslint-disable-next-line @typescript-eslint/no-deprecated -- An editor without workspace folders sends only this.
    const { workspaceFolders, rootUri } = params;
    this.folders = foldersOf(workspaceFolders?.length ? workspaceFolders : rootUri ? [{ uri: rootUri, name: '' }] : []);
    this.initial = valuesIn(params.initializationOptions);
    this.current = this.combined();
    server.configure(this.current);
  }

  /** Call it once the editor has said that it is initialized. */
  follow(): void {
    const { editor } = this.server;
    editor.onDidChangeConfiguration(({ settings }) => {
      const values = valuesIn(settings);
      // An editor that supports `workspace/configuration` often sends no values here.
      if (this.support.askingForSettings) this.ask(values);
      else this.use(values);
    });
    if (this.support.workspaceFolders)
      editor.workspace.onDidChangeWorkspaceFolders(({ added, removed }) => {
        const gone = removed.map(pathOf);
        this.folders = [...this.folders.filter((folder) => !gone.includes(folder.path)), ...foldersOf(added)];
        this.use(this.fromEditor);
      });
    if (this.support.askingForSettings) this.ask({});
  }

  private ask(sent: SettingValues): void {
    const { editor } = this.server;
    const answered = editor.workspace.getConfiguration(SECTION).then(
      (answer: unknown) => this.use({ ...sent, ...valuesIn(answer) }),
      (error: unknown) => editor.console.warn(`The editor did not send its settings: ${String(error)}`),
    );
    this.received = Promise.race([answered, sleep(LONGEST_WAIT_MS)]);
  }

  private use(values: SettingValues): void {
    this.fromEditor = values;
    const settings = this.combined();
    if (JSON.stringify(settings) === JSON.stringify(this.current)) return;
    this.current = settings;
    this.server.configure(settings);
    this.onChange();
  }

  private combined(): EditorSettings {
    const values = { ...this.flags, ...this.initial, ...this.fromEditor };
    const valueOf = (name: string): unknown => values[name];
    const settings = commonSettings(valueOf, this.folders);
    if (this.folders.length > 0) return settings;
    // With no workspace, paths start at the working folder, as they do for the other commands.
    const { tablesFolder, problem } = commonSettings(valueOf, [{ name: '', path: process.cwd() }]);
    return { ...settings, tablesFolder, problem };
  }
}

function foldersOf(folders: EditorFolder[]): WorkspaceFolder[] {
  return folders.flatMap(({ uri, name }) => {
    const folder = pathOf({ uri });
    // Neovim gives a folder's whole path as its name.
    return folder === undefined ? [] : { name: path.basename(name || folder), path: path.resolve(folder) };
  });
}

/** Editors send `{ bqopt: { tables } }`, `{ tables }` or `{ "bqopt.tables": … }`. An empty value counts as not set. */
function valuesIn(given: unknown): SettingValues {
  if (typeof given !== 'object' || given === null) return {};
  const entries = Object.entries(given as SettingValues).filter(([, value]) => value !== null && value !== '');
  return {
    ...Object.fromEntries(entries.map(([name, value]) => [name.replace(`${SECTION}.`, ''), value])),
    ...valuesIn((given as SettingValues)[SECTION]),
  };
}
