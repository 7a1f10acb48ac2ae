// Shows the view that the address names, and replaces it when the address changes.

import { addressOf, allNamespaces, current } from "./address.js";
import { asFailure, call } from "./api.js";
import { button, focusKey, h, show } from "./dom.js";
import { bar, restoreTheme } from "./parts/bar.js";
import { pastBanner } from "./parts/moment.js";
import { loaded, notice, state } from "./parts/states.js";
import { graphView } from "./views/graph.js";
import { kindsView } from "./views/kinds.js";
import { objectView } from "./views/object.js";
import { requestsView } from "./views/requests.js";
import { tableView } from "./views/table.js";
import { timelineView } from "./views/timeline.js";

/** @type {Map<string, {section: string, make: (context: Context) => import("./dom.js").Child[]}>} */
const views = new Map([
  ["timeline", { section: "timeline", make: timelineView }],
  ["objects", { section: "objects", make: kindsView }],
  ["table", { section: "objects", make: tableView }],
  ["object", { section: "objects", make: objectView }],
  ["graph", { section: "graph", make: graphView }],
  ["requests", { section: "requests", make: requestsView }],
]);

/**
 * Returns a function that shows the current address.
 * @param {HTMLElement} page
 * @param {ServerInfo} server
 * @param {string[] | null} namespaces is null if the caller may not list them
 */
function navigation(page, server, namespaces) {
  let shown = new AbortController();
  let lastView = "";
  return () => {
    shown.abort();
    shown = new AbortController();
    const { view: named, params } = current();
    const name = named || (server.isCoracle ? "timeline" : "objects");
    const namespace = params.get("ns") || (namespaces && !server.showNamespace ? "" : server.namespace);
    /** @type {Context} */
    const context = {
      server,
      param: (key) => params.get(key) ?? "",
      namespace: namespace === allNamespaces ? "" : namespace,
      at: params.get("at") ?? "",
      signal: shown.signal,
    };
    const view = views.get(name);
    const main = h("main", { class: "stack" }, view ? view.make(context) : unknownView());
    const focusHeading = () => main.querySelector("h1")?.focus({ preventScroll: true });
    const focusedKey = document.activeElement?.getAttribute("data-key");
    show(page,
      button("Skip to the content", focusHeading, { class: "skip" }),
      h("div", { class: "top" }, bar(context, view?.section ?? "", namespaces ?? []), pastBanner(context)),
      main, warnings(context.signal));
    if (lastView && name !== lastView) {
      window.scrollTo(0, 0);
      focusHeading();
    } else if (focusedKey) {
      focusKey(page, focusedKey);
    } else if (lastView) {
      focusHeading();
    }
    lastView = name;
  };
}

function unknownView() {
  return state("missing", "There is no such view", h("a", { href: addressOf("") }, "Go to the start"));
}

/**
 * Shows the server's warnings, each once, while the view lasts.
 * @param {AbortSignal} signal
 */
function warnings(signal) {
  const mostWarnings = 5;
  const place = h("div", { class: "warnings" });
  const seen = new Set();
  window.addEventListener("serverwarning", (event) => {
    const text = String(/** @type {CustomEvent} */ (event).detail);
    if (!seen.has(text) && seen.size < mostWarnings) {
      seen.add(text);
      const shown = notice("warn", h("p", {}, text), button("Dismiss", () => shown.remove()));
      place.append(shown);
    }
  }, { signal });
  return place;
}

/** @param {HTMLElement} page */
function start(page) {
  // Until the server has answered there is no view, so "Try again" starts over.
  const starting = new AbortController();
  const { signal } = starting;
  window.addEventListener("hashchange", () => {
    starting.abort();
    start(page);
  }, { signal });
  show(page, h("main", {}, loaded(signal, async () => {
    /** @type {ServerInfo} */
    const server = await call("server", {}, signal);
    const namespaces = await /** @type {Promise<string[]>} */ (call("namespaces", {}, signal)).catch((error) => {
      if (asFailure(error).kind !== "denied") {
        throw error;
      }
      return null;
    });
    starting.abort();
    const navigate = navigation(page, server, namespaces);
    window.addEventListener("hashchange", navigate);
    navigate();
    return null;
  })));
}

restoreTheme();
start(document.body.appendChild(h("div")));
