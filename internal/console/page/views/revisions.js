// An object's revisions, each with its diff, and the way back to any of them.

import { addressWith, refresh } from "../address.js";
import { call } from "../api.js";
import { button, h } from "../dom.js";
import { nameOf, when, who } from "../format.js";
import { revisionDiff } from "../parts/diff.js";
import { dot, operationBadge } from "../parts/labels.js";
import { loaded, needsCoracle } from "../parts/states.js";
import { openUndo } from "../parts/undo.js";

/**
 * @param {Context} context
 * @param {Ref} ref
 * @param {boolean} reveal
 */
export function revisionsView(context, ref, reveal) {
  if (!context.server.isCoracle) {
    return needsCoracle("Revisions need", context);
  }
  /**
   * @param {string} upTo
   * @param {boolean} isFirst
   * @returns {HTMLElement}
   */
  const page = (upTo, isFirst) => loaded(context.signal, async () => {
    /** @type {RevisionList} */
    const { revisions, more } = await call("revisions", { ...ref, upTo, reveal }, context.signal);
    const earlier = button("Earlier revisions", () => earlier.replaceWith(page(String((revisions.at(-1)?.revision ?? 0) - 1), false)));
    const undo = () => openUndo(`Undo the last change to ${nameOf(ref)}`, { object: ref }, refresh);
    return [
      isFirst && !context.at && h("div", { class: "actions" }, button("Undo the last change…", undo)),
      h("ol", { class: "card rows" }, revisions.map((revision, i) => revisionView(context, ref, revision, isFirst && i === 0))),
      more && earlier,
    ];
  });
  return page(context.at, true);
}

/**
 * @param {Context} context
 * @param {Ref} ref
 * @param {Revision} revision
 * @param {boolean} isLatest
 */
function revisionView(context, ref, revision, isLatest) {
  const number = String(revision.revision);
  const goBack = () => openUndo(`Take ${nameOf(ref)} back to revision ${number}`, { object: ref, to: number }, refresh);
  const hasState = revision.operation !== "deleted" && !revision.damaged;
  return h("li", {}, h("details", { open: isLatest },
    h("summary", { class: "line" },
      when(revision.time), operationBadge(revision.operation),
      h("span", { class: "person" }, dot(revision.user), h("bdi", {}, who(revision))),
      h("span", { class: "faint" }, revision.manager),
      h("span", { class: "tool faint" }, `Revision ${number}`)),
    h("div", { class: "inset stack" }, revisionDiff(revision),
      hasState && h("p", { class: "links" },
        h("a", { href: addressWith({ at: number, tab: "yaml" }) }, "See it as it was"),
        !context.at && !isLatest && button("Go back to this…", goBack, { class: "quiet" })))));
}
