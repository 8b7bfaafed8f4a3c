import { get, session } from "./api.js";
import { charts } from "./charts.js";
import { h, show } from "./dom.js";
import * as format from "./format.js";
import { card, concern, empty, jobTable, lagTone, stat } from "./parts.js";

const SERVICES = ["coordinator", "catalog", "checkpoint", "capture", "worker", "gateway"];
const CONCERNS_SHOWN = 4;

export function overviewPage(root) {
  return async () => {
    const found = await get("overview", { limit: 8 });
    show(root, heading(found), stats(found), attention(found), charts(found.series), active(found));
  };
}

function heading({ cluster, version, services }) {
  const members = SERVICES.map((name) =>
    h(`a.chip.${services[name] ? "good" : "error"}`, { href: "#/members" }, name, h("b", `${services[name] ?? 0}`)),
  );
  return h("div.heading", h("div", h("h1", "Overview"), h("p.quiet", `Cluster ${cluster}, version ${version}`)), h("div.chips", members));
}

function stats({ rates, lag_s: lag, states, cache_bytes: cached, retained_bytes: retained }) {
  const others = ["PAUSED", "FAILED", "FINISHED"].filter((state) => states[state]);
  const rest = others.map((state) => `${format.count(states[state])} ${state.toLowerCase()}`).join(", ");
  return h(
    "div.stats",
    stat("Throughput", `${format.compact(rates.rows_written)} rows/s`, `${format.bytes(rates.bytes_written)}/s written`),
    stat("Largest lag", format.duration(lag), "from commit to target", lagTone(lag)),
    stat("Running jobs", format.count(states.RUNNING), rest || "no others"),
    stat("Cache", format.bytes(cached), "of changes in Kafka"),
    stat("Retained log", format.bytes(retained), "kept by the sources"),
  );
}

function attention({ concerns, concern_count: count }) {
  if (!count) return h("div.calm", "Nothing needs attention.");
  const all = h("a", { href: "#/jobs?filter=attention" }, count > CONCERNS_SHOWN ? `All ${format.count(count)}` : "Show in the list");
  return card("Needs attention", concerns.slice(0, CONCERNS_SHOWN).map((one) => concern(one, true)), all);
}

function active({ active: jobs }) {
  const none = empty("No job is running.", session.admin && "Start one with New job, or with seaway sync.");
  return card("Active jobs", jobs.length ? jobTable(jobs) : none, h("a", { href: "#/jobs" }, "All jobs"));
}
