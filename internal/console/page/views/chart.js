// Activity over time, as bars that are stacked by person.

import { addressWith } from "../address.js";
import { h, svg } from "../dom.js";
import { clock, counted } from "../format.js";
import { colourOf, dot } from "../parts/labels.js";
import { originOf } from "./acts.js";

const mostBars = 72;
const mostPeople = 8;
const height = 100;
/** The widths that a bar can have, in seconds. */
const widths = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 43200, 86400];

/**
 * @param {Change[]} changes oldest first, and at least one
 * @param {number} end
 */
export function activityChart(changes, end) {
  const start = Math.min(end, Date.parse(changes[0]?.time ?? ""));
  const seconds = (end - start) / 1000 / (mostBars - 1);
  const width = 1000 * (widths.find((each) => each >= seconds) ?? Math.ceil(seconds));
  const last = Math.floor(end / width);
  const first = Math.min(Math.floor(start / width), last - mostBars / 2 + 1);
  /** @type {Map<string, number>[]} */
  const bars = Array.from({ length: last - first + 1 }, () => new Map());
  /** @type {Map<string, number>} */
  const totals = new Map();
  for (const change of changes) {
    const { user } = originOf(change);
    const bar = bars[Math.min(last, Math.floor(Date.parse(change.time) / width)) - first];
    bar?.set(user, (bar.get(user) ?? 0) + 1);
    totals.set(user, (totals.get(user) ?? 0) + 1);
  }
  const people = [...totals].sort((a, b) => b[1] - a[1]);
  const peak = Math.max(...bars.map(sumOf));
  const label = `${counted(changes.length, "change")} from ${clock(start)} to ${clock(end)}`;
  return [
    h("div", { class: "axis faint" }, h("span", {}, label), h("span", {}, `at most ${peak.toLocaleString()} in ${duration(width)}`)),
    svg("svg", { viewBox: `0 0 ${bars.length} ${height}`, preserveAspectRatio: "none", role: "img", "aria-label": label },
      bars.map((bar, i) => bar.size > 0 && barView(bar, i, peak, (first + i) * width, width))),
    h("div", { class: "axis faint" }, [first, (first + last + 1) / 2, last + 1].map((at) => h("span", {}, clock(at * width)))),
    h("ul", { class: "legend", "aria-label": "People" },
      people.slice(0, mostPeople).map(([user, count]) => h("li", {},
        h("a", { href: addressWith({ by: user }), "data-key": `person ${user}` },
          dot(user), h("bdi", {}, user), h("span", { class: "faint" }, count.toLocaleString())))),
      people.length > mostPeople && h("li", { class: "faint" }, `and ${people.length - mostPeople} more`)),
  ];
}

/** @param {Map<string, number>} bar */
function sumOf(bar) {
  return [...bar.values()].reduce((sum, count) => sum + count, 0);
}

/**
 * A bar leads to its span. It takes no stop of the keyboard, for which the filters do the same.
 * @param {Map<string, number>} bar
 * @param {number} position
 * @param {number} peak
 * @param {number} start
 * @param {number} width
 */
function barView(bar, position, peak, start, width) {
  const sum = sumOf(bar);
  const leastHeight = 3;
  const scale = Math.max(leastHeight, (sum / peak) * height) / sum;
  let top = height;
  const span = { since: new Date(start).toISOString(), until: new Date(start + width).toISOString() };
  return svg("a", { href: addressWith(span), tabindex: -1 },
    svg("title", {}, `${clock(start)}: ${counted(sum, "change")}`),
    svg("rect", { class: "target", x: position, y: 0, width: 1, height }),
    [...bar].sort().map(([user, count]) => {
      top -= count * scale;
      return svg("rect", { class: colourOf(user), x: position + 0.1, y: top, width: 0.8, height: count * scale });
    }));
}

/** @param {number} milliseconds */
function duration(milliseconds) {
  const seconds = milliseconds / 1000;
  if (seconds < 60) {
    return counted(seconds, "second");
  }
  return seconds < 3600 ? counted(seconds / 60, "minute") : counted(Math.round(seconds / 3600), "hour");
}
