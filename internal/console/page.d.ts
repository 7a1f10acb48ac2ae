// The answers of the console's routes. Each has a Go type of the same name, in this package or in history or trace.

type FailureKind =
  | "denied" | "unauthorized" | "unreachable" | "unsupported" | "missing" | "expired" | "conflict" | "invalid" | "other";
interface FailureBody { kind: FailureKind; message: string }

interface ServerInfo {
  host: string; version: string; isCoracle: boolean; user: string; namespace: string; showNamespace: boolean;
}
interface Point { revision: number; time?: string; unavailable?: string[] }
interface Kind { resource: string; kind: string; group: string; version: string; namespaced: boolean }
interface Count { resource: string; count: number; atLeast?: boolean; failure?: FailureBody }
interface Ref { resource: string; namespace?: string; name: string }

interface Column { name: string; description: string; sortBy?: string; wide?: boolean }
interface Row { namespace?: string; name: string; cells: string[]; terminating?: boolean }
interface QueryPlan { method: "scan" | "index" | "tally"; index?: string; reason?: string; examined: number }
interface TablePage { kind: Kind; columns: Column[]; rows: Row[]; continue?: string; plan?: QueryPlan }

type Health = "ready" | "waiting" | "failed" | "terminating";
interface Owner { uid: string; group: string; kind: string; name: string; blocks?: boolean }
interface GraphNode extends Ref {
  uid: string; kind: string; owners?: Owner[]; health?: Health; reason?: string; finalizers?: string[]; protected?: boolean;
}
type Gap = FailureKind | "many" | "still";
interface GraphUpdate { changed: GraphNode[]; removed: string[]; kinds?: Kind[]; gaps: Record<string, Gap> }

interface Condition { type: string; status: string; reason: string; message: string; since: string }
interface Manager { name: string; operation: string; subresource?: string; time?: string }
interface Field { line: number; parent: number; name: string; isElement?: boolean; managers?: number[] }
interface ShownObject {
  kind: Kind; node: GraphNode; created: string; revision: string; conditions: Condition[];
  yaml: string; fields: Field[]; managers: Manager[]; masked?: boolean;
}
interface FieldSchema {
  type: string; description: string; required?: boolean; default?: string; values?: string[]; members?: string[];
}
interface ObjectEvent { type: string; reason: string; message: string; source: string; count: number; time: string }
interface EventList { events: ObjectEvent[]; more?: boolean }

interface Diff { lines: { change: "kept" | "removed" | "added" | "gap"; text: string }[]; more?: number }
interface EditResult { diff: Diff; conflicts?: string[]; live?: string }

type Operation = "created" | "updated" | "deleted";
interface Author { user: string; impersonator?: string; manager?: string; auditID?: string }
interface Cause extends Author { object?: Ref; revision: number; time: string }
interface Revision extends Author {
  revision: number; time: string; operation: Operation; damaged?: boolean; diff: Diff; whole?: boolean;
}
interface RevisionList { revisions: Revision[]; more?: boolean }
interface Change extends Ref, Author {
  uid: string; revision: number; time: string; operation: Operation; transaction?: number;
  deletion?: string; begunBy?: Cause; terminating?: boolean; statusOnly?: boolean; fields?: string[];
}
interface Feed {
  changes: Change[]; continue?: string; revision: number; folded?: number;
  restricted?: boolean; incomplete?: boolean; reachesBack?: string; thinned?: boolean;
}

interface ChangeSelection {
  since?: string; until?: string; by?: string; manager?: string; objects?: Ref[]; transaction?: number; status?: boolean;
}
interface UndoRequest { object?: Ref; to?: string; selection?: ChangeSelection; stepwise?: boolean }
interface PlannedStep extends Ref { action: string; fields?: string[]; diff?: Diff }
interface UndoPlan {
  steps: PlannedStep[]; tally: Record<string, Record<string, number>>; stepCount: number;
  conflicts?: (Ref & { reason: string; change?: Cause })[]; conflictCount: number; unchanged: number;
  atomic: boolean; restricted: boolean; isTransaction: boolean;
  dependents?: Ref[]; dependentCount?: number; warnings?: string[]; confirmation: { one?: object; bulk?: object };
}
interface TakenStep extends Ref { action: string; notes?: string[]; error?: string }
interface UndoProgress { step?: TakenStep; done?: boolean }

interface RequestAction {
  verb: string; group?: string; resource?: string; subresource?: string; namespace?: string; name?: string; url?: string;
}
interface TracedRequest extends RequestAction {
  id: string; time: string; nanoseconds?: number; source: "client" | "step" | "background";
  user?: string; impersonator?: string; agent?: string; dryRun?: boolean; code: number; message?: string;
  unchanged?: boolean; hotLoop?: number; missing?: RequestAction; policy?: string;
  webhooks?: { name: string; type: string; outcome: string; nanoseconds: number }[];
  conflict?: Author & { time: string; verb: string; revision: number };
}
type TraceEvent = TracedRequest | { id?: undefined; missed?: number };

/** What a view is given. It lives until the address changes. */
interface Context {
  server: ServerInfo;
  /** The parameters of the address, with "" for those that it lacks. */
  param: (name: string) => string;
  /** The namespace to show, or "" for all. */
  namespace: string;
  /** The revision to show, or "" for the present. */
  at: string;
  signal: AbortSignal;
}
