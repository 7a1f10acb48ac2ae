// Who owns whom, among the objects that the graph has, and what a delete would take.

/** The server refuses to delete these namespaces. */
const permanentNamespaces = ["default", "kube-public", "kube-system"];

export class Families {
  /** @type {Map<string, GraphNode>} */
  nodes = new Map();
  /** @type {Kind[]} */
  kinds = [];
  /** @type {Record<string, Gap>} */
  gaps = {};
  /** @type {Map<string, GraphNode[]>} by the owner's UID, also of an owner that the graph lacks */
  dependents = new Map();

  /** @param {string} within the namespace that the graph covers, or "" for all, with the cluster-wide objects */
  constructor(within) {
    this.within = within;
  }

  /** @param {GraphUpdate} update */
  apply(update) {
    update.removed.forEach((uid) => this.nodes.delete(uid));
    update.changed.forEach((node) => this.nodes.set(node.uid, node));
    this.kinds = update.kinds ?? this.kinds;
    this.gaps = update.gaps;
    this.dependents = new Map();
    for (const node of this.nodes.values()) {
      for (const uid of new Set(node.owners?.map((owner) => owner.uid))) {
        const siblings = this.dependents.get(uid) ?? [];
        siblings.push(node);
        this.dependents.set(uid, siblings);
      }
    }
  }

  /** @param {Ref} ref */
  find(ref) {
    return [...this.nodes.values()].find((node) =>
      node.name === ref.name && node.resource === ref.resource && (node.namespace ?? "") === (ref.namespace ?? ""));
  }

  /** @param {GraphNode} node */
  dependentsOf(node) {
    return this.dependents.get(node.uid) ?? [];
  }

  /** @param {GraphNode} node */
  ownersOf(node) {
    return (node.owners ?? []).flatMap((owner) => this.nodes.get(owner.uid) ?? []);
  }

  /** @param {Owner} owner */
  kindOf(owner) {
    return this.kinds.find((kind) => kind.group === owner.group && kind.kind === owner.kind);
  }

  /**
   * Tells what is known of an owner that the graph lacks. It has gone only if all of its kind were read.
   * @param {Owner} owner
   * @returns {"gone" | "cluster-wide" | "not visible"}
   */
  whereIs(owner) {
    const kind = this.kindOf(owner);
    if (kind && !kind.namespaced && this.within) {
      return "cluster-wide";
    }
    return kind && !this.gaps[kind.resource] ? "gone" : "not visible";
  }

  /**
   * Returns the objects from which all the given ones descend. One member stands for a cycle of owners.
   * @param {GraphNode[]} nodes
   */
  topsOf(nodes) {
    const ancestors = reach(nodes, (node) => this.ownersOf(node));
    const tops = [...ancestors].filter((node) => this.ownersOf(node).length === 0);
    const reached = reach(tops, (node) => this.dependentsOf(node));
    for (const node of ancestors) {
      if (!reached.has(node)) {
        tops.push(node);
        reach([node], (each) => this.dependentsOf(each)).forEach((each) => reached.add(each));
      }
    }
    return tops;
  }

  /**
   * Returns what a namespace or a CRD holds.
   * @param {GraphNode} node
   */
  contentOf(node) {
    if (node.resource === "namespaces") {
      return [...this.nodes.values()].filter((each) => each.namespace === node.name);
    }
    if (node.resource === "customresourcedefinitions.apiextensions.k8s.io") {
      return [...this.nodes.values()].filter((each) => each.resource === node.name);
    }
    return [];
  }

  /**
   * Returns what would make the server refuse to delete an object.
   * @param {Ref} ref
   * @param {GraphNode[]} members the object and its content, as far as the graph has them
   */
  refusalsOf(ref, members) {
    if (ref.resource === "namespaces" && permanentNamespaces.includes(ref.name)) {
      return [{ kind: "Namespace", name: ref.name, why: "permanent" }];
    }
    return members.filter((each) => each.protected).map(({ kind, name }) => ({ kind, name, why: "protected" }));
  }

  /**
   * Follows a delete as the garbage collector would: a dependent goes once all its owners have.
   * @param {GraphNode} node
   */
  cascadeOf(node) {
    const taken = new Set([node, ...this.contentOf(node)]);
    const refusals = this.refusalsOf(node, [...taken]);
    /** @type {Map<GraphNode, string>} the dependents that stay, with the reason */
    const spared = new Map();
    /**
     * A delete by kubectl takes this finalizer off the object that it names. The collector heeds it.
     * @param {GraphNode} owner
     */
    const orphans = (owner) => owner.finalizers?.includes("orphan") && (owner !== node || owner.health === "terminating");
    /** @param {Owner} owner */
    const goes = (owner) => {
      const found = this.nodes.get(owner.uid);
      return found ? taken.has(found) : this.whereIs(owner) === "gone";
    };
    /** @param {GraphNode} dependent */
    const whyItStays = (dependent) => {
      const owners = this.ownersOf(dependent);
      if (dependent.protected) {
        return "protected";
      }
      if (!dependent.namespace && owners.some((owner) => owner.namespace)) {
        return "cannot have an owner in a namespace";
      }
      if (!dependent.owners?.every(goes)) {
        return "has another owner";
      }
      return owners.every(orphans) ? "is orphaned" : "";
    };
    for (const going of taken) {
      for (const dependent of this.dependentsOf(going)) {
        const why = whyItStays(dependent);
        if (why) {
          spared.set(dependent, why);
        } else {
          taken.add(dependent);
        }
      }
    }
    taken.forEach((each) => spared.delete(each));
    taken.delete(node);
    return { taken, spared, refusals };
  }

  /**
   * Returns the objects, at or below one, whose own finalizers hold up its deletion.
   * An owner waits only in a foreground deletion, and only for the dependents that block it.
   * @param {GraphNode} node
   */
  holdersOf(node) {
    const waitsForOthers = ["foregroundDeletion", "kubernetes", "customresourcecleanup.apiextensions.k8s.io"];
    /** @param {GraphNode} waiter */
    const awaited = (waiter) => (waiter.finalizers?.includes("foregroundDeletion") ? this.dependentsOf(waiter) : [])
      .filter((dependent) => dependent.owners?.some((owner) => owner.uid === waiter.uid && owner.blocks));
    return [...reach([node, ...this.contentOf(node)], awaited)].filter((each) =>
      each.health === "terminating" && each.finalizers?.some((finalizer) => !waitsForOthers.includes(finalizer)));
  }
}

/**
 * Returns some nodes and all that next leads to from them.
 * @param {GraphNode[]} nodes
 * @param {(node: GraphNode) => GraphNode[]} next
 */
export function reach(nodes, next) {
  const found = new Set(nodes);
  for (const node of found) {
    next(node).forEach((each) => found.add(each));
  }
  return found;
}
