import path from 'node:path';
import { isShared } from './repository/listing';

// Not `page_views`, `page_view.sql` or `view_item.sql`, which are as often tables of events.
const VIEW_FOLDER = /^(view|views([_-].*)?)$/i;
const VIEW_FILE = /(^|\.)views?\.[^.]+$/i;

/**
 * Whether a file's path says that it holds the body of a view. Only folders below one of `roots` count, or the file's own
 * where it is under none.
 */
export function isNamedAsView(file: string, roots: string[]): boolean {
  const own = roots.filter((root) => file.startsWith(root + path.sep) && !isShared(root));
  const folders = own.flatMap((root) => file.slice(root.length).split(path.sep).slice(1, -1));
  return (
    VIEW_FILE.test(path.basename(file)) ||
    (own.length > 0 ? folders : [path.basename(path.dirname(file))]).some((folder) => VIEW_FOLDER.test(folder))
  );
}
