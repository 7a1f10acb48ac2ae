package test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/coracle/coracle"
	"github.com/coracle/coracle/history"
	"github.com/coracle/coracle/internal/jsonyaml"
)

const (
	streamedJSON     = "Accept: application/json"
	streamedYAML     = "Accept: application/yaml"
	streamedProtobuf = "Accept: application/vnd.kubernetes.protobuf"
	streamedAsTable  = ";as=Table;g=meta.k8s.io;v=v1"
	streamedAsMeta   = ";as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"
	// So many objects of streamedSize are more than a list keeps in memory, unless they are cached.
	streamedCount, streamedSize = 12, 800_000
)

func withAndWithoutCache(t *testing.T, test func(t *testing.T, server *coracle.Server, c *client)) {
	t.Parallel()
	for name, size := range map[string]int64{"cached": 0, "uncached": noCache} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server, c := ownServer(t, coracle.Config{CacheBytes: size})
			test(t, server, c)
		})
	}
}

// createStreamedMaps creates ConfigMaps that each hold a text, and returns their path and their names.
func (c *client) createStreamedMaps(count int, text string) (path string, names []string) {
	c.createNamespace(c.id)
	path = "/api/v1/namespaces/" + c.id + "/configmaps"
	quoted := must(json.Marshal(text))(c.t)
	for i := range count {
		names = append(names, fmt.Sprintf("m%03d", i))
		const body = `{"metadata":{"name":%q,"labels":{"odd":"%d"}},"data":{"text":%s}}`
		c.expect(201, "POST", path, fmt.Sprintf(body, names[i], i%2, quoted))
	}
	return path, names
}

func streamedNames(got answer, path string) string {
	var names []string
	for _, name := range got.get(path).Array() {
		names = append(names, name.Str)
	}
	return strings.Join(names, " ")
}

func sameStreamedBytes(t *testing.T, what string, got, want []byte) {
	t.Helper()
	at := 0
	for at < min(len(got), len(want)) && got[at] == want[at] {
		at++
	}
	if !bytes.Equal(got, want) {
		t.Errorf("%s differs at byte %d: got %.200q, want %.200q", what, at, got[max(at-50, 0):], want[max(at-50, 0):])
	}
}

func TestStreamedTextIsThatOfTheWholeDocument(t *testing.T) {
	withAndWithoutCache(t, func(t *testing.T, _ *coracle.Server, c *client) {
		// A text that imitates the document, and one that YAML folds, in lists of several batches.
		maps, _ := c.createStreamedMaps(60, strings.Repeat("\nitems: []\n  \"items\": []\n- <a> \"rows\":[", 30)+"\n\n")
		c.awaitServed(c.expect(201, "POST", crdsPath, c.widgetsCRD()).get("@this"))
		widgets := "/apis/" + c.group() + "/v1/namespaces/" + c.id + "/widgets"
		for i := range 60 {
			note := `"note":"` + strings.Repeat("a few words ", 200) + `"`
			c.expect(201, "POST", widgets, c.widget(fmt.Sprint("w", i), "", note))
		}
		queries := []string{"includeObject=Object", "limit=1", "limit=50&includeObject=None", "labelSelector=absent"}
		for _, path := range []string{maps, widgets} {
			for _, query := range queries {
				for _, as := range []string{"", streamedAsTable, streamedAsMeta} {
					url := path + "?" + query
					var compact, pretty, yaml []byte
					eventually(t, "the ages in a Table stand still for four requests", func() bool {
						compact = c.expect(200, "GET", url, "", streamedJSON+as).body
						pretty = c.expect(200, "GET", url+"&pretty=true", "", streamedJSON+as).body
						yaml = c.expect(200, "GET", url, "", streamedYAML+as).body
						return bytes.Equal(compact, c.expect(200, "GET", url, "", streamedJSON+as).body)
					})
					var indented bytes.Buffer
					check(t, json.Indent(&indented, compact, "", "  "))
					sameStreamedBytes(t, "indented "+url+as, pretty, indented.Bytes())
					sameStreamedBytes(t, "YAML of "+url+as, yaml, must(jsonyaml.Convert(compact))(t))
				}
			}
		}
	})
}

func TestStreamedListsLargerThanTheirMemory(t *testing.T) {
	withAndWithoutCache(t, func(t *testing.T, _ *coracle.Server, c *client) {
		text := strings.Repeat("x", streamedSize)
		path, names := c.createStreamedMaps(streamedCount+2, text)
		all, page := strings.Join(names, " "), strings.Join(names[:streamedCount], " ")

		whole := c.expect(200, "GET", path+"?limit=9000000000000", "")
		equal(t, "the list", streamedNames(whole, "items.#.metadata.name"), all)
		equal(t, "its length", whole.header.Get("Content-Length"), fmt.Sprint(len(whole.body)))

		limited := fmt.Sprint(path, "?limit=", streamedCount)
		first := c.expect(200, "GET", limited, "")
		equal(t, "the first page", streamedNames(first, "items.#.metadata.name"), page)
		equal(t, "what remains", first.get("metadata.remainingItemCount").Int(), 2)
		second := c.expect(200, "GET", limited+"&continue="+first.get("metadata.continue").Str, "")
		equal(t, "both pages", page+" "+streamedNames(second, "items.#.metadata.name"), all)

		table := c.expect(200, "GET", path+"?includeObject=Object", "", streamedJSON+streamedAsTable)
		equal(t, "the Table's cells", streamedNames(table, "rows.#.cells.0"), all)
		equal(t, "the Table's objects", streamedNames(table, "rows.#.object.metadata.name"), all)

		var decoded corev1.ConfigMapList
		encoded := c.expect(200, "GET", path, "", streamedProtobuf).body
		check(t, runtime.DecodeInto(protobuf.NewSerializer(scheme.Scheme, scheme.Scheme), encoded, &decoded))
		equal(t, "the items in protobuf", len(decoded.Items), len(names))
		equal(t, "the last one is whole", decoded.Items[len(names)-1].Data["text"] == text, true)

		events := c.watch(path + "?watch=1")
		for _, name := range names {
			events.expect("ADDED " + name)
		}

		deleted := c.expect(200, "DELETE", limited, "")
		sameStreamedBytes(t, "the answer to a deletecollection", deleted.body, first.body)
		left := c.expect(200, "GET", path, "")
		equal(t, "what is left", page+" "+streamedNames(left, "items.#.metadata.name"), all)
	})
}

func TestStreamedListThatFailsIsNeverTakenForWhole(t *testing.T) {
	t.Parallel()
	_, c := ownServer(t, coracle.Config{CacheBytes: noCache})
	c.createNamespace(c.id)
	var conversionsLeft atomic.Int64
	h := startHooks(t, map[string]hookFunc{"/convert": func(request gjson.Result, _ *http.Request) string {
		if conversionsLeft.Add(-1) < 0 {
			return `"result":{"status":"Failure","message":"worn out"}`
		}
		converted := strings.ReplaceAll(request.Get("objects").Raw, c.group()+"/v1", c.group()+"/v2")
		return `"result":{"status":"Success"},"convertedObjects":` + converted
	}})
	const schema = "schema: {openAPIV3Schema: {type: object, properties: {text: {type: string}}}}"
	c.expect(201, "POST", crdsPath, fmt.Sprintf(`{metadata: {name: oars.%s}, spec: {group: %[1]s, scope: Namespaced,
		names: {plural: oars, kind: Oar},
		versions: [{name: v1, served: true, storage: true, %[2]s}, {name: v2, served: true, storage: false, %[2]s}],
		conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], %[3]s}}}}`,
		c.group(), schema, h.at("/convert")))
	oars := func(version string) string {
		return "/apis/" + c.group() + "/" + version + "/namespaces/" + c.id + "/oars"
	}
	for i := range streamedCount {
		const body = `{"apiVersion":"%s/v1","kind":"Oar","metadata":{"name":"o%d"},"text":%q}`
		c.expect(201, "POST", oars("v1"), fmt.Sprintf(body, c.group(), i, strings.Repeat("x", streamedSize)))
	}

	conversionsLeft.Store(streamedCount - 1)
	contains(t, c.expect(500, "GET", oars("v2"), "").get("message").Str, "worn out")

	// YAML that ends after any item is still a valid list.
	conversionsLeft.Store(2*streamedCount - 1)
	got, err := c.try("GET", oars("v2"), "", streamedYAML)
	if got.code != http.StatusOK || err == nil {
		t.Errorf("want an answer that begins and is aborted, got %d with %d bytes (%v)", got.code, len(got.body), err)
	}

	conversionsLeft.Store(2 * streamedCount)
	equal(t, "the items", c.expect(200, "GET", oars("v2"), "").get("items.#").Int(), streamedCount)

	conversionsLeft.Store(2)
	equal(t, "a page that is read once", c.expect(200, "GET", oars("v2")+"?limit=2", "").get("items.#").Int(), 2)
}

func TestStreamedEventsAreWhatAGetShows(t *testing.T) {
	withAndWithoutCache(t, func(t *testing.T, _ *coracle.Server, c *client) {
		path, _ := c.createStreamedMaps(1, "small")
		url := path + "?watch=1&labelSelector=odd=0&includeObject=Object&resourceVersion=" +
			c.expect(200, "GET", path, "").version()
		const asMetadata = ";as=PartialObjectMetadata;g=meta.k8s.io;v=v1"
		plain := []*stream{c.watch(url), c.watch(url)}
		metadata := c.watch(url, streamedJSON+asMetadata)
		table := c.watch(url, streamedJSON+streamedAsTable)
		binary := map[string]io.Reader{}
		for _, accept := range []string{streamedProtobuf, streamedProtobuf + asMetadata} {
			frames := io.NopCloser(c.watch(url, accept).lines)
			binary[accept] = protobuf.LengthDelimitedFramer.NewFrameReader(frames)
		}

		var last answer
		for round, size := range []int{streamedSize, 10} {
			patch := fmt.Sprintf(`{"data":{"text":"<%s>"}}`, strings.Repeat("x", size))
			last = c.expect(200, "PATCH", path+"/m000", patch, mergePatch)
			want := bytes.TrimSpace(last.body)
			for _, events := range plain {
				sameStreamedBytes(t, "the event", []byte(events.expect("MODIFIED m000").Get("object").Raw), want)
			}
			equal(t, "the metadata", metadata.next().Get("object.metadata").Raw, last.get("metadata").Raw)
			shown := table.next().Get("object")
			equal(t, "the Table has columns", shown.Get("columnDefinitions").IsArray(), round == 0)
			equal(t, "the Table's first cell", shown.Get("rows.0.cells.0").Str, "m000")
			sameStreamedBytes(t, "the row's object", []byte(shown.Get("rows.0.object").Raw), want)
			for accept, frames := range binary {
				frame := make([]byte, 2*streamedSize)
				var event metav1.WatchEvent
				check(t, event.Unmarshal(frame[:must(frames.Read(frame))(t)]))
				equal(t, "the event's type", event.Type, "MODIFIED")
				sameStreamedBytes(t, accept, event.Object.Raw, c.expect(200, "GET", path+"/m000", "", accept).body)
			}
		}

		// The state before an update, and its encodings, are kept apart from those of the state after it.
		moved := c.expect(200, "PATCH", path+"/m000", `{"metadata":{"labels":{"odd":"1"}}}`, mergePatch)
		listed := c.expect(200, "GET", path, "", streamedJSON+streamedAsMeta)
		equal(t, "the listed label", listed.get("items.0.metadata.labels.odd").Str, "1")
		for _, events := range append(plain, metadata) {
			gone := events.expect("DELETED m000").Get("object.metadata")
			equal(t, "the label", gone.Get("labels.odd").Str, "0")
			equal(t, "the revision", gone.Get("resourceVersion").Str, moved.version())
		}
	})
}

func TestStreamedPlanAndUndoOfManyObjects(t *testing.T) {
	withAndWithoutCache(t, func(t *testing.T, server *coracle.Server, c *client) {
		const count = 600 // more than one query of the cascade, and one batch of the answer
		path, names := c.createStreamedMaps(count, "kept")
		c.expect(200, "DELETE", "/api/v1/namespaces/"+c.id, "")
		c.awaitGone("/api/v1/namespaces/" + c.id)
		past := must(history.New(server.RESTConfig()))(t)
		plan := must(past.Plan(t.Context(), history.Ref{Resource: "namespaces", Name: c.id}, history.PlanOptions{}))(t)
		equal(t, "the planned steps", len(plan.Steps), count+1)
		equal(t, "the steps taken", len(must(past.Undo(t.Context(), plan, nil))(t)), count+1)
		restored := c.expect(200, "GET", path, "")
		equal(t, "the names", streamedNames(restored, "items.#.metadata.name"), strings.Join(names, " "))
		equal(t, "the texts", strings.Count(streamedNames(restored, "items.#.data.text"), "kept"), count)
	})
}
