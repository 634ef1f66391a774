import { Figures, Integers } from './columns';

const CHUNK = 512;

export interface SavedKeys {
  size: number;
  hashes: Figures['pages'];
}

/** Gives each hash a number from 1, in order of arrival. It takes a fifth of the memory of a `Map`. */
export class Keys {
  size: number;
  private readonly hashes: Figures;
  private slots = new Int32Array(0);
  /** A few bits of each slot's hash, 0 for an empty one. They fit in the processor's cache, which the hashes do not. */
  private tags = new Uint8Array(0);

  constructor(saved?: SavedKeys) {
    this.size = saved?.size ?? 0;
    this.hashes = new Figures(saved?.hashes);
    this.grow();
  }

  hashOf(number: number): number {
    return this.hashes.at(number);
  }

  /** Returns 0 for an unknown hash. */
  find(hash: number): number {
    const slot = this.slotOf(hash);
    return this.tags[slot] ? (this.slots[slot] ?? 0) : 0;
  }

  numberOf(hash: number): number {
    const slot = this.slotOf(hash);
    if (this.tags[slot]) return this.slots[slot] ?? 0;
    this.hashes.set(++this.size, hash);
    this.fill(slot, this.size, hash);
    if (this.size * 2 > this.slots.length) this.grow();
    return this.size;
  }

  save(): SavedKeys {
    return { size: this.size, hashes: this.hashes.pages };
  }

  private slotOf(hash: number): number {
    const { slots, tags } = this;
    const mask = slots.length - 1;
    const tag = tagOf(hash);
    let slot = hash & mask;
    while (tags[slot] && !(tags[slot] === tag && this.hashes.at(slots[slot] ?? 0) === hash)) slot = (slot + 1) & mask;
    return slot;
  }

  private fill(slot: number, number: number, hash: number): void {
    this.slots[slot] = number;
    this.tags[slot] = tagOf(hash);
  }

  private grow(): void {
    this.slots = new Int32Array(2 ** Math.ceil(Math.log2(2 * this.size + 64)));
    this.tags = new Uint8Array(this.slots.length);
    for (let number = 1; number <= this.size; number++) {
      const hash = this.hashes.at(number);
      this.fill(this.slotOf(hash), number, hash);
    }
  }
}

function tagOf(hash: number): number {
  return (hash >>> 24) | 1;
}

export interface SavedTexts extends SavedKeys {
  chunks: string[];
  pending: string[];
  ends: Integers['pages'];
}

/** A text for each hash. Many are joined in one string, which saves the header that each would have. */
export class Texts {
  private readonly keys: Keys;
  private readonly chunks: string[];
  private pending: string[];
  private readonly ends: Integers;

  constructor(saved?: SavedTexts) {
    this.keys = new Keys(saved);
    this.chunks = saved?.chunks ?? [];
    this.pending = saved?.pending ?? [''];
    this.ends = new Integers(saved?.ends);
  }

  get size(): number {
    return this.keys.size;
  }

  hashOf(number: number): number {
    return this.keys.hashOf(number);
  }

  find(hash: number): number {
    return this.keys.find(hash);
  }

  /** The hash must be new. */
  add(hash: number, text: string): number {
    const number = this.keys.numberOf(hash);
    this.ends.set(number, this.startOf(number) + text.length);
    if (this.pending.push(text) === CHUNK) {
      this.chunks.push(this.pending.join(''));
      this.pending = [];
    }
    return number;
  }

  isEmpty(number: number): boolean {
    return this.startOf(number) === this.ends.get(number);
  }

  /** Empty for 0. */
  get(number: number): string {
    const chunk = this.chunks[Math.floor(number / CHUNK)];
    return chunk?.slice(this.startOf(number), this.ends.get(number)) ?? this.pending[number % CHUNK] ?? '';
  }

  save(): SavedTexts {
    return { ...this.keys.save(), chunks: this.chunks, pending: this.pending, ends: this.ends.pages };
  }

  private startOf(number: number): number {
    return number % CHUNK === 0 ? 0 : this.ends.get(number - 1);
  }
}
