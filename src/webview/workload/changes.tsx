import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { formatCompared, formatDay } from '../../format/dates';
import { capitalized, counted, formatDollars, formatShare, shown } from '../../format/figures';
import type { Change, Spend } from '../../workload/report';
import { classes, More, Section } from '../parts';
import { useWorkload } from './context';
import { COST, formatCost, inCents, measureOf, type Measure } from './measure';
import { GroupLink, SavingNote } from './pieces';

const FIRST_ROWS = 6;
/** A smaller change is neither good nor bad news. */
const STEADY_SHARE = 0.03;

export function WhatChanged(): JSX.Element | null {
  const { changes } = useWorkload().report;
  if (!changes) return null;
  return (
    <Section title="What changed" name="changes">
      <ChangeTable statements={changes.statements} totals={changes.totals} />
      {changes.statements.length === 0 && <p class="aside">No single query changed much.</p>}
    </Section>
  );
}

interface Props {
  statements: Change[];
  totals?: { before: Spend; after: Spend };
  /** The key of the open group. Its rows link to the statement's other version. */
  own?: string;
}

export function ChangeTable({ statements, totals, own }: Props): JSX.Element | null {
  const { report, groups } = useWorkload();
  const [limit, setLimit] = useState(FIRST_ROWS);
  if (!report.changes) return null;
  const measure = measureOf(report.totals);
  return (
    <>
      <table>
        <thead>
          <tr>
            <th>Query</th>
            <th class="number lesser">{formatCompared(report.changes.before)}</th>
            <th class="number lesser">{formatCompared(report.changes.after)}</th>
            <th class="number">Change</th>
          </tr>
        </thead>
        <tbody>
          {totals && measure.of(totals.after) !== undefined && (
            <tr class="total">
              <th scope="row">All jobs</th>
              <Figures measure={measure} {...totals} />
            </tr>
          )}
          {statements
            .slice(0, limit)
            .map(({ kind, title, groups: keys, before, after, isEditOnly, editedMs, perRun, saving }, index) => {
              const other = keys.find((key) => key !== own && groups.has(key));
              const otherText = other === keys[0] ? 'Latest version' : 'Earlier version';
              return (
                <tr key={index}>
                  <th scope="row">
                    <span class="row-name">
                      <span class="tag">{isEditOnly ? 'Edited' : capitalized(kind)}</span>
                      <GroupLink groupKey={other} title={own !== undefined && other !== undefined ? otherText : title} />
                    </span>
                    {editedMs !== undefined && !saving && (
                      <small>
                        Edited on {formatDay(editedMs)}.
                        {perRun && ` A run cost ${formatDollars(perRun.before)} before and ${formatDollars(perRun.after)} after.`}
                      </small>
                    )}
                    <SavingNote
                      saving={saving}
                      label={`The edit${editedMs === undefined ? '' : ` on ${formatDay(editedMs)}`} saved`}
                    />
                  </th>
                  {isEditOnly && perRun?.before ? (
                    <>
                      <td class="lesser" colSpan={2} />
                      <td class="number">
                        <strong>{formatRatio(perRun.after / perRun.before)}</strong>
                        <small>for each run</small>
                      </td>
                    </>
                  ) : (
                    <Figures measure={measure} before={before} after={after} />
                  )}
                </tr>
              );
            })}
        </tbody>
      </table>
      <p class="aside when-narrow">
        {formatCompared(report.changes.after)} compared with {formatCompared(report.changes.before)}.
      </p>
      <More count={statements.length} first={FIRST_ROWS} limit={limit} onLimit={setLimit} />
    </>
  );
}

type Side = Spend & { runs?: number };

function Figures({ measure, before, after }: { measure: Measure; before: Side; after: Side }): JSX.Element {
  // A period without runs has a known cost of 0.
  const valueOf = (side: Side): number | undefined => (side.runs === 0 ? 0 : measure.of(side));
  const [was, is] = [valueOf(before), valueOf(after)];
  const rounded = measure === COST ? inCents : Number;
  const difference = was === undefined || is === undefined ? undefined : inCents(rounded(is) - rounded(was));
  const isSteady = Math.abs(difference ?? 0) < STEADY_SHARE * (was ?? 0);
  const sign = !difference ? '' : difference > 0 ? '+' : '−';
  const isRough = measure === COST && [before, after].some(({ accuracy = 'exactly' }) => accuracy !== 'exactly');
  return (
    <>
      {[before, after].map((side, index) => (
        <td key={index} class="number lesser">
          {side.runs === 0 ? '' : measure === COST ? formatCost(side) : shown(valueOf(side), measure.format)}
          {side.runs !== undefined && <small>{side.runs === 0 ? 'no runs' : counted(side.runs, 'run')}</small>}
        </td>
      ))}
      <td class="number">
        <strong class={classes(!isSteady && sign && (sign === '+' ? 'worse' : 'better'))}>
          {shown(difference, (value) => sign + measure.format(Math.abs(value)), isRough ? 'about ' : '')}
        </strong>
        {!!difference && !!was && !!is && <small>{formatRatio(is / was)}</small>}
      </td>
    </>
  );
}

function formatRatio(ratio: number): string {
  if (ratio >= 3) return `${Number(ratio.toPrecision(2)).toLocaleString('en-US')} times as much`;
  if (ratio >= 2) return `${Math.round((ratio - 1) * 100)}% more`;
  return `${formatShare(Math.abs(ratio - 1))} ${ratio > 1 ? 'more' : 'less'}`;
}
