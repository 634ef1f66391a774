import type { ProxySetting } from '../format/connection';
import type { ParameterValues } from '../format/parameter-values';
import type { Prices } from '../format/prices';

export interface Settings {
  prices: Prices;
  /** The folder whose configuration applies to a text that has no file. */
  root?: string;
  /** All of the workspace's folders. A folder counts as a file's repository if no other repository root is found. */
  folders?: string[];
  estimatesAsYouType?: boolean;
  warnAboveBytes?: number;
  parameters: ParameterValues;
  proxy?: ProxySetting;
}
