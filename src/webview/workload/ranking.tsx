import type { JSX } from 'preact';
import { useLayoutEffect, useMemo, useRef } from 'preact/hooks';
import { capitalized } from '../../format/figures';
import type { Breakdown, QueryGroup } from '../../workload/report';
import type { WorkloadChoices } from '../host';
import { More, Section } from '../parts';
import { SortableTable } from '../table';
import { useWorkload } from './context';
import { formatSpend, formatWhole } from './measure';
import { columnsFor, nameOf, RowName, type Row } from './ranking-rows';

const FIRST_ROWS = 10;

const KINDS = {
  groups: { noun: 'query', plural: 'queries', caution: '' },
  models: { noun: 'model', plural: 'models', caution: '' },
  users: { noun: 'user', plural: 'users', caution: '' },
  labels: {
    noun: 'label',
    plural: 'labels',
    caution: 'A job counts under each of its labels, so these can add up to more than the total.',
  },
  tables: {
    noun: 'table',
    plural: 'tables',
    caution: 'A job counts in full under each table that it reads, so these can add up to more than the total.',
  },
};
type Kind = keyof typeof KINDS;

interface Props {
  choices: WorkloadChoices;
  choose: (change: WorkloadChoices) => void;
}

/** The queries, models, users, labels or tables by what they cost. Each of the last four leads to its queries. */
export function Ranking({ choices, choose }: Props): JSX.Element | null {
  const { report, groups, openGroup } = useWorkload();
  const kinds = (Object.keys(KINDS) as Kind[]).filter((kind) => report[kind].length > 0);
  const by = kinds.find((kind) => kind === choices.by) ?? 'groups';
  const owner = by === 'groups' ? undefined : report[by].find(({ name }) => name === choices.owner);
  const { noun, plural, caution } = KINDS[owner ? 'groups' : by];
  const { sort, limit = FIRST_ROWS } = choices;
  const filter = (owner ? choices.ownerFilter : choices.filter) ?? '';
  const title = capitalized(noun);

  const all = useMemo(
    (): Row[] => (owner ? owner.groups.flatMap((key) => groups.get(key) ?? []) : report[by]),
    [report, groups, by, owner],
  );
  const texts = useMemo(() => all.map((row) => searchedText(row).toLowerCase()), [all]);
  const words = filter.toLowerCase().split(/\s+/);
  const rows = all.filter((_, index) => words.every((word) => texts[index]?.includes(word)));
  if (sort?.column === title) rows.sort((first, second) => nameOf(first).localeCompare(nameOf(second)));

  const area = useRef<HTMLDivElement>(null);
  const lastOwner = useRef(owner?.name);
  // The button that was pressed is gone, so the focus goes to the one that undoes it.
  useLayoutEffect(() => {
    if (lastOwner.current === owner?.name) return;
    const left = [...(area.current?.querySelectorAll<HTMLElement>('tbody button') ?? [])].find(
      (button) => button.querySelector('[title]')?.getAttribute('title') === lastOwner.current,
    );
    if (document.activeElement === document.body) (area.current?.querySelector<HTMLElement>('.owner button') ?? left)?.focus();
    lastOwner.current = owner?.name;
  }, [owner]);

  if (report.groups.length === 0) return null;
  const { otherGroups } = report;
  return (
    <Section title="Where the money goes" name="ranking">
      <div class="controls">
        {kinds.length > 1 && (
          <div class="switch" role="group" aria-label="Group by">
            {kinds.map((kind) => (
              <button
                key={kind}
                aria-pressed={kind === by}
                onClick={() => choose({ by: kind, owner: undefined, filter: undefined, sort: undefined, limit: undefined })}
              >
                {capitalized(KINDS[kind].plural)}
              </button>
            ))}
          </div>
        )}
        {(all.length > 1 || filter) && (
          <input
            type="search"
            aria-label={`Filter ${plural}`}
            placeholder={noun === 'query' ? 'Filter by SQL, file, user or table' : `Filter ${plural}`}
            value={filter}
            onInput={({ currentTarget: { value } }) => choose(owner ? { ownerFilter: value } : { filter: value })}
          />
        )}
      </div>
      <div ref={area}>
        {owner && <Owner owner={owner} kind={by} onBack={() => choose({ owner: undefined })} />}
        {filter.trim() && (
          <p class="aside" role="status">
            {formatWhole(rows.length)} of {formatWhole(all.length)} {rows.length === 1 ? 'matches' : 'match'} “{filter.trim()}”.
          </p>
        )}
        {rows.length > 0 && (
          <SortableTable
            rows={rows}
            limit={limit}
            title={title}
            nameOf={(row) => <RowName row={row} />}
            columns={columnsFor(report)}
            sort={sort}
            onSort={(chosen) => choose({ sort: chosen })}
            onPick={(row) => ('key' in row ? openGroup(row.key) : choose({ owner: row.name, ownerFilter: undefined }))}
          />
        )}
      </div>
      <More count={rows.length} first={FIRST_ROWS} limit={limit} onLimit={(next) => choose({ limit: next })} />
      {caution && <p class="aside">{caution}</p>}
      {by === 'groups' && otherGroups && (
        <p class="aside">
          Not listed: {formatWhole(otherGroups.groups)} smaller {otherGroups.groups === 1 ? 'query' : 'queries'}
          {formatSpend(otherGroups) && `, ${formatSpend(otherGroups) ?? ''} in all`}.
        </p>
      )}
    </Section>
  );
}

function Owner({ owner, kind, onBack }: { owner: Breakdown; kind: Kind; onBack: () => void }): JSX.Element {
  const { groups } = useWorkload();
  const { noun, plural } = KINDS[kind];
  return (
    <div class="owner">
      <button class="link" onClick={onBack}>
        ← All {plural}
      </button>
      <h3>{[owner.name, formatSpend(owner)].filter(Boolean).join(' · ')}</h3>
      <p class="aside">
        {owner.groups.some((key) => groups.has(key))
          ? `The most expensive queries of this ${noun}. The figures of a query are for all of its runs${kind === 'users' ? ', whoever ran them' : ''}.`
          : `The queries of this ${noun} are among the smaller ones that this report does not list.`}
      </p>
    </div>
  );
}

function searchedText(row: QueryGroup | Breakdown): string {
  if (!('key' in row)) return row.name;
  const { title, sql, file, model, destination, users, tables, findings } = row;
  return [title, sql, file, model, destination, ...users, ...tables, ...findings.map(({ rule }) => rule)].join('\n');
}
