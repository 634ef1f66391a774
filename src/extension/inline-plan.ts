import * as vscode from 'vscode';
import type { LanguageClient } from 'vscode-languageclient/node';
import { plansChanged, SHOW_RUN_COMMAND, type DocumentPlans } from '../protocol/jobs';
import { themeColor, decoration } from './decorations';
import { rangeOf } from './documents';
import type { Panels } from './panel';

export const TOGGLE_PLAN_COMMAND = 'bqopt.toggleInlinePlan';
const SETTING = 'inlinePlan';

type Plan = DocumentPlans['plans'][number];

/** Draws each statement's last run on its lines, and tells the open plans which operation the cursor is on. */
export class InlinePlans implements vscode.Disposable {
  /** By URI, for the visible documents that have any. */
  private readonly known = new Map<string, DocumentPlans>();
  private readonly styles = {
    // A label is attached to its operation's first character, so it moves with an edit until the server answers.
    label: decoration({ isWholeLine: true, after: { margin: '0 0 0 3ch', fontStyle: 'italic' } }),
    hover: decoration({}),
    hot: decoration({ isWholeLine: true, backgroundColor: themeColor('hotLineBackground') }),
    hottest: decoration({
      isWholeLine: true,
      backgroundColor: themeColor('hottestLineBackground'),
      overviewRulerColor: themeColor('hotFiguresForeground'),
      overviewRulerLane: vscode.OverviewRulerLane.Center,
    }),
  };
  private readonly listeners: vscode.Disposable[];

  constructor(
    client: LanguageClient,
    private readonly panels: Panels,
  ) {
    this.listeners = [
      client.onNotification(plansChanged, (plans) => {
        this.known.set(plans.uri, plans);
        this.draw(plans.uri);
      }),
      vscode.window.onDidChangeVisibleTextEditors(() => this.draw()),
      vscode.window.onDidChangeTextEditorSelection((change) => this.followCursor(change)),
      vscode.workspace.onDidChangeTextDocument((change) => this.followEdit(change)),
      vscode.workspace.onDidCloseTextDocument(({ uri }) => this.known.delete(uri.toString())),
      vscode.workspace.onDidChangeConfiguration((change) => change.affectsConfiguration(`bqopt.${SETTING}`) && this.draw()),
    ];
  }

  dispose(): void {
    for (const each of [...this.listeners, ...Object.values(this.styles)]) each.dispose();
  }

  /** Returns nothing if the text has changed since the server answered. */
  private plansIn({ uri, version }: vscode.TextDocument): Plan[] | undefined {
    const found = this.known.get(uri.toString());
    return found?.version === version ? found.plans : undefined;
  }

  private draw(uri?: string): void {
    for (const editor of vscode.window.visibleTextEditors) {
      const plans = this.plansIn(editor.document);
      if (plans && (uri === undefined || uri === editor.document.uri.toString())) this.decorate(editor, plans);
    }
  }

  private decorate(editor: vscode.TextEditor, plans: Plan[]): void {
    const { document } = editor;
    const { styles } = this;
    const shown = vscode.workspace.getConfiguration('bqopt').get(SETTING) === false ? [] : plans;
    const labels = shown.flatMap((plan) => plan.labels.map((label) => ({ ...label, plan, start: rangeOf(label.range).start })));
    // The range is on the line's text, so the tint moves down when a line is inserted above.
    const startOfLine = (line: number): vscode.Range => {
      const column = document.lineAt(line - 1).firstNonWhitespaceCharacterIndex;
      return new vscode.Range(line - 1, column, line - 1, column + 1);
    };
    editor.setDecorations(
      styles.label,
      labels.map(({ start, text, tint }) => ({
        range: new vscode.Range(start, start.translate(0, 1)),
        renderOptions: { after: { contentText: text, color: themeColor(tint ? 'hotFiguresForeground' : 'figuresForeground') } },
      })),
    );
    editor.setDecorations(
      styles.hover,
      labels.map(({ start, hover, plan }) => {
        const { end } = document.lineAt(start).range;
        return { range: new vscode.Range(end, end), hoverMessage: hoverOf(hover, plan) };
      }),
    );
    for (const name of ['hot', 'hottest'] as const)
      editor.setDecorations(
        styles[name],
        shown.flatMap(({ tints }) => tints.flatMap(({ line, tint }) => (tint === name ? startOfLine(line) : []))),
      );
  }

  /** Selects the innermost operation at the cursor in the open plans, or else the most expensive one on its line. */
  private followCursor({ textEditor: { document, selection }, kind }: vscode.TextEditorSelectionChangeEvent): void {
    // A button in the plan made this selection, and the plan must keep showing that button's finding.
    if (kind === vscode.TextEditorSelectionChangeKind.Command && !selection.isEmpty) return;
    const cursor = selection.start;
    const onLine = (this.plansIn(document) ?? []).flatMap(({ run, operations }) =>
      operations.flatMap(({ lines, range, stages }) =>
        lines.includes(cursor.line + 1) ? { run, stages, range: rangeOf(range) } : [],
      ),
    );
    const around = onLine.filter(({ range }) => range.contains(cursor) && !range.end.isEqual(cursor));
    const [found = onLine[0]] = around.sort((first, second) => second.range.start.compareTo(first.range.start));
    if (found) this.panels.sendCursor({ type: 'cursor', run: found.run, stages: found.stages });
  }

  /** Where lines were removed or replaced, the editor would move their labels to the next line that is left. */
  private followEdit({ document, contentChanges }: vscode.TextDocumentChangeEvent): void {
    if (!this.known.get(document.uri.toString())?.plans.length) return;
    if (contentChanges.every(({ range, text }) => range.isEmpty || (range.isSingleLine && !/[\r\n]/.test(text)))) return;
    for (const editor of vscode.window.visibleTextEditors) if (editor.document === document) this.decorate(editor, []);
  }
}

/** Changes the workspace's setting if it has one, because that overrides the user's. */
export async function toggleInlinePlan(): Promise<void> {
  const settings = vscode.workspace.getConfiguration('bqopt');
  const isShown = settings.get(SETTING) === false;
  await settings.update(SETTING, isShown, settings.inspect(SETTING)?.workspaceValue === undefined);
  vscode.window.setStatusBarMessage(`Figures of past runs are now ${isShown ? 'shown' : 'hidden'}.`, 4000);
}

function hoverOf(markdown: string, { project, key }: Plan): vscode.MarkdownString {
  const run = encodeURIComponent(JSON.stringify([{ origin: { project }, key }]))
    .replaceAll('(', '%28')
    .replaceAll(')', '%29');
  const links = `[Open the plan](command:${SHOW_RUN_COMMAND}?${run}) · [Hide these figures](command:${TOGGLE_PLAN_COMMAND})`;
  const hover = new vscode.MarkdownString(`${markdown}\n\n${links}`);
  hover.isTrusted = { enabledCommands: [SHOW_RUN_COMMAND, TOGGLE_PLAN_COMMAND] };
  return hover;
}
