/** For `JSON.stringify`. What is unknown is `null`, and never left out or 0. */
export function unknownAsNull(_key: string, value: unknown): unknown {
  return value ?? null;
}
