// The owner graph of one object or of a namespace, live.

import { addressOf, addressOfObject, namedRef, refOf } from "../address.js";
import { stream } from "../api.js";
import { h, paced, show } from "../dom.js";
import { counted, fullNameOf } from "../format.js";
import { checkFilter, filters, heading, textFilter } from "../parts/controls.js";
import { healthBadge } from "../parts/labels.js";
import { live, notice, state } from "../parts/states.js";
import { Families, reach } from "./family.js";
import { forest } from "./tree.js";

const mostListed = 10;

/** @type {Partial<Record<Gap, string>>} */
const gapReasons = { denied: "You may not list", many: "It has only some of the", still: "You may not watch, so it has no changes to" };

/** @param {Context} context */
export function graphView(context) {
  const root = context.param("name") ? namedRef(context) : null;
  const within = root ? root.namespace : context.namespace;
  const graph = new Graph(context, root, new Families(within));
  const subject = root ? fullNameOf(root) : within ? `the namespace ${within}` : "all namespaces";
  return [
    heading("Owner graph", `Owners and dependents of ${subject}.`,
      root && h("a", { class: "button", href: addressOf("graph", { ns: within || "*" }) }, within ? "The whole namespace" : "All objects")),
    !root && filters(
      textFilter(context, "find", "Family with", { placeholder: "A name or a kind", class: "wide" }),
      checkFilter(context, "alone", "Objects without a family too")),
    live(context.signal, graph.element, async (signal, connected) => {
      const families = new Families(within);
      const draw = () => {
        graph.families = families;
        graph.draw();
        connected();
      };
      // The past is one update, after which no timer runs.
      const redraw = context.at ? draw : paced(draw, signal);
      for await (const update of /** @type {AsyncGenerator<GraphUpdate>} */ (stream("graph", { ...root, within, at: context.at }, signal))) {
        families.apply(update);
        redraw();
      }
      return context.at ? "complete" : undefined;
    }),
  ];
}

class Graph {
  /** @type {Map<string, number>} */
  unfolded = new Map();
  /** @type {Ref | null} */
  chosen;

  notes = h("div");
  trees = h("div", { class: "trees scroller" });
  aside = h("aside", { class: "inspector card stack" });
  element = h("div", { class: "stack" }, h("div", { class: "split" }, this.trees, this.aside), this.notes);

  /**
   * @param {Context} context
   * @param {Ref | null} root
   * @param {Families} families
   */
  constructor(context, root, families) {
    this.context = context;
    this.root = root;
    this.chosen = root;
    this.families = families;
  }

  draw() {
    const { families } = this;
    const chosen = this.chosen ? families.find(this.chosen) : undefined;
    const cascade = chosen && families.cascadeOf(chosen);
    const root = this.root && families.find(this.root);
    const tops = families.topsOf(this.root ? (root ? [root] : []) : this.matches());
    /** @type {import("./tree.js").Drawing} */
    const drawing = {
      families, chosen, unfolded: this.unfolded,
      path: reach([chosen, root].flatMap((node) => node || []), (node) => families.ownersOf(node)),
      taken: cascade && cascade.refusals.length === 0 ? cascade.taken : new Set(),
      redraw: () => this.draw(),
      choose: (node) => {
        this.chosen = node === chosen ? null : node;
        this.draw();
      },
    };
    show(this.trees, tops.length > 0 ? forest(drawing, tops) : this.emptyView());
    show(this.aside, chosen && cascade ? inspector(families, chosen, cascade) : summary(families));
    const wasOpen = Boolean(this.notes.querySelector("details")?.open);
    show(this.notes, gapsView(families.gaps, wasOpen));
  }

  matches() {
    const wanted = this.context.param("find").toLowerCase();
    /** @param {GraphNode} node */
    const isShown = (node) => {
      if (wanted) {
        return `${node.kind} ${node.name}`.toLowerCase().includes(wanted);
      }
      return this.context.param("alone") || node.owners || node.health === "terminating";
    };
    return [...this.families.nodes.values()].filter(isShown);
  }

  emptyView() {
    if (this.root) {
      const isDenied = this.families.gaps[this.root.resource] === "denied";
      return isDenied
        ? state("denied", "You may not see this", `The graph needs the right to list ${this.root.resource}.`)
        : state("missing", "There is no such object", !this.context.at && "It appears here if it is created.");
    }
    if (this.context.param("find")) {
      return state("empty", "No object matches");
    }
    return state("empty", "No object here has an owner", `The graph has read ${counted(this.families.nodes.size, "object")}.`);
  }
}

/** @param {Families} families */
function summary(families) {
  const nodes = [...families.nodes.values()];
  const held = nodes.filter((node) => node.health === "terminating" && node.finalizers);
  const refusals = families.refusalsOf({ resource: "namespaces", name: families.within }, nodes);
  const byHealth = [...Map.groupBy(nodes, (node) => node.health)];
  return [
    h("h2", {}, counted(nodes.length, "object")),
    h("p", { class: "actions" }, byHealth.map(([health, members]) => health && h("span", {}, `${members.length} `, healthBadge(health)))),
    held.length > 0 && [h("h3", {}, "Deletions that wait"), listOf(held, (node) => node.finalizers?.join(", "))],
    families.within && (refusals.length > 0
      ? [h("h3", {}, "A delete of the namespace would be refused"), listOf(refusals, (each) => each.why)]
      : [h("h3", {}, "A delete of the namespace would take"), tallyOf(nodes), caveat(families)]),
    h("p", { class: "faint" }, "Choose an object to see what its delete would take."),
  ].flat();
}

/**
 * @param {Families} families
 * @param {GraphNode} node
 * @param {ReturnType<Families["cascadeOf"]>} cascade
 */
function inspector(families, node, cascade) {
  const holders = node.health === "terminating" ? families.holdersOf(node) : [];
  const absent = (node.owners ?? []).filter((owner) => !families.nodes.has(owner.uid));
  return [
    h("div", {}, h("p", { class: "faint" }, node.kind), h("h2", {}, h("bdi", {}, node.name))),
    (node.health || node.reason) && h("p", {}, healthBadge(node.health), ` ${node.reason ?? ""}`),
    h("p", { class: "links" },
      h("a", { href: addressOfObject(node), "data-key": "open" }, "Open the object"),
      h("a", { href: addressOf("graph", refOf(node)), "data-key": "family" }, "Only its family")),
    holders.length > 0 && notice("warn", h("strong", {}, "Its deletion is held up by"), listOf(holders, (each) => each.finalizers?.join(", "))),
    absent.length > 0 && [h("h3", {}, "Owners outside the graph"), h("ul", { class: "notes" }, absent.map((owner) => absentOwner(families, owner)))],
    cascade.refusals.length > 0
      ? notice("info", h("strong", {}, "A delete would be refused"), listOf(cascade.refusals, (each) => each.why))
      : [h("h3", {}, "A delete would take with it"), tallyOf([...cascade.taken])],
    cascade.refusals.length === 0 && cascade.spared.size > 0 && [
      h("h3", {}, "It would leave"),
      listOf([...cascade.spared.keys()], (each) => cascade.spared.get(each)),
    ],
    cascade.refusals.length === 0 && caveat(families),
  ].flat();
}

/** @param {Families} families */
function caveat(families) {
  const isPartial = Object.values(families.gaps).some((gap) => gap !== "still");
  return isPartial && h("p", { class: "faint" }, "It may take more: the graph lacks some kinds.");
}

/**
 * @param {Families} families
 * @param {Owner} owner
 */
function absentOwner(families, owner) {
  const where = families.whereIs(owner);
  const name = `${owner.kind} ${owner.name}`;
  const address = addressOf("graph", { resource: families.kindOf(owner)?.resource, name: owner.name });
  return h("li", {}, where === "cluster-wide" ? h("a", { href: address, "data-key": `owner ${owner.uid}` }, name) : name, h("span", { class: "faint" }, `: ${where}`));
}

/** @param {GraphNode[]} nodes */
function tallyOf(nodes) {
  if (nodes.length === 0) {
    return h("p", { class: "faint" }, "Nothing else.");
  }
  return h("ul", { class: "notes" }, [...Map.groupBy(nodes, (node) => node.kind)].map(([kind, members]) =>
    h("li", {}, `${members.length.toLocaleString()} × ${kind}`)));
}

/**
 * @template {{kind: string, name: string}} T
 * @param {T[]} nodes
 * @param {(node: T) => string | undefined} remark
 */
function listOf(nodes, remark) {
  return h("ul", { class: "notes" },
    nodes.slice(0, mostListed).map((node) => h("li", {}, `${node.kind} `, h("bdi", {}, node.name), ": ", h("code", {}, remark(node)))),
    nodes.length > mostListed && h("li", {}, `and ${(nodes.length - mostListed).toLocaleString()} more`));
}

/**
 * @param {Record<string, Gap>} gaps
 * @param {boolean} open
 */
function gapsView(gaps, open) {
  const all = Object.entries(gaps);
  return all.length > 0 && notice("info", h("details", { open },
    h("summary", { "data-key": "gaps" }, `The graph is not whole for ${counted(all.length, "kind")}.`),
    [...Map.groupBy(all, ([, gap]) => gapReasons[gap] ?? "The server could not list")].map(([reason, entries]) =>
      h("p", {}, `${reason} `, h("code", {}, entries.map(([resource]) => resource).join(", ")), "."))));
}
