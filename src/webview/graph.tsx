import type { JSX } from 'preact';
import { useEffect, useMemo, useRef } from 'preact/hooks';
import { formatBytes, formatCount, formatShare } from '../format/figures';
import { sumOf } from '../plan/job';
import type { ReportedStage } from '../plan/report';
import type { Selection } from './job';
import { layOut, NODE_HEIGHT, NODE_WIDTH, type GraphEdge, type GraphNode, type Layout } from './layout';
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

  // Panning changes only the transform, so the drawing is kept.
  const drawing = useMemo(
    () => (
      <>
        {layout.edges.map((edge, index) => <Edge key={index} edge={edge} isSideways={layout.isSideways} isActive={edge.from === selected || edge.to === selected} />)}
        {layout.nodes.map((node) => <Node key={node.stages[0].id} node={node} isSelected={node === selected} selection={selection} />)}
      </>
    ),
    [layout, selection],
  );
  const isFar = zoom.transform.k < READABLE_SCALE;
  const [left, top] = selected ? zoom.transform.apply([selected.x, selected.y]) : [0, 0];
  return (
    <Section title="Stages" name="graph">
      <div class="tools">
        <button class="secondary" aria-label="Zoom out" onClick={() => { zoom.scaleBy(1 / 1.4); }}>−</button>
        <button class="secondary" aria-label="Zoom in" onClick={() => { zoom.scaleBy(1.4); }}>+</button>
        <button class="secondary" onClick={zoom.fit}>Fit</button>
      </div>
      <svg
        ref={svg}
        class={classes(isFar && 'far', layout.nodes.length > 12 && 'tall')}
        tabindex={0}
        role="listbox"
        aria-label="Stage graph. Arrow keys move between stages, plus and minus zoom, and 0 fits."
        aria-activedescendant={selected && `stage-${selected.stages[0].id}`}
        onKeyDown={onKeyDown}
      >
        <g transform={zoom.transform.toString()}>{drawing}</g>
        {isFar && selected && (
          <g class="callout" transform={`translate(${left},${top})`} aria-hidden="true">
            <circle r={Math.max(11, NODE_WIDTH * zoom.transform.k * 0.62)} />
            <text y={-Math.max(11, NODE_WIDTH * zoom.transform.k * 0.62) - 6} text-anchor={left > (svg.current?.clientWidth ?? 0) - 70 ? 'end' : left < 70 ? 'start' : 'middle'}>{nameOf(selected)}</text>
          </g>
        )}
      </svg>
      <p class="legend">
        <span><i class="key heat" /> share of slot time</span>
        <span><i class="key spill" /> spilled</span>
        <span><i class="key rows" /> rows</span>
        <span><i class="key unfinished" /> unfinished</span>
      </p>
    </Section>
  );
}

function Node({ node, isSelected, selection }: { node: GraphNode; isSelected: boolean; selection: Selection }): JSX.Element {
  const { stages, x, y } = node;
  const [first] = stages;
  const share = sumOf(stages.map((stage) => stage.share));
  const spilled = sumOf(stages.map(({ spilledBytes }) => spilledBytes)) ?? 0;
  const unfinished = stages.find(({ status }) => status && status !== 'COMPLETE')?.status?.toLowerCase();
  const rows = first.rowsWritten === undefined || stages.length > 1 ? undefined : `${formatCount(first.rowsWritten)} rows`;
  const facts = [unfinished, share !== undefined && formatShare(share), spilled > 0 ? `${formatBytes(spilled)} spilled` : rows].filter(Boolean).join(' · ');
  const name = nameOf(node);
  const isRelated = stages.some(({ id }) => selection.related.includes(id));
  return (
    <g
      id={`stage-${first.id}`}
      class={classes('node', first.movesRows && 'mover', spilled > 0 && 'spilled', unfinished && 'unfinished', isRelated && 'related', isSelected && 'selected')}
      transform={`translate(${x - NODE_WIDTH / 2},${y - NODE_HEIGHT / 2})`}
      role="option"
      aria-selected={isSelected}
      aria-label={`${name}, ${facts}`}
      onClick={() => { selection.select(first.id); }}
    >
      <title>{`${stages.map((stage) => stage.name).join(', ')}\n${facts}`}</title>
      <rect class="face" width={NODE_WIDTH} height={NODE_HEIGHT} rx={5} />
      <rect class="heat" width={NODE_WIDTH} height={NODE_HEIGHT} rx={5} opacity={Math.sqrt(share ?? 0) * 0.6} />
      {spilled > 0 && <rect class="spill" width={7} height={NODE_HEIGHT} rx={2} />}
      <rect class="outline" width={NODE_WIDTH} height={NODE_HEIGHT} rx={5} />
      <text class="name" x={14} y={facts ? 18 : 26}>{name.length > 22 ? `${name.slice(0, 21)}…` : name}</text>
      <text class="facts" x={14} y={35}>{facts}</text>
    </g>
  );
}

function Edge({ edge: { from, to, weight, rows }, isSideways, isActive }: { edge: GraphEdge; isSideways: boolean; isActive: boolean }): JSX.Element {
  const [dx, dy] = isSideways ? [NODE_WIDTH / 2, 0] : [0, NODE_HEIGHT / 2];
  const [x1, y1, x2, y2] = [from.x + dx, from.y + dy, to.x - dx, to.y - dy];
  const bend = isSideways ? `${(x1 + x2) / 2},${y1} ${(x1 + x2) / 2},${y2}` : `${x1},${(y1 + y2) / 2} ${x2},${(y1 + y2) / 2}`;
  return (
    <path class={classes('edge', isActive && 'active')} d={`M${x1},${y1}C${bend} ${x2},${y2}`} stroke-width={0.75 + 6 * Math.sqrt(weight)}>
      {rows !== undefined && <title>{`${formatCount(rows)} rows`}</title>}
    </path>
  );
}

function nameOf({ stages }: GraphNode): string {
  return stages.length > 1 ? `${stages[0].name.replace(/^\S+ /, '')} × ${stages.length}` : stages[0].name;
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
