/** In US dollars. They vary by region and edition, so both are settings. */
export interface Prices {
  perTiB: number;
  perSlotHour: number;
}

export const DEFAULT_PRICES: Prices = { perTiB: 6.25, perSlotHour: 0.06 };

export function dollarsForBytes(bytes: number, pricePerTiB: number): number {
  return (bytes / 1024 ** 4) * pricePerTiB;
}
