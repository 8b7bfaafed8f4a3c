import { get } from "./api.js";
import { h, show } from "./dom.js";
import * as format from "./format.js";
import { card, table } from "./parts.js";

const OWNED_SHOWN = 4;

export function membersPage(root) {
  return async () => {
    const [members, samples] = await Promise.all([get("members"), get("samples")]);
    const owners = members.map(({ service, instance, host, owns, slots, tags }) => [
      h("span.name", service),
      instance,
      host,
      owns.slice(0, OWNED_SHOWN).join(", ") + (owns.length > OWNED_SHOWN ? ` and ${format.count(owns.length - OWNED_SHOWN)} more` : "") || h("span.quiet", "nothing"),
      Object.entries(tags).map(([name, value]) => h("code", `${name}=${value}`)),
      slots ? `${slots}` : format.NONE,
    ]);
    samples.sort((one, other) => `${one.service}/${one.instance}`.localeCompare(`${other.service}/${other.instance}`));
    const processes = samples.map(({ service, instance, time_ms: time, values }) => [
      h("span.name", service),
      instance,
      format.bytes(values.process_resident_bytes ?? null),
      `${Math.round((values.process_cpu_share ?? 0) * 100)}%`,
      format.bytes(values.state_bytes ?? null),
      h("span.quiet", format.ago(time)),
    ]);
    show(
      root,
      h("div.heading", h("h1", "Members")),
      card("Who owns what", table(["Service", "Instance", "Host", "Owns", "Tags", ">Slots"], owners)),
      card("Processes", table(["Service", "Instance", ">Memory", ">CPU", ">State", ">Last report"], processes), h("span.quiet", "Without Spark's own processes")),
    );
  };
}
