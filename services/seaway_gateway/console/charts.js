import { h, svg } from "./dom.js";
import * as format from "./format.js";
import { card } from "./parts.js";

const WIDTH = 600, HEIGHT = 160;
const SHORTEST_SPAN_MS = 60_000;

export function charts(series) {
  const rows = { Written: series.rows_written, Read: series.rows_read };
  const lags = { "To the target": series.apply_lag_s, "To the cache": series.capture_lag_s };
  return h(
    "div.pair",
    chart("Rows per second", series.time_ms, rows, format.compact, 10),
    chart("Lag", series.time_ms, lags, format.duration, 1),
  );
}

function chart(title, times, lines, label, lowestTop) {
  const columns = Object.values(lines);
  const top = roundUp(Math.max(lowestTop, ...columns.flat()));
  const end = times.at(-1) ?? Date.now();
  const start = Math.min(times[0] ?? end, end - SHORTEST_SPAN_MS);
  const x = (time) => (((time - start) / (end - start)) * WIDTH).toFixed(1);
  const y = (value) => (HEIGHT - (value / top) * HEIGHT).toFixed(1);
  const points = (values) => values.map((value, place) => `${x(times[place])},${y(value)}`).join(" ");
  const plot = svg(
    "svg.plot",
    { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, preserveAspectRatio: "none", role: "img", "aria-label": `${title} over time` },
    [0, top / 2, top].map((value) => svg("line.rule", { x1: 0, x2: WIDTH, y1: y(value), y2: y(value) })),
    times.length > 1 && svg("polygon.area", { points: `${x(times[0])},${HEIGHT} ${points(columns[0])} ${WIDTH},${HEIGHT}` }),
    columns.map((values, place) => svg(`polyline.line.line-${place}`, { points: points(values) })).reverse(),
  );
  const legend = Object.entries(lines).map(([name, values], place) =>
    h(`span.key.key-${place}`, name, h("b", values.length ? label(values.at(-1)) : format.NONE)),
  );
  const scale = h("div.scale", [top, top / 2].map((value) => h("span", label(value))), h("span", "0"));
  const span = h("div.span", [start, (start + end) / 2, end].map((time) => h("span", format.clock(time))));
  return card(title, h("div.chart", scale, plot, span), h("div.legend", legend));
}

function roundUp(value) {
  const unit = 10 ** Math.floor(Math.log10(value));
  return unit * [1, 2, 4, 6, 8, 10].find((step) => step * unit >= value);
}
