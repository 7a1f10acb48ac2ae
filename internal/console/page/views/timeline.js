// The timeline: all changes, live, by act and by person.

import { addressOf } from "../address.js";
import { asFailure, call, stream } from "../api.js";
import { arrange, button, h, paced, show } from "../dom.js";
import { counted, fullTime, sentence } from "../format.js";
import { checkFilter, filters, heading, textFilter } from "../parts/controls.js";
import { dot } from "../parts/labels.js";
import { momentOf } from "../parts/moment.js";
import { live, needsCoracle, notice, state } from "../parts/states.js";
import { actView } from "./act.js";
import { groupIntoActs } from "./acts.js";
import { activityChart } from "./chart.js";

const changesAtATime = 2000;
const mostChanges = 20000;
/** A page can be empty though more follow, so the pages of one load are bounded too. */
const pagesAtATime = 20;
const actsAtATime = 100;
const chartTick = 5000;
const filterNames = ["by", "resource", "since", "until"];

/** @param {Context} context */
export function timelineView(context) {
  const title = heading("Timeline", `Who changed what, in ${context.namespace || "all namespaces"}.`);
  if (!context.server.isCoracle) {
    return [title, needsCoracle("The timeline needs", context)];
  }
  const timeline = new Timeline(context);
  return [
    title,
    filters(
      textFilter(context, "by", "Person", { placeholder: "Anyone" }),
      textFilter(context, "resource", "Resource", { placeholder: "deployments.apps" }),
      textFilter(context, "since", "Since", { placeholder: "2h or 14:30", class: "narrow" }),
      textFilter(context, "until", "Until", { placeholder: "Now", class: "narrow", disabled: Boolean(context.at) }),
      checkFilter(context, "status", "Status writes"),
      checkFilter(context, "grouped", "Group by person")),
    live(context.signal, timeline.element, (signal, connected) => timeline.follow(signal, connected)),
  ];
}

class Timeline {
  /** @type {Change[]} oldest first */
  changes = [];
  /** @type {Omit<Feed, "changes">} what the pages so far have said of the whole */
  outline = { revision: 0 };
  /** Set once the oldest changes have made room for new ones. */
  overflowed = false;
  actRoom = actsAtATime;
  /** @type {Map<string, ReturnType<typeof actView>>} */
  actViews = new Map();

  chart = h("section", { class: "chart card", "aria-label": "Activity" });
  notes = h("div", { class: "stack" });
  list = h("ol", { class: "acts card rows", "aria-label": "Acts" });
  footer = h("div", { class: "actions" });
  element = h("div", { class: "stack" }, this.chart, this.notes, this.list, this.footer);

  /** @param {Context} context */
  constructor(context) {
    this.context = context;
    this.until = context.at || momentOf(context.param("until"));
    this.params = {
      namespace: context.namespace, by: context.param("by"), resource: context.param("resource"), status: context.param("status"),
    };
    const ticks = setInterval(() => this.drawChart(), chartTick);
    context.signal.addEventListener("abort", () => clearInterval(ticks));
  }

  /**
   * @param {AbortSignal} signal
   * @param {() => void} connected
   * @returns {Promise<"complete" | void>}
   */
  async follow(signal, connected) {
    const { changes, outline } = await this.readEarlier(signal, { revision: 0 });
    Object.assign(this, { changes, outline, overflowed: false });
    this.draw();
    connected();
    if (this.until) {
      return "complete";
    }
    const redraw = paced(() => this.draw(), signal);
    for await (const page of /** @type {AsyncGenerator<Feed>} */ (stream("changes/follow", { ...this.params, since: outline.revision }, signal))) {
      this.changes.push(...page.changes);
      this.outline.folded = (this.outline.folded ?? 0) + (page.folded ?? 0);
      if (this.changes.length > mostChanges) {
        this.changes.splice(0, this.changes.length - mostChanges);
        this.overflowed = true;
      }
      redraw();
    }
  }

  /**
   * Reads on from where an outline has ended.
   * @param {AbortSignal} signal
   * @param {Omit<Feed, "changes">} outline
   */
  async readEarlier(signal, outline) {
    const span = { since: momentOf(this.context.param("since")), until: this.until };
    /** @type {Change[]} */
    const changes = [];
    for (let pages = 0; pages < pagesAtATime && changes.length < changesAtATime; pages++) {
      const { changes: found, ...page } = /** @type {Feed} */ (await call("changes", { ...this.params, ...span, continue: outline.continue }, signal));
      changes.push(...found);
      outline = {
        ...outline, ...page,
        continue: page.continue ?? "",
        revision: outline.revision || page.revision,
        folded: (outline.folded ?? 0) + (page.folded ?? 0),
      };
      if (!outline.continue) {
        break;
      }
    }
    return { changes: changes.reverse(), outline };
  }

  async showEarlier() {
    const from = this.outline;
    show(this.footer, h("span", { class: "faint" }, "Loading…"));
    try {
      const { changes, outline } = await this.readEarlier(this.context.signal, from);
      // After an outage, the timeline has started again.
      if (this.outline === from) {
        Object.assign(this, { changes: [...changes, ...this.changes], outline, actRoom: this.actRoom + actsAtATime });
      }
      this.draw();
    } catch (error) {
      this.draw();
      this.footer.append(notice("bad", sentence(asFailure(error).message)));
    }
  }

  draw() {
    const acts = groupIntoActs(this.changes);
    this.drawChart();
    this.drawNotes();
    this.drawActs(acts.slice(0, this.actRoom));
    const showMore = () => {
      this.actRoom += actsAtATime;
      this.draw();
    };
    const isFull = this.overflowed || (this.outline.continue && this.changes.length + changesAtATime > mostChanges);
    if (acts.length > this.actRoom) {
      show(this.footer, button(`Show more of the ${counted(acts.length, "act")}`, showMore, { "data-key": "more" }));
    } else if (isFull) {
      show(this.footer, h("span", { class: "faint" }, "The timeline holds no more. For earlier changes, set Until."));
    } else {
      show(this.footer, this.outline.continue && button("Load earlier changes", () => void this.showEarlier(), { "data-key": "more" }));
    }
  }

  drawChart() {
    const latest = Date.parse(this.changes.at(-1)?.time ?? "");
    this.chart.hidden = this.changes.length === 0;
    if (!this.chart.hidden) {
      show(this.chart, activityChart(this.changes, this.until ? latest : Math.max(latest, Date.now())));
    }
  }

  drawNotes() {
    const { incomplete, reachesBack, thinned, restricted, folded } = this.outline;
    const isFiltered = filterNames.some((name) => this.context.param(name));
    const remarks = [
      this.outline.continue && "These are the latest changes; there are earlier ones.",
      restricted && "It has only the changes that you may read.",
      folded && `${counted(folded, "status write")} left out.`,
      thinned && "History is full, and may have dropped writes of the simulation.",
    ].filter(Boolean).join(" ");
    show(this.notes,
      incomplete && reachesBack && notice("warn", `History reaches back only to ${fullTime(reachesBack)}.`),
      this.changes.length === 0 && state("empty", isFiltered ? "No change matches" : "Nothing has changed yet",
        !this.until && "New changes appear here as they are made."),
      (remarks || isFiltered) && h("p", { class: "links faint" }, remarks && h("span", {}, remarks),
        isFiltered && h("a", { href: addressOf("timeline"), "data-key": "clear" }, "Clear the filters")));
  }

  /** @param {import("./acts.js").Act[]} acts */
  drawActs(acts) {
    const before = this.actViews;
    this.actViews = new Map();
    /** @param {import("./acts.js").Act} act */
    const elementOf = (act) => {
      const key = `${act.first.revision} ${act.first.uid}`;
      const view = before.get(key) ?? actView(this.context, act);
      this.actViews.set(key, view);
      view.update(act);
      return view.element;
    };
    const people = Map.groupBy(acts, (act) => act.author.user);
    const grouped = () => [...people].flatMap(([user, own]) => [
      h("li", { class: "group" }, h("h2", {}, dot(user), h("bdi", {}, user)), h("span", { class: "faint" }, counted(own.length, "act"))),
      ...own.map(elementOf),
    ]);
    arrange(this.list, this.context.param("grouped") ? grouped() : acts.map(elementOf));
    this.list.hidden = acts.length === 0;
  }
}
