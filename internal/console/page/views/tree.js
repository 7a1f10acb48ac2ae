// Draws families as trees, from owners to dependents. Many siblings of one kind fold into one card.

import { addressOf } from "../address.js";
import { badge, button, h } from "../dom.js";
import { healthBadge } from "../parts/labels.js";

const foldAbove = 6;
const unfoldStep = 50;
const mostCards = 600;
const deepest = 24;

/**
 * @typedef {object} Drawing
 * @property {import("./family.js").Families} families
 * @property {Map<string, number>} unfolded how many members each fold has been asked to show
 * @property {Set<GraphNode>} path the objects that never fold: the chosen one and its owners
 * @property {GraphNode | undefined} chosen
 * @property {Set<GraphNode>} taken what a delete of the chosen one would take
 * @property {(node: GraphNode) => void} choose
 * @property {() => void} redraw
 */

/**
 * @param {Drawing} drawing
 * @param {GraphNode[]} tops
 */
export function forest(drawing, tops) {
  /** @type {Set<GraphNode>} an object with two owners has its dependents drawn under the first only */
  const drawn = new Set();
  let cards = 0;

  /**
   * @param {GraphNode} node
   * @param {number} depth
   * @param {string} place
   * @returns {HTMLElement}
   */
  const branch = (node, depth, place) => {
    const dependents = drawn.has(node) ? [] : drawing.families.dependentsOf(node);
    drawn.add(node);
    cards++;
    const below = depth < deepest
      ? siblings(dependents, depth + 1, node.uid)
      : [h("li", {}, h("a", { class: "node", href: addressOf("graph", { resource: node.resource, namespace: node.namespace, name: node.name }) }, "Its dependents"))];
    return h("li", {}, card(drawing, node, place), dependents.length > 0 && h("ul", {}, below));
  };

  /**
   * @param {GraphNode[]} nodes
   * @param {number} depth
   * @param {string} place
   */
  const siblings = (nodes, depth, place) => [...Map.groupBy(nodes, (node) => node.resource)].flatMap(([resource, members]) => {
    const key = `${place} ${resource}`;
    const asked = drawing.unfolded.get(key) ?? 0;
    const isFolded = members.length > foldAbove || cards > mostCards;
    const sorted = members.toSorted((a, b) => rank(drawing, a) - rank(drawing, b) || a.name.localeCompare(b.name, undefined, { numeric: true }));
    const notable = cards > mostCards ? 0 : Math.min(foldAbove / 2, sorted.filter((node) => rank(drawing, node) < calm).length);
    const shown = isFolded ? Math.max(asked, notable, sorted.filter((node) => drawing.path.has(node)).length) : members.length;
    const branches = sorted.slice(0, shown).map((node) => branch(node, depth, place));
    return isFolded ? [...branches, h("li", {}, fold(drawing, key, sorted.slice(shown), asked))] : branches;
  });

  return h("ul", { class: "tree" }, siblings(tops, 0, "top"));
}

const calm = 4;

/**
 * Puts first what a person looks for.
 * @param {Drawing} drawing
 * @param {GraphNode} node
 */
function rank(drawing, node) {
  if (drawing.path.has(node)) {
    return 0;
  }
  return { failed: 1, terminating: 2, waiting: 3, ready: calm }[node.health ?? "ready"];
}

/**
 * @param {Drawing} drawing
 * @param {GraphNode} node
 * @param {string} place
 */
function card(drawing, node, place) {
  const { families } = drawing;
  const owners = node.owners ?? [];
  const isTaken = drawing.taken.has(node);
  return h("button", {
    type: "button", class: `node ${node.health ?? ""} ${isTaken ? "taken" : ""}`, "data-key": `${place} ${node.uid}`,
    "aria-pressed": String(node === drawing.chosen), click: () => drawing.choose(node),
  },
  h("span", { class: "kind" }, node.kind, !families.within && node.namespace && ` in ${node.namespace}`),
  h("bdi", { class: "name" }, node.name),
  h("span", { class: "marks" },
    healthBadge(node.health),
    node.protected && badge("protected", "info"),
    owners.length > 1 && badge(`${owners.length} owners`, "plain"),
    owners.length === 1 && owners[0] && families.ownersOf(node).length === 0 && badge(`owner ${families.whereIs(owners[0])}`, "plain"),
    isTaken && badge("goes too", "bad")),
  node.health === "terminating" && node.finalizers && h("span", { class: "held" }, `held by ${node.finalizers.join(", ")}`));
}

/**
 * @param {Drawing} drawing
 * @param {string} key
 * @param {GraphNode[]} hidden
 * @param {number} asked
 */
function fold(drawing, key, hidden, asked) {
  /** @param {number} count */
  const unfold = (count) => {
    drawing.unfolded.set(key, count);
    drawing.redraw();
  };
  const byHealth = Map.groupBy(hidden, (node) => node.health);
  const taken = hidden.filter((node) => drawing.taken.has(node)).length;
  return h("div", { class: "node fold" },
    hidden[0] && h("span", { class: "name" }, `${hidden.length.toLocaleString()} × ${hidden[0].kind}`),
    h("span", { class: "marks" }, [...byHealth].map(([health, nodes]) => health && h("span", {}, `${nodes.length} `, healthBadge(health))),
      taken > 0 && badge(taken === 1 ? "1 goes too" : `${taken.toLocaleString()} go too`, "bad")),
    h("span", { class: "links" },
      hidden.length > 0 && button("Unfold", () => unfold(asked + unfoldStep), { class: "quiet", "data-key": key }),
      asked > 0 && button("Fold", () => unfold(0), { class: "quiet", "data-key": hidden.length > 0 ? `${key} fold` : key })));
}
