// What a view shows in place of content: loading, empty, denied, disconnected and failed.

import { refresh } from "../address.js";
import { asFailure, consoleIsGone } from "../api.js";
import { button, h, show } from "../dom.js";
import { sentence } from "../format.js";

const retryPause = 1000;

/** @type {Record<FailureKind, string>} */
const titles = {
  denied: "You may not see this",
  unauthorized: "The server has refused your credentials",
  unreachable: "Disconnected",
  unsupported: "Not on this server",
  missing: "Not found",
  expired: "No longer kept",
  conflict: "It has changed meanwhile",
  invalid: "That was refused",
  other: "That has failed",
};

/**
 * @param {string} name
 * @param {string} title
 * @param {...import("../dom.js").Child} rest
 */
export function state(name, title, ...rest) {
  return h("div", { class: `state card ${name}`, "data-state": name, role: "status" },
    h("h2", {}, title),
    rest.map((part) => (typeof part === "string" ? h("p", {}, part) : part)));
}

export function loading() {
  return h("div", { class: "state loading", "data-state": "loading", role: "status" }, h("span", { class: "spinner" }), "Loading…");
}

/**
 * @param {string} what the feature, with its verb
 * @param {Context} context
 */
export function needsCoracle(what, context) {
  return state("unsupported", `${what} Coracle`,
    `This server is Kubernetes ${context.server.version}. Objects and the owner graph work on it.`);
}

/** @param {unknown} error */
export function failed(error) {
  const failure = asFailure(error);
  const next = failure.kind === "unreachable" ? "Trying again…" : button("Try again", refresh);
  return state(failure.kind, titles[failure.kind], h("p", { class: "message" }, sentence(failure.message)), next);
}

/**
 * @param {"info" | "warn" | "bad" | "good"} tone
 * @param {...import("../dom.js").Child} content
 */
export function notice(tone, ...content) {
  return h("div", { class: `notice ${tone}`, role: tone === "bad" ? "alert" : "status" }, content);
}

/**
 * Returns a place that shows what make returns, or why it could not. After an outage it asks again.
 * @param {AbortSignal} signal
 * @param {() => Promise<import("../dom.js").Child | import("../dom.js").Child[]>} make
 */
export function loaded(signal, make) {
  const place = h("div", { class: "stack" }, loading());
  void (async () => {
    while (!signal.aborted) {
      try {
        show(place, await make());
        return;
      } catch (error) {
        if (signal.aborted) {
          return;
        }
        show(place, failed(error));
        if (asFailure(error).kind !== "unreachable") {
          return;
        }
      }
      await pause(retryPause);
    }
  })();
  return place;
}

/**
 * Runs a view that follows a stream. During an outage it keeps what it has, dimmed, and starts again.
 * @param {AbortSignal} signal
 * @param {HTMLElement} content is hidden until follow calls connected
 * @param {(signal: AbortSignal, connected: () => void) => Promise<"complete" | void>} follow its signal ends when it returns
 * @param {{whileHidden?: boolean}} [options]
 */
export function live(signal, content, follow, options = {}) {
  const status = h("div", {}, loading());
  content.hidden = true;
  const connected = () => {
    show(status);
    content.hidden = false;
    content.classList.remove("stale");
  };
  void (async () => {
    while (!signal.aborted) {
      // Its end stops the attempt's timers, which would otherwise call connected after a failure.
      const ended = new AbortController();
      const lasting = AbortSignal.any([signal, ended.signal]);
      const attempt = options.whileHidden ? lasting : await whileVisible(lasting);
      try {
        if ((await follow(attempt, connected)) === "complete") {
          return;
        }
        throw consoleIsGone();
      } catch (error) {
        if (attempt.aborted) {
          continue;
        }
        const failure = asFailure(error);
        const isOutage = failure.kind === "unreachable";
        content.hidden ||= !isOutage;
        content.classList.add("stale");
        show(status, content.hidden ? failed(failure) : disconnected(failure.message));
        if (!isOutage) {
          return;
        }
      } finally {
        ended.abort();
      }
      await pause(retryPause);
    }
  })();
  return h("div", { class: "stack" }, status, content);
}

/** @param {string} message */
function disconnected(message) {
  const made = notice("warn", h("strong", {}, "Disconnected. "), "This is the last state that was seen. Trying again… ",
    h("span", { class: "faint" }, message));
  made.dataset["state"] = "unreachable";
  return made;
}

/**
 * Waits for the tab to show, and returns a signal that also ends when it is hidden again. A browser opens six
 * connections to one host, so the streams of hidden tabs would leave none for the others.
 * @param {AbortSignal} signal
 */
async function whileVisible(signal) {
  while (document.hidden) {
    await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true, signal }));
  }
  const hidden = new AbortController();
  document.addEventListener("visibilitychange", () => hidden.abort(), { once: true, signal });
  return AbortSignal.any([signal, hidden.signal]);
}

/** @param {number} milliseconds */
function pause(milliseconds) {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}
