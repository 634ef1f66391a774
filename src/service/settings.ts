import type { ParameterValues } from '../format/parameter-values';
import type { Prices } from '../format/prices';

export interface Settings {
  prices: Prices;
  /** The folder whose configuration applies to a text that has no file. */
  root?: string;
  estimatesAsYouType?: boolean;
  warnAboveBytes?: number;
  parameters: ParameterValues;
}
