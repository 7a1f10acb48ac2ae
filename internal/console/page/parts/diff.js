import { h } from "../dom.js";
import { counted } from "../format.js";

const marks = { kept: " ", removed: "-", added: "+", gap: "⋯" };

/** @param {Diff} diff */
export function diffView(diff) {
  if (diff.lines.length === 0) {
    return h("p", { class: "faint" }, "The content is the same.");
  }
  return h("div", { class: "code diff", tabindex: 0, role: "group", "aria-label": "Difference" },
    diff.lines.map((line) => h("div", { class: line.change }, h("span", { class: "mark" }, marks[line.change]), line.text)),
    diff.more ? h("div", { class: "gap" }, `and ${counted(diff.more, "more line")}`) : null);
}

/** @param {Revision} revision */
export function revisionDiff(revision) {
  if (revision.damaged) {
    return [h("p", { class: "faint" }, "The store has lost this state.")];
  }
  const whole = "The state before this one is not at hand, so this is the whole object.";
  return [revision.whole && h("p", { class: "faint" }, whole), diffView(revision.diff)];
}
