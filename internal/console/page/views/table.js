// One kind's objects, a page at a time. The server filters, sorts and counts.

import { addressOf, addressOfObject, addressWith, refresh } from "../address.js";
import { call } from "../api.js";
import { badge, button, focusKey, h, show } from "../dom.js";
import { counted, countText } from "../format.js";
import { checkFilter, filters, heading, textFilter } from "../parts/controls.js";
import { loaded, state } from "../parts/states.js";

const mostRemembered = 1000;
/** @type {Map<string, string>} the token of the page before each that has been left, as the server pages only forwards */
const earlierPages = new Map();

/** @param {Context} context */
export function tableView(context) {
  const { signal, at, namespace, param } = context;
  const needsCoracle = context.server.isCoracle ? {} : { disabled: true, placeholder: "Needs Coracle" };
  const selection = { at, namespace, resource: param("resource"), where: param("where"), labels: param("labels") };
  const order = { sortBy: param("sortBy"), reverse: param("reverse"), continue: param("page") };
  const total = h("span");
  const focused = document.activeElement?.getAttribute("data-key") ?? "";
  return [
    heading(param("resource"), [h("a", { href: addressOf("objects") }, "Objects"), total], button("Refresh", refresh, { "data-key": "refresh" })),
    filters(
      textFilter(context, "where", "Where (CEL)", { placeholder: "object.spec.replicas > 2", class: "wide mono", ...needsCoracle }),
      textFilter(context, "labels", "Labels", { placeholder: "app=web", class: "mono" }),
      textFilter(context, "sortBy", "Sort by", { placeholder: ".spec.replicas", class: "mono", ...needsCoracle }),
      checkFilter(context, "wide", "All columns")),
    loaded(signal, async () => {
      /** @type {TablePage} */
      const page = await call("table", { ...selection, ...order }, signal);
      // A count can take a scan, or be beyond the server. The page is of use without it.
      /** @type {Promise<Count>} */ (call("count", selection, signal)).then(
        (count) => show(total, ` · ${countText(count)} in ${(page.kind.namespaced && namespace) || "all"}`), () => {});
      // The link that led here, such as Next, is made only now.
      setTimeout(() => document.activeElement === document.body && focusKey(document.body, focused));
      return [page.rows.length > 0 ? rowsView(context, page) : emptyView(context, page), pager(context, page)];
    }),
  ];
}

/**
 * @param {Context} context
 * @param {TablePage} page
 */
function emptyView(context, page) {
  if (context.param("where") || context.param("labels")) {
    return state("empty", `No ${page.kind.kind} matches`, context.param("where") && "An object that lacks a field of the condition does not match.");
  }
  return state("empty", `There is no ${page.kind.kind}`, page.kind.namespaced && context.namespace && `Only the namespace ${context.namespace} is shown.`);
}

/**
 * @param {Context} context
 * @param {TablePage} page
 */
function rowsView(context, page) {
  const withNamespace = page.kind.namespaced && !context.namespace;
  const columns = [...page.columns.entries()].filter(([, column]) => !column.wide || context.param("wide"));
  // The table of Events has its names in a wide column.
  const linked = (columns.find(([, column]) => column.name === "Name") ?? columns[0])?.[0];
  /** @param {Row} row */
  const rowView = (row) => h("tr", {},
    withNamespace && h("td", { class: "faint" }, row.namespace),
    columns.map(([i]) => {
      if (i !== linked) {
        return h("td", {}, row.cells[i]);
      }
      const address = addressOfObject({ resource: page.kind.resource, namespace: row.namespace ?? "", name: row.name });
      return h("th", { scope: "row" }, h("a", { href: address }, row.cells[i] || row.name), row.terminating && badge("terminating", "warn"));
    }));
  return h("div", { class: "scroller card" }, h("table", {},
    h("thead", {}, h("tr", {},
      withNamespace && h("th", { scope: "col" }, "Namespace"),
      columns.map(([, column]) => columnHeading(context, column)))),
    h("tbody", {}, page.rows.map(rowView))));
}

/**
 * @param {Context} context
 * @param {Column} column
 */
function columnHeading(context, column) {
  const attributes = { scope: "col", title: column.description };
  if (!column.sortBy || !context.server.isCoracle) {
    return h("th", attributes, column.name);
  }
  const isSorted = column.sortBy === context.param("sortBy");
  const isReversed = Boolean(context.param("reverse"));
  // An age grows as its time goes back.
  const descends = isReversed !== (column.name === "Age");
  const address = addressWith({ sortBy: column.sortBy, reverse: isSorted && !isReversed, page: "" });
  return h("th", { ...attributes, "aria-sort": isSorted && (descends ? "descending" : "ascending") },
    h("a", { href: address, "data-key": `column ${column.name}` }, column.name));
}

/**
 * @param {Context} context
 * @param {TablePage} page
 */
function pager(context, page) {
  const token = context.param("page");
  if (page.continue) {
    earlierPages.set(page.continue, token);
  }
  if (earlierPages.size > mostRemembered) {
    earlierPages.delete(earlierPages.keys().next().value ?? "");
  }
  /**
   * @param {string} label
   * @param {string | undefined} to
   */
  const link = (label, to) => (to === undefined
    ? h("span", { class: "button", "aria-disabled": "true" }, label)
    : h("a", { class: "button", href: addressWith({ page: to }), "data-key": label }, label));
  return h("div", { class: "pager" },
    h("span", { class: "faint" }, page.plan && describePlan(page.plan)),
    (token || page.continue) && h("nav", { class: "actions", "aria-label": "Pages" },
      link("First", token ? "" : undefined), link("Previous", earlierPages.get(token)), link("Next", page.continue)));
}

/** @param {QueryPlan} plan */
function describePlan(plan) {
  const read = `Read ${counted(plan.examined, "object")}`;
  return plan.method === "index" ? `${read} by the index of ${plan.index}.` : `${read} in a scan${plan.reason ? `: ${plan.reason}` : ""}.`;
}
