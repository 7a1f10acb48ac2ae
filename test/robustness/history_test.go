package robustness

import (
	"fmt"
	"sort"
	"time"

	"k8s.io/apimachinery/pkg/watch"
)

// keys is how many objects the clients compete for.
const keys = 5

// cell is one state of an object. The zero cell stands for none.
type cell struct {
	revision int64
	// value tells which request wrote it: no two write the same.
	value int64
	// marked is a label, for selectors.
	marked bool
}

type contents [keys]cell

type verb string

const (
	create verb = "create"
	update verb = "update" // if the revision is the expected one
	patch  verb = "patch"
	remove verb = "delete" // if the revision is the expected one
	get    verb = "get"
	list   verb = "list" // in one page or several
	listAt verb = "list at"
)

func (v verb) writes() bool { return v == create || v == update || v == patch || v == remove }

type outcome string

const (
	done     outcome = "done"
	conflict outcome = "conflict"
	missing  outcome = "missing"
	// refused is an error that promises that nothing was done.
	refused outcome = "refused"
	unknown outcome = "unknown"
)

// operation is a request and its answer.
type operation struct {
	verb verb
	key  int
	// expect is the revision that a write requires, or that a list asks for.
	expect int64
	// cell is what a write sent or a get found, with the revision of the answer.
	cell cell

	outcome      outcome
	contents     contents
	began, ended time.Duration
	// rank is set by rankWrites.
	rank int
}

// event is a change, or a bookmark. A deleted cell is the last state, with the revision of the delete.
type event struct {
	kind watch.EventType
	key  int
	cell
}

// selector is the query that narrows a watch.
type selector string

const (
	everything selector = ""
	markedOnly selector = "&labelSelector=marked%3Dtrue"
	// markedByQuery selects the same, by the route of queries.
	markedByQuery selector = "&where=object.metadata.labels.marked%3D%3D%22true%22"
	firstOnly     selector = "&fieldSelector=metadata.name%3Dk0"
)

func (s selector) selects(key int, c cell) bool {
	wantsMarked := s == markedOnly || s == markedByQuery
	return c != cell{} && (!wantsMarked || c.marked) && (s != firstOnly || key == 0)
}

// stream is one watch request and what it delivered.
type stream struct {
	selector  selector
	bookmarks bool
	// after is the revision that it asked to start after, or that ended its initial state.
	after int64
	// initial is set if it asked for the current objects first, and got them all.
	initial *contents
	events  []event
}

func (s *stream) position() int64 {
	if len(s.events) == 0 {
		return s.after
	}
	return s.events[len(s.events)-1].revision
}

// history is all that a run has recorded.
type history struct {
	operations []operation
	streams    []*stream
	audits     []audit
	// log is what the store committed.
	log changeLog
	// final is the revision of the run's last write, and reached how far each watcher got.
	final   int64
	reached []int64
	// replicas are the lists with which the replicas answered in the end.
	replicas []operation
}

func (h *history) String() string {
	writes, events := map[outcome]int{}, 0
	for _, op := range h.operations {
		if op.verb.writes() {
			writes[op.outcome]++
		}
	}
	for _, s := range h.streams {
		events += len(s.events)
	}
	return fmt.Sprintf("%d requests; writes: %d acknowledged, %d refused, %d unknown; %d committed; %d events in %d watches; %d audits",
		len(h.operations), writes[done], writes[refused], writes[unknown], len(h.log), events, len(h.streams), len(h.audits))
}

// change is an entry of the log, with the contents on both sides of it.
type change struct {
	event
	before, after contents
}

type changeLog []change

func replay(events []event) (log changeLog) {
	var now contents
	for _, e := range events {
		before := now
		now[e.key] = e.cell
		if e.kind == watch.Deleted {
			now[e.key] = cell{}
		}
		log = append(log, change{e, before, now})
	}
	return log
}

// through counts the changes up to a revision.
func (l changeLog) through(revision int64) int {
	return sort.Search(len(l), func(i int) bool { return l[i].revision > revision })
}

func (l changeLog) at(revision int64) contents {
	if count := l.through(revision); count > 0 {
		return l[count-1].after
	}
	return contents{}
}

// owed returns the events that a watch must send for after < revision <= through.
func (l changeLog) owed(s selector, after, through int64) (events []event) {
	for _, c := range l[l.through(after):l.through(max(after, through))] {
		old := c.before[c.key]
		switch was, is := s.selects(c.key, old), s.selects(c.key, c.after[c.key]); {
		case was && is:
			events = append(events, event{watch.Modified, c.key, c.cell})
		case is:
			events = append(events, event{watch.Added, c.key, c.cell})
		case was:
			old.revision = c.revision
			events = append(events, event{watch.Deleted, c.key, old})
		}
	}
	return events
}
