// One object, in tabs.

import { addressOf, current, namedRef, refresh } from "../address.js";
import { call } from "../api.js";
import { badge, button, h, table } from "../dom.js";
import { fullNameOf, when } from "../format.js";
import { heading, tabs } from "../parts/controls.js";
import { healthBadge } from "../parts/labels.js";
import { loaded, notice, state } from "../parts/states.js";
import { editorView, hasDraft } from "./editor.js";
import { revisionsView } from "./revisions.js";
import { yamlView } from "./yaml.js";

/** The Secret whose values were asked for. It is not in the address, so that no link shows them. */
let revealed = "";

/** @param {Context} context */
export function objectView(context) {
  const ref = namedRef(context);
  const key = fullNameOf(ref);
  const reveal = revealed === key;
  // To leave the object masks it again.
  context.signal.addEventListener("abort", () => {
    const { view, params } = current();
    if (view !== "object" || Object.entries(ref).some(([name, value]) => (params.get(name) ?? "") !== value)) {
      revealed = "";
    }
  });
  const toggle = () => {
    revealed = reveal ? "" : key;
    refresh();
  };
  const graph = ref.resource === "namespaces" ? addressOf("graph", { ns: ref.name }) : addressOf("graph", ref);
  return [
    heading(ref.name, [h("a", { href: addressOf("table", { resource: ref.resource }) }, ref.resource), ref.namespace && ` in ${ref.namespace}`],
      ref.resource === "secrets" && button(reveal ? "Mask values" : "Show values", toggle, { "data-key": "reveal" }),
      h("a", { class: "button", href: graph }, "Owner graph"),
      button("Refresh", refresh, { "data-key": "refresh" })),
    tabs(context, "tab", { overview: "Overview", yaml: "YAML and fields", revisions: "Revisions", edit: "Edit" }),
    tabView(context, ref, reveal),
  ];
}

/**
 * @param {Context} context
 * @param {Ref} ref
 * @param {boolean} reveal
 */
function tabView(context, ref, reveal) {
  const { signal, at } = context;
  /** @returns {Promise<ShownObject>} */
  const read = () => call("object", { ...ref, at, reveal }, signal);
  switch (context.param("tab")) {
    case "yaml":
      return loaded(signal, async () => yamlView(context, await read()));
    case "revisions":
      return revisionsView(context, ref, reveal);
    case "edit":
      if (at) {
        return state("readonly", "The past is read-only", "Return to now to edit this object.");
      }
      if (ref.resource === "secrets" && !reveal) {
        return state("masked", "The values are masked", "Show them to edit this Secret.");
      }
      // A draft opens even if its object has gone, or the server has.
      return loaded(signal, async () => editorView(context, ref, hasDraft(ref) ? null : await read()));
    default:
      return loaded(signal, async () => overview(context, await read()));
  }
}

/**
 * @param {Context} context
 * @param {ShownObject} object
 */
function overview(context, object) {
  const { node, kind } = object;
  const lines = (/** @type {string[] | undefined} */ texts) => texts?.map((text) => h("div", {}, h("code", {}, text)));
  /** @type {[string, import("../dom.js").Child | import("../dom.js").Child[]][]} */
  const facts = [
    ["Kind", `${kind.kind}, ${kind.group ? `${kind.group}/` : ""}${kind.version}`],
    ["State", (node.health || node.reason) && [healthBadge(node.health), ` ${node.reason ?? ""}`]],
    ["Created", when(object.created)],
    ["Revision", object.revision],
    ["UID", h("code", {}, node.uid)],
    ["Owners", lines(node.owners?.map((owner) => `${owner.kind} ${owner.name}`))],
    ["Finalizers", lines(node.finalizers)],
    ["Protection", node.protected && "It cannot be deleted"],
  ];
  return [
    node.health === "terminating" && node.finalizers && notice("warn", "Its deletion waits for: ", h("code", {}, node.finalizers.join(", "))),
    h("dl", { class: "facts card" }, facts.flatMap(([name, value]) => (value ? [h("dt", {}, name), h("dd", {}, value)] : []))),
    h("h2", {}, "Conditions"),
    conditionsView(object.conditions),
    h("h2", {}, "Events"),
    context.at ? h("p", { class: "faint" }, "Events keep no history.") : eventsView(context, node),
  ];
}

/** @param {Condition[]} conditions */
function conditionsView(conditions) {
  if (conditions.length === 0) {
    return h("p", { class: "faint" }, "It has none.");
  }
  return table(["Type", "Status", "Reason", "Message", "Since"], conditions.map((each) =>
    [each.type, badge(each.status, each.status === "True" ? "info" : "plain"), each.reason, each.message, when(each.since)]));
}

/**
 * @param {Context} context
 * @param {GraphNode} node
 */
function eventsView(context, node) {
  return loaded(context.signal, async () => {
    /** @type {EventList} */
    const { events, more } = await call("events", { namespace: node.namespace, uid: node.uid }, context.signal);
    if (events.length === 0) {
      return h("p", { class: "faint" }, "It has none.");
    }
    return [
      table(["Time", "Reason", "Message", "From", "Count"], events.map((each) =>
        [when(each.time), badge(each.reason, each.type === "Warning" ? "warn" : "plain"), each.message, each.source, String(each.count)])),
      more && h("p", { class: "faint" }, "The server has more."),
    ];
  });
}
