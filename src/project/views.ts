import path from 'node:path';
import { isShared } from './repository/listing';

// Not `page_views`, `page_view.sql` or `view_item.sql`, which are as often tables of events.
const VIEW_FOLDER = /^(view|views([_-].*)?)$/i;
const VIEW_FILE = /(^|\.)views?\.[^.]+$/i;

/**
 * Returns true if a file's path shows that it contains the body of a view. Only folders below one of `roots` count. If the
 * file is under no root, only its own folder counts.
 */
export function isNamedAsView(file: string, roots: string[]): boolean {
  const own = roots.filter((root) => file.startsWith(root + path.sep) && !isShared(root));
  const folders = own.flatMap((root) => file.slice(root.length).split(path.sep).slice(1, -1));
  return (
    VIEW_FILE.test(path.basename(file)) ||
    (own.length > 0 ? folders : [path.basename(path.dirname(file))]).some((folder) => VIEW_FOLDER.test(folder))
  );
}
