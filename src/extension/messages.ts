import * as vscode from 'vscode';
import { plainText } from '../format/plain-text';

/** VS Code shows only the first line of a message that has no button, so a longer one gets an OK button. */
const ONE_LINE_LENGTH = 55;

export function warn(message: string): void {
  void vscode.window.showWarningMessage(plainText(message), ...buttonsFor(message));
}

export function inform(message: string): void {
  void vscode.window.showInformationMessage(plainText(message), ...buttonsFor(message));
}

function buttonsFor(message: string): string[] {
  return message.length > ONE_LINE_LENGTH ? ['OK'] : [];
}
