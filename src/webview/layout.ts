import { graphlib, layout } from '@dagrejs/dagre';
import { groupedBy, maxOf, sum, sumOf } from '../format/collections';
import type { ReportedStage } from '../jobs/report';
import { DisjointSets } from '../format/disjoint-sets';

export const NODE_WIDTH = 168;
export const NODE_HEIGHT = 44;
const NODE_GAP = 22;
/** With more nodes, dagre takes seconds to untangle the edges, and overflows the stack on a long chain. */
const MOST_UNTANGLED = 300;

/** One stage, or a run of Repartition and Coalesce stages folded into one. */
export interface GraphNode {
  stages: [ReportedStage, ...ReportedStage[]];
  x: number;
  y: number;
}

export interface GraphEdge {
  from: GraphNode;
  to: GraphNode;
  /** The edge's rows as a share of the most rows on any edge. */
  weight: number;
  rows?: number;
}

type Link = Omit<GraphEdge, 'weight'>;

export interface Layout {
  nodes: GraphNode[];
  edges: GraphEdge[];
  width: number;
  height: number;
  /** Whether rows flow from left to right, as suits a plan with many inputs. Otherwise they flow down. */
  isSideways: boolean;
}

export function layOut(stages: ReportedStage[]): Layout {
  const nodeOf = foldRuns(stages);
  const nodes = [...new Set(nodeOf.values())];
  const links = new Map<string, Link>();
  for (const to of nodes) {
    const inputs = [...new Set(to.stages.flatMap((stage) => stage.inputs.flatMap((id) => nodeOf.get(id) ?? [])))].filter(
      (from) => from !== to,
    );
    // A consumer lists both a producer and its repartitions. One path through the folded node is enough.
    const passedOn = new Set(
      inputs
        .filter(({ stages: [first] }) => first.movesRows)
        .flatMap((run) => run.stages.flatMap((stage) => stage.inputs.map((id) => nodeOf.get(id)).filter((node) => node !== run))),
    );
    for (const from of inputs.filter((input) => !passedOn.has(input))) {
      const producer = from.stages[0].movesRows ? nodeOf.get(from.stages[0].inputs[0] ?? -1) : from;
      links.set(`${from.stages[0].id} ${to.stages[0].id}`, {
        from,
        to,
        rows: sumOf((producer ?? from).stages.map(({ rowsWritten }) => rowsWritten)),
      });
    }
  }

  const isSideways = stages.filter(({ inputs }) => inputs.length === 0).length > 3;
  (nodes.length > MOST_UNTANGLED ? placeInLayers : placeUntangled)(nodes, [...links.values()], isSideways);

  const mostRows = Math.max(1, maxOf([...links.values()].map(({ rows }) => rows)) ?? 0);
  return {
    nodes,
    edges: [...links.values()].map((link) => ({ ...link, weight: (link.rows ?? 0) / mostRows })),
    width: (maxOf(nodes.map(({ x }) => x)) ?? 0) + NODE_WIDTH / 2,
    height: (maxOf(nodes.map(({ y }) => y)) ?? 0) + NODE_HEIGHT / 2,
    isSideways,
  };
}

function placeUntangled(nodes: GraphNode[], links: Link[], isSideways: boolean): void {
  const graph = new graphlib.Graph().setGraph({
    rankdir: isSideways ? 'LR' : 'TB',
    nodesep: NODE_GAP,
    edgesep: 4,
    ranksep: layerGapOf(isSideways),
  });
  const idOf = (node: GraphNode): string => String(node.stages[0].id);
  for (const node of nodes) graph.setNode(idOf(node), { width: NODE_WIDTH, height: NODE_HEIGHT });
  for (const { from, to } of links) graph.setEdge(idOf(from), idOf(to), {});
  layout(graph);
  for (const node of nodes) {
    const { x, y } = graph.node(idOf(node)) as { x: number; y: number };
    Object.assign(node, { x, y });
  }
}

/** Puts each node one layer before its first reader, level with the middle of its inputs where there is room. Edges may cross. */
function placeInLayers(nodes: GraphNode[], links: Link[], isSideways: boolean): void {
  const [outgoing, incoming] = [groupedBy(links, ({ from }) => from), groupedBy(links, ({ to }) => to)];
  const depths = new Map<GraphNode, number>();
  for (const node of nodes.toReversed())
    depths.set(node, maxOf((outgoing.get(node) ?? []).map(({ to }) => (depths.get(to) ?? 0) + 1)) ?? 0);
  const deepest = maxOf([...depths.values()]) ?? 0;
  const [length, breadth] = isSideways ? [NODE_WIDTH, NODE_HEIGHT] : [NODE_HEIGHT, NODE_WIDTH];
  const [along, across] = isSideways ? (['x', 'y'] as const) : (['y', 'x'] as const);
  const firstFree = new Map<number, number>();
  for (const node of nodes) {
    const layer = deepest - (depths.get(node) ?? 0);
    const inputs = (incoming.get(node) ?? []).map(({ from }) => from[across]);
    node[along] = length / 2 + layer * (length + layerGapOf(isSideways));
    node[across] = Math.max(firstFree.get(layer) ?? breadth / 2, sum(inputs) / (inputs.length || 1));
    firstFree.set(layer, node[across] + breadth + NODE_GAP);
  }
}

function layerGapOf(isSideways: boolean): number {
  return isSideways ? 56 : 30;
}

/** The node of each stage id. */
function foldRuns(stages: ReportedStage[]): Map<number, GraphNode> {
  const movers = new Set(stages.filter(({ movesRows }) => movesRows).map(({ id }) => id));
  const runs = new DisjointSets<number>();
  for (const { id, inputs } of stages) if (movers.has(id)) runs.join([id, ...inputs.filter((input) => movers.has(input))]);
  const nodeOf = new Map<number, GraphNode>();
  const nodeOfRun = new Map<number, GraphNode>();
  for (const stage of stages) {
    const run = nodeOfRun.get(runs.leaderOf(stage.id));
    run?.stages.push(stage);
    const node = run ?? { stages: [stage], x: 0, y: 0 };
    nodeOfRun.set(runs.leaderOf(stage.id), node);
    nodeOf.set(stage.id, node);
  }
  return nodeOf;
}
