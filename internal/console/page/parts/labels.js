// The badges and colours that views share.

import { badge, h } from "../dom.js";

const colourCount = 8;
/** @type {Map<string, number>} */
const colours = new Map();

/**
 * Returns the class of a name's colour. The first names to be seen get different ones, and keep them.
 * @param {string} name
 */
export function colourOf(name) {
  if (name.startsWith("system:") && !name.startsWith("system:serviceaccount:")) {
    return "colour-system";
  }
  const known = colours.get(name) ?? colours.size % colourCount;
  if (colours.size < 1000) {
    colours.set(name, known);
  }
  return `colour-${known}`;
}

/** @param {string} name */
export function dot(name) {
  return h("span", { class: `dot ${colourOf(name)}`, "aria-hidden": "true" });
}

/** @param {Operation} operation */
export function operationBadge(operation) {
  const tones = /** @type {const} */ ({ created: "good", updated: "info", deleted: "bad" });
  return badge(operation, tones[operation]);
}

/** @param {Health | undefined} health */
export function healthBadge(health) {
  const tones = /** @type {const} */ ({ ready: "good", waiting: "warn", failed: "bad", terminating: "warn" });
  return health && badge(health === "waiting" ? "not ready" : health, tones[health]);
}
