package test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"
)

// A row is kept with its object, so each cell that shows an age must be left open in it.
func TestTheAgesInATableGoOn(t *testing.T) {
	onEachServer(t, func(t *testing.T, c *client) {
		c.createNamespace(c.id)
		columns := `additionalPrinterColumns: [{name: Seen, type: date, jsonPath: .spec.note}, {name: Odd, type: date, jsonPath: .spec.colour},
			{name: Number, type: date, jsonPath: .spec.size}, {name: Age, type: date, jsonPath: .metadata.creationTimestamp}], subresources:`
		c.awaitServed(c.expect(201, "POST", crdsPath, strings.Replace(c.widgetsCRD(), "subresources:", columns, 1)).get("@this"))
		now := time.Now().UTC().Format(time.RFC3339)
		const spec = `containers: [{name: c, image: i}], restartPolicy: Never`
		for _, each := range []struct{ path, body, status, cells, want string }{
			{
				path: "/apis/" + c.group() + "/v1/namespaces/NS/widgets", body: c.widget("a", "", `"note":"`+now+`","colour":"<red>","size":1`),
				cells: "[0,1,2,3,4]", want: `["a","AGE","\u003cinvalid\u003e",null,"AGE"]`,
			},
			{
				path: "/api/v1/namespaces/NS/pods", body: `{metadata: {name: a}, spec: {` + spec + `}}`,
				status: `containerStatuses: [{name: c, image: i, imageID: i, ready: false, restartCount: 2, lastState: {terminated: {exitCode: 1, finishedAt: "` + now + `"}}}]`,
				cells:  "[3,4]", want: `["2 (AGE ago)","AGE"]`,
			},
			{
				path: "/apis/batch/v1/namespaces/NS/jobs", body: `{metadata: {name: a}, spec: {template: {spec: {` + spec + `}}}}`,
				status: `startTime: "` + now + `"`, cells: "[3,4]", want: `["AGE","AGE"]`,
			},
			{
				path: "/api/v1/namespaces/NS/events", body: fmt.Sprintf(`{metadata: {name: a}, involvedObject: {namespace: %q}, firstTimestamp: %q}`, c.id, now),
				cells: "[0,7]", want: `["AGE","AGE"]`,
			},
		} {
			path := strings.Replace(each.path, "NS", c.id, 1)
			c.expect(201, "POST", path, each.body)
			if each.status != "" {
				c.expect(200, "PATCH", path+"/a/status", "status: {"+each.status+"}", mergePatch)
			}
			layout := regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(each.want), "AGE", `(\w+)`) + "$")
			ages := func() []string {
				cells := c.expect(200, "GET", path, "", acceptTable).get("rows.0.cells." + each.cells).Raw
				found := layout.FindStringSubmatch(cells)
				if found == nil {
					t.Fatalf("%s: got the cells %s, want %s", path, cells, each.want)
				}
				return found[1:]
			}
			for i, first := range ages() {
				eventually(t, "an age in "+path+" changes", func() bool { return ages()[i] != first })
			}
		}
	})
}

func TestARowCarriesWhatWasAskedFor(t *testing.T) {
	onEachServer(t, func(t *testing.T, c *client) {
		widgets := c.widgets()
		created := c.expect(201, "POST", widgets, c.widget("a", `"annotations":{"a":"\u0000<\"metadata\":"}`, `"size":3`))
		for _, path := range []string{widgets, widgets + "/a", widgets} {
			carried := func(include string) string {
				return c.expect(200, "GET", path+"?includeObject="+include, "", acceptTable).get("rows.0.object|@pretty:{\"sortKeys\":true}").Raw
			}
			equal(t, "nothing", strings.TrimSpace(carried("None")), "null")
			equal(t, "the object", carried("Object"), created.get(`@pretty:{"sortKeys":true}`).Raw)
			equal(t, "the metadata", carried("Metadata"),
				created.get(`{"kind":!"PartialObjectMetadata","apiVersion":!"meta.k8s.io/v1",metadata}|@pretty:{"sortKeys":true}`).Raw)
		}
	})
}
