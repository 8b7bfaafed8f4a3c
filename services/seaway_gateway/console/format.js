export const NONE = "–";

const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const brief = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

export const count = (value) => whole.format(value);
export const compact = (value) => brief.format(value < 10 ? Math.round(value * 10) / 10 : Math.round(value));
export const rate = (value) => (value ? `${compact(value)}/s` : NONE);
export const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
export const words = (name) => name[0].toUpperCase() + name.slice(1).toLowerCase();
export const clock = (timeMs) => new Date(timeMs).toLocaleTimeString("en-GB");
export const moment = (timeMs) => new Date(timeMs).toLocaleString("sv-SE");

export function bytes(size) {
  if (size === null) return NONE;
  const step = Math.min(Math.floor(Math.log2(Math.max(size, 1)) / 10), 4);
  const value = size / 1024 ** step;
  return `${value.toFixed(step && value < 100 ? 1 : 0)} ${["B", "KiB", "MiB", "GiB", "TiB"][step]}`;
}

export function duration(seconds) {
  if (seconds === null) return NONE;
  if (seconds < 1) return `${Math.round(seconds * 1000)} ms`;
  if (seconds < 90) return `${+seconds.toFixed(seconds < 10 ? 1 : 0)} s`;
  if (seconds < 5400) return `${Math.round(seconds / 60)} min`;
  return seconds < 172800 ? `${Math.round(seconds / 3600)} h` : `${Math.round(seconds / 86400)} d`;
}

export function ago(timeMs) {
  const seconds = Math.round((Date.now() - timeMs) / 1000);
  return seconds < 2 ? "just now" : `${duration(seconds)} ago`;
}
