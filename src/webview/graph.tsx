import type { JSX } from 'preact';
import { useEffect, useMemo, useRef } from 'preact/hooks';
import { maxOf } from '../format/collections';
import type { ReportedStage } from '../jobs/report';
import { Callouts, Edge, StageNode } from './graph-parts';
import type { Selection } from './job';
import { layOut, type GraphNode, type Layout } from './layout';
import { classes, Section } from './parts';
import { READABLE_SCALE, useZoom } from './zoom';

interface Props {
  stages: ReportedStage[];
  selection: Selection;
  /** Whether the user made the selection. Until then the graph stays fitted. */
  isChosen: boolean;
}

export function StageGraphView({ stages, selection, isChosen }: Props): JSX.Element {
  const svg = useRef<SVGSVGElement>(null);
  const layout = useMemo(() => layOut(stages), [stages]);
  const zoom = useZoom(svg, layout);
  const selected = layout.nodes.find((node) => node.stages.some(({ id }) => id === selection.stage));
  useEffect(() => {
    if (isChosen && selected) zoom.reveal(selected);
  }, [selected, isChosen]);

  const onKeyDown = (event: KeyboardEvent): void => {
    const next = selected && neighbour(layout, selected, event.key);
    if (next) selection.select(next.stages[0].id);
    else if (event.key === '+' || event.key === '=') zoom.scaleBy(1.4);
    else if (event.key === '-') zoom.scaleBy(1 / 1.4);
    else if (event.key === '0') zoom.fit();
    else if (!event.key.startsWith('Arrow')) return;
    event.preventDefault();
  };

  const mostSpilled = maxOf(stages.map(({ spilledBytes }) => spilledBytes)) ?? 0;
  // Panning changes only the transform, so the drawing is kept.
  const drawing = useMemo(
    () => (
      <>
        {layout.edges.map((edge, index) => (
          <Edge
            key={index}
            edge={edge}
            isSideways={layout.isSideways}
            isActive={edge.from === selected || edge.to === selected}
          />
        ))}
        {layout.nodes.map((node) => (
          <StageNode
            key={node.stages[0].id}
            node={node}
            isSelected={node === selected}
            selection={selection}
            mostSpilled={mostSpilled}
          />
        ))}
      </>
    ),
    [layout, selection],
  );
  const isFar = zoom.transform.k < READABLE_SCALE;
  return (
    <Section title="Stages" name="graph">
      <div class="tools">
        <button
          class="secondary"
          aria-label="Zoom out"
          onClick={() => {
            zoom.scaleBy(1 / 1.4);
          }}
        >
          −
        </button>
        <button
          class="secondary"
          aria-label="Zoom in"
          onClick={() => {
            zoom.scaleBy(1.4);
          }}
        >
          +
        </button>
        <button class="secondary" onClick={zoom.fit}>
          Fit
        </button>
      </div>
      <svg
        ref={svg}
        class={classes(isFar && 'far')}
        style={
          layout.isSideways ? { aspectRatio: `${layout.width} / ${layout.height * 1.1}` } : { height: `${layout.height + 34}px` }
        }
        tabindex={0}
        role="listbox"
        aria-label="Stage graph. Arrow keys move between stages, plus and minus zoom, and 0 fits the graph to the view."
        aria-activedescendant={selected && `stage-${selected.stages[0].id}`}
        onKeyDown={onKeyDown}
      >
        <g transform={zoom.transform.toString()}>{drawing}</g>
        {isFar && (
          <Callouts nodes={layout.nodes} selected={selected} transform={zoom.transform} width={svg.current?.clientWidth ?? 0} />
        )}
      </svg>
      <p class="legend">
        <span>
          <i class="key heat" /> share of slot time
        </span>
        <span>
          <i class="key spill" /> spilled
        </span>
        <span>
          <i class="key rows" /> rows
        </span>
        <span>
          <i class="key unfinished" /> unfinished
        </span>
      </p>
    </Section>
  );
}

/** Along the flow, an arrow follows the thickest edge. Across it, it goes to the next node of the same rank. */
function neighbour({ nodes, edges, isSideways }: Layout, node: GraphNode, key: string): GraphNode | undefined {
  const [backward, forward, before, after] = isSideways ? ['Left', 'Right', 'Up', 'Down'] : ['Up', 'Down', 'Left', 'Right'];
  const thickest = edges.toSorted((first, second) => second.weight - first.weight);
  const [along, across] = isSideways ? (['x', 'y'] as const) : (['y', 'x'] as const);
  const rank = nodes.filter((other) => other[along] === node[along]).sort((first, second) => first[across] - second[across]);
  const targets: Record<string, GraphNode | undefined> = {
    [`Arrow${backward}`]: thickest.find(({ to }) => to === node)?.from,
    [`Arrow${forward}`]: thickest.find(({ from }) => from === node)?.to,
    [`Arrow${before}`]: rank[rank.indexOf(node) - 1],
    [`Arrow${after}`]: rank[rank.indexOf(node) + 1],
  };
  return targets[key];
}
