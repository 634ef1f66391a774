import * as vscode from 'vscode';
import { plainText } from '../format/plain-text';

/** VS Code cuts a message with no button to one line, which would hide its fix. */
const ONE_LINE = 55;

export function warn(message: string): void {
  void vscode.window.showWarningMessage(plainText(message), ...buttonsFor(message));
}

export function inform(message: string): void {
  void vscode.window.showInformationMessage(plainText(message), ...buttonsFor(message));
}

function buttonsFor(message: string): string[] {
  return message.length > ONE_LINE ? ['OK'] : [];
}
