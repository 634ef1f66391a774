/** Counts of anything, by name. */
export class Tally extends Map {
  add(...names) {
    for (const name of names) this.set(name, this.of(name) + 1);
  }

  of(name) {
    return this.get(name) ?? 0;
  }

  toString() {
    return [...this.keys()]
      .sort()
      .map((name) => `  ${name}: ${this.get(name)}`)
      .join('\n');
  }
}
