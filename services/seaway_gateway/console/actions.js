// The buttons that command a job. Those that remove something ask first.

import { send, session } from "./api.js";
import { h } from "./dom.js";
import { refusal, toast } from "./parts.js";

export function actions({ summary: job, tables }, refresh, openTab) {
  if (!session.admin) return h("div.actions");
  const runs = job.state === "RUNNING";
  const isHeld = job.unfinished && ["PAUSED", "FAILED"].includes(job.state);
  const isComparable = (runs && job.streaming) || job.state === "FINISHED";

  async function command(name, body, method = "POST") {
    try {
      await send(method, `jobs/${job.id}${method === "POST" ? `/${name}` : ""}`, body);
    } catch (error) {
      return toast(refusal(error));
    }
    toast(h("p", `Accepted: ${name}.`));
    if (name === "delete") location.hash = "#/jobs";
    else if (["verify", "replay"].includes(name)) openTab("Verification");
    else refresh();
  }

  const button = (label, onclick, kind = "") => h(`button.${kind}`, { onclick }, label);
  const resync = () => {
    const patterns = patternsField();
    ask("Re-sync", "This empties the target's tables and copies them again.", patterns.field, () => command("resync", { tables: patterns.read() }));
  };
  const verify = () => {
    const [patterns, repair] = [patternsField(), h("input", { type: "checkbox" })];
    const fields = [patterns.field, h("label.check", repair, "Repair the rows that differ")];
    ask("Verify", "This reads every row on both sides.", fields, () => command("verify", { tables: patterns.read(), repair: repair.checked }));
  };
  const ending = "The job ends for good, and gives up its place in the source's log. The target's rows stay.";
  return h(
    "div.actions",
    (runs || job.state === "CREATED") && button("Pause", () => command("pause")),
    isHeld && button("Resume", () => command("resume"), "primary"),
    runs && button("Savepoint", () => command("savepoint")),
    isComparable && button("Verify", verify),
    isComparable && tables.some(({ status }) => status.set_aside) && button("Replay", () => command("replay")),
    (runs || isHeld) && button("Re-sync", resync),
    job.unfinished
      ? button("Cancel job", () => ask("Cancel job", ending, [], () => command("cancel")), "danger")
      : button("Delete", () => ask("Delete", "The job is forgotten. The target's rows stay.", [], () => command("delete", undefined, "DELETE")), "danger"),
  );
}

function patternsField() {
  const input = h("input", { placeholder: "All tables, or patterns such as orders, sales.*" });
  return { field: h("label.field", "Tables", input), read: () => input.value.split(",").map((part) => part.trim()).filter(Boolean) };
}

function ask(verb, warning, fields, act) {
  const confirm = () => {
    dialog.close();
    act();
  };
  const buttons = h("div.actions", h("button", { onclick: () => dialog.close() }, "Back"), h("button.primary", { onclick: confirm }, verb));
  const dialog = h("dialog", { "aria-label": verb, onclose: () => dialog.remove() }, h("h2", verb), h("p.quiet", warning), fields, buttons);
  document.body.append(dialog);
  dialog.showModal();
}
