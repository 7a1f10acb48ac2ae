package test

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/coracle/coracle"
)

func TestNoCreateOutlivesItsCRD(t *testing.T) {
	t.Parallel()
	_, c := ownServer(t, coracle.Config{DataDir: t.TempDir()})
	widgets := c.widgets()
	for round := range 5 {
		events := c.watch(widgets + "?watch=1")
		var created sync.Map
		var running sync.WaitGroup
		for writer := range 8 {
			running.Go(func() {
				for i := 0; ; i++ {
					name := fmt.Sprintf("w%d-%d", writer, i)
					got, err := c.try("POST", widgets, c.widget(name, "", ""))
					if got.code != http.StatusCreated {
						if got.code != http.StatusForbidden && got.code != http.StatusNotFound {
							t.Error(got, err)
						}
						return
					}
					created.Store(name, true)
				}
			})
		}
		equal(t, "first event", events.next().Get("type").Str, "ADDED")
		c.expect(200, "DELETE", crdsPath+"/widgets."+c.group(), "")
		running.Wait()
		for event := events.next(); event.Exists(); event = events.next() {
			if event.Get("type").Str == "DELETED" {
				created.Delete(event.Get("object.metadata.name").Str)
			}
		}
		for name := range created.Range {
			t.Errorf("round %d: %s was created, and not deleted with its CRD", round, name)
		}
		c.expect(201, "POST", crdsPath, c.widgetsCRD())
	}
}

// After the CRD, nothing could tell that their owners have gone, so a crash would leave them.
func TestDependentsGoBeforeTheCRDOfTheirOwner(t *testing.T) {
	t.Parallel()
	_, c := ownServer(t, coracle.Config{})
	owner := c.expect(201, "POST", c.widgets(), c.widget("owner", "", ""))
	configMaps := "/api/v1/namespaces/" + c.id + "/configmaps"
	for i := range 500 {
		c.expect(201, "POST", configMaps, fmt.Sprintf(`{metadata: {name: c%d, ownerReferences: [{apiVersion: %s/v1, kind: Widget, name: owner, uid: %q}]}}`,
			i, c.group(), owner.get("metadata.uid").Str))
	}
	events := c.watch(crdsPath + "?watch=1&resourceVersion=" + c.expect(200, "DELETE", crdsPath+"/widgets."+c.group(), "").version())
	event := events.next()
	for event.Get("type").Str != "DELETED" {
		if !event.Exists() {
			t.Fatal("the watch has ended before the CRD was deleted")
		}
		event = events.next()
	}
	left := c.expect(200, "GET", configMaps+"?resourceVersionMatch=Exact&resourceVersion="+event.Get("object.metadata.resourceVersion").Str, "")
	equal(t, "the dependents that outlived the CRD", left.get("items.#").Int(), 0)
}

func TestApplyRefusesAFloatThatEqualsTwoKeys(t *testing.T) {
	t.Parallel()
	_, c := ownServer(t, coracle.Config{})
	c.expect(201, "POST", crdsPath, strings.Replace(c.widgetsCRD(), "note: {type: string}", "ids: {type: array, x-kubernetes-list-type: set, items: {type: integer}}", 1))
	path := "/apis/" + c.group() + "/v1/namespaces/default/widgets"
	c.expect(201, "POST", path, c.widget("a", "", `"ids":[4611686018427387905,4611686018427388000]`))
	apply := func(code int, id string) answer {
		return c.expect(code, "PATCH", path+"/a?fieldManager=m", c.widget("a", "", `"ids":[`+id+`]`), applyPatch)
	}
	contains(t, apply(400, "4.611686018427388e18").get("message").Str, "4.611686018427388e+18 is too inexact")
	equal(t, "the ids", apply(200, "4611686018427388000").get("spec.ids").Raw, "[4611686018427387905,4611686018427388000]")
}

func TestRecreatedCRDStartsEmptyWhenCleanUpWasSkipped(t *testing.T) {
	t.Parallel()
	_, c := ownServer(t, coracle.Config{})
	widgets, crd := c.widgets(), crdsPath+"/widgets."+c.group()
	c.expect(201, "POST", widgets, c.widget("a", `"finalizers":["a.io/hold"]`, ""))
	c.expect(200, "DELETE", crd, "")
	c.expect(200, "PATCH", crd, `metadata: {finalizers: null}`, mergePatch)
	c.expect(201, "POST", crdsPath, c.widgetsCRD())
	equal(t, "objects", c.expect(200, "GET", widgets, "").get("items.#").Int(), 0)
	// Nor does what was left keep its namespace.
	c.expect(200, "DELETE", "/api/v1/namespaces/"+c.id, "")
	c.awaitGone("/api/v1/namespaces/" + c.id)
}

func TestOneOfManyRivalsGetsAKind(t *testing.T) {
	t.Parallel()
	const rivals = 8
	_, c := ownServer(t, coracle.Config{DataDir: t.TempDir()})
	var running sync.WaitGroup
	for i := range rivals {
		running.Go(func() {
			crd := fmt.Sprintf(`{"metadata":{"name":"r%d.a.io"},"spec":{"group":"a.io","scope":"Cluster","names":{"plural":"r%[1]d","kind":"Same"},
				"versions":[{"name":"v1","served":true,"storage":true,"schema":{"openAPIV3Schema":{"type":"object"}}}]}}`, i)
			if got, err := c.try("POST", crdsPath, crd); got.code != http.StatusCreated {
				t.Error(got, err)
			}
		})
	}
	running.Wait()
	for range rivals {
		var served answer
		eventually(t, "a rival is served", func() bool { served = c.do("GET", "/apis/a.io/v1", ""); return served.code == http.StatusOK })
		equal(t, "kinds served", served.get("resources.#").Int(), 1)
		winner := crdsPath + "/" + served.get("resources.0.name").Str + ".a.io"
		c.expect(200, "DELETE", winner, "")
		c.awaitGone(winner)
	}
}

func TestOpenAPIFollowsTheCRD(t *testing.T) {
	t.Parallel()
	_, c := ownServer(t, coracle.Config{})
	c.widgets()
	location := func() string {
		return c.expect(200, "GET", "/openapi/v3", "").get("paths").Map()["apis/"+c.group()+"/v1"].Get("serverRelativeURL").Str
	}
	before := location()
	etag := c.expect(200, "GET", before, "").header.Get("ETag")
	c.expect(304, "GET", before, "", "If-None-Match: "+etag)
	c.expect(200, "PATCH", crdsPath+"/widgets."+c.group(), strings.Replace(c.widgetsCRD(), "note:", "remark:", 1), mergePatch)
	equal(t, "the location has moved", location() != before, true)
	for _, path := range []string{location(), before, "/openapi/v2"} {
		contains(t, string(c.expect(200, "GET", path, "", "If-None-Match: "+etag).body), `"remark"`)
	}
	c.expect(200, "DELETE", crdsPath+"/widgets."+c.group(), "")
	c.awaitGone(crdsPath + "/widgets." + c.group())
	equal(t, "location after the delete", location(), "")
	equal(t, "v2 still has the kind", strings.Contains(string(c.expect(200, "GET", "/openapi/v2", "").body), c.group()), false)
}
