import * as vscode from 'vscode';
import type { LanguageClient } from 'vscode-languageclient/node';
import type { CursorStages, PanelMessage, PanelView, SourceState, WorkloadMessage, WorkloadView } from '../protocol/panel';
import { addPlacesRequest, contextChanged } from '../protocol/requests';
import { columnBeside, openSql, showLine } from './documents';
import { goToSql } from './go-to-sql';
import { StageHighlight } from './highlight';
import { SourceWatcher } from './report-source';
import { applyTunedSize } from './tuned-size';

/** The panels that show plans and reports. Each keeps its view in the webview's state, so it is restored after a reload. */
export class Panels implements vscode.WebviewPanelSerializer {
  static readonly viewType = 'bqopt.plan';
  /** Makes a report on a file again, for the statement at an offset. */
  onRefreshReport?: (kind: 'estimate' | 'readiness', uri: string, offset: number) => Promise<PanelView | undefined>;
  /** Handles a cost report's message. It may return a new view for the panel. */
  onWorkloadMessage?: (message: WorkloadMessage & Pick<WorkloadView, 'origin'>) => Promise<PanelView | undefined>;
  readonly highlight: StageHighlight;
  private readonly media: vscode.Uri;
  private readonly panels = new Set<vscode.WebviewPanel>();
  private readonly watchers = new Map<vscode.WebviewPanel, SourceWatcher>();
  private last?: vscode.WebviewPanel;
  private temporary?: vscode.WebviewPanel;

  constructor(
    extensionUri: vscode.Uri,
    private readonly client: LanguageClient,
  ) {
    this.media = vscode.Uri.joinPath(extensionUri, 'media');
    this.highlight = new StageHighlight(client);
    client.onNotification(contextChanged, () => this.watchers.forEach((watcher) => watcher.checkSoon()));
  }

  /** A temporary panel replaces the last temporary one, so that clicking through jobs does not leave many tabs. */
  open(title: string, view: PanelView, isTemporary = false, column = vscode.ViewColumn.Beside): void {
    const panel = vscode.window.createWebviewPanel(Panels.viewType, title, this.last?.viewColumn ?? column);
    this.attach(panel, view);
    if (!isTemporary) return;
    this.temporary?.dispose();
    this.temporary = panel;
  }

  /** Its view type has no serializer, so a reload closes it, as it does the diff. */
  openBesideDiff(title: string, onMessage: (message: PanelMessage) => unknown): vscode.WebviewPanel {
    const panel = vscode.window.createWebviewPanel('bqopt.preview', title, { viewColumn: columnBeside(), preserveFocus: true });
    panel.webview.onDidReceiveMessage(onMessage);
    this.attach(panel);
    return panel;
  }

  sendCursor(cursor: CursorStages): void {
    for (const { visible, webview } of this.panels) if (visible) void webview.postMessage(cursor);
  }

  deserializeWebviewPanel(panel: vscode.WebviewPanel): Promise<void> {
    this.attach(panel);
    return Promise.resolve();
  }

  private attach(panel: vscode.WebviewPanel, first?: PanelView): void {
    let view = first;
    const replaceView = async (next: PanelView | undefined): Promise<void> => {
      if (next && this.panels.has(panel)) await webview.postMessage((view = next));
    };
    const { webview } = panel;
    const address = (file: string): string => webview.asWebviewUri(vscode.Uri.joinPath(this.media, file)).toString();
    this.last = panel;
    this.panels.add(panel);
    panel.onDidChangeViewState(() => panel.visible || this.highlight.show(panel));
    panel.onDidDispose(() => {
      this.panels.delete(panel);
      this.watchers.get(panel)?.dispose();
      this.watchers.delete(panel);
      void this.highlight.show(panel);
      if (this.last === panel) this.last = undefined;
    });
    webview.onDidReceiveMessage(async (message: PanelMessage) => {
      const watcher = this.watchers.get(panel);
      if (message.type === 'ready') await webview.postMessage(view);
      else if (message.type === 'addPlaces')
        await webview.postMessage(await this.client.sendRequest(addPlacesRequest, { view: message.view }));
      else if (message.type === 'openQuery') await openSql(message.sql);
      else if (message.type === 'applyTuning') await applyTunedSize(this.client, message.script, message.size);
      else if (message.type === 'showLine') await showLine(message.uri, message.line);
      else if (message.type === 'highlight') await this.highlight.show(panel, message);
      else if ('places' in message) await goToSql(this.client, message);
      else if (isWorkloadMessage(message)) await replaceView(await this.onWorkloadMessage?.(message));
      else if (message.type === 'refreshReport' && watcher)
        await replaceView(await this.onRefreshReport?.(message.kind, watcher.source.uri, watcher.offset));
      else if (message.type === 'watchSource') {
        watcher?.dispose();
        const onState = (state: SourceState): void => void webview.postMessage({ type: 'sourceChanged', state });
        this.watchers.set(panel, new SourceWatcher(this.client, message.source, onState));
      }
    });
    webview.options = { enableScripts: true, localResourceRoots: [this.media] };
    webview.html = `<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src ${webview.cspSource}; style-src ${webview.cspSource}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="stylesheet" href="${address('panel.css')}">
</head>
<body><script src="${address('panel.js')}"></script></body>
</html>`;
  }
}

function isWorkloadMessage(message: PanelMessage): message is WorkloadMessage {
  return ['openFile', 'rewriteFinding', 'openRun', 'changePeriod'].includes(message.type);
}
