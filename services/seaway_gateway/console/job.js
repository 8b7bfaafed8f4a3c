import { actions } from "./actions.js";
import { get } from "./api.js";
import { charts } from "./charts.js";
import { h, show } from "./dom.js";
import * as format from "./format.js";
import { graph, graphHeading } from "./graph.js";
import { TABS } from "./job_tabs.js";
import { badge, card, concern, lagTone, stat } from "./parts.js";

const PIPELINES_SHOWN = 8, CONCERNS_SHOWN = 5;

export function jobPage(root, { id, query, refresh }) {
  let tab = Object.hasOwn(TABS, query.get("tab")) ? query.get("tab") : "Tables";
  const [top, tabs, body] = [h("div.stack"), h("div.tabs", { role: "tablist" }), h("div", { role: "tabpanel" })];
  const search = h("input", { type: "search", placeholder: "Filter tables", "aria-label": "Filter tables", maxlength: 200, oninput: refresh });
  const details = h("section.card", { hidden: true }, h("header.tabbed", tabs, search), body);
  show(root, top, details);

  function open(name) {
    tab = name;
    history.replaceState(null, "", `#/jobs/${id}?${new URLSearchParams({ tab })}`);
    refresh();
  }

  return async () => {
    const shown = tab;
    const view = await get(`jobs/${id}/view`, { search: shown === "Tables" && search.value, limit: 200 });
    const { summary: job, pipelines, concerns, series } = view;
    const graphs = pipelines.slice(0, PIPELINES_SHOWN).map((one, place) => [pipelines.length > 1 && graphHeading(one, place + 1), graph(one)]);
    const more = pipelines.length > PIPELINES_SHOWN && h("span.quiet", `The first ${PIPELINES_SHOWN} of ${pipelines.length}`);
    show(
      top,
      heading(view, refresh, open),
      h("div.card", { hidden: !concerns.length }, concerns.slice(0, CONCERNS_SHOWN).map((one) => concern(one))),
      stats(job),
      card("Pipeline", graphs, more),
      series.time_ms.length > 1 && charts(series),
    );
    const contents = await TABS[shown](view);
    show(tabs, Object.keys(TABS).map((name) => h("button", { role: "tab", "aria-selected": `${name === shown}`, onclick: () => open(name) }, name)));
    show(body, contents);
    details.hidden = false;
    search.hidden = shown !== "Tables";
  };
}

function heading(view, refresh, open) {
  const job = view.summary;
  const facts = `${job.streaming ? "Stream" : "Batch"} ${job.id}, submitted ${format.moment(job.submitted_ms)}`;
  const savepoint = job.savepoint && badge(job.savepoint === "done" ? "savepoint stored" : `savepoint ${job.savepoint}`, "busy");
  return h("div.heading", h("div", h("div.title", h("h1", job.name), badge(job.state), savepoint), h("p.quiet", facts)), actions(view, refresh, open));
}

function stats({ traffic, rates, lag_s: lag, tables, progress, rows_copied: copied, streaming }) {
  const pace = (rows, size) => (rows ? `${format.rate(rows)}, ${format.bytes(size)} in all` : `${format.bytes(size)} in all`);
  return h(
    "div.stats",
    stat("Rows read", format.count(traffic.rows_read), pace(rates.rows_read, traffic.bytes_read)),
    stat("Rows written", format.count(Math.max(traffic.rows_written, copied)), pace(rates.rows_written, traffic.bytes_written)),
    streaming && stat("Lag", format.duration(lag), "from commit to target", lagTone(lag)),
    stat("Tables", format.count(tables), progress === null ? `${format.plural(copied, "row")} copied` : `about ${Math.floor(progress * 100)}% copied`),
  );
}
