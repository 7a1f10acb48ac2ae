// Groups changes into acts: one transaction, one apply, or one delete with all that it took along.

import { refOf } from "../address.js";
import { counted, nameOf } from "../format.js";

/** The longest pause within one apply, as the server's undo takes it. */
const longestPause = 5000;

/**
 * @typedef {object} Act
 * @property {Change} first
 * @property {Change} last
 * @property {Author} author
 * @property {boolean} isTransaction
 * @property {Change[]} changes oldest first
 * @property {Map<string, Change>} direct the first change to each object that the author named
 * @property {Set<string>} dependents the UIDs of the objects that followed from a delete
 */

/**
 * Returns who is behind a change. For a cascade, that is who began it.
 * @param {Change} change
 * @returns {Author}
 */
export function authorOf(change) {
  return change.begunBy ?? change;
}

/**
 * @param {Change[]} changes oldest first
 * @returns {Act[]} the latest first
 */
export function groupIntoActs(changes) {
  /** @type {Act[]} */
  const acts = [];
  /** @type {Map<string, Act>} the acts that a later change may join */
  const open = new Map();
  // Every write is a transaction, but only one of several changes is worth the name.
  const transactions = Map.groupBy(changes, (change) => change.transaction ?? change.revision);
  for (const change of changes) {
    const isTransaction = !change.begunBy && (transactions.get(change.transaction ?? 0)?.length ?? 0) > 1;
    const author = authorOf(change);
    const deletion = change.deletion && `deletion ${change.deletion}`;
    const session = sessionOf(change);
    const series = isTransaction ? `transaction ${change.transaction}` : session + toolOf(author);
    let act = deletion ? open.get(deletion) : undefined;
    if (!act) {
      act = open.get(series);
      if (!act || !(isTransaction || session || continues(act, change))) {
        act = { first: change, last: change, author, isTransaction, changes: [], direct: new Map(), dependents: new Set() };
        acts.push(act);
        open.set(series, act);
      }
    }
    if (deletion) {
      open.set(deletion, act);
    }
    add(act, change);
  }
  return acts.reverse();
}

/**
 * Returns what all changes by one run of kubectl share: the first half of an ID that is a UUID of version 8.
 * @param {Change} change
 */
function sessionOf(change) {
  return /^[0-9a-f]{8}-[0-9a-f]{4}-8[0-9a-f]{3}(?=-)/.exec(change.auditID ?? "")?.[0] ?? "";
}

/** @param {Author} author */
function toolOf(author) {
  return JSON.stringify([author.user, author.impersonator, author.manager]);
}

/**
 * A person who changes an object again has begun another act. A controller does so all the time.
 * @param {Act} act
 * @param {Change} change
 */
function continues(act, change) {
  const isRepeat = act.direct.has(change.uid) && !change.user.startsWith("system:");
  const isSameSort = Boolean(act.first.deletion) === Boolean(change.deletion);
  return isSameSort && !isRepeat && Date.parse(change.time) - Date.parse(act.last.time) <= longestPause;
}

/**
 * @param {Act} act
 * @param {Change} change
 */
function add(act, change) {
  act.changes.push(change);
  act.last = change;
  if (act.direct.has(change.uid)) {
    return;
  }
  if (change.begunBy) {
    act.dependents.add(change.uid);
  } else {
    act.direct.set(change.uid, change);
  }
}

/**
 * Says what an act did, as a verb and its object.
 * @param {Act} act
 */
export function describeAct(act) {
  const direct = [...act.direct.values()];
  const verbs = new Set(direct.map((change) => (change.deletion ? "deleted" : change.operation)));
  const cause = act.first.begunBy?.object;
  const only = direct.length === 1 ? direct[0] : direct.length === 0 ? cause : undefined;
  return {
    verb: verbs.size > 1 ? "changed" : ([...verbs][0] ?? "deleted"),
    object: only ? nameOf(only) : direct.length > 0 ? counted(direct.length, "object") : "an owner",
    namespace: only?.namespace,
    rest: act.dependents.size > 0 ? `and ${counted(act.dependents.size, "dependent")}` : "",
  };
}

/**
 * Returns the changes that take an act back, or null if it is the server's own, or the caller may not read what began it.
 * @param {Act} act
 * @returns {ChangeSelection | null}
 */
export function selectionOf(act) {
  const { first, last } = act;
  if (["system:apiserver", "system:simulation"].includes(act.author.user)) {
    return null;
  }
  if (act.isTransaction) {
    return { transaction: first.revision };
  }
  const objects = [...act.direct.values(), ...(first.begunBy?.object ? [first.begunBy.object] : [])];
  if (objects.length === 0) {
    return null;
  }
  return {
    since: String((first.begunBy ?? first).revision - 1),
    until: String(last.revision),
    by: act.author.user,
    objects: objects.map(refOf),
    status: act.changes.every((change) => change.statusOnly),
  };
}
