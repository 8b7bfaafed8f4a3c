// The gateway searches and pages, so the list is as quick with ten thousand jobs as with ten.

import { get } from "./api.js";
import { h, show } from "./dom.js";
import * as format from "./format.js";
import { empty, jobTable } from "./parts.js";

const PAGE = 50;
const FILTERS = { "": "All", attention: "Needs attention", RUNNING: "Running", PAUSED: "Paused", FAILED: "Failed", FINISHED: "Finished", CANCELED: "Canceled" };

export function jobsPage(root, { query, refresh }) {
  const choice = { search: query.get("search") ?? "", filter: query.get("filter") ?? "", offset: 0 };
  const [filters, list] = [h("div.segments"), h("div")];
  const search = h("input", {
    type: "search",
    placeholder: "Search by name, id, connector or host",
    "aria-label": "Search jobs",
    maxlength: 200,
    value: choice.search,
    oninput: () => choose({ search: search.value }),
  });
  show(root, h("div.heading", h("h1", "Jobs")), h("section.card", h("header", search, filters), list));

  function choose(changes) {
    Object.assign(choice, { offset: 0 }, changes);
    history.replaceState(null, "", `#/jobs?${new URLSearchParams({ search: choice.search, filter: choice.filter })}`);
    refresh();
  }

  function pager(total) {
    const { offset } = choice;
    const step = (label, to, isOff) => h("button", { disabled: isOff, onclick: () => choose({ offset: to }) }, label);
    const range = `${format.count(offset + 1)}–${format.count(Math.min(offset + PAGE, total))} of ${format.plural(total, "job")}`;
    return h("footer", h("span.quiet", range), step("Previous", offset - PAGE, !offset), step("Next", offset + PAGE, offset + PAGE >= total));
  }

  return async () => {
    const { search: words, filter, offset } = choice;
    const kind = filter === "attention" ? { attention: true } : { state: filter };
    const { total, jobs } = await get("jobs", { search: words, offset, limit: PAGE, ...kind });
    if (offset && !jobs.length) return choose({});
    const buttons = Object.entries(FILTERS).map(([value, label]) =>
      h("button", { "aria-pressed": `${value === filter}`, onclick: () => choose({ filter: value }) }, label),
    );
    show(filters, buttons);
    show(list, total ? [jobTable(jobs), pager(total)] : empty(words || filter ? "No job matches." : "There are no jobs yet."));
  };
}
