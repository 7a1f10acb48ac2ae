// The live trace, by user, with denials, conflicts and hot loops.

import { stream } from "../api.js";
import { arrange, badge, button, h, paced, show } from "../dom.js";
import { clock, counted, when, who } from "../format.js";
import { addressWith, current } from "../address.js";
import { heading } from "../parts/controls.js";
import { dot } from "../parts/labels.js";
import { live, needsCoracle, notice, state } from "../parts/states.js";

/** Each user keeps so many requests of each sort, so that a flood hides neither a denial nor another user. */
const mostKept = 100;
const mostUsers = 100;
const mostShown = 150;
const ownAgent = "coracle-console";

/** @type {Record<string, {label: string, has: (request: TracedRequest) => boolean}>} */
const sorts = {
  all: { label: "Requests", has: () => true },
  denied: { label: "Denied", has: isDenied },
  conflict: { label: "Conflicts", has: (request) => request.code === 409 },
  hot: { label: "In a hot loop", has: (request) => Boolean(request.hotLoop) },
  unchanged: { label: "Changed nothing", has: (request) => Boolean(request.unchanged) },
};

/** @param {TracedRequest} request */
function isDenied(request) {
  const byWebhook = request.webhooks?.some((webhook) => webhook.outcome === "denied");
  return request.code === 401 || request.code === 403 || Boolean(request.policy || byWebhook);
}

/**
 * The latest request of a hot loop stands for the earlier ones that ended in the same way.
 * @param {TracedRequest} earlier
 * @param {TracedRequest} request
 */
function isSameLoop(earlier, request) {
  const fields = /** @type {const} */ (["verb", "group", "resource", "subresource", "namespace", "name", "url", "code", "unchanged"]);
  return Boolean(request.hotLoop) && fields.every((field) => earlier[field] === request[field]);
}

/** @param {Context} context */
export function requestsView(context) {
  const subtitle = `What clients ask in ${context.namespace || "all namespaces"}, from the moment this view was opened.`;
  if (!context.server.isCoracle) {
    return [heading("Requests", subtitle), needsCoracle("The trace needs", context)];
  }
  if (context.at) {
    return [heading("Requests", subtitle), state("readonly", "Requests are not kept", "The trace is only live. Return to now to see it.")];
  }
  const trace = new Trace(context);
  const pause = button("Pause", () => {
    trace.paused = !trace.paused;
    pause.textContent = trace.paused ? "Resume" : "Pause";
    trace.draw();
  });
  const follow = async (/** @type {AbortSignal} */ signal, /** @type {() => void} */ connected) => {
    const redraw = paced(() => trace.paused || trace.draw(), signal);
    for await (const event of /** @type {AsyncGenerator<TraceEvent>} */ (stream("requests", { namespace: context.namespace }, signal))) {
      if (event.id !== undefined) {
        trace.add(event);
      } else if (event.missed) {
        trace.missed += event.missed;
      } else {
        trace.openings++;
        trace.draw();
        connected();
      }
      redraw();
    }
  };
  return [heading("Requests", subtitle, pause), live(context.signal, trace.element, follow, { whileHidden: true })];
}

/** @typedef {{count: number, latest: TracedRequest[]}} Tally */

class Trace {
  /** @type {Map<string, Map<string, Tally>>} by user, and then by sort */
  users = new Map();
  /** @type {WeakMap<TracedRequest, HTMLElement>} */
  rows = new WeakMap();
  missed = 0;
  own = 0;
  openings = 0;
  paused = false;

  notes = h("div", { class: "stack" });
  totals = h("div", { class: "scroller card" });
  caption = h("h2");
  list = h("ol", { class: "card rows requests", "aria-label": "Requests" });
  footnote = h("p", { class: "faint" });
  element = h("div", { class: "stack" }, this.notes, this.totals, this.caption, this.list, this.footnote);

  /** @param {Context} context */
  constructor(context) {
    this.context = context;
  }

  /** @param {TracedRequest} request */
  add(request) {
    // Any client can claim the console's name, so only this user's reads are left out.
    const isOwn = request.agent === ownAgent && request.user === this.context.server.user && !request.impersonator;
    if (isOwn && ["get", "list", "watch", "history"].includes(request.verb)) {
      this.own++;
      return;
    }
    const name = who({ user: request.user ?? "" });
    const user = this.users.has(name) || this.users.size < mostUsers ? name : "(other users)";
    const tallies = this.users.get(user) ?? new Map();
    this.users.set(user, tallies);
    for (const [sort, { has }] of Object.entries(sorts)) {
      if (has(request)) {
        /** @type {Tally} */
        const tally = tallies.get(sort) ?? { count: 0, latest: [] };
        const others = tally.latest.filter((earlier) => !isSameLoop(earlier, request));
        tallies.set(sort, { count: tally.count + 1, latest: [...others.slice(1 - mostKept), request] });
      }
    }
  }

  /**
   * Changes the address without a new view, which would start the trace again.
   * @param {string} by
   * @param {string} only
   */
  select(by, only) {
    history.replaceState(null, "", addressWith({ by, only }));
    this.draw();
  }

  draw() {
    const { params } = current();
    const by = params.get("by") ?? "";
    const only = Object.keys(sorts).find((sort) => sort === params.get("only")) ?? "all";
    const shown = [...this.users].filter(([user]) => !by || user === by)
      .flatMap(([, tallies]) => tallies.get(only)?.latest ?? [])
      .sort((a, b) => Date.parse(a.time) - Date.parse(b.time)).slice(-mostShown).reverse();
    show(this.notes,
      this.missed > 0 && notice("warn", `The server has left out ${counted(this.missed, "request")}, as the page fell behind.`),
      this.openings > 1 && notice("warn", "The connection was lost for a while. The requests of that time are missing."),
      this.users.size === 0 && state("empty", "No request yet", "Run kubectl or a controller, and its requests appear here."));
    this.totals.hidden = this.caption.hidden = this.users.size === 0;
    show(this.totals, this.totalsView(by, only));
    show(this.caption, `${sorts[only]?.label}${shown.length === 0 ? ": none" : ""}`, by && h("span", { class: "faint" }, " by ", h("bdi", {}, by)));
    this.list.hidden = shown.length === 0;
    arrange(this.list, shown.map((request) => {
      const row = this.rows.get(request) ?? requestView(request);
      this.rows.set(request, row);
      return row;
    }));
    show(this.footnote, this.own > 0 && `Left out: ${counted(this.own, "read")} by the console itself.`);
  }

  /**
   * @param {string} by
   * @param {string} only
   */
  totalsView(by, only) {
    const everyone = [...this.users.values()];
    /**
     * @param {string} user
     * @param {Map<string, Tally>[]} tallies
     */
    const row = (user, tallies) => h("tr", {},
      h("th", { scope: "row" }, user ? [dot(user), h("bdi", {}, user)] : "Everyone"),
      Object.entries(sorts).map(([sort, { label }]) => {
        const count = tallies.reduce((sum, each) => sum + (each.get(sort)?.count ?? 0), 0);
        return h("td", { class: "number" }, button(count.toLocaleString(), () => this.select(user, sort === "all" ? "" : sort), {
          class: `tally ${count > 0 ? sort : "none"}`, "aria-pressed": String(user === by && sort === only),
          "aria-label": `${label}, ${user || "everyone"}: ${count}`, "data-key": `${sort} ${user}`,
        }));
      }));
    return h("table", {},
      h("thead", {}, h("tr", {}, h("th", { scope: "col" }, "User"),
        Object.values(sorts).map(({ label }) => h("th", { scope: "col", class: "number" }, label)))),
      h("tbody", {}, row("", everyone), [...this.users].map(([user, tallies]) => row(user, [tallies]))));
  }
}

/** @param {RequestAction} action */
function targetOf(action) {
  const resource = action.group ? `${action.resource}.${action.group}` : action.resource;
  const path = [action.url ?? resource, action.name, action.subresource].filter(Boolean).join("/");
  return action.namespace ? `${path} in ${action.namespace}` : path;
}

/** @param {number | undefined} nanoseconds */
function milliseconds(nanoseconds = 0) {
  return `${(nanoseconds / 1e6).toFixed(1)} ms`;
}

/** @param {TracedRequest} request */
function requestView(request) {
  const { conflict, missing } = request;
  const remarks = [
    ...(request.webhooks ?? []).map((call) => `The ${call.type} webhook ${call.name}: ${call.outcome}, ${milliseconds(call.nanoseconds)}`),
    request.policy && `Denied by the policy ${request.policy}`,
    missing && `No rule allows ${missing.verb} on ${targetOf(missing)}`,
    conflict && `${who(conflict)}${conflict.manager ? ` (${conflict.manager})` : ""} wrote first: ${conflict.verb} at ${clock(conflict.time)}, revision ${conflict.revision}`,
    !missing && !conflict && request.message,
  ];
  const tone = isDenied(request) || request.code >= 500 ? "bad" : request.code >= 400 ? "warn" : "plain";
  return h("li", {},
    h("div", { class: "line" },
      when(request.time), badge(String(request.code), tone),
      h("span", { class: "person" }, dot(who({ user: request.user ?? "" })), h("bdi", {}, who(request))),
      h("span", { class: "what" }, `${request.verb} `, h("code", {}, targetOf(request))),
      request.dryRun && badge("dry run", "plain"),
      request.unchanged && badge("changed nothing", "plain"),
      request.hotLoop ? badge(`hot loop × ${request.hotLoop}`, "warn") : null,
      h("span", { class: "tool faint" }, request.agent, request.source === "client" ? ` · ${milliseconds(request.nanoseconds)}` : " · one step")),
    remarks.map((remark) => remark && h("p", { class: "remark" }, remark)));
}
