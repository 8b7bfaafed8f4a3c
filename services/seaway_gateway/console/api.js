// Talks to the gateway. Addresses are relative, so that a context path or a proxy's prefix needs no setting.

const TOKEN = "seaway.token";

export class Refusal extends Error {
  constructor(status, { cause, fix }) {
    super(cause);
    Object.assign(this, { status, fix });
  }
}

export const session = { admin: false };

export function setToken(token) {
  if (token) sessionStorage.setItem(TOKEN, token);
  else sessionStorage.removeItem(TOKEN);
}

export function hasToken() {
  return sessionStorage.getItem(TOKEN) !== null;
}

export function get(route, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value);
  return send("GET", `${route}?${new URLSearchParams(given)}`);
}

export async function send(method, route, body) {
  const headers = {};
  if (hasToken()) headers.Authorization = `Bearer ${sessionStorage.getItem(TOKEN)}`;
  if (body) headers["Content-Type"] = "application/json";
  let reply;
  try {
    reply = await fetch(`api/v1/${route}`, { method, headers, body: body && JSON.stringify(body) });
  } catch {
    throw new Refusal(0, { cause: "The gateway does not answer.", fix: "What you see may be out of date." });
  }
  const found = await reply.json().catch(() => ({ cause: `The gateway answered with status ${reply.status}.`, fix: "" }));
  if (!reply.ok) throw new Refusal(reply.status, found);
  return found;
}
