import { formatBytes, formatDollars } from './figures';

/** In US dollars. They vary by region and edition, so both are settings. */
export interface Prices {
  perTiB: number;
  perSlotHour: number;
}

export const DEFAULT_PRICES: Prices = { perTiB: 6.25, perSlotHour: 0.06 };

/** BigQuery bills at least this for each table that a statement reads. */
export const MINIMUM_BYTES = 10 * 1024 ** 2;

export function formatPriced(bytes: number, pricePerTiB: number): string {
  return `${formatBytes(bytes)} (${formatDollars(dollarsForBytes(bytes, pricePerTiB))})`;
}

export function dollarsForBytes(bytes: number, pricePerTiB: number): number {
  return (bytes / 1024 ** 4) * pricePerTiB;
}
