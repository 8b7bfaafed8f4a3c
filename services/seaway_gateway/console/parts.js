// What several pages show.

import { h } from "./dom.js";
import * as format from "./format.js";

const TONES = {
  good: ["running", "live"],
  busy: ["created", "copying", "catching up", "altering", "stale", "pausing", "canceling"],
  warning: ["paused"],
  error: ["failed", "problem", "rejected"],
};
const BEHIND_S = 60;

export function badge(state, tone) {
  tone ??= Object.keys(TONES).find((name) => TONES[name].includes(state.toLowerCase())) ?? "";
  return h(`span.badge.${tone}`, format.words(state));
}

export function card(title, body, aside) {
  return h("section.card", h("header", h("h2", title), aside), body);
}

export function stat(label, value, note, tone = "") {
  return h(`div.stat.${tone}`, h("span.label", label), h("strong", value), h("span.note", note));
}

export function empty(title, hint) {
  return h("div.empty", h("strong", title), hint && h("span", hint));
}

// A header that starts with > is that of a column of numbers.
export function table(headers, rows) {
  const kinds = headers.map((header) => (header.startsWith(">") ? "number" : ""));
  const head = h("tr", headers.map((header, place) => h(`th.${kinds[place]}`, header.replace(">", ""))));
  const body = rows.map((cells) => h("tr", cells.map((cell, place) => h(`td.${kinds[place]}`, cell))));
  return h("div.scroll", h("table", h("thead", head), h("tbody", body)));
}

export function progress(share) {
  return h("span.progress", h("progress", { value: share, max: 1 }), `${Math.floor(share * 100)}%`);
}

export function lagTone(seconds) {
  return seconds > BEHIND_S ? "warning" : "";
}

export function concern({ level, cause, fix, job, job_id: id }, namesJob = false) {
  return h(
    `div.concern.${level}`,
    namesJob && job && h("a.name", { href: `#/jobs/${id}` }, job),
    h("p", cause),
    fix && h("p.fix", h("b", "Fix "), fix),
  );
}

export function refusal(error) {
  return concern({ level: "error", cause: error.message, fix: error.fix });
}

export function jobTable(jobs) {
  const rows = jobs.map((job) => [
    [
      h("a.name", { href: `#/jobs/${job.id}` }, job.name),
      job.concern
        ? h(`span.sub.${job.concern.level}`, { title: job.concern.cause }, job.concern.cause)
        : h("span.sub", `${job.sources.join(", ")} → ${job.sinks.join(", ")}`),
    ],
    badge(job.state),
    job.progress === null ? h("span.quiet", job.streaming ? "Stream" : "Batch") : progress(job.progress),
    format.count(job.tables),
    format.count(Math.max(job.traffic.rows_written, job.rows_copied)),
    format.rate(job.rates.rows_written),
    h(`span.${lagTone(job.lag_s)}`, format.duration(job.lag_s)),
    h("span.quiet", { title: format.moment(job.submitted_ms) }, format.ago(job.submitted_ms)),
  ]);
  return table(["Job", "State", "Work", ">Tables", ">Rows written", ">Rate", ">Lag", ">Submitted"], rows);
}

export function toast(...parts) {
  const note = h("div.toast", parts);
  document.getElementById("toasts").append(note);
  setTimeout(() => note.remove(), 8000);
}
