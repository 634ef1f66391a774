import type { JSX } from 'preact';
import type { Comparison } from '../jobs/compare';
import { Bar, Sentences } from './parts';

export function ComparisonView({
  comparison: { before, after, rows, caveats },
  onOpen,
}: {
  comparison: Comparison;
  onOpen: (index: number) => void;
}): JSX.Element {
  return (
    <div class="comparison">
      <h1>Two runs compared</h1>
      <table>
        <thead>
          <tr>
            <td />
            {[before, after].map(({ id }, index) => (
              <th key={index}>
                {index === 0 ? 'Before' : 'After'}
                <button
                  class="link"
                  title={id}
                  onClick={() => {
                    onOpen(index);
                  }}
                >
                  {id ?? 'Open'}
                </button>
              </th>
            ))}
            <th>Change</th>
          </tr>
        </thead>
        <tbody>
          {rows.map(({ label, before: first = 0, after: second = 0, beforeText, afterText, change }) => (
            <tr key={label}>
              <th scope="row">{label}</th>
              <td>
                {beforeText}
                <Bar share={first / Math.max(first, second, Number.MIN_VALUE)} />
              </td>
              <td>
                {afterText}
                <Bar share={second / Math.max(first, second, Number.MIN_VALUE)} />
              </td>
              <td class={second < first ? 'better' : second > first ? 'worse' : ''}>{change}</td>
            </tr>
          ))}
        </tbody>
      </table>
      <Sentences title="The comparison may be unfair" sentences={caveats} />
    </div>
  );
}
