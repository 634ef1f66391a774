import type { ZoomTransform } from 'd3-zoom';
import type { JSX } from 'preact';
import { formatBytes, formatRows, formatShare } from '../format/figures';
import { rankedBy, sumOf } from '../format/collections';
import type { ReportedStage } from '../jobs/report';
import type { Selection } from './job';
import { NODE_HEIGHT, NODE_WIDTH, type GraphEdge, type GraphNode } from './layout';
import { classes } from './parts';

interface NodeProps {
  node: GraphNode;
  isSelected: boolean;
  selection: Selection;
  mostSpilled: number;
}

export function StageNode({ node, isSelected, selection, mostSpilled }: NodeProps): JSX.Element {
  const { stages, x, y } = node;
  const [first] = stages;
  const share = sumOf(stages.map((stage) => stage.share));
  const spilled = sumOf(stages.map(({ spilledBytes }) => spilledBytes)) ?? 0;
  const unfinished = stages.find(({ status }) => status && status !== 'COMPLETE')?.status?.toLowerCase();
  const rows = first.rowsWritten === undefined || stages.length > 1 ? undefined : formatRows(first.rowsWritten);
  const facts = [unfinished, share !== undefined && formatShare(share), spilled > 0 ? `${formatBytes(spilled)} spilled` : rows]
    .filter(Boolean)
    .join(' · ');
  const name = nameOf(node);
  const isRelated = stages.some(({ id }) => selection.related.includes(id));
  return (
    <g
      id={`stage-${first.id}`}
      class={classes(
        'node',
        first.movesRows && 'mover',
        spilled > 0 && 'spilled',
        unfinished && 'unfinished',
        isRelated && 'related',
        isSelected && 'selected',
      )}
      transform={`translate(${x - NODE_WIDTH / 2},${y - NODE_HEIGHT / 2})`}
      role="option"
      aria-selected={isSelected}
      aria-label={`${name}, ${facts}`}
      onClick={() => {
        selection.select(first.id);
      }}
    >
      <title>{`${stages.map((stage) => stage.name).join(', ')}\n${facts}`}</title>
      <rect class="face" width={NODE_WIDTH} height={NODE_HEIGHT} rx={5} />
      <rect class="heat" width={NODE_WIDTH} height={NODE_HEIGHT} rx={5} style={{ '--share': Math.sqrt(share ?? 0) }} />
      {spilled > 0 && <rect class="spill" width={7} height={NODE_HEIGHT} rx={2} />}
      {spilled > 0 && (
        <rect
          class="spill afar"
          width={24 + (NODE_WIDTH - 24) * Math.min(1, spilled / mostSpilled)}
          height={NODE_HEIGHT}
          rx={5}
        />
      )}
      <rect class="outline" width={NODE_WIDTH} height={NODE_HEIGHT} rx={5} />
      <text class="name" x={14} y={facts ? 18 : 26}>
        {name.length > 22 ? `${name.slice(0, 21)}…` : name}
      </text>
      <text class="facts" x={14} y={35}>
        {facts}
      </text>
    </g>
  );
}

export function Edge({
  edge: { from, to, weight, rows },
  isSideways,
  isActive,
}: {
  edge: GraphEdge;
  isSideways: boolean;
  isActive: boolean;
}): JSX.Element {
  const [dx, dy] = isSideways ? [NODE_WIDTH / 2, 0] : [0, NODE_HEIGHT / 2];
  const [x1, y1, x2, y2] = [from.x + dx, from.y + dy, to.x - dx, to.y - dy];
  const bend = isSideways ? `${(x1 + x2) / 2},${y1} ${(x1 + x2) / 2},${y2}` : `${x1},${(y1 + y2) / 2} ${x2},${(y1 + y2) / 2}`;
  return (
    <path
      class={classes('edge', isActive && 'active')}
      d={`M${x1},${y1}C${bend} ${x2},${y2}`}
      stroke-width={0.75 + 6 * Math.sqrt(weight)}
    >
      {rows !== undefined && <title>{formatRows(rows)}</title>}
    </path>
  );
}

interface CalloutProps {
  nodes: GraphNode[];
  selected?: GraphNode;
  transform: ZoomTransform;
  width: number;
}

/**
 * Nodes are unreadable when zoomed out, so this labels the selected node, the most expensive node and the worst spill at full
 * size.
 */
export function Callouts({ nodes, selected, transform, width }: CalloutProps): JSX.Element {
  const leader = (value: (stage: ReportedStage) => number | undefined): GraphNode | undefined =>
    rankedBy(
      nodes.filter(({ stages }) => stages.some(value)),
      ({ stages }) => sumOf(stages.map(value)),
    )[0];
  const named = [...new Set([selected, leader(({ slotMs }) => slotMs), leader(({ spilledBytes }) => spilledBytes)])].flatMap(
    (node) => node ?? [],
  );
  const offset = (NODE_HEIGHT / 2) * transform.k + 6;
  const placed: [number, number][] = [];
  const labels = named.flatMap((node) => {
    const [left, middle] = transform.apply([node.x, node.y]);
    const top = [middle - offset, middle + offset + 10].find(
      (y) => y > 12 && placed.every(([x, other]) => Math.abs(x - left) > 110 || Math.abs(other - y) > 16),
    );
    if (top === undefined) return [];
    placed.push([left, top]);
    return (
      <text key={node} x={left} y={top} text-anchor={left > width - 60 ? 'end' : left < 60 ? 'start' : 'middle'}>
        {nameOf(node)}
      </text>
    );
  });
  return (
    <g class="callout" aria-hidden="true">
      {labels}
    </g>
  );
}

function nameOf({ stages }: GraphNode): string {
  return stages.length > 1 ? `${stages[0].name.replace(/^\S+ /, '')} × ${stages.length}` : stages[0].name;
}
