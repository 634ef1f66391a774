import type { JSX } from 'preact';
import { capitalized, formatBytes, formatDuration, shown } from '../format/figures';
import { maxOf } from '../format/collections';
import type { Tuning } from '../bigquery/tune/choice';
import { Bar } from './parts';

export function TuningView({ tuning: { trials, best, conclusion, bytesBilled, isBillHidden } }: { tuning: Tuning }): JSX.Element {
  const most = maxOf(trials.map(({ throughput }) => throughput)) ?? 1;
  return (
    <div class="sheet tuning">
      <h1>{best === undefined ? 'No chunk size found' : `Chunk size ${best}`}</h1>
      <p class={best === undefined ? 'notice' : 'all-clear'}>{conclusion}</p>
      <table>
        <thead>
          <tr>
            <th>Size</th>
            <th class="chart">Buckets a second</th>
            <th>Time</th>
          </tr>
        </thead>
        <tbody>
          {trials.map(({ size, runMs, queuedMs, throughput, flaw }) => (
            <tr key={size}>
              <th scope="row">{size}</th>
              <td>
                <Bar share={(throughput ?? 0) / most} kind={flaw ? 'spilled' : size === best ? 'best' : ''} />
                {shown(throughput, (rate) => String(Number(rate.toPrecision(3))))}
                <span class={flaw ? 'worse' : 'better'}> {flaw ? capitalized(flaw) : size === best ? 'Chosen' : ''}</span>
              </td>
              <td>
                {shown(runMs, formatDuration)}
                {queuedMs >= 1000 && <small>and {formatDuration(queuedMs)} queued</small>}
              </td>
            </tr>
          ))}
        </tbody>
      </table>
      <p class="unknown">
        The trials billed {isBillHidden && 'at most '}
        {formatBytes(bytesBilled)}. Each ran once, so sizes that are close may swap places on another day.
      </p>
    </div>
  );
}
