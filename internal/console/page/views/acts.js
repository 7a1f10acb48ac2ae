// Groups changes into acts: one transaction, one apply, or one delete with all that it took along.

import { refOf } from "../address.js";
import { counted, fullNameOf, nameOf } from "../format.js";

/** The longest pause within one apply, as the server's undo takes it. */
const longestPause = 5000;

/**
 * @typedef {object} Act
 * @property {Change} first
 * @property {Change | Cause} last the latest of the author's own writes. A cascade can go on long after that
 * @property {Author} author
 * @property {boolean} isTransaction
 * @property {Change[]} changes oldest first
 * @property {Map<string, Change>} direct the first change to each object that the author named
 * @property {Map<number, Ref>} unseen the objects of its deletes that are known only by what followed, by revision
 * @property {Set<string>} dependents the UIDs of the objects that a delete has taken along
 */

/**
 * Returns the write that is behind a change. For a cascade, that is the delete that began it.
 * @param {Change} change
 * @returns {Change | Cause}
 */
export function originOf(change) {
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
  // Every write is a transaction, but only one of several writes by one user is worth the name.
  const transactionOf = (/** @type {Change} */ change) => `transaction ${change.transaction ?? change.revision} ${change.user}`;
  const transactions = Map.groupBy(changes.filter((change) => !change.begunBy), transactionOf);
  for (const change of changes) {
    const isTransaction = !change.begunBy && (transactions.get(transactionOf(change))?.length ?? 0) > 1;
    const author = originOf(change);
    const deletion = change.deletion && `deletion ${change.deletion}`;
    const session = sessionOf(author);
    const series = isTransaction ? transactionOf(change) : session + toolOf(author);
    let act = deletion ? open.get(deletion) : undefined;
    if (!act) {
      act = open.get(series);
      if (!act || !(isTransaction || session || continues(act, change))) {
        act = {
          first: change, last: author, author, isTransaction, changes: [], direct: new Map(), unseen: new Map(), dependents: new Set(),
        };
        acts.push(act);
        open.set(series, act);
      }
      if (change.begunBy?.object) {
        act.unseen.set(change.begunBy.revision, change.begunBy.object);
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
 * @param {Author} author
 */
function sessionOf(author) {
  return /^[0-9a-f]{8}-[0-9a-f]{4}-8[0-9a-f]{3}(?=-)/.exec(author.auditID ?? "")?.[0] ?? "";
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
  const pause = Math.abs(Date.parse(originOf(change).time) - Date.parse(act.last.time));
  return isSameSort && !isRepeat && pause <= longestPause;
}

/**
 * @param {Act} act
 * @param {Change} change
 */
function add(act, change) {
  act.changes.push(change);
  const origin = originOf(change);
  if (origin.revision > act.last.revision) {
    act.last = origin;
  }
  if (act.direct.has(change.uid)) {
    return;
  }
  if (!change.begunBy) {
    act.direct.set(change.uid, change);
    return;
  }
  // A dependent that has only lost its owner reference has not been deleted.
  const goes = change.operation === "deleted" || change.terminating;
  const isOwner = change.begunBy.object && fullNameOf(change.begunBy.object) === fullNameOf(change);
  if (goes && !isOwner) {
    act.dependents.add(change.uid);
  }
}

/**
 * Returns the objects that the author has named.
 * @param {Act} act
 * @returns {Ref[]}
 */
function objectsOf(act) {
  return [...act.direct.values(), ...act.unseen.values()];
}

/**
 * Says what an act did, as a verb and its object.
 * @param {Act} act
 */
export function describeAct(act) {
  const objects = objectsOf(act);
  const verbs = new Set([...act.direct.values()].map((change) => (change.deletion ? "deleted" : change.operation)));
  const only = objects.length === 1 ? objects[0] : undefined;
  return {
    verb: verbs.size > 1 ? "changed" : ([...verbs][0] ?? "deleted"),
    object: only ? nameOf(only) : objects.length > 0 ? counted(objects.length, "object") : "an owner",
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
  const objects = objectsOf(act);
  if (objects.length === 0) {
    return null;
  }
  return {
    since: String(Math.min(...act.changes.map((change) => (change.begunBy ? change.begunBy.revision - 1 : revisionBefore(change))))),
    until: String(last.revision),
    by: act.author.user,
    manager: act.author.manager ?? "",
    objects: objects.map(refOf),
    status: act.changes.some((change) => change.statusOnly && !change.begunBy),
  };
}

/**
 * Returns the last moment that lacks a change. The server takes one inside a transaction for that transaction's end.
 * @param {Change} change
 */
export function revisionBefore(change) {
  return (change.transaction ?? change.revision) - 1;
}
