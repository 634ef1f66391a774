import type { ComponentChildren, JSX } from 'preact';
import { useState } from 'preact/hooks';

import type { Saving, Spend } from '../../workload/report';
import { editor } from '../host';
import { classes, More, Prose } from '../parts';
import { useWorkload } from './context';
import { costParts, formatCost, formatWhole } from './measure';

/** Small pieces that several parts of the report share. */

export function Money({ spend }: { spend: Spend }): JSX.Element {
  const [qualifier, figure] = costParts(spend);
  return (
    <span class={classes('money', spend.dollars === undefined && 'unknown')}>
      {qualifier && <small>{qualifier}</small>}
      {figure}
    </span>
  );
}

export function Tile(props: { label: string; notes?: (string | false | undefined)[]; children: ComponentChildren }): JSX.Element {
  return (
    <div>
      <dt>{props.label}</dt>
      <dd>
        <strong class={classes(props.children === 'unknown' && 'unknown')}>{props.children}</strong>
        {props.notes?.map((note) => note && <small key={note}>{note}</small>)}
      </dd>
    </div>
  );
}

export function SavingNote({ saving, label = 'Saves' }: { saving?: Saving; label?: string }): JSX.Element | null {
  if (!saving) return null;
  return (
    <p class={classes('saving', saving.accuracy === 'at most' && 'unsure')}>
      <strong>
        {label} {formatCost(saving)}.
      </strong>{' '}
      <Prose text={saving.how} />
    </p>
  );
}

/** Shows plain text if the report does not list the group. */
export function GroupLink({ groupKey = '', title }: { groupKey?: string; title?: string }): JSX.Element {
  const { groups, openGroup } = useWorkload();
  const group = groups.get(groupKey);
  const text = title ?? group?.title;
  return group ? (
    <button class="link clipped" title={text} onClick={() => openGroup(groupKey)}>
      {text}
    </button>
  ) : (
    <span class="clipped" title={text}>
      {text}
    </span>
  );
}

export function GroupLinks({ label, keys }: { label?: string; keys: string[] }): JSX.Element | null {
  const { groups } = useWorkload();
  const [isWhole, setWhole] = useState(false);
  const listed = keys.filter((key) => groups.has(key));
  const first = isWhole ? listed : listed.slice(0, 2);
  if (listed.length === 0) return null;
  return (
    <>
      {label && <span>{label}</span>}
      {first.map((key) => (
        <GroupLink key={key} groupKey={key} />
      ))}
      {listed.length > 2 && (
        <button class="link" aria-expanded={isWhole} onClick={() => setWhole(!isWhole)}>
          {isWhole ? 'fewer' : `and ${formatWhole(listed.length - 2)} more`}
        </button>
      )}
    </>
  );
}

/** Shows only the end of an absolute path, because its start says little. */
export function formatPlace(file: string, line?: number): string {
  const path = /^([a-z]:)?[\\/]/i.test(file) ? file.split(/[\\/]/).filter(Boolean).slice(-3).join('/') : file;
  return line === undefined ? path : `${path}:${line}`;
}

export function FileLink({ file, line }: { file: string; line?: number }): JSX.Element {
  const { ask } = useWorkload();
  const place = <code title={file}>{formatPlace(file, line)}</code>;
  return ask ? (
    <button class="link" onClick={() => ask({ type: 'openFile', file, line })}>
      {place}
    </button>
  ) : (
    place
  );
}

export function SqlActions({ sql, noun }: { sql: string; noun: string }): JSX.Element {
  const [outcome, setOutcome] = useState('');
  const copy = (): void => {
    navigator.clipboard.writeText(sql).then(
      () => setOutcome('Copied'),
      () => setOutcome('Could not copy. Select the text and copy it.'),
    );
  };
  return (
    <div class="actions">
      {'clipboard' in navigator && (
        <button class="secondary" onClick={copy} onBlur={() => setOutcome('')}>
          Copy {noun}
        </button>
      )}
      {editor && (
        <button class="secondary" onClick={() => editor?.postMessage({ type: 'openQuery', sql })}>
          Open in a new editor
        </button>
      )}
      <small role="status">{outcome}</small>
    </div>
  );
}

/** The first few of a list, and the rest on request. */
export function Cards<Item>({
  items,
  first,
  draw,
}: {
  items: Item[];
  first: number;
  draw: (item: Item) => JSX.Element;
}): JSX.Element {
  const [limit, setLimit] = useState(first);
  return (
    <>
      <ol class="cards">
        {items.slice(0, limit).map((item, index) => (
          <li key={index}>{draw(item)}</li>
        ))}
      </ol>
      <More count={items.length} first={first} limit={limit} onLimit={setLimit} />
    </>
  );
}
