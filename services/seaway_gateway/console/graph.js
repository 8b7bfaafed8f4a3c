// A pipeline's graph, in columns from its sources to its sinks. A stream has its cache between the two halves.

import { h, svg } from "./dom.js";
import * as format from "./format.js";
import { badge, lagTone } from "./parts.js";

const WIDTH = 208, HEIGHT = 96, GAP = 18, SHORTEST_EDGE = 112, FULL_WIDTH = 1140;

export function graph(pipeline) {
  const nodes = withPlaces(nodesOf(pipeline));
  const width = Math.max(FULL_WIDTH, ...nodes.map((node) => node.x + WIDTH));
  const height = Math.max(HEIGHT, ...nodes.map((node) => node.y + HEIGHT));
  const edges = nodes.flatMap((node) => node.inputs.map((input) => edge(nodes[input], node, pipeline)));
  const boxes = nodes.map((node) => svg("foreignObject", { x: node.x, y: node.y, width: WIDTH, height: HEIGHT }, box(node)));
  const size = { viewBox: `0 0 ${width} ${height}`, ...(width > FULL_WIDTH && { width, height }) };
  return h("div.scroll.graph", svg("svg", size, edges, boxes));
}

function nodesOf({ status, traffic, cache_bytes: cached }) {
  const { length } = status.nodes;
  const alone = (role) => status.nodes.filter((node) => node.role === role).length === 1;
  const figures = {
    source: alone("source") && `${format.compact(traffic.rows_read)} rows read`,
    sink: alone("sink") && `${format.compact(traffic.rows_written)} rows written`,
  };
  const nodes = status.nodes.map((node) => ({ ...node, alone: alone(node.role), figure: figures[node.role] }));
  if (!status.source_id || !length) return nodes;
  const cache = { role: "cache", plugin: "Kafka", address: `cache.${status.source_id}`, inputs: [0] };
  cache.figure = cached !== null && `${format.bytes(cached)} held`;
  if (status.retained_bytes) nodes[0].figure = `${format.bytes(status.retained_bytes)} of log kept`;
  return [nodes[0], cache, ...nodes.slice(1).map((node) => ({ ...node, inputs: node.inputs.map((input) => input + 1) }))];
}

function withPlaces(nodes) {
  for (const node of nodes) node.column = Math.max(-1, ...node.inputs.map((input) => nodes[input].column)) + 1;
  const last = Math.max(1, ...nodes.map((node) => node.column));
  for (const node of nodes) if (node.role === "sink") node.column = last;
  const columns = Map.groupBy(nodes, (node) => node.column);
  const tallest = Math.max(...[...columns.values()].map((column) => column.length));
  const step = Math.max(WIDTH + SHORTEST_EDGE - 12, (FULL_WIDTH - WIDTH) / last);
  for (const [number, column] of columns) {
    column.forEach((node, row) => {
      node.x = Math.floor(number * step);
      node.y = (row + (tallest - column.length) / 2) * (HEIGHT + GAP);
    });
  }
  return nodes;
}

function box({ role, plugin, address, figure }) {
  return h(
    `div.node.${role}`,
    h("span.label", role),
    h("strong", { title: plugin }, plugin),
    h("span.sub", { title: address }, address),
    h("span.figure", figure),
  );
}

function edge(from, to, { status, rates, lag }) {
  const [x1, y1, x2, y2] = [from.x + WIDTH, from.y + HEIGHT / 2, to.x, to.y + HEIGHT / 2];
  const [x, y] = [(x1 + x2) / 2, (y1 + y2) / 2];
  const isCapture = to.role === "cache";
  const isFirst = from.role === "cache" || (from.role === "source" && from.alone);
  const rate = to.role === "sink" && to.alone ? rates.rows_written : isFirst && !isCapture ? rates.rows_read : null;
  const half = isCapture ? [lag.capture_s, lag.capture_bytes] : to.role === "sink" ? [lag.apply_s, lag.apply_bytes] : [null];
  const behind = half[0] !== null && `${format.duration(half[0])} lag${half[1] ? `, ${format.bytes(half[1])}` : ""}`;
  const tone = status.problem ? "stuck" : rates.rows_read || rates.rows_written ? "moving" : "";
  return svg(
    `g.edge.${tone}`,
    svg("path", { d: `M${x1},${y1} C${x},${y1} ${x},${y2} ${x2 - 6},${y2}` }),
    svg("polygon", { points: `${x2 - 8},${y2 - 4.5} ${x2},${y2} ${x2 - 8},${y2 + 4.5}` }),
    svg("text.rate", { x, y: y - 10 }, rate ? `${format.compact(rate)} rows/s` : ""),
    svg(`text.${lagTone(half[0])}`, { x, y: y + 20 }, behind),
  );
}

export function graphHeading({ status }, number) {
  return h("div.pipeline", `Pipeline ${number}`, badge(status.state));
}
