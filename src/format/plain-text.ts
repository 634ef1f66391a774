/** For a notification, where `[text](command:…)` would become a link. Messages quote the user's SQL and job files. */
export function plainText(message: string): string {
  return message.replaceAll('](', '] (');
}

/** For a terminal, which would obey the control characters in a job file. */
export function printable(text: string): string {
  return text.replace(/[^\P{Cc}\n\t]/gu, ' ');
}
