import path from 'node:path';
import * as vscode from 'vscode';
import type { LanguageClient } from 'vscode-languageclient/node';
import { withQuotes } from '../format/plain-text';
import type { PanelView } from '../protocol/panel';
import { materializedViewRequest, readinessRequest } from '../protocol/requests';
import { tablePathProblem } from '../format/table-path';
import type { MaterializedView } from '../rules/materialized-view/materialized-view';
import { resultOf, withStatusBarProgress } from './client';
import { documentAt, openSql, placeOf, placeOfCursor, rangeOf, showLine } from './documents';
import type { Panels } from './panel';
import { hashOf, sourceOf } from './report-source';

export async function checkReadiness(client: LanguageClient, panels: Panels): Promise<void> {
  const place = placeOfCursor();
  const document = place && documentAt(place);
  const view = document && (await readinessView(client, document, rangeOf(place.range).start));
  if (view) panels.open(`BI Engine: ${path.basename(document.fileName)}`, view, true);
}

export async function readinessView(
  client: LanguageClient,
  document: vscode.TextDocument,
  cursor: vscode.Position,
): Promise<PanelView | undefined> {
  const source = sourceOf(document, cursor);
  const request = client.sendRequest(readinessRequest, placeOf(document, new vscode.Range(cursor, cursor)));
  const readiness = resultOf(await withStatusBarProgress('Checking BI Engine readiness', request));
  return readiness && { kind: 'readiness', ...source, resultHash: hashOf(JSON.stringify(readiness)), readiness };
}

/** Writes the view's DDL into a new editor. It runs nothing. */
export async function createMaterializedView(client: LanguageClient): Promise<void> {
  const place = placeOfCursor();
  const viewNamed = async (name: string): Promise<MaterializedView | undefined> =>
    place &&
    resultOf(await withStatusBarProgress('Checking the query', client.sendRequest(materializedViewRequest, { ...place, name })));
  // The user is not asked for a name if the query cannot be a view.
  const trial = await viewNamed('bqopt_trial.view');
  if (!place || !trial) return;
  if ('obstacles' in trial) {
    const detail = [...trial.obstacles.map(({ line, message }) => `Line ${line}: ${message}`), trial.advice]
      .map(withQuotes)
      .join('\n\n');
    const choice = await vscode.window.showWarningMessage(
      'This query cannot be a materialized view.',
      { modal: true, detail },
      'Go to the First Problem',
    );
    if (choice) await showLine(place.uri, trial.obstacles[0]?.line ?? 1);
    return;
  }
  const name = await vscode.window.showInputBox({
    title: 'Create a materialized view',
    prompt: 'Type a name for the view. Its CREATE statement opens in a new editor, and is not run.',
    placeHolder: 'dataset.view',
    ignoreFocusOut: true,
    validateInput: tablePathProblem,
  });
  const view = name && (await viewNamed(name));
  if (view && 'sql' in view) await openSql(view.sql);
}
