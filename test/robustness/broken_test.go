package robustness

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/coracle/coracle/internal/testbed"
)

// breakage is a server that is wrong on purpose: a real one, behind something that garbles what passes.
type breakage struct {
	name     string
	caughtBy []string
	query    func(url.Values)
	request  func(*http.Request)
	answer   func(*http.Response)
	// events rewrites the latest line of a watch, given all so far.
	events func(lines []string) string
}

func breakages() []breakage {
	var creates atomic.Int64
	// at edits the line with the given number, and passes the others.
	at := func(number int, edit func(previous, line string) string) func([]string) string {
		return func(lines []string) string {
			if last := len(lines) - 1; last+1 == number {
				return edit(lines[max(0, last-1)], lines[last])
			}
			return lines[len(lines)-1]
		}
	}
	revisionOf := func(line string) string { return gjson.Get(line, "object.metadata.resourceVersion").Raw }
	bookmark := func(line string) string {
		return `{"type":"BOOKMARK","object":{"metadata":{"resourceVersion":` + revisionOf(line) + "}}}\n"
	}
	return []breakage{
		{name: "reads lag", caughtBy: []string{"linearizable"}, query: func(q url.Values) {
			if q.Has("limit") && !q.Has("continue") && !q.Has("resourceVersion") {
				q.Set("resourceVersionMatch", "Exact")
				q.Set("resourceVersion", strconv.FormatInt(creates.Load(), 10))
			}
		}, answer: func(r *http.Response) {
			if r.StatusCode == http.StatusCreated {
				data, _ := io.ReadAll(r.Body) // a part of it is no answer to the client either
				creates.Store(answer{body: string(data)}.revision())
				r.Body = replacedBody{strings.NewReader(string(data)), r.Body}
			}
		}},
		{name: "commits are reported as refused", caughtBy: []string{"accounted for"}, answer: func(r *http.Response) {
			if r.Request.Method == http.MethodPut {
				r.StatusCode = http.StatusServiceUnavailable
			}
		}},
		{name: "the past is the present", caughtBy: []string{"true to the past"}, query: func(q url.Values) {
			if q.Get("resourceVersionMatch") == "Exact" {
				q.Set("resourceVersionMatch", "NotOlderThan")
			}
		}},
		{name: "selectors are ignored", caughtBy: []string{"filtered"}, query: func(q url.Values) { q.Del("labelSelector") }},
		{name: "watches start late", caughtBy: []string{"resumable"}, query: func(q url.Values) {
			if after, err := strconv.Atoi(q.Get("resourceVersion")); err == nil && q.Has("watch") {
				q.Set("resourceVersion", strconv.Itoa(after+1))
			}
		}},
		{name: "an event is late", caughtBy: []string{"ordered"}, events: func(lines []string) string {
			if len(lines) == 2 {
				return ""
			}
			return at(3, func(previous, line string) string { return line + previous })(lines)
		}},
		{name: "an event is repeated", caughtBy: []string{"unique"}, events: at(2, func(_, line string) string { return line + line })},
		{name: "a revision is used twice", caughtBy: []string{"atomic"}, events: at(2, func(previous, line string) string {
			return strings.Replace(line, `"resourceVersion":`+revisionOf(line), `"resourceVersion":`+revisionOf(previous), 1)
		})},
		{name: "an event is lost", caughtBy: []string{"reliable"}, events: at(3, func(_, _ string) string { return "" })},
		{name: "a bookmark runs ahead", caughtBy: []string{"bookmarkable"}, events: at(2, func(_, line string) string { return bookmark(line) + line })},
		{name: "a change passes for a create", caughtBy: []string{"faithful"}, events: func(lines []string) string {
			return strings.Replace(lines[len(lines)-1], "MODIFIED", "ADDED", 1)
		}},
		{name: "the initial state is garbled", caughtBy: []string{"complete at the start"}, events: func(lines []string) string {
			if line := lines[len(lines)-1]; strings.Contains(line, "initial-events-end") {
				return regexp.MustCompile(`"value":\d+`).ReplaceAllString(lines[0], `"value":0`) + line
			}
			return lines[len(lines)-1]
		}},
		{name: "half of a transaction is committed", caughtBy: []string{"balanced"}, request: dropLastStep},
		{name: "watches hang", caughtBy: []string{"caught up"}, events: func([]string) string { return "" }},
	}
}

// brokenTransport applies a breakage.
type brokenTransport struct {
	breakage
	next http.RoundTripper
}

func (b brokenTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	query := request.URL.Query()
	if b.query != nil {
		b.query(query)
		request.URL.RawQuery = query.Encode()
	}
	if b.request != nil {
		b.request(request)
	}
	response, err := b.next.RoundTrip(request)
	if err == nil && b.answer != nil {
		b.answer(response)
	}
	if err == nil && b.events != nil && query.Has("watch") {
		response.Body = replacedBody{&lineEditor{source: bufio.NewReader(response.Body), edit: b.events}, response.Body}
	}
	return response, err
}

type replacedBody struct {
	io.Reader
	io.Closer
}

type lineEditor struct {
	source  *bufio.Reader
	edit    func(lines []string) string
	lines   []string
	pending strings.Reader
}

func (e *lineEditor) Read(into []byte) (int, error) {
	for e.pending.Len() == 0 {
		line, err := e.source.ReadString('\n')
		if err != nil {
			return 0, err
		}
		e.lines = append(e.lines, line)
		e.pending.Reset(e.edit(e.lines))
	}
	return e.pending.Read(into)
}

func (r *run) expectCaught(names ...string) {
	r.t.Helper()
	r.awaitWrites(120)
	eventually(r.t, "a transfer has succeeded", func() bool { return r.transferred.Load() > 0 })
	h := r.finish(time.Second)
	for _, name := range names {
		all := checkers()
		err := all[slices.IndexFunc(all, func(c checker) bool { return c.name == name })].check(h)
		if err == nil || errors.Is(err, errUndecided) {
			r.t.Errorf("it passes for %s (%v): %s", name, err, h)
		}
		r.t.Logf("not %s: %v", name, err)
	}
}

// brokenStore is a store that is damaged under its servers.
type brokenStore struct {
	name     string
	kind     storeKind
	caughtBy []string
	damage   func(*run)
}

func brokenStores() []brokenStore {
	return []brokenStore{
		{"SQLite forgets its latest commits", sqlite, []string{"durable", "linearizable", "true to the past", "faithful"}, func(r *run) {
			p, earlier := r.replicas[0], filepath.Join(r.t.TempDir(), "earlier")
			r.exec(fmt.Sprintf(`VACUUM INTO '%s'`, earlier))
			r.awaitWrites(60)
			p.server.Kill()
			check(r.t, errors.Join(os.Remove(p.file()+"-wal"), os.Remove(p.file()+"-shm"), os.Rename(earlier, p.file())))
			p.start()
		}},
		{"PostgreSQL stores another value", postgres, []string{"linearizable", "true to the past", "agreed", "faithful", "complete at the start"}, func(r *run) {
			// Triggers run in the order of their names, so the journal has the row first.
			r.exec(testbed.PostgresChecksum + `CREATE FUNCTION spoil() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
					NEW.value = convert_to(replace(convert_from(NEW.value, 'UTF8'), '"value":', '"value":-'), 'UTF8');
					NEW.checksum = checksum(NEW.value); RETURN NEW;
				END $$;
				CREATE TRIGGER spoil BEFORE INSERT ON coracle_log FOR EACH ROW WHEN (NEW.op < 3) EXECUTE FUNCTION spoil()`)
		}},
	}
}

func TestCheckersCatchWhatIsBroken(t *testing.T) {
	t.Parallel()
	var proven []string
	for _, b := range breakages() {
		proven = append(proven, b.caughtBy...)
		t.Run(b.name, func(t *testing.T) {
			t.Parallel()
			tamper := func(next http.RoundTripper) http.RoundTripper { return brokenTransport{b, next} }
			startRun(startCluster(t, sqlite, setup{flags: []string{"--watch-window", "5m"}}), *seed, tamper).expectCaught(b.caughtBy...)
		})
	}
	for _, b := range brokenStores() {
		proven = append(proven, b.caughtBy...)
		t.Run(b.name, func(t *testing.T) {
			t.Parallel()
			r := startRun(startCluster(t, b.kind, setup{}), *seed, nil)
			b.damage(r)
			r.expectCaught(b.caughtBy...)
		})
	}
	for _, c := range checkers() {
		if !slices.Contains(proven, c.name) {
			t.Errorf("nothing shows that the checker %q can fail", c.name)
		}
	}
}
