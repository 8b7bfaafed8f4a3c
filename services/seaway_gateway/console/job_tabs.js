// Each tab makes its contents from the job's view.

import { get } from "./api.js";
import { h } from "./dom.js";
import * as format from "./format.js";
import { badge, concern, empty, lagTone, progress, table } from "./parts.js";

export const TABS = {
  Tables: tables,
  Logs: logs,
  Checkpoints: checkpoints,
  "Schema changes": schemaChanges,
  "Dead letters": deadLetters,
  Verification: verification,
  Options: options,
};

function tables({ tables: shown, matching_tables: matching }) {
  if (!matching) return empty("No table to show.");
  const rows = shown.map(({ status, rates, lag_s: lag }) => [
    [h("span.name", status.name), status.problem && h("span.sub.error", { title: status.problem.cause }, status.problem.cause)],
    badge(status.state, status.problem ? "error" : undefined),
    status.state === "copying" && status.estimated_rows > 0 && progress(Math.min(status.rows_copied / status.estimated_rows, 0.99)),
    format.count(status.rows_copied),
    format.count(status.changes),
    format.bytes(status.traffic.bytes_written),
    format.rate(rates.rows_written),
    h(`span.${lagTone(lag)}`, format.duration(lag)),
  ]);
  const rest = matching > shown.length && h("footer", h("span.quiet", `The first ${shown.length} of ${format.plural(matching, "table")}`));
  return [table(["Table", "State", "", ">Rows copied", ">Changes", ">Written", ">Rate", ">Lag"], rows), rest];
}

async function logs({ summary }) {
  const events = await get(`jobs/${summary.id}/events`);
  const rows = events.reverse().map(({ time_ms: time, type, message, fix }) => [
    h("span.time", format.moment(time)),
    badge(type),
    [h(`span.message.${type}`, message), fix && h("p.fix", h("b", "Fix "), fix)],
  ]);
  return rows.length ? table(["Time", "Kind", "Message"], rows) : empty("Its history has expired.");
}

async function schemaChanges({ summary }) {
  const events = await get(`jobs/${summary.id}/events`, { schema_changes: true });
  const rows = events.reverse().map((event) => [h("span.time", format.moment(event.time_ms)), h("span.name", event.changed_table), event.message]);
  return rows.length ? table(["Time", "Table", "Change"], rows) : empty("No schema has changed.");
}

function checkpoints({ pipelines }) {
  const rows = pipelines.flatMap(({ status, checkpoints: known }) =>
    known.map(({ number, time_ms: time }) => [status.id, format.count(number), time ? format.moment(time) : format.NONE, time && format.ago(time)]),
  );
  const hint = "A stream takes one when it has moved. A copy into a database keeps its progress in the target instead.";
  return rows.length ? table(["Pipeline", ">Checkpoint", ">Completed", ">Age"], rows) : empty("No checkpoint to show.", hint);
}

function deadLetters({ tables: shown }) {
  const found = shown.map(({ status }) => status).filter((status) => status.set_aside);
  if (!found.length) return empty("No row is set aside.", "With bad-rows = set_aside, rows that the target refuses show here.");
  const rows = found.flatMap(({ name, letters }) => letters.map(({ operation, key, reason }) => [h("span.name", name), badge(operation), h("code", key), reason]));
  const counts = found.map(({ name, set_aside: count }) => `${name}: ${format.plural(count, "row")}`).join(", ");
  return [table(["Table", "Change", "Key", "Reason"], rows), h("footer", h("span.quiet", `${counts}. The target's dead-letter table has them in full.`))];
}

function verification({ pipelines }) {
  const errands = pipelines.map(({ status }) => status.errand).filter(Boolean);
  if (!errands.length) return empty("It has not been verified.", "Verify compares every row with the source, while the job runs.");
  if (!errands.every((errand) => errand.done)) return empty(`A ${errands[0].kind} is under way.`);
  const findings = errands.flatMap((errand) => errand.findings);
  const counts = ["rows", "missing", "surplus", "different", "repaired", "undecided"];
  const isRight = (one) => !one.problem && one.missing + one.surplus + one.different === one.repaired;
  const rows = findings.map((one) => [
    [h("span.name", one.table), one.examples.map((example) => h("span.sub", { title: example }, example))],
    isRight(one) ? badge("equal", "good") : badge(one.problem ? "not compared" : "differs", "error"),
    ...counts.map((name) => format.count(one[name])),
  ]);
  return [
    [...errands, ...findings].filter((one) => one.problem).map(({ problem }) => concern({ level: "error", ...problem })),
    table(["Table", "Result", ...counts.map((name) => `>${format.words(name)}`)], rows),
    h("footer", h("span.quiet", [`From the last ${errands[0].kind}.`, ...errands.flatMap((errand) => errand.notes)].join(" "))),
  ];
}

function options({ env }) {
  const rows = Object.entries(env).map(([name, value]) => [h("code", name), value]);
  return rows.length ? table(["Option of env", "Value"], rows) : empty("It sets no option of env.");
}
