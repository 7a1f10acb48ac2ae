// The bar at the top: the views, the namespace, the moment, the theme and the caller.

import { addressOf, addressWith, allNamespaces, go } from "../address.js";
import { button, h } from "../dom.js";
import { momentControl } from "./moment.js";

const sections = { timeline: "Timeline", objects: "Objects", graph: "Owner graph", requests: "Requests" };

/**
 * @param {Context} context
 * @param {string} section
 * @param {string[]} namespaces
 */
export function bar(context, section, namespaces) {
  const { user, host, version } = context.server;
  return h("header", { class: "bar" },
    h("a", { class: "brand", href: addressOf("") }, h("img", { src: "icon.svg", alt: "", width: 26, height: 26 }), "Coracle"),
    h("nav", { "aria-label": "Views" }, Object.entries(sections).map(([view, label]) =>
      h("a", { href: addressOf(view), "aria-current": view === section && "page" }, label))),
    h("div", { class: "tools" }, namespaceControl(context, namespaces), momentControl(context), themeControl()),
    h("p", { class: "caller", title: `Kubernetes ${version}` }, h("strong", {}, user), h("span", { class: "faint" }, host)));
}

/**
 * It takes any name, as a caller may have rights in a namespace and none to list them.
 * @param {Context} context
 * @param {string[]} namespaces
 */
function namespaceControl(context, namespaces) {
  const input = h("input", {
    list: "namespaces", value: context.namespace, placeholder: "All namespaces", type: "search",
    "aria-label": "Namespace", "data-key": "ns", autocomplete: "off", spellcheck: "false",
  });
  const choose = (/** @type {Event} */ event) => {
    event.preventDefault();
    if (input.value.trim() !== context.namespace) {
      go(addressWith({ ns: input.value.trim() || allNamespaces, page: "" }));
    }
  };
  input.addEventListener("change", choose);
  input.addEventListener("search", choose);
  return h("form", { submit: choose }, input,
    h("datalist", { id: "namespaces" }, namespaces.map((name) => h("option", { value: name }))));
}

function isDark() {
  const chosen = document.documentElement.dataset["theme"];
  return chosen ? chosen === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
}

export function restoreTheme() {
  try {
    const theme = localStorage.getItem("theme");
    if (theme) {
      document.documentElement.dataset["theme"] = theme;
    }
  } catch {
    // A browser that blocks cookies refuses storage too.
  }
}

/** @param {string} theme */
function chooseTheme(theme) {
  document.documentElement.dataset["theme"] = theme;
  try {
    localStorage.setItem("theme", theme);
  } catch {
    // The choice then lasts as long as the page.
  }
}

function themeControl() {
  const label = () => (isDark() ? "Light" : "Dark");
  const control = button(label(), () => {
    chooseTheme(label().toLowerCase());
    control.textContent = label();
  }, { title: "Change the theme", "data-key": "theme" });
  return control;
}
