package test

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/coracle/coracle"
)

func TestWatchStartsAndResumes(t *testing.T) {
	onEachServer(t, func(t *testing.T, c *client) {
		widgets := c.widgets()
		first := c.expect(201, "POST", widgets, c.widget("a", "", ""))
		fresh := c.watch(widgets + "?watch=1")
		fresh.expect("ADDED a")
		c.expect(201, "POST", widgets, c.widget("b", "", ""))
		c.expect(200, "PATCH", widgets+"/a", `{}`, mergePatch) // changes nothing, so no event
		changed := c.expect(200, "PATCH", widgets+"/a", `spec: {size: 1}`, mergePatch)
		c.expect(200, "DELETE", widgets+"/a", "")

		for _, events := range []*stream{fresh, c.watch(widgets + "?watch=1&resourceVersion=" + first.version())} {
			equal(t, "revision of the change", events.expect("ADDED b", "MODIFIED a").Get("object.metadata.resourceVersion").Str, changed.version())
			deleted := events.expect("DELETED a")
			equal(t, "last size", deleted.Get("object.spec.size").Int(), 1)
			equal(t, "the delete has a revision of its own", deleted.Get("object.metadata.resourceVersion").Int() > changed.get("metadata.resourceVersion").Int(), true)
		}
		c.watch(strings.Replace(widgets, "/v1/", "/v1/watch/", 1)+"/a?resourceVersion="+first.version()).expect("MODIFIED a", "DELETED a")
	})
}

func TestWatchFollowsSelectors(t *testing.T) {
	onEachServer(t, func(t *testing.T, c *client) {
		widgets := c.widgets()
		from := "?watch=1&resourceVersion=" + c.expect(201, "POST", widgets, c.widget("a", "", "")).version()
		c.expect(200, "PATCH", widgets+"/a", `{metadata: {labels: {in: x}}, spec: {colour: red}}`, mergePatch)
		c.expect(200, "PATCH", widgets+"/a", `spec: {size: 1}`, mergePatch)
		left := c.expect(200, "PATCH", widgets+"/a", `{metadata: {labels: null}, spec: {colour: blue}}`, mergePatch)
		c.expect(200, "DELETE", widgets+"/a", "")
		c.expect(201, "POST", widgets, c.widget("b", `"labels":{"in":"x"}`, `"colour":"red"`))
		for _, selector := range []string{"&labelSelector=in", "&fieldSelector=spec.colour%3Dred"} {
			events := c.watch(widgets + from + selector)
			last := events.expect("ADDED a", "MODIFIED a", "DELETED a").Get("object")
			equal(t, "colour on leaving", last.Get("spec.colour").Str, "red")
			equal(t, "revision on leaving", last.Get("metadata.resourceVersion").Str, left.version())
			events.expect("ADDED b")
		}
	})
}

// A watch that asks for one value is woken only by the changes that touch that value.
func TestOpenWatchesFollowObjectsFromValueToValue(t *testing.T) {
	onEachServer(t, func(_ *testing.T, c *client) {
		widgets, colours := c.widgets(), []string{"red", "blue", ""}
		from := widgets + "?watch=1&resourceVersion=" + c.expect(200, "GET", widgets, "").version()
		watches := map[string][]*stream{}
		for _, colour := range colours {
			watches[colour] = []*stream{c.watch(from + "&labelSelector=colour%3D" + colour), c.watch(from + "&fieldSelector=spec.colour%3D" + colour)}
		}
		expect := func(colour, event string) {
			for _, events := range watches[colour] {
				events.expect(event)
			}
		}
		for _, first := range colours {
			for _, second := range colours {
				c.expect(201, "POST", widgets, c.widget("a", fmt.Sprintf(`"labels":{"colour":%q}`, first), fmt.Sprintf(`"colour":%q`, first)))
				expect(first, "ADDED a")
				c.expect(200, "PATCH", widgets+"/a", fmt.Sprintf(`{metadata: {labels: {colour: %q}}, spec: {colour: %[1]q, size: 1}}`, second), mergePatch)
				if first == second {
					expect(first, "MODIFIED a")
				} else {
					expect(first, "DELETED a")
					expect(second, "ADDED a")
				}
				c.expect(200, "DELETE", widgets+"/a", "")
				expect(second, "DELETED a")
			}
		}
	})
}

func TestWatchSendsInitialEvents(t *testing.T) {
	onEachServer(t, func(t *testing.T, c *client) {
		widgets := c.widgets()
		created := c.expect(201, "POST", widgets, c.widget("a", "", ""))
		const query = "?watch=1&resourceVersionMatch=NotOlderThan&allowWatchBookmarks=true&sendInitialEvents="
		events := c.watch(widgets + query + "true")
		end := events.expect("ADDED a", "BOOKMARK").Get("object")
		equal(t, "kind", end.Get("kind").Str, "Widget")
		equal(t, "annotation", end.Get(`metadata.annotations.k8s\.io/initial-events-end`).Str, "true")
		equal(t, "covers the create", end.Get("metadata.resourceVersion").Int() >= created.get("metadata.resourceVersion").Int(), true)

		onlyNew := c.watch(widgets + "?watch=1&resourceVersionMatch=NotOlderThan&sendInitialEvents=false")
		c.expect(201, "POST", widgets, c.widget("b", "", ""))
		onlyNew.expect("ADDED b")
		equal(t, "from the future", c.watch(widgets+query+"true&resourceVersion=999999999999").expect("ERROR").Get("object.code").Int(), 504)
	})
}

func TestWatchFormatsAndTimeout(t *testing.T) {
	onEachServer(t, func(t *testing.T, c *client) {
		widgets := c.widgets()
		c.expect(201, "POST", widgets, c.widget("a", "", ""))
		c.expect(201, "POST", widgets, c.widget("b", "", ""))
		table := c.watch(widgets+"?watch=1", acceptTable)
		equal(t, "columns of the first event", table.next().Get("object.columnDefinitions.#").Int(), 2)
		equal(t, "columns of the second", table.next().Get("object.columnDefinitions.#").Int(), 0)

		metadata := c.watch(widgets+"?watch=1&timeoutSeconds=1&fieldSelector=metadata.name%3Db", "Accept: application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1")
		equal(t, "kind", metadata.expect("ADDED b").Get("object.kind").Str, "PartialObjectMetadata")
		equal(t, "an event after the timeout", metadata.next().Raw, "")
	})
}

func TestDeletingACRDEndsItsWatchesOnly(t *testing.T) {
	onEachServer(t, func(t *testing.T, c *client) {
		widgets := c.widgets()
		gadgets := strings.NewReplacer("idget", "odget")
		c.awaitServed(c.expect(201, "POST", crdsPath, gadgets.Replace(c.widgetsCRD())).get("@this"))
		c.expect(201, "POST", widgets, c.widget("a", "", ""))
		ending, lasting := c.watch(widgets+"?watch=1"), c.watch(gadgets.Replace(widgets)+"?watch=1")
		ending.expect("ADDED a")

		c.expect(200, "DELETE", crdsPath+"/widgets."+c.group(), "")
		ending.expect("DELETED a")
		equal(t, "an event after the end", ending.next().Raw, "")
		c.expect(201, "POST", gadgets.Replace(widgets), gadgets.Replace(c.widget("b", "", "")))
		lasting.expect("ADDED b")
	})
}

func TestCompactionExpiresWatchesAndPages(t *testing.T) {
	t.Parallel()
	_, c := ownServer(t, coracle.Config{DataDir: t.TempDir(), WatchWindow: 500 * time.Millisecond})
	widgets := c.widgets()
	old := c.expect(201, "POST", widgets, c.widget("a", "", "")).version()
	c.expect(201, "POST", widgets, c.widget("b", "", ""))
	token := c.expect(200, "GET", widgets+"?limit=1", "").get("metadata.continue").Str
	c.expect(201, "POST", widgets, c.widget("c", "", ""))
	quiet := c.watch(widgets + "?watch=1&allowWatchBookmarks=true&labelSelector=none")

	var page answer
	eventually(t, "the page has expired", func() bool {
		page = c.do("GET", widgets+"?continue="+token, "")
		return page.code == 410
	})
	equal(t, "the rest, as it is now", c.expect(200, "GET", widgets+"?continue="+page.get("metadata.continue").Str, "").get("items.#.metadata.name").Raw, `["b","c"]`)
	c.expect(410, "GET", widgets+"?resourceVersionMatch=Exact&resourceVersion="+old, "")
	eventually(t, "the watch has expired", func() bool {
		return c.watch(widgets+"?watch=1&resourceVersion="+old).next().Get("object.[code,reason]").Raw == `[410,"Expired"]`
	})

	// Bookmarks carry a quiet watch past the changes of other kinds.
	other := c.expect(201, "POST", "/api/v1/namespaces", "metadata: {name: other}").get("metadata.resourceVersion").Int()
	eventually(t, "a bookmark has caught up", func() bool { return quiet.expect("BOOKMARK").Get("object.metadata.resourceVersion").Int() >= other })
}

// It runs by itself, as it has to fill fifty clients' buffers.
func TestStalledWatchersCostOnlyThemselves(t *testing.T) {
	const stalled, updates = 50, 60
	_, c := ownServer(t, coracle.Config{WatchWindow: 3 * time.Second})
	widgets := c.widgets()
	from := widgets + "?watch=1&resourceVersion=" + c.expect(201, "POST", widgets, c.widget("a", "", "")).version()
	var unread []*stream
	for range stalled {
		unread = append(unread, c.watch(from))
	}
	reading, note := c.watch(from), strings.Repeat("x", 100<<10)
	for i := range updates {
		c.expect(200, "PATCH", widgets+"/a", fmt.Sprintf(`{"spec":{"size":%d,"note":%q}}`, i, note), mergePatch)
		equal(t, "size", reading.expect("MODIFIED a").Get("object.spec.size").Int(), int64(i))
	}
	eventually(t, "the stalled streams are ended", func() bool {
		return strings.Contains(string(c.do("GET", "/metrics", "").body), "\ncoracle_watches 1\n")
	})
	if _, err := io.ReadAll(unread[0].lines); err == nil {
		t.Error("a stream that was cut off looks complete")
	}
}

func TestConcurrentPatchesAllCount(t *testing.T) {
	onEachServer(t, func(t *testing.T, c *client) {
		const writers = 20
		widgets := c.widgets()
		events := c.watch(widgets + "?watch=1&resourceVersion=" + c.expect(201, "POST", widgets, c.widget("a", "", "")).version())
		var running sync.WaitGroup
		for i := range writers {
			running.Go(func() {
				if got, err := c.try("PATCH", widgets+"/a", fmt.Sprintf(`{"metadata":{"labels":{"l%d":""}}}`, i), mergePatch); got.code != 200 {
					t.Error(got, err)
				}
			})
		}
		running.Wait()
		for i := range writers {
			equal(t, "labels", len(events.expect("MODIFIED a").Get("object.metadata.labels").Map()), i+1)
		}
	})
}
