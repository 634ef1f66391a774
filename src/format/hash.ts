/** An incremental hash of 53 bits. With a million keys, the chance of any collision is about 1 in 20,000. */
export class Hash {
  /** The two halves of the hash. On some machines, V8 would allocate memory for each value of a plain field. */
  private readonly state = new Int32Array(2);

  start(): this {
    return this.keep(0x1b873593, 0x41c6ce57);
  }

  /** Takes 32 bits. */
  add(value: number): this {
    return this.keep(lowAfter(this.state[0] ?? 0, value), highAfter(this.state[1] ?? 0, value));
  }

  /** Adds the first `count` values. It is a faster form of calling `add` for each. */
  addAll(values: Int32Array, count: number): this {
    let low = this.state[0] ?? 0;
    let high = this.state[1] ?? 0;
    for (let at = 0; at < count; at++) {
      low = lowAfter(low, values[at] ?? 0);
      high = highAfter(high, values[at] ?? 0);
    }
    return this.keep(low, high);
  }

  addText(text = ''): this {
    const { length } = text;
    let low = this.state[0] ?? 0;
    let high = this.state[1] ?? 0;
    for (let at = 1; at < length; at += 2) {
      const pair = text.charCodeAt(at - 1) | (text.charCodeAt(at) << 16);
      low = lowAfter(low, pair);
      high = highAfter(high, pair);
    }
    const end = length % 2 ? text.charCodeAt(length - 1) | (length << 16) : ~length;
    return this.keep(lowAfter(low, end), highAfter(high, end));
  }

  /** Takes a whole number of any size. */
  addNumber(value = -1): this {
    return this.add(value | 0).add((value / 2 ** 32) | 0);
  }

  get value(): number {
    const high = this.state[1] ?? 0;
    return (highAfter(high, 0) >>> 11) * 2 ** 32 + (lowAfter(this.state[0] ?? 0, high) >>> 0);
  }

  private keep(low: number, high: number): this {
    this.state[0] = low;
    this.state[1] = high;
    return this;
  }
}

function lowAfter(low: number, value: number): number {
  const mixed = Math.imul(low ^ value, 0x2c1b3c6d);
  return mixed ^ (mixed >>> 15);
}

function highAfter(high: number, value: number): number {
  const mixed = Math.imul(high + value, 0x5f356495);
  return mixed ^ (mixed >>> 13);
}
