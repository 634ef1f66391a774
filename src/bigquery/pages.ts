import { BigQueryError } from './problems';

/** A filtered list can have many empty pages in a row. After this many, it is taken to be endless. */
const MOST_IDLE_PAGES = 200;

export interface Page<Item> {
  items: Item[];
  next?: string;
}

export class EndlessList extends BigQueryError {
  constructor() {
    super('transient', 'BigQuery kept sending pages with nothing new in them. Try again.');
  }
}

/** Yields the pages of a list, without the items whose key was already seen. Throws an `EndlessList` if it makes no progress. */
export async function* pagesOf<Item>(
  read: (token: string | undefined) => Promise<Page<Item>>,
  keyOf?: (item: Item) => string,
): AsyncGenerator<Page<Item>> {
  const [tokens, keys] = [new Set<string>(), new Set<string>()];
  const isNew = (item: Item): boolean => !keyOf || keys.size < keys.add(keyOf(item)).size;
  let token: string | undefined;
  for (let idlePages = 0; ;) {
    const page = await read(token);
    const items = page.items.filter(isNew);
    // The last page may have an empty token.
    token = page.next === '' ? undefined : page.next;
    yield { items, next: token };
    if (token === undefined) return;
    idlePages = items.length > 0 ? 0 : idlePages + 1;
    if (tokens.has(token) || idlePages === MOST_IDLE_PAGES) throw new EndlessList();
    tokens.add(token);
  }
}
