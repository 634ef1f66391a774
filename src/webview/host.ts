import type { PanelMessage, PanelView } from '../protocol/panel';

/** What the user has chosen in the panel. It survives a reload. */
export interface Choices {
  /** Which job of a list or a comparison is open. */
  job?: number;
  /** Which of that job's child jobs is open. */
  child?: number;
  finding?: number;
  stage?: number;
  sort?: { column: string; isAscending: boolean };
  /** The sort order of a list of jobs. It is kept while one of the jobs is open. */
  listSort?: Choices['sort'];
  workload?: WorkloadChoices;
}

export interface WorkloadChoices {
  /** Which list of the report is ranked. */
  by?: string;
  filter?: string;
  sort?: Choices['sort'];
  /** How many rows are shown. */
  limit?: number;
  /** The name of the model, user, label or table whose queries are listed. */
  owner?: string;
  ownerFilter?: string;
  /** The key of the query that is open. */
  group?: string;
  isPlanOpen?: boolean;
}

export interface State {
  view: PanelView;
  choices: Choices;
}

interface EditorApi {
  postMessage(message: PanelMessage): void;
  getState(): State | undefined;
  setState(state: State): void;
}

declare const acquireVsCodeApi: (() => EditorApi) | undefined;

/** Undefined in a page that the command line wrote. */
export const editor = typeof acquireVsCodeApi === 'undefined' ? undefined : acquireVsCodeApi();

/** Calls `use` for each view that the extension sends. */
export function onView(use: (view: PanelView) => void): void {
  window.addEventListener('message', ({ data }: MessageEvent<PanelView | undefined>) => {
    if (data?.kind) use(data);
  });
}

/** A view that follows another keeps the choices, unless it names a query to open. */
export function stateFor(view: PanelView, choices: Choices = {}): State {
  if (view.kind !== 'workload' || view.group === undefined) return { view, choices };
  return { view, choices: { workload: { ...choices.workload, group: view.group, isPlanOpen: undefined } } };
}

export function loadState(): Promise<State> {
  const saved = editor?.getState();
  if (saved) return Promise.resolve(saved);
  if (!editor) {
    const view = JSON.parse(document.getElementById('view')?.textContent ?? '') as PanelView;
    return Promise.resolve(history.state ? { view, choices: history.state as Choices } : stateFor(view));
  }
  return new Promise((resolve) => {
    onView((view) => resolve(stateFor(view)));
    editor.postMessage({ type: 'ready' });
  });
}

/** A browser keeps the choices in its history, so that its Back and Reload buttons work. */
export function saveState(state: State): void {
  if (editor) editor.setState(state);
  else history.replaceState(state.choices, '');
}

export function addBrowserStep(from: Choices, to: Choices): void {
  if (editor) return;
  history.replaceState(from, '');
  history.pushState(to, '');
}

export function onBrowserMove(use: (choices: Choices) => void): void {
  if (!editor) window.addEventListener('popstate', ({ state }) => use((state as Choices | null) ?? {}));
}
