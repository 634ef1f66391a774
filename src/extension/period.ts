import * as vscode from 'vscode';
import { DAY_MS } from '../format/dates';
import type { Period } from '../workload/report';

const DAYS = [1, 7, 30, 90, 180];

/** For jobs that are already loaded, it also offers all jobs, and counts the days back from the newest job. */
export async function askForPeriod(
  title: string,
  areJobsLoaded: boolean,
): Promise<Period | { days: number } | 'all' | undefined> {
  const lastDays = (days: number): vscode.QuickPickItem & { choice: { days: number } } => ({
    label: days === 1 ? 'The last day' : `The last ${days} days`,
    description: areJobsLoaded ? 'up to the newest job' : undefined,
    choice: { days },
  });
  const items = [
    ...(areJobsLoaded ? [{ label: 'All jobs', choice: 'all' as const }] : []),
    ...[30, ...DAYS.filter((days) => days !== 30)].map(lastDays),
    { label: 'Between two dates…', choice: 'dates' as const },
  ];
  const picked = await vscode.window.showQuickPick(items, { title, placeHolder: 'Choose a period.', ignoreFocusOut: true });
  if (picked?.choice !== 'dates') return picked?.choice;
  const text = await vscode.window.showInputBox({
    title,
    prompt: 'Type the first and the last day, in UTC.',
    placeHolder: '2026-06-01 2026-06-30',
    ignoreFocusOut: true,
    validateInput: (typed) =>
      periodIn(typed) ? undefined : 'Type two dates, the earlier one first, such as 2026-06-01 2026-06-30.',
  });
  return periodIn(text ?? '');
}

function periodIn(text: string): Period | undefined {
  // `Date` would accept February 30 as a day in March.
  const [startMs = NaN, lastMs = NaN, another] = (text.match(/\d{4}-\d\d-\d\d/g) ?? []).map((day) =>
    new Date(day).getUTCDate() === Number(day.slice(8)) ? Date.parse(day) : NaN,
  );
  return startMs <= lastMs && another === undefined ? { startMs, endMs: lastMs + DAY_MS } : undefined;
}
