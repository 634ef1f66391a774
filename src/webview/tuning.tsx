import type { JSX } from 'preact';
import { capitalized, formatBytes, formatCount, formatDuration, formatShare, shown } from '../format/figures';
import { maxOf } from '../format/collections';
import { formatPriced } from '../format/prices';
import type { Trial } from '../bigquery/tune/choice';
import type { TuningResultView } from '../protocol/panel';
import { editor } from './host';
import { Bar, Prose, Remark } from './parts';

export function TuningView({ view }: { view: TuningResultView }): JSX.Element {
  const { tuning, script } = view;
  const { trials, best, isIncomplete, conclusion, warning } = tuning;
  const size = best ?? tuning.bestSoFar;
  return (
    <div class="sheet tuning">
      <h1>{isIncomplete ? 'Tuning ended early' : best === undefined ? 'No chunk size found' : `Chunk size ${best}`}</h1>
      <p class={best === undefined || warning ? 'notice' : 'all-clear'}>
        <Prose text={conclusion} />
      </p>
      {warning && <Remark severity="warning" text={warning} />}
      {script && size !== undefined && (
        <div class="actions">
          <button onClick={() => editor?.postMessage({ type: 'applyTuning', script, size })}>Set chunk size to {size}</button>
        </div>
      )}
      {trials.length > 0 && <Trials buckets={tuning.buckets} trials={trials} best={best} />}
      <p class="unknown bill">
        {billOf(view)}
        {trials.length > 1 && ' Each size was timed once, so sizes that are close may swap places on another day.'}
      </p>
    </div>
  );
}

function billOf({ tuning: { bytesBilled, knownBytes, isBillHidden, isReserved }, perTiB }: TuningResultView): string {
  const priced = (bytes: number): string =>
    perTiB === undefined || isReserved ? formatBytes(bytes) : formatPriced(bytes, perTiB);
  if (knownBytes === undefined) return `The trials billed ${isBillHidden ? 'at most ' : ''}${priced(bytesBilled)}.`;
  const unsettled = ` A job that was stopped, or that did not report its bytes, may add to that, up to the limit of ${priced(bytesBilled)}.`;
  return `Staging and the trials billed ${priced(knownBytes)}${isReserved ? ' at on-demand prices, but ran on a reservation' : ''}.${isBillHidden ? unsettled : ''}`;
}

function Trials({ trials, best, buckets }: { trials: Trial[]; best?: number; buckets: number }): JSX.Element {
  const most = maxOf(trials.map(({ throughput }) => throughput)) ?? 1;
  const hasBills = trials.some(({ bytesBilled }) => bytesBilled !== undefined);
  return (
    <table>
      <thead>
        <tr>
          <th>Size</th>
          <th>Chunks</th>
          <th class="chart">Relative speed</th>
          <th>Time for one chunk</th>
          {hasBills && <th>Billed</th>}
        </tr>
      </thead>
      <tbody>
        {trials.map(({ size, runMs, queuedMs, throughput, flaw, bytesBilled }) => (
          <tr key={size}>
            <th scope="row">{size}</th>
            <td>{formatCount(Math.ceil(buckets / size))}</td>
            <td>
              <Bar share={(throughput ?? 0) / most} kind={flaw ? 'spilled' : size === best ? 'best' : ''} />
              {shown(throughput, (rate) => formatShare(rate / most))}
              <span class={flaw ? 'worse' : 'better'}> {flaw ? capitalized(flaw) : size === best ? 'Chosen' : ''}</span>
            </td>
            <td>
              {shown(runMs, formatDuration)}
              {queuedMs >= 1000 && <small>and {formatDuration(queuedMs)} queued</small>}
            </td>
            {hasBills && <td>{shown(bytesBilled, formatBytes)}</td>}
          </tr>
        ))}
      </tbody>
    </table>
  );
}
