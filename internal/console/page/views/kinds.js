// The server's kinds, by group, with the number of objects that each has.

import { addressOf, refresh } from "../address.js";
import { call, stream } from "../api.js";
import { button, h, show } from "../dom.js";
import { countText } from "../format.js";
import { checkFilter, filters, heading, textFilter } from "../parts/controls.js";
import { loaded, state } from "../parts/states.js";

/** @param {Context} context */
export function kindsView(context) {
  const { signal, at, namespace } = context;
  return [
    heading("Objects", `The kinds that have objects in ${namespace || "all namespaces"}.`, button("Refresh", refresh, { "data-key": "refresh" })),
    filters(
      textFilter(context, "find", "Kind", { placeholder: "A name or a group", class: "wide" }),
      checkFilter(context, "all", "Empty and unreadable kinds too")),
    loaded(signal, async () => {
      /** @type {Kind[]} */
      const kinds = await call("kinds", { at }, signal);
      /** @type {Map<string, Count>} */
      const counts = new Map();
      for await (const count of /** @type {AsyncGenerator<Count>} */ (stream("counts", { at, namespace }, signal))) {
        counts.set(count.resource, count);
      }
      return kindList(context, kinds, counts);
    }),
  ];
}

/**
 * @param {Context} context
 * @param {Kind[]} kinds
 * @param {Map<string, Count>} counts
 */
function kindList(context, kinds, counts) {
  const wanted = context.param("find").toLowerCase();
  const isUnreadable = (/** @type {Kind} */ kind) => Boolean(counts.get(kind.resource)?.failure);
  const shown = kinds.filter((kind) => {
    if (wanted) {
      return `${kind.kind} ${kind.resource}`.toLowerCase().includes(wanted);
    }
    return context.param("all") || counts.get(kind.resource)?.count;
  });
  const unreadable = wanted || context.param("all") ? 0 : kinds.filter(isUnreadable).length;
  const groups = [...Map.groupBy(shown, (kind) => kind.group)].sort(([a], [b]) => Number(isBuiltIn(a)) - Number(isBuiltIn(b)));
  return [
    shown.length === 0 && state("empty", wanted ? "No kind matches" : "There is no object that you may list"),
    h("div", { class: "kinds" }, groups.map(([group, members]) =>
      h("section", { class: "card" }, h("h2", {}, group || "Core"),
        h("ul", { class: "rows" }, members.map((kind) => kindLine(context, kind, counts.get(kind.resource))))))),
    unreadable > 0 && h("p", { class: "faint" }, `${unreadable} of the ${kinds.length} kinds could not be counted, and are left out.`),
  ];
}

/**
 * Custom resources come first.
 * @param {string} group
 */
function isBuiltIn(group) {
  return !group.includes(".") || group.endsWith(".k8s.io");
}

/**
 * @param {Context} context
 * @param {Kind} kind
 * @param {Count | undefined} count
 */
function kindLine(context, kind, count) {
  const number = h("span", { class: "count" });
  if (count?.failure) {
    number.title = count.failure.message;
    show(number, h("span", { class: "faint" }, count.failure.kind === "denied" ? "no access" : "not known"));
  } else if (count) {
    show(number, countText(count));
  }
  return h("li", {}, h("a", { class: "line", href: addressOf("table", { resource: kind.resource }) },
    h("span", {}, kind.kind),
    context.namespace && !kind.namespaced && h("span", { class: "faint" }, "cluster-wide"),
    number));
}
