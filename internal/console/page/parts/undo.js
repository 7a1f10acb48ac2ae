// The dialog of an undo: the server's plan, a confirmation, and then each step's outcome.

import { asFailure, call, consoleIsGone, stream } from "../api.js";
import { badge, button, focusKey, h, show } from "../dom.js";
import { clock, counted, fullNameOf, sentence, who } from "../format.js";
import { diffView } from "./diff.js";
import { loading, notice } from "./states.js";

const mostNotes = 200;

/**
 * @param {string} title
 * @param {UndoRequest} request
 * @param {() => void} [changed] is called when the dialog closes, if an undo was begun
 */
export function openUndo(title, request, changed) {
  const closed = new AbortController();
  const body = h("div", { class: "body stack" });
  const footer = h("footer", { class: "actions" });
  const dialog = h("dialog", { "aria-labelledby": "undo-title" }, h("h2", { id: "undo-title" }, title), body, footer);
  let running = false;
  let begun = false;

  /**
   * @param {string} label
   * @param {...import("../dom.js").Child} others
   */
  const offer = (label, ...others) => {
    show(footer, button(label, () => dialog.close(), { "data-key": "close" }), others);
    focusKey(footer, "close");
  };

  const stepwise = () => button("Plan it step by step", () => void plan({ ...request, stepwise: true }));

  /** @param {UndoRequest} asked */
  const plan = async (asked) => {
    show(body, loading());
    offer("Cancel");
    try {
      /** @type {UndoPlan} */
      const made = await call("undo/plan", {}, closed.signal, asked);
      show(body, planView(made));
      const label = `Undo ${counted(made.stepCount, "change")}`;
      const isHeldBack = made.isTransaction && !asked.stepwise && made.stepCount === 0 && made.conflictCount > 0;
      offer(made.stepCount ? "Cancel" : "Close",
        made.stepCount > 0 && button(label, () => void run(made), { class: "danger" }),
        isHeldBack && stepwise());
    } catch (error) {
      show(body, notice("bad", sentence(asFailure(error).message)));
      offer("Close");
    }
  };

  /** @param {UndoPlan} made */
  const run = async (made) => {
    running = begun = true;
    show(footer);
    const failure = await carryOut(made, body, closed.signal);
    running = false;
    const refusedWhole = made.atomic && (failure?.kind === "invalid" || failure?.kind === "denied");
    offer("Close",
      failure && button("Plan again", () => void plan(request)),
      refusedWhole && stepwise());
  };

  dialog.addEventListener("cancel", (event) => running && event.preventDefault());
  dialog.addEventListener("close", () => {
    // A browser lets a second Escape close the dialog all the same, which would end the undo halfway and unreported.
    if (running) {
      dialog.showModal();
      return;
    }
    closed.abort();
    dialog.remove();
    if (begun) {
      changed?.();
    }
  });
  window.addEventListener("hashchange", () => running || dialog.close(), { signal: closed.signal });
  window.addEventListener("beforeunload", (event) => running && event.preventDefault(), { signal: closed.signal });
  document.body.append(dialog);
  dialog.showModal();
  void plan(request);
}

/**
 * Shows the progress and the outcome, and returns the failure if there is one.
 * @param {UndoPlan} plan
 * @param {HTMLElement} body
 * @param {AbortSignal} signal
 */
async function carryOut(plan, body, signal) {
  const progress = h("progress", { max: plan.stepCount, value: 0, "aria-label": "Steps taken" });
  const notes = h("ul", { class: "notes" });
  show(body, progress, notes);
  let taken = 0;
  try {
    for await (const { step, done } of /** @type {AsyncGenerator<UndoProgress>} */ (stream("undo", {}, signal, plan.confirmation))) {
      if (done) {
        const left = plan.conflictCount > 0 && ` Left alone, with a conflict: ${counted(plan.conflictCount, "object")}.`;
        show(body, notice(left ? "warn" : "good", `Undone: ${counted(taken, "step")}.`, left), notes);
        return null;
      }
      if (step) {
        taken += step.error ? 0 : 1;
        progress.value += 1;
        noteStep(notes, step);
      }
    }
    throw consoleIsGone();
  } catch (error) {
    const failure = asFailure(error);
    const part = taken > 0 && ` Undone in part: ${counted(taken, "step")}.`;
    const doubt = failure.kind === "unreachable" && " The server may have taken steps that it could not report. A new plan shows what is left.";
    show(body, notice("bad", sentence(failure.message).replace(/\.?$/, "."), part, doubt), notes);
    return failure;
  }
}

/**
 * @param {HTMLElement} notes
 * @param {TakenStep} step
 */
function noteStep(notes, step) {
  const texts = [step.action === "keep" && "kept the one that exists", ...(step.notes ?? []), step.error];
  for (const text of texts) {
    if (text && notes.childElementCount < mostNotes) {
      notes.append(h("li", {}, h("code", {}, fullNameOf(step)), ": ", text));
    }
  }
}

/** @param {UndoPlan} plan */
function planView(plan) {
  const tally = Object.entries(plan.tally).flatMap(([action, counts]) => Object.entries(counts).map(([resource, count]) =>
    h("li", {}, actionBadge(action), ` ${counted(count, "object")} of `, h("code", {}, resource))));
  return [
    plan.isTransaction && notice("info", "This plan is for a whole transaction, which can have changes that the view does not show."),
    h("p", {}, introduction(plan)),
    tally.length > 0 && h("ul", { class: "notes" }, tally),
    plan.unchanged > 0 && h("p", { class: "faint" }, `Left alone, with nothing to take back: ${counted(plan.unchanged, "object")}.`),
    plan.restricted && h("p", { class: "faint" }, "Only the changes that you may read are in this plan."),
    ...(plan.warnings ?? []).map((warning) => notice("warn", warning)),
    conflictsView(plan),
    dependentsView(plan),
    plan.steps.length > 0 && h("div", { class: "card rows" }, plan.steps.map((step) => stepView(step, plan.stepCount <= 3))),
    plan.stepCount > plan.steps.length && h("p", { class: "faint" }, `And ${counted(plan.stepCount - plan.steps.length, "more step")}.`),
  ];
}

/** @param {UndoPlan} plan */
function introduction(plan) {
  if (plan.stepCount === 0) {
    return plan.conflictCount > 0 ? "All that is left to undo has a conflict." : "There is nothing to undo.";
  }
  if (plan.atomic) {
    return "This will, in one transaction:";
  }
  return plan.stepCount === 1 ? "This will:" : "This will, in steps that can be resumed:";
}

/** @param {string} action */
function actionBadge(action) {
  return badge(action, action === "delete" ? "bad" : action === "restore" ? "good" : "info");
}

/**
 * @param {PlannedStep} step
 * @param {boolean} open
 */
function stepView(step, open) {
  const line = [actionBadge(step.action), h("code", {}, fullNameOf(step)), h("span", { class: "faint" }, step.fields?.join(", "))];
  if (!step.diff) {
    return h("div", { class: "line" }, line);
  }
  return h("details", { open }, h("summary", { class: "line" }, line), h("div", { class: "inset" }, diffView(step.diff)));
}

/** @param {UndoPlan} plan */
function conflictsView(plan) {
  return plan.conflictCount > 0 && notice("bad",
    h("strong", {}, `Left alone, with a conflict: ${counted(plan.conflictCount, "object")}`),
    h("ul", { class: "notes" }, (plan.conflicts ?? []).map((conflict) =>
      h("li", {}, h("code", {}, fullNameOf(conflict)), `: ${conflict.reason}`,
        conflict.change && `, by ${who(conflict.change)} at ${clock(conflict.change.time)}`))));
}

/** @param {UndoPlan} plan */
function dependentsView(plan) {
  const named = plan.dependents ?? [];
  const count = plan.dependentCount ?? 0;
  return count > 0 && notice("warn",
    h("strong", {}, `${counted(count, "dependent")} will go too`),
    h("ul", { class: "notes" },
      named.map((dependent) => h("li", {}, h("code", {}, fullNameOf(dependent)))),
      count > named.length && h("li", {}, `and ${(count - named.length).toLocaleString()} more`)));
}
