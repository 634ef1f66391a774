import type { JSX } from 'preact';
import { useLayoutEffect, useMemo, useRef } from 'preact/hooks';
import { groupedBy, rankedBy, sumOf } from '../format/collections';
import { formatShare } from '../format/figures';
import { unreadSqlNote } from '../format/unread-sql';
import { heatOf, stageIdsOf, type Heat } from '../jobs/heat';
import { detailsOf, labelOf, linesIn } from '../jobs/heat-labels';
import type { JobReport } from '../jobs/report';
import type { Selection } from './job';
import { classes, Section } from './parts';
import { rowsOf, type SqlRow } from './sql-rows';

/** With more rows than this, the most expensive lines may be out of view, so they get links. */
const MANY_ROWS = 18;

/** The job's SQL, with each operation's figures at the end of its line. */
export function SqlView({ report, selection }: { report: JobReport; selection: Selection }): JSX.Element | null {
  const { sql = '', stages } = report;
  const frame = useRef<HTMLDivElement>(null);
  const heats = useMemo(() => heatOf(stages), [stages]);
  const rows = useMemo(() => rowsOf(sql, heats), [sql, heats]);
  const ranked = rankedBy(heats, ({ share }) => share);
  const labels = useMemo(() => new Map(heats.map((heat) => [heat, labelOf(heat, heat === ranked[0])])), [heats]);
  // Rows that no selection changes are drawn once, as SQL can have thousands.
  const plain = useMemo(() => {
    const marked = new Set(heats.flatMap(({ lines }) => lines));
    return rows.map((row) => !marked.has(row.line) && <Row key={row.start} row={row} sql={sql} />);
  }, [rows]);
  const selected = heats.filter((heat) => stageIdsOf(heat).includes(selection.stage ?? NaN));
  const lead = selected.find((heat) => heat.stages.some(({ id }) => id === selection.stage));
  useLayoutEffect(() => scrollToSelection(frame.current), [selection.stage]);

  const note = noteOn(report, heats, selection.stage);
  if (!sql && stages.length === 0) return null;
  const select = (heat: Heat | undefined): void => {
    const [first] = heat && !selected.includes(heat) ? stageIdsOf(heat) : [];
    if (first !== undefined) selection.select(first);
  };
  const tabStop = [lead, ...ranked].find((heat) => heat && labels.get(heat));
  const figures = (heat: Heat): JSX.Element => {
    const { heading, stages: lines, notes } = detailsOf(heat);
    return (
      <button
        key={`${heat.place.kind} ${heat.place.start}`}
        class={classes('figure', heat.tint, heat.stages.length === 0 && 'shared', heat === lead && 'counted')}
        tabIndex={heat === tabStop ? 0 : -1}
        title={[heading, ...lines, ...notes].join('\n')}
        aria-label={`Line ${heat.place.line}: ${labelOf(heat, true).replace('→', 'to')}`}
        aria-pressed={selected.includes(heat)}
        onClick={(event) => {
          event.stopPropagation();
          select(heat);
        }}
      >
        {labels.get(heat)}
      </button>
    );
  };
  const byLine = groupedBy(
    ranked.flatMap((heat) => heat.lines.map((line) => ({ heat, line }))),
    ({ line }) => line,
  );
  const drawRow = (row: SqlRow): JSX.Element => {
    const here = (byLine.get(row.line) ?? [])
      .map(({ heat }) => heat)
      .filter(({ place }) => place.start < row.end && place.end > row.start);
    return (
      <Row
        key={row.start}
        row={row}
        sql={sql}
        selected={here.filter((heat) => selected.includes(heat))}
        onPick={here[0] && (() => select(row.heats[0] ?? here[0]))}
      >
        {row.heats.filter((heat) => labels.get(heat)).map(figures)}
      </Row>
    );
  };
  const hottest = rows.length > MANY_ROWS ? ranked.filter(({ share = 0 }) => share >= 0.05).slice(0, 4) : [];
  return (
    <Section title="SQL" name="sql">
      {note && heats.length === 0 && <p class="aside">{note}</p>}
      {hottest.length > 0 && (
        <p class="hottest-lines">
          Most slot time:
          {hottest.map((heat) => (
            <button
              key={heat}
              class="link"
              onClick={() => {
                selection.select(stageIdsOf(heat)[0] ?? 0);
                if (heat === lead) scrollToSelection(frame.current);
              }}
            >
              {heat.place.kind} on line {heat.place.line} ({formatShare(heat.share ?? 0)})
            </button>
          ))}
        </p>
      )}
      {sql && (
        <div
          ref={frame}
          class="source"
          style={{ '--digits': `${String(rows.at(-1)?.line).length}ch` }}
          role="group"
          aria-label={`The job's SQL.${tabStop ? ' On a figure, the arrow keys move between operations.' : ''}`}
          tabIndex={0}
          onKeyDown={moveFocus}
        >
          {rows.map((row, index) => plain[index] || drawRow(row))}
        </div>
      )}
      {note && heats.length > 0 && <p class="aside">{note}</p>}
    </Section>
  );
}

interface RowProps {
  row: SqlRow;
  sql: string;
  selected?: Heat[];
  onPick?: () => void;
  children?: JSX.Element[];
}

function Row({ row: { start, end, line, isContinued, tint }, sql, selected = [], onPick, children }: RowProps): JSX.Element {
  const from = Math.max(start, Math.min(end, ...selected.map(({ place }) => place.start)));
  const to = Math.min(end, Math.max(from, ...selected.map(({ place }) => place.end)));
  return (
    <div
      class={classes('row', tint, onPick && 'located', selected.length > 0 && 'selected')}
      data-line={isContinued ? undefined : line}
      // A drag that selects text to copy also ends in a click.
      onClick={onPick && (() => getSelection()?.isCollapsed !== false && onPick())}
    >
      <code>
        {sql.slice(start, from)}
        {to > from && <mark>{sql.slice(from, to)}</mark>}
        {sql.slice(to, end)}
        {start === end && <br />}
      </code>
      {children}
    </div>
  );
}

/** Why figures are missing, from all of the SQL or for the selected stage. */
function noteOn({ sql, stages, hasUnreadSql }: JobReport, heats: Heat[], stageId: number | undefined): string | undefined {
  if (stages.length === 0) return undefined;
  if (hasUnreadSql) return unreadSqlNote({ sql, hasUnreadSql });
  if (stages.every((stage) => !stage.sql)) return 'Finding the lines of each stage…';
  const stage = stages.find(({ id }) => id === stageId);
  const unplaced = sumOf(stages.filter((each) => !each.sql?.length).map(({ share }) => share)) ?? 0;
  const candidates = stage?.candidates ?? [];
  const where = candidates.length > 0 && linesIn(candidates).replace('other ', '');
  return [
    heats.length === 0
      ? 'No stage could be linked to a line of this SQL.'
      : unplaced >= 0.01 &&
        `Stages with ${formatShare(Math.min(1, unplaced))} of the slot time could not be linked to a line of this SQL.`,
    stage && where && `A step of ${stage.name} matches several places, on ${where}.`,
    stage && !where && !stage.sql?.length && heats.length > 0 && `No line was found for ${stage.name}.`,
  ]
    .filter(Boolean)
    .join(' ');
}

/** Only the text scrolls, so that the page stays where the user is working. */
function scrollToSelection(frame: HTMLElement | null): void {
  const shown = frame?.querySelector('.figure:focus') ?? frame?.querySelector('.figure.counted');
  if (!frame || !shown) return;
  const [inner, outer] = [shown.getBoundingClientRect(), frame.getBoundingClientRect()];
  if (inner.top < outer.top || inner.bottom > outer.bottom) frame.scrollTop += inner.top - outer.top - outer.height / 3;
}

function moveFocus(event: KeyboardEvent): void {
  const figures = [...(event.currentTarget as HTMLElement).querySelectorAll<HTMLElement>('.figure')];
  const at = figures.indexOf(event.target as HTMLElement);
  const targets: Record<string, number | undefined> = { ArrowDown: at + 1, ArrowUp: at - 1, Home: 0, End: figures.length - 1 };
  const next = at < 0 ? undefined : figures[targets[event.key] ?? -1];
  if (!next) return;
  event.preventDefault();
  next.focus();
  next.click();
}
