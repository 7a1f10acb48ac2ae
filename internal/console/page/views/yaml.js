// An object's YAML, with who owns each field beside it, and the schema's words on the chosen one.

import { call } from "../api.js";
import { badge, h, show } from "../dom.js";
import { when } from "../format.js";
import { dot } from "../parts/labels.js";
import { loaded } from "../parts/states.js";

/**
 * @param {Context} context
 * @param {ShownObject} object
 */
export function yamlView(context, object) {
  // A line that begins an element and its first member stands for the member, which comes later.
  const fieldAt = new Map(object.fields.map((field) => [field.line, field]));
  /** @type {Map<Element, Field>} */
  const choices = new Map();
  const lines = object.yaml.trimEnd().split("\n").map((text, i) => {
    const field = fieldAt.get(i + 1);
    const names = [...new Set(field?.managers?.map((position) => object.managers[position]?.name ?? ""))];
    const line = h("div", { id: `line-${i}`, role: field ? "option" : "none" },
      h("span", { class: "text" }, coloured(text, field)),
      h("span", { class: "owners" }, names.map((name) => h("span", {}, dot(name), h("bdi", {}, name)))));
    if (field) {
      choices.set(line, field);
    }
    return line;
  });
  const code = h("div", { class: "code yaml", tabindex: 0, role: "listbox", "aria-label": "Fields" }, lines);
  const aside = h("aside", { class: "inspector card stack", "aria-live": "polite" });
  const order = [...choices.keys()];
  let chosen = -1;
  let asked = new AbortController();

  /** @param {number} position */
  const choose = (position) => {
    const line = order[position];
    if (!line || position === chosen) {
      return;
    }
    order[chosen]?.removeAttribute("aria-selected");
    chosen = position;
    line.setAttribute("aria-selected", "true");
    line.scrollIntoView({ block: "nearest" });
    code.setAttribute("aria-activedescendant", line.id);
    asked.abort();
    asked = new AbortController();
    show(aside, inspector({ ...context, signal: AbortSignal.any([context.signal, asked.signal]) }, object, choices.get(line)));
  };
  code.addEventListener("click", (event) => {
    const line = event.target instanceof Element && event.target.closest("[role=option]");
    choose(line ? order.indexOf(line) : -1);
  });
  code.addEventListener("keydown", (event) => {
    const to = new Map([["ArrowDown", chosen + 1], ["ArrowUp", chosen - 1], ["Home", 0], ["End", order.length - 1]]).get(event.key);
    if (to !== undefined) {
      event.preventDefault();
      choose(to);
    }
  });
  show(aside, inspector(context, object));
  return h("div", { class: "split" }, code, aside);
}

/**
 * Sets a member's name apart from its value.
 * @param {string} text
 * @param {Field | undefined} field
 */
function coloured(text, field) {
  const end = field && !field.isElement ? text.indexOf(`${field.name}:`) : -1;
  if (!field || end < 0) {
    return [text];
  }
  return [text.slice(0, end), h("span", { class: "key" }, field.name), text.slice(end + field.name.length)];
}

/**
 * Describes a field, or without one the whole object.
 * @param {Context} context
 * @param {ShownObject} object
 * @param {Field} [field]
 */
function inspector(context, object, field) {
  /** @type {Field[]} */
  const steps = [];
  for (let step = field; step; step = object.fields[step.parent]) {
    steps.unshift(step);
  }
  const path = steps.map((step) => (step.isElement ? `[${step.name}]` : `.${step.name}`)).join("");
  const managers = object.managers.filter((_, position) => !field || field.managers?.includes(position));
  return [
    h("h2", {}, field ? h("code", {}, path) : object.kind.kind),
    loaded(context.signal, async () => {
      const params = { resource: object.kind.resource, at: context.at, step: steps.map((step) => step.name) };
      return schemaView(await call("schema", params, context.signal));
    }),
    h("h3", {}, field ? "Owned by" : "Managers"),
    managers.length === 0 && h("p", { class: "faint" }, field ? "No manager owns this field itself." : "It has none."),
    h("ul", { class: "notes" }, managers.map((manager) => h("li", {},
      dot(manager.name), h("bdi", {}, manager.name), " ",
      h("span", { class: "faint" }, manager.operation, manager.subresource && ` of ${manager.subresource}`, manager.time && ", ", manager.time && when(manager.time))))),
    !field && h("p", { class: "faint" }, "Choose a line, with a click or the arrow keys, to read about its field."),
  ];
}

/** @param {FieldSchema} schema */
function schemaView(schema) {
  /**
   * @param {string} label
   * @param {string | undefined} text
   */
  const fact = (label, text) => text && h("p", {}, h("span", { class: "faint" }, `${label}: `), h("code", {}, text));
  return [
    h("p", { class: "actions" }, schema.type && badge(schema.type, "plain"), schema.required && badge("required", "info")),
    h("p", { class: schema.description ? "description" : "faint" }, schema.description || "The schema has no description."),
    fact("Default", schema.default),
    fact("One of", schema.values?.join(", ")),
    fact("Fields", schema.members?.join(", ")),
  ];
}
