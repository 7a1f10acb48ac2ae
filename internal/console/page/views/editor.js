// Edits an object's YAML. Saving takes a dry run first, and nothing that the server answers changes the typed text.

import { addressWith, go, refOf, refresh } from "../address.js";
import { asFailure, call } from "../api.js";
import { button, focusKey, h, show } from "../dom.js";
import { fullNameOf, sentence } from "../format.js";
import { diffView } from "../parts/diff.js";
import { loading, notice } from "../parts/states.js";

/** @typedef {{uid: string, base: string, typed: string, seen: string}} Draft */

/**
 * The edits that have not been saved. They outlast a change of view, but are never stored, as they can hold secrets.
 * @type {Map<string, Draft>}
 */
const drafts = new Map();

window.addEventListener("beforeunload", (event) => drafts.size > 0 && event.preventDefault());

/** @param {Ref} ref */
export function hasDraft(ref) {
  return drafts.has(fullNameOf(ref));
}

/**
 * @param {Context} context
 * @param {Ref} ref
 * @param {ShownObject | null} object is null if there is a draft
 */
export function editorView(context, ref, object) {
  const key = fullNameOf(ref);
  const draft = drafts.get(key) ?? { uid: object?.node.uid ?? "", base: object?.yaml ?? "", typed: object?.yaml ?? "", seen: "" };
  const text = h("textarea", { class: "code", "aria-label": "YAML", spellcheck: "false", autocapitalize: "off", wrap: "off" }, draft.typed);
  const outcome = h("div", { class: "stack", "aria-live": "polite" });
  const hint = h("p", { class: "faint" }, "Review asks the server for a dry run, and shows what would change. Nothing is saved before that.");
  let reviewing = new AbortController();

  const forget = () => {
    reviewing.abort();
    show(outcome, hint);
  };

  /** @param {boolean} save */
  const send = async (save) => {
    forget();
    reviewing = new AbortController();
    const signal = AbortSignal.any([context.signal, reviewing.signal]);
    show(outcome, loading());
    text.readOnly = save;
    try {
      /** @type {EditResult} */
      const result = await call("edit", {}, signal, { ref: refOf(ref), ...draft, save, reveal: ref.resource === "secrets" });
      if (result.conflicts) {
        show(outcome, conflictView(result, () => {
          draft.seen = result.live ?? "";
          void send(false);
        }));
      } else if (save) {
        drafts.delete(key);
        go(addressWith({ tab: "yaml" }));
      } else {
        show(outcome, reviewView(result, () => void send(true)));
      }
      focusKey(outcome, "outcome");
    } catch (error) {
      if (!signal.aborted) {
        show(outcome, notice("bad", h("p", { class: "message" }, sentence(asFailure(error).message)), h("p", {}, "Your text is kept.")));
      }
    } finally {
      text.readOnly = false;
    }
  };

  text.addEventListener("input", () => {
    draft.typed = text.value;
    if (draft.typed === draft.base) {
      drafts.delete(key);
    } else {
      drafts.set(key, draft);
    }
    forget();
  });
  text.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && !text.readOnly) {
      void send(false);
    }
  });
  const discard = () => {
    drafts.delete(key);
    refresh();
  };
  forget();
  return h("div", { class: "split even" },
    h("div", { class: "stack" }, text,
      h("div", { class: "actions" },
        button("Review", () => text.readOnly || void send(false), { class: "primary", title: "Ctrl+Enter" }),
        button("Discard my changes", discard))),
    outcome);
}

/**
 * @param {EditResult} result
 * @param {() => void} save
 */
function reviewView(result, save) {
  const changes = result.diff.lines.length > 0;
  return [
    h("h2", { tabindex: -1, "data-key": "outcome" }, changes ? "The dry run has passed" : "This would change nothing"),
    changes && diffView(result.diff),
    changes && h("div", { class: "actions" }, button("Save", save, { class: "primary" })),
  ];
}

/**
 * @param {EditResult} result
 * @param {() => void} accept
 */
function conflictView(result, accept) {
  return [
    h("h2", { tabindex: -1, "data-key": "outcome" }, "Someone else has changed the same fields"),
    notice("warn", "Nothing was saved, and your text is kept. You have both changed ", h("code", {}, result.conflicts?.join(", ")), "."),
    h("h3", {}, "What has changed since you began"),
    diffView(result.diff),
    h("div", { class: "actions" }, button("Use my values for those fields", accept)),
  ];
}
