import type { SelectScope } from '../../semantics/semantics';
import type { Edit } from '../../syntax/edit';
import type { Writer } from '../../syntax/writer';

/** Work that several queries repeat, and that one new CTE can do for all of them. */
export interface Sharing {
  scopes: SelectScope[];
  /** What the CTE holds. It becomes part of the CTE's name and of the fix's title. */
  kind: 'result' | 'totals' | 'join' | 'rows';
  /** Returns the CTE's query, and the edits that make each query read the CTE. Throws a `Refusal`. */
  write(writer: Writer, name: string): { query: string; edits: Edit[]; assumes: string[] };
}
