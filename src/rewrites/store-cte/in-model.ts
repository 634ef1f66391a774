import type { ModelFile } from '../../catalog/metadata';
import { ownModelOf } from '../../semantics/models/own-model';
import type { Semantics } from '../../semantics/semantics';
import { edited, replacing, type Edit } from '../../syntax/edit';
import { contains, type Range } from '../../syntax/range';
import type { Cte } from '../../syntax/tree';
import { tagsAround } from '../joins/templates';
import { refuse } from '../refusal';
import { writerFor, type Proposal } from '../rewrite';
import { mayBeReadUnseen } from '../rows/uses';
import { editsRemovingCtes, withCommentsAbove } from '../with-clause';
import { assumedOfTable, ctesNeededBy, ctesUnusedAfterStoring } from './cte';
import { dataformMove } from './dataform';
import { dbtMove } from './dbt';
import { requireSameRowsForAllReaders } from './view';

/** What is needed to move some CTEs to a separate model without changing their meaning. */
export interface Move {
  /** The start of the new file: its config, and what the CTEs' templates need. */
  head: string;
  /** The tags that are copied to the new file, each before the CTE that follows it. */
  carried: Range[];
  /** The edits to the moved text. */
  edits: Edit[];
  tail: string;
  /** The words, in lower case, of the templates that the CTEs use, and of those that stay. Any may name a CTE. */
  words: { moved: Set<string>; left: Set<string> };
  /** The CTEs that set what the rest of the file uses. */
  setters: Range[];
  /** How the file reads the new model. */
  ref: string;
  assumes: string[];
}

/** The CTE keeps its name and reads the new model, so its readers stay as they are. */
export function inNewModel(semantics: Semantics, cte: Cte): Proposal {
  const { script } = semantics;
  const [model, file] = [ownModelOf(script), script.catalog.file];
  if (!model)
    refuse(
      'template',
      'This file must stay a single query, so it cannot create a temporary table. Store the CTE in a separate table.',
    );
  if (!file) refuse('template', "A new model can be created only next to a file that is in a project's models folder.");
  const isView = !/^(table|incremental)$/.test(model.config.materialized ?? '');
  if (isView) requireSameRowsForAllReaders(semantics);
  const name = freeName(file, cte);
  const { moved, move } = movedWith(semantics, [cte], (ctes) =>
    (file.extension === '.sqlx' ? dataformMove : dbtMove)(semantics, model, file, name, ctes),
  );
  if (move.setters.some((setter) => contains(cte, setter)))
    refuse('template', `${semantics.quote(cte.name)} sets a variable that is used after it. Set it before the \`WITH\`.`);

  const writer = writerFor(semantics);
  const { sql } = writer;
  const entries = moved.map((each, index) => {
    const tags = move.carried.filter(({ start }) => start >= (moved[index - 1]?.end ?? 0) && start < each.start);
    const lines = [...tags, withCommentsAbove(semantics, each)].map(
      (range) =>
        writer.marginAt(range.start) +
        edited(
          script.text,
          move.edits.filter((edit) => contains(range, edit)),
          range,
        ),
    );
    return index === 0 ? [...lines.slice(0, -1), sql`WITH`, ...lines.slice(-1)].join('\n') : lines.join('\n');
  });
  const query = sql`${entries.join(',\n\n')}\n\nSELECT * FROM ${semantics.textOf(cte.name)}\n`;

  const isRemovable = (each: Cte): boolean =>
    each !== cte &&
    !move.words.left.has(each.name.key) &&
    !move.setters.some((setter) => contains(each, setter)) &&
    !semantics
      .textOf(withCommentsAbove(semantics, each))
      .slice(0, each.start - withCommentsAbove(semantics, each).start)
      .includes('{%') &&
    [each, semantics.tokenAt(each.end)].every((part) => tagsAround(semantics, part).length === 0);
  const body = { start: semantics.tokenAt(cte.name.end, 1).start, end: cte.end };
  return {
    title: 'Move the CTE to a model of its own, stored as a table',
    assumes: [
      ...move.assumes,
      ...(isView ? ['If this model is a view, it no longer shows current data: the CTE has the rows from the last run.'] : []),
      ...assumedOfTable(semantics, cte),
    ],
    edits: [
      replacing(body, sql`(SELECT * FROM ${move.ref})`),
      ...editsRemovingCtes(semantics, ctesUnusedAfterStoring(semantics, cte, moved.filter(isRemovable))),
    ],
    newFile: { name: name + file.extension, text: move.head + query + move.tail },
    editsTemplates: true,
  };
}

/** Returns `ctes` with the CTEs that they read, and those that their templates may read. The first of `ctes` comes last. */
function movedWith(semantics: Semantics, ctes: Cte[], moveOf: (ctes: Cte[]) => Move): { moved: Cte[]; move: Move } {
  const moved = [...ctes, ...ctesNeededBy(semantics, ctes)].sort((first, second) => first.end - second.end);
  const move = moveOf(moved);
  const hasComputedName = moved.some((each) =>
    semantics.inputsIn(each).some(({ node, cte }) => node.kind === 'table' && !cte && node.name.template && !node.name.model),
  );
  const unseen = semantics
    .all('cte')
    .filter((other) => other.end < (ctes[0]?.start ?? 0) && !moved.some((each) => contains(each, other)))
    .filter((other) => semantics.ancestorsOf(other).every(({ kind }) => kind !== 'cte'))
    .filter((other) => move.words.moved.has(other.name.key) || (hasComputedName && mayBeReadUnseen(semantics, other)));
  return unseen.length > 0 ? movedWith(semantics, [...ctes, ...unseen], moveOf) : { moved, move };
}

function freeName(file: ModelFile, cte: Cte): string {
  const base = `${file.name}__${cte.name.key.replace(/\W+/g, '_').replace(/^_+/, '')}`;
  let name = base;
  for (let count = 2; file.isTaken(name); count++) name = `${base}_${count}`;
  return name;
}
