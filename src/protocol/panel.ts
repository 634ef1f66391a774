import type { Comparison } from '../plan/compare';
import type { JobReport, StageClues } from '../plan/report';

/** What the panel draws. */
export type PanelView = { kind: 'jobs'; jobs: JobReport[] } | { kind: 'comparison'; comparison: Comparison };

/** What the panel asks of the extension. The extension answers `ready` with a `PanelView`. */
export type PanelMessage =
  | { type: 'ready' }
  | { type: 'showSql' | 'split'; sql: string; clues: StageClues; isSkewed: boolean }
  | { type: 'openQuery'; sql: string };
