// The address of a view is #/VIEW?PARAMETERS. The parameters ns and at stay when the view changes.

import { encode } from "./api.js";

/** The value of ns for all namespaces. */
export const allNamespaces = "*";

export function current() {
  const [path = "", ...query] = location.hash.split("?");
  return { view: path.replace(/^#\/?/, ""), params: new URLSearchParams(query.join("?")) };
}

/**
 * @param {string} view
 * @param {import("./api.js").Params} [params]
 */
export function addressOf(view, params = {}) {
  const kept = current().params;
  const query = encode({ ns: kept.get("ns") ?? "", at: kept.get("at") ?? "", ...params });
  return query ? `#/${view}?${query}` : `#/${view}`;
}

/**
 * Returns the current address with some parameters changed. An empty value removes one.
 * @param {import("./api.js").Params} changes
 */
export function addressWith(changes) {
  const { view, params } = current();
  return addressOf(view, { ...Object.fromEntries(params), ...changes });
}

/**
 * @param {Ref} ref
 * @param {import("./api.js").Params} [params]
 */
export function addressOfObject(ref, params = {}) {
  return addressOf("object", { ...refOf(ref), ...params });
}

/**
 * Leaves out all but the name of what has more.
 * @param {Ref} ref
 * @returns {{resource: string, namespace: string, name: string}}
 */
export function refOf(ref) {
  return { resource: ref.resource, namespace: ref.namespace ?? "", name: ref.name };
}

/**
 * Returns the object that a view's address names.
 * @param {Context} context
 */
export function namedRef(context) {
  return { resource: context.param("resource"), namespace: context.param("namespace"), name: context.param("name") };
}

/**
 * Goes to an address. If that is the current one, the view is made again.
 * @param {string} address
 */
export function go(address) {
  if (address === location.hash) {
    refresh();
  } else {
    location.hash = address;
  }
}

export function refresh() {
  window.dispatchEvent(new HashChangeEvent("hashchange"));
}
