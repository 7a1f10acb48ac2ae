// The control that moves every view to an earlier moment, and the banner that says so.

import { addressWith, go } from "../address.js";
import { asFailure, call } from "../api.js";
import { button, h, show } from "../dom.js";
import { fullTime, sentence } from "../format.js";
import { notice } from "./states.js";

const ages = { "1m": "1 minute", "10m": "10 minutes", "1h": "1 hour", "6h": "6 hours" };

/** @param {Context} context */
export function momentControl(context) {
  const panel = h("div", { id: "moment", class: "panel card stack", popover: "auto" });
  const opener = h("button", { type: "button", popovertarget: "moment", "data-key": "moment", class: context.at && "past" },
    h("span", { class: "faint" }, "Time "), context.at ? `Revision ${context.at}` : "Now");
  panel.addEventListener("toggle", () => panel.querySelector("input")?.focus());
  if (context.server.isCoracle) {
    show(panel, chooser(context));
  } else {
    show(panel, h("p", {}, "The past needs Coracle. This server keeps no history."));
  }
  return [opener, panel];
}

/** @param {Context} context */
function chooser(context) {
  const trouble = h("div");
  /**
   * The address gets a revision, as an age would move on between two views.
   * @param {string} moment
   */
  const visit = async (moment) => {
    try {
      /** @type {Point} */
      const point = await call("moment", { at: moment }, context.signal);
      go(addressWith({ at: point.revision, page: "" }));
    } catch (error) {
      show(trouble, notice("bad", sentence(asFailure(error).message)));
    }
  };
  const input = h("input", { name: "moment", required: true, autocomplete: "off", placeholder: "2h, 14:30 or 1042" });
  const submit = (/** @type {Event} */ event) => {
    event.preventDefault();
    void visit(momentOf(input.value));
  };
  return [
    h("p", {}, "Show every view as it was."),
    h("div", { class: "actions" }, Object.entries(ages).map(([age, label]) => button(`${label} ago`, () => void visit(age)))),
    h("form", { class: "filters", submit },
      h("label", { class: "field wide" }, h("span", {}, "An age, a time or a revision"), input),
      h("button", { type: "submit", class: "primary" }, "Go")),
    trouble,
  ];
}

/**
 * Gives a time without a zone the browser's, and one without a day today's. The server would take it for UTC.
 * @param {string} typed
 */
export function momentOf(typed) {
  const text = typed.trim();
  const local = /^(?:(\d{4})-(\d\d)-(\d\d))?[T ]?(?:(\d\d?):(\d\d)(?::(\d\d))?)?$/.exec(text);
  if (!local || !text) {
    return text;
  }
  const [year, month, day, hours, minutes, seconds] = local.slice(1);
  const two = (/** @type {string | number} */ number = 0) => String(number).padStart(2, "0");
  const today = new Date();
  const date = new Date(`${year ?? today.getFullYear()}-${two(month ?? today.getMonth() + 1)}-${two(day ?? today.getDate())}` +
    `T${two(hours)}:${two(minutes)}:${two(seconds)}`);
  return Number.isNaN(date.getTime()) ? text : date.toISOString();
}

/** @param {Context} context */
export function pastBanner(context) {
  if (!context.at) {
    return null;
  }
  const details = h("span");
  /** @param {Point} point */
  const describe = (point) => show(details,
    point.time && `, of ${fullTime(point.time)}`,
    point.unavailable?.length ? `. No longer kept from then: ${point.unavailable.join(", ")}` : null);
  // If the moment cannot be read, the view says why.
  /** @type {Promise<Point>} */ (call("moment", { at: context.at }, context.signal)).then(describe, () => {});
  return h("div", { class: "past-banner", role: "status" },
    h("p", {}, h("strong", {}, "The past, read-only. "), `Revision ${context.at}`, details, "."),
    h("a", { class: "button", href: addressWith({ at: "", page: "" }) }, "Return to now"));
}
