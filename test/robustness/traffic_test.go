package robustness

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"time"
)

const (
	// requestLimit is when a client gives up on a replica, and goes on to another.
	requestLimit = 500 * time.Millisecond
	// mostDoublings is how often a client doubles that limit while its requests run out of time.
	mostDoublings = 4
	// pace is the least time between the requests of one client. All keep the same beat, so that they collide.
	pace = 15 * time.Millisecond
)

// client makes random requests, each to a random replica.
type client struct {
	*run
	random *rand.Rand
	// seen has the revision at which it last saw each object.
	seen [keys]int64
	// reads and writes have a limit each, as quick reads say nothing of the time that a commit takes.
	reads, writes timeLimit
}

// timeLimit is requestLimit, and grows on a machine so busy that no request would be answered within that.
type timeLimit struct{ doublings int }

func (l *timeLimit) current() time.Duration { return requestLimit << l.doublings }

func (l *timeLimit) adjust(took time.Duration) {
	switch {
	case took >= l.current():
		l.doublings = min(l.doublings+1, mostDoublings)
	case took < l.current()/8:
		l.doublings = max(l.doublings-1, 0)
	}
}

// ask sends a request to a random replica.
func (c *client) ask(ctx context.Context, method, path, body string) answer {
	return c.askAt(ctx, c.endpoint(), method, path, body)
}

// askAt sends a request, and adjusts the client's limit to the time that it took.
func (c *client) askAt(ctx context.Context, at endpoint, method, path, body string) answer {
	limit, began := &c.writes, time.Now()
	if method == http.MethodGet {
		limit = &c.reads
	}
	got := at.do(ctx, limit.current(), method, path, body)
	limit.adjust(time.Since(began))
	return got
}

func (c *client) endpoint() endpoint {
	chosen := *c.replicas[c.random.IntN(len(c.replicas))].endpoint.Load()
	if c.tamper != nil {
		chosen.transport = c.tamper(chosen.transport)
	}
	return chosen
}

func (c *client) nextBeat(ctx context.Context) bool {
	select {
	case <-time.After(pace - c.now()%pace):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

func (c *client) work(ctx context.Context) {
	verbs := []verb{create, create, update, update, patch, patch, patch, remove, get, get, list, listAt}
	for c.nextBeat(ctx) {
		op := operation{verb: verbs[c.random.IntN(len(verbs))], key: c.random.IntN(keys), cell: cell{marked: c.random.IntN(2) == 0}}
		switch op.verb {
		case update, remove:
			c.send(ctx, operation{verb: get, key: op.key})
			op.expect = max(1, c.seen[op.key])
		case listAt:
			// Mostly the recent past, at times the far past or the future.
			op.expect = max(2, c.latest.Load()+[]int64{-1, -3, -10, -30, -100, -300, 3, 1e9}[c.random.IntN(8)])
		}
		c.send(ctx, op)
	}
}

// send makes a request, and records it.
func (c *client) send(ctx context.Context, op operation) operation {
	op.cell.value, op.began = c.values.Add(1), c.now()
	if op.verb == list || op.verb == listAt {
		op.outcome = c.list(ctx, &op)
	} else {
		method, path, body := op.request()
		got := c.ask(ctx, method, path, body)
		op.outcome = outcomeOf(got)
		if op.outcome == done && op.verb != remove {
			op.cell.revision, c.seen[op.key] = got.revision(), got.revision()
		}
		if op.outcome == done && op.verb == get {
			_, op.cell = cellOf(got.get("@this"))
		}
	}
	op.ended = c.now()
	if op.outcome == done && op.verb.writes() && op.verb != remove {
		c.acknowledged.Add(1)
		c.writeLimit.Store(int64(c.writes.current()))
		c.latest.Store(op.cell.revision)
	}
	c.record(func(h *history) { h.operations = append(h.operations, op) })
	return op
}

func (op *operation) request() (method, path, body string) {
	path, condition := cells+"/"+cellName(op.key), ""
	if op.verb == update {
		condition = fmt.Sprintf(`,"resourceVersion":"%d"`, op.expect)
	}
	body = fmt.Sprintf(`{"apiVersion":"%s/v1","kind":"Cell","metadata":{"name":%q,"labels":{"marked":"%t"}%s},"value":%d}`,
		group, cellName(op.key), op.cell.marked, condition, op.cell.value)
	switch op.verb {
	case create:
		return "POST", cells, body
	case update:
		return "PUT", path, body
	case patch:
		return "PATCH", path, body
	case remove:
		return "DELETE", path, fmt.Sprintf(`{"preconditions":{"resourceVersion":"%d"}}`, op.expect)
	default:
		return "GET", path, ""
	}
}

// list asks a different replica for each page, as a load balancer might. One list in three is a sorted query,
// and half of those of the past are read from history.
func (c *client) list(ctx context.Context, op *operation) outcome {
	path := cells + "?"
	if c.random.IntN(3) == 0 {
		path = cellsByValue + "&"
	}
	path = fmt.Sprint(path, "limit=", 2*c.random.IntN(2))
	query := ""
	switch {
	case op.verb == listAt && c.random.IntN(2) == 0:
		path = fmt.Sprint(past, op.expect, path)
	case op.verb == listAt:
		query = fmt.Sprint("&timeout=50ms&resourceVersionMatch=Exact&resourceVersion=", op.expect)
	}
	for {
		got := c.ask(ctx, "GET", path+query, "")
		if got.code != http.StatusOK {
			return outcomeOf(got)
		}
		op.addPage(got)
		token := got.get("metadata.continue").Str
		query = "&continue=" + token
		if token == "" {
			return done
		}
	}
}

func (op *operation) addPage(page answer) {
	if op.cell.revision == 0 {
		op.cell.revision = page.revision()
	}
	for _, item := range page.get("items").Array() {
		key, state := cellOf(item)
		op.contents[key] = state
	}
}

func outcomeOf(got answer) outcome {
	switch {
	case got.code/100 == 2:
		return done
	case got.code == http.StatusConflict:
		return conflict
	case got.code == http.StatusNotFound:
		return missing
	case got.code/100 == 4, got.code == http.StatusServiceUnavailable, got.header.Get("Retry-After") != "", strings.Contains(got.body, "the disk is full"):
		return refused
	default:
		return unknown
	}
}
