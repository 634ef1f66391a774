import * as vscode from 'vscode';

/** A decoration that does not grow when the user types at its ends. */
export function decoration(options: vscode.DecorationRenderOptions): vscode.TextEditorDecorationType {
  return vscode.window.createTextEditorDecorationType({ rangeBehavior: vscode.DecorationRangeBehavior.ClosedClosed, ...options });
}

/** A color that package.json contributes. */
export function themeColor(name: string): vscode.ThemeColor {
  return new vscode.ThemeColor(`bqopt.${name}`);
}
