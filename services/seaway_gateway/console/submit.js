import { send } from "./api.js";
import { h, show } from "./dom.js";
import { card, concern, empty, refusal } from "./parts.js";

const EXAMPLE = `env {
  job.name = "first-job"
  job.mode = "BATCH"
}

source {
  FakeSource {
    row.num = 100
    schema { fields { id = int, name = string } }
  }
}

sink {
  Console {}
}
`;

export function submitPage(root) {
  const text = h("textarea", { spellcheck: "false", "aria-label": "Job file", rows: 22 }, EXAMPLE);
  const name = h("input", { placeholder: "From job.name", maxlength: 200 });
  const variables = h("textarea.short", { rows: 1, spellcheck: "false", placeholder: "name=value on each line" });
  const syntax = h("select", ["hocon", "json", "sql"].map((value) => h("option", { value }, value.toUpperCase())));
  const connect = h("input", { type: "checkbox" });
  const outcome = h("div", { "aria-live": "polite" }, empty("Not checked yet.", "Check finds mistakes and shows the plan. It changes nothing."));
  const buttons = [h("button", { onclick: () => attempt(check) }, "Check"), h("button.primary", { onclick: () => attempt(submit) }, "Submit")];

  function form() {
    const pairs = variables.value.split("\n").filter((line) => line.trim()).map((line) => line.split(/=(.*)/, 2).map((part) => part.trim()));
    return { job: text.value, format: syntax.value, name: name.value.trim(), variables: Object.fromEntries(pairs.map(([key, value = ""]) => [key, value])) };
  }

  async function check() {
    const { warnings, unchecked, plan } = await send("POST", "check", { ...form(), connect: connect.checked });
    const limit = unchecked.length ? ` The tables of ${unchecked.join(", ")} were not looked up.` : "";
    show(outcome, h("div.concern.good", h("p", `The job is valid.${limit}`)), warnings.map((cause) => concern({ level: "warning", cause })), h("pre", plan.join("\n")));
  }

  async function submit() {
    await check();
    const { reply } = await send("POST", "jobs", form());
    location.hash = `#/jobs/${reply.job_id}`;
  }

  async function attempt(work) {
    for (const button of buttons) button.disabled = true;
    try {
      await work();
    } catch (error) {
      show(outcome, refusal(error));
      selectLine(text, error.message.match(/^job\.\w+:(\d+):/)?.[1]);
    }
    for (const button of buttons) button.disabled = false;
  }

  const fields = h("div.fields", h("label.field", "Name", name), h("label.field", "Format", syntax), h("label.field", "Variables", variables));
  const footer = h("footer", h("label.check", connect, "Also check the databases"), buttons);
  const hint = "A SeaTunnel job file. Give passwords as ${env:NAME}, or in clear: they are sealed before they are stored.";
  show(root, h("div.heading", h("div", h("h1", "New job"), h("p.quiet", hint))), h("div.pair", h("section.card", fields, text, footer), card("Result", outcome)));
}

function selectLine(text, number) {
  if (!number) return;
  const lines = text.value.split("\n").slice(0, number);
  const end = lines.join("\n").length;
  text.focus();
  text.setSelectionRange(end - lines.at(-1).length, end);
}
