// Words for times, numbers, people and objects.

import { h } from "./dom.js";

const clockFormat = new Intl.DateTimeFormat(undefined, { hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23" });
const fullFormat = new Intl.DateTimeFormat(undefined, {
  year: "numeric", month: "short", day: "numeric",
  hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23", timeZoneName: "short",
});
const dayFormat = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric" });

/**
 * Returns the time of day, and the day too unless it is today.
 * @param {string | number} time
 */
export function clock(time) {
  const date = new Date(time);
  const isToday = date.toDateString() === new Date().toDateString();
  return isToday ? clockFormat.format(date) : `${dayFormat.format(date)}, ${clockFormat.format(date)}`;
}

/** @param {string | number} time */
export function fullTime(time) {
  return fullFormat.format(new Date(time));
}

/**
 * Shows a time. What is not one, as a custom resource can hold, is shown as it is.
 * @param {string} time
 */
export function when(time) {
  if (Number.isNaN(Date.parse(time))) {
    return h("span", {}, time);
  }
  return h("time", { datetime: time, title: fullTime(time) }, clock(time));
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function counted(count, noun) {
  return `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {Count} count */
export function countText(count) {
  return count.count.toLocaleString() + (count.atLeast ? "+" : "");
}

/** @param {{user?: string, impersonator?: string}} author */
export function who(author) {
  const user = author.user || "(unauthenticated)";
  return author.impersonator ? `${author.impersonator} as ${user}` : user;
}

/**
 * Names an object as kubectl does, without its namespace.
 * @param {Ref} ref
 */
export function nameOf(ref) {
  return `${ref.resource}/${ref.name}`;
}

/** @param {Ref} ref */
export function fullNameOf(ref) {
  return ref.namespace ? `${nameOf(ref)} in ${ref.namespace}` : nameOf(ref);
}

/**
 * The server's messages start in lower case.
 * @param {string} message
 */
export function sentence(message) {
  return message.replace(/^(the|this|a|an|it|give|show|history)\b/, (word) => word.charAt(0).toUpperCase() + word.slice(1));
}
