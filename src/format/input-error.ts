/** Something is wrong with what the user supplied. The message is all that they need to see. */
export class InputError extends Error {}

export function notAFile(path: string): string {
  return `Cannot read ${path}: it is a pipe, a socket or a device, and not a file.`;
}
