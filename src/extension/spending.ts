import * as vscode from 'vscode';
import type { Budget } from '../bigquery/billed-session';
import { withQuotes } from '../format/plain-text';
import { formatPriced } from '../format/prices';
import { currentPrices } from './settings';

/** Asks before anything is billed, and shows the estimate and the limit. No argument or setting skips this question. */
export async function confirmSpending(
  { estimatedBytes, maxBytes }: Budget,
  { question, details, button }: { question: string; details: string[]; button: string },
): Promise<boolean> {
  const { perTiB } = currentPrices();
  const price = `Estimate: ${formatPriced(estimatedBytes, perTiB)}. BigQuery stops it at ${formatPriced(maxBytes, perTiB)} billed. On a reservation it uses slots instead. A job that fails inside BigQuery is tried up to three times, within that limit.`;
  return (
    (await vscode.window.showWarningMessage(
      question,
      { modal: true, detail: [...details, price].map(withQuotes).join('\n\n') },
      button,
    )) !== undefined
  );
}
