import { HOUR_MS } from './dates';
import { formatBytes, formatDollars } from './figures';

/** In US dollars. They vary by region and edition, so both are settings. */
export interface Prices {
  perTiB: number;
  perSlotHour: number;
}

export const DEFAULT_PRICES: Prices = { perTiB: 6.25, perSlotHour: 0.06 };

/** BigQuery bills at least this for each table that a statement reads. */
export const MINIMUM_BYTES = 10 * 1024 ** 2;

/** Training a model of the most expensive kinds costs this many times the on-demand price. */
export const MODEL_PRICE_FACTOR = 50;

/** How far a figure can be trusted. */
export type Accuracy = 'exactly' | 'at most' | 'at least' | 'about';

/** A sum is only as accurate as its parts. */
export function accuracyOfSum(parts: Accuracy[]): Accuracy {
  const [doubt = 'exactly', another] = new Set(parts.filter((part) => part !== 'exactly'));
  return another ? 'about' : doubt;
}

/** Returns the words that go before a figure, such as "at most ". */
export function qualifierOf(accuracy: Accuracy = 'exactly'): string {
  return accuracy === 'exactly' ? '' : `${accuracy} `;
}

export function formatPriced(bytes: number, pricePerTiB: number, modelBytes = 0): string {
  const dollars = formatDollars(dollarsForBytes(bytes, pricePerTiB, modelBytes));
  return `${formatBytes(bytes)} (${modelBytes > 0 ? `up to ${dollars}, because it trains a model` : dollars})`;
}

/** `modelBytes` is the part of `bytes` that trains a model. */
export function dollarsForBytes(bytes: number, pricePerTiB: number, modelBytes = 0): number {
  return ((bytes + modelBytes * (MODEL_PRICE_FACTOR - 1)) / 1024 ** 4) * pricePerTiB;
}

export function dollarsForSlots(slotMs: number, pricePerSlotHour: number): number {
  return (slotMs / HOUR_MS) * pricePerSlotHour;
}
