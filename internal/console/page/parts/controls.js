// The heading and the filters that views share.

import { addressWith, go } from "../address.js";
import { h } from "../dom.js";

/**
 * @param {string} title
 * @param {import("../dom.js").Child | import("../dom.js").Child[]} subtitle
 * @param {...import("../dom.js").Child} actions
 */
export function heading(title, subtitle, ...actions) {
  document.title = `${title} · Coracle`;
  return h("header", { class: "heading" },
    h("div", {}, h("h1", { tabindex: -1 }, title), h("p", { class: "faint" }, subtitle)),
    h("div", { class: "actions" }, actions));
}

/**
 * Returns a form whose fields are parameters of the address. To submit it starts at the first page.
 * @param {...import("../dom.js").Child} fields
 */
export function filters(...fields) {
  const form = h("form", { class: "filters", role: "search" }, fields,
    h("button", { type: "submit", "data-key": "filter" }, "Filter"));
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    /** @type {Record<string, string>} */
    const changes = { page: "" };
    for (const input of form.querySelectorAll("input")) {
      changes[input.name] = input.type === "checkbox" ? (input.checked ? "true" : "") : input.value.trim();
    }
    go(addressWith(changes));
  });
  return form;
}

/**
 * @param {Context} context
 * @param {string} name
 * @param {string} label
 * @param {import("../dom.js").Attributes} [attributes]
 */
export function textFilter(context, name, label, attributes = {}) {
  const { class: size, ...rest } = attributes;
  return h("label", { class: `field ${size ?? ""}` }, h("span", {}, label),
    h("input", { name, value: context.param(name), "data-key": name, autocomplete: "off", spellcheck: "false", ...rest }));
}

/**
 * @param {Context} context
 * @param {string} name
 * @param {string} label
 */
export function checkFilter(context, name, label) {
  const box = h("input", { type: "checkbox", name, checked: context.param(name) === "true", "data-key": name });
  box.addEventListener("change", () => box.form?.requestSubmit());
  return h("label", { class: "check" }, box, label);
}

/**
 * Returns links to the values of one parameter. The first is the default.
 * @param {Context} context
 * @param {string} name
 * @param {Record<string, string>} labels
 */
export function tabs(context, name, labels) {
  const chosen = context.param(name) || Object.keys(labels)[0];
  return h("nav", { class: "tabs", "aria-label": "Sections" }, Object.entries(labels).map(([value, label]) =>
    h("a", { href: addressWith({ [name]: value }), "aria-current": value === chosen && "page", "data-key": `tab-${value}` }, label)));
}
