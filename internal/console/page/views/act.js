// One act of the timeline, which opens to its changes, and each of those to its diff.

import { addressOfObject, addressWith, refOf } from "../address.js";
import { call } from "../api.js";
import { badge, button, h, show } from "../dom.js";
import { counted, fullNameOf, when, who } from "../format.js";
import { revisionDiff } from "../parts/diff.js";
import { dot, operationBadge } from "../parts/labels.js";
import { loaded } from "../parts/states.js";
import { openUndo } from "../parts/undo.js";
import { describeAct, revisionBefore, selectionOf } from "./acts.js";

const changesAtATime = 50;

/**
 * Returns an element, and a function to call when the act may have grown.
 * @param {Context} context
 * @param {import("./acts.js").Act} act
 */
export function actView(context, act) {
  const summary = h("summary", { class: "line" });
  const changes = h("div", { class: "rows" });
  const more = button("", () => {
    room += changesAtATime;
    fill();
  }, { class: "quiet" });
  const details = h("details", { toggle: () => fill() }, summary, h("div", { class: "inset" }, changes, more));
  const undo = !context.at && selectionOf(act) && button("Undo…", () => {
    const selection = selectionOf(act);
    if (selection) {
      openUndo(undoTitle(act), { selection });
    }
  });
  let room = changesAtATime;
  let described = 0;

  const fill = () => {
    if (!details.open) {
      return;
    }
    for (const change of act.changes.slice(changes.childElementCount, room)) {
      changes.append(changeView(context, change, act.changes.length === 1));
    }
    more.hidden = act.changes.length <= room;
    more.textContent = `Show more of the ${counted(act.changes.length, "change")}`;
  };

  /** @param {import("./acts.js").Act} grown */
  const update = (grown) => {
    act = grown;
    if (act.changes.length !== described) {
      described = act.changes.length;
      show(summary, summaryOf(act));
      if (undo) {
        undo.ariaLabel = undoTitle(act);
      }
      fill();
    }
  };
  return { element: h("li", { class: "act" }, details, undo), update };
}

/** @param {import("./acts.js").Act} act */
function undoTitle(act) {
  const { verb, object } = describeAct(act);
  return `Undo: ${who(act.author)} ${verb} ${object}`;
}

/** @param {import("./acts.js").Act} act */
function summaryOf(act) {
  const { verb, object, namespace, rest } = describeAct(act);
  return [
    when(act.first.time),
    h("span", { class: "person" }, dot(act.author.user), h("bdi", {}, who(act.author))),
    h("span", { class: "what" }, `${verb} `, h("strong", {}, h("bdi", {}, object)), rest && ` ${rest}`,
      namespace && h("span", { class: "faint" }, ` in ${namespace}`)),
    act.isTransaction && badge("transaction", "info"),
    act.dependents.size > 0 && badge("cascade", "warn"),
    h("span", { class: "tool faint" }, act.author.manager),
  ];
}

/**
 * @param {Context} context
 * @param {Change} change
 * @param {boolean} open
 */
function changeView(context, change, open) {
  const note = change.terminating && change.operation === "updated" ? "being deleted" : change.fields?.join(", ");
  const details = h("details", { open },
    h("summary", { class: "line" }, operationBadge(change.operation), h("code", {}, fullNameOf(change)), h("span", { class: "faint" }, note)));
  details.addEventListener("toggle", () => details.append(changeBody(context, change)), { once: true });
  return details;
}

/**
 * @param {Context} context
 * @param {Change} change
 */
function changeBody(context, change) {
  /** @param {boolean} reveal */
  const diff = (reveal) => loaded(context.signal, async () => {
    /** @type {RevisionList} */
    const { revisions } = await call("revisions", { ...refOf(change), upTo: change.revision, only: true, reveal }, context.signal);
    const found = revisions.find((each) => each.revision === change.revision);
    return found ? revisionDiff(found) : h("p", { class: "faint" }, "History no longer has this state.");
  });
  const place = h("div", {}, diff(false));
  let revealed = false;
  const reveal = button("Show values", () => {
    revealed = !revealed;
    reveal.textContent = revealed ? "Mask values" : "Show values";
    show(place, diff(revealed));
  }, { class: "quiet" });
  return h("div", { class: "inset stack" }, place,
    h("p", { class: "links" },
      h("span", { class: "faint" }, `Revision ${change.revision}`),
      h("a", { href: addressOfObject(change, { tab: change.operation === "deleted" && "revisions" }) }, "Open the object"),
      h("a", { href: addressWith({ at: revisionBefore(change) }) }, "See all as it was just before"),
      change.resource === "secrets" && reveal));
}
