// Chooses the page by the address, and keeps it fresh. A page is a function that returns how to refresh it.

import { Refusal, get, hasToken, session, setToken } from "./api.js";
import { h, show } from "./dom.js";
import { jobPage } from "./job.js";
import { jobsPage } from "./jobs.js";
import { membersPage } from "./members.js";
import { overviewPage } from "./overview.js";
import { empty, refusal } from "./parts.js";
import { submitPage } from "./submit.js";

const REFRESH_MS = 2000;
const PAGES = { overview: overviewPage, jobs: jobsPage, members: membersPage, submit: submitPage };
const [page, offline, role, newJob] = ["page", "offline", "role", "new-job"].map((id) => document.getElementById(id));

let refreshCurrent = () => {};

function openPage() {
  const [path, query] = location.hash.slice(2).split("?");
  const [given, id] = path.split("/");
  const name = Object.hasOwn(PAGES, given) ? given : "overview";
  const root = h("div.stack");
  page.replaceChildren(root);
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.dataset.page === name ? "page" : null;
  const open = name === "jobs" && id ? jobPage : PAGES[name];
  const refresh = keptFresh(root, () => load?.());
  const load = open(root, { id: encodeURIComponent(id), query: new URLSearchParams(query), refresh });
  refreshCurrent = refresh;
  refresh();
}

// One request at a time, so that an old answer never replaces a newer one.
function keptFresh(root, load) {
  let timer, isBusy = false, isDue = false;
  return async function refresh() {
    clearTimeout(timer);
    isDue = true;
    if (isBusy) return;
    for (isBusy = true; isDue && root.isConnected && !document.hidden; ) {
      isDue = false;
      await attempt(root, load);
    }
    isBusy = false;
    if (root.isConnected) timer = setTimeout(refresh, REFRESH_MS);
  };
}

async function attempt(root, load) {
  try {
    await load();
    offline.hidden = true;
  } catch (error) {
    if (!(error instanceof Refusal)) reportError(error);
    if (!root.isConnected) return;
    if (error.status === 401) return askForToken(error);
    if (error.status === 404) return page.replaceChildren(h("section.card", empty("This job is gone.", "It was deleted or run anew, or has expired.")));
    show(offline, `${error.message} ${error.fix ?? ""}`);
    offline.hidden = false;
  }
}

function askForToken(error) {
  const token = h("input", { type: "password", autocomplete: "current-password", required: true, pattern: "\\s*[!-~]+\\s*" });
  const onsubmit = (event) => {
    event.preventDefault();
    setToken(token.value.trim());
    start();
  };
  const fields = [h("h1", "Sign in"), hasToken() && refusal({ message: error.message }), h("label.field", "Access token", token), h("button.primary", "Sign in")];
  setToken(null);
  onhashchange = null;
  newJob.hidden = true;
  show(role);
  page.replaceChildren(h("form.card.sign-in", { onsubmit }, fields));
  token.focus();
}

async function start() {
  let isKnown = false;
  await attempt(page, async () => {
    Object.assign(session, await get("caller"));
    isKnown = true;
  });
  if (!isKnown) return void (page.querySelector("form") || setTimeout(start, REFRESH_MS));
  const signOut = () => {
    setToken(null);
    start();
  };
  show(role, hasToken() && [session.admin ? "Admin" : "Read-only", h("button", { onclick: signOut }, "Sign out")]);
  newJob.hidden = !session.admin;
  onhashchange = openPage;
  openPage();
}

document.onvisibilitychange = () => refreshCurrent();
start();
