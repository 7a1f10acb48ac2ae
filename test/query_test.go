package test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"github.com/coracle/coracle"
	"github.com/coracle/coracle/history"
	"github.com/coracle/coracle/query"
)

const queryRoot = "/coracle/v1/query"

func queryPlural(kind string) string { return strings.ToLower(kind) + "s" }

// queryKindVersion is a version whose spec takes any field, and gives size a default.
func queryKindVersion(name string, storage bool, defaultSize int) string {
	return fmt.Sprintf(`{name: %s, served: true, storage: %t,
		additionalPrinterColumns: [{name: Size, type: integer, jsonPath: .spec.size}, {name: Any, type: string, jsonPath: .spec.any, priority: 1}],
		schema: {openAPIV3Schema: {type: object, properties: {
			spec: {type: object, x-kubernetes-preserve-unknown-fields: true, properties: {size: {type: integer, default: %d}}}}}}}`,
		name, storage, defaultSize)
}

func (c *client) defineQueryKind(kind, indexes string) {
	c.t.Helper()
	c.awaitServed(c.expect(201, "POST", crdsPath, fmt.Sprintf(`{metadata: {name: %s.%s, annotations: {coracle.dev/index: %q}},
		spec: {group: %[2]s, scope: Namespaced, names: {plural: %[1]s, kind: %[4]s}, versions: [%[5]s]}}`,
		queryPlural(kind), c.group(), indexes, kind, queryKindVersion("v1", true, 2))).get("@this"))
}

func (c *client) patchQueryKind(kind, patch string) answer {
	c.t.Helper()
	return c.expect(200, "PATCH", crdsPath+"/"+queryPlural(kind)+"."+c.group(), patch, mergePatch)
}

func (c *client) declareIndexes(kind, indexes string) answer {
	c.t.Helper()
	return c.patchQueryKind(kind, fmt.Sprintf(`{metadata: {annotations: {coracle.dev/index: %q}}}`, indexes))
}

func (c *client) queryKindPath(kind, version, namespace string) string {
	if namespace != "" {
		namespace = "/namespaces/" + namespace
	}
	return "/apis/" + c.group() + "/" + version + namespace + "/" + queryPlural(kind)
}

func (c *client) queryKindObject(kind, name, spec string) string {
	return fmt.Sprintf(`{"apiVersion":"%s/v1","kind":%q,"metadata":{"name":%q},"spec":{%s}}`, c.group(), kind, name, spec)
}

// createGadgets takes names, each with the members of its spec after a space.
func (c *client) createGadgets(namespace string, gadgets ...string) (last answer) {
	c.t.Helper()
	for _, gadget := range gadgets {
		name, spec, _ := strings.Cut(gadget, " ")
		last = c.expect(201, "POST", c.queryKindPath("Gadget", "v1", namespace), c.queryKindObject("Gadget", name, spec))
	}
	return last
}

func (c *client) queries() *query.Client { return must(query.New(c.config))(c.t) }

func (c *client) queryOf(kind, version string) query.Query {
	return query.Query{Resource: schema.GroupVersionResource{Group: c.group(), Version: version, Resource: queryPlural(kind)}}
}

// queryNames returns the names in a query's first page, and its plan.
func (c *client) queryNames(q query.Query) (string, query.Plan) {
	c.t.Helper()
	page := must(query.List[unstructured.Unstructured](c.t.Context(), c.queries(), q))(c.t)
	var names []string
	for _, object := range page.Items {
		names = append(names, object.GetName())
	}
	return strings.Join(names, " "), *page.Plan
}

func (c *client) awaitQueryIndex(kind, version, field string) {
	c.t.Helper()
	path := queryRoot + c.queryKindPath(kind, version, "") + "?limit=1&explain=true&sortBy=" + field
	eventually(c.t, "the index on "+field+" is used", func() bool { return c.do("GET", path, "").get("plan.index").Str == field })
}

func gadgetServer(t *testing.T, config coracle.Config, indexes string) (*coracle.Server, *client) {
	t.Parallel()
	server, c := ownServer(t, config)
	c.defineQueryKind("Gadget", indexes)
	return server, c
}

func TestIndexesFollowDefaultsAndVersionsAndOutlastARestart(t *testing.T) {
	config := coracle.Config{DataDir: t.TempDir()}
	first, c := gadgetServer(t, config, ".spec.rank")
	c.createGadgets("default", `a "rank":7`, `b `, `c "rank":3`)
	expectOrder := func(version, want string) {
		t.Helper()
		q := c.queryOf("Gadget", version)
		q.SortBy = ".spec.rank"
		got, _ := c.queryNames(q)
		equal(t, "the order at once", got, want)
		c.awaitQueryIndex("Gadget", version, q.SortBy)
		got, _ = c.queryNames(q)
		equal(t, "the order from the index", got, want)
	}
	ranked := func(name string, storage bool, rank int) string {
		return strings.Replace(queryKindVersion(name, storage, rank), "size: {", "rank: {", 1)
	}
	expectOrder("v1", "b c a")
	c.patchQueryKind("Gadget", `{spec: {versions: [`+ranked("v1", true, 5)+`]}}`)
	expectOrder("v1", "c b a")
	c.patchQueryKind("Gadget", `{spec: {versions: [`+ranked("v1", false, 9)+`,`+ranked("v2", true, 1)+`]}}`)
	c.createGadgets("default", `d "rank":4`)
	expectOrder("v1", "c d a b")
	expectOrder("v2", "c d a b") // b is stored as v1, whose default it gets

	check(t, first.Close())
	second, _ := ownServer(t, config)
	c.config.Host = second.RESTConfig().Host
	q := c.queryOf("Gadget", "v2")
	q.Where = "object.spec.rank == 4"
	got, plan := c.queryNames(q)
	equal(t, "right after a restart", got+" by "+plan.Index, "d by .spec.rank")
	c.declareIndexes("Gadget", "")
	got, plan = c.queryNames(q)
	equal(t, "without the annotation", got+" by "+string(plan.Method), "d by scan")
}

func TestIndexesFollowAConversionWebhookThroughAnOutage(t *testing.T) {
	_, c := gadgetServer(t, coracle.Config{}, ".spec.size")
	var down atomic.Bool
	h := startHooks(t, map[string]hookFunc{"/negate": func(request gjson.Result, _ *http.Request) string {
		if down.Load() {
			return `"result":{"status":"Failure","message":"down"}`
		}
		object := request.Get("objects.0")
		return fmt.Sprintf(`"result":{"status":"Success"},"convertedObjects":[{"apiVersion":%s,"kind":"Gadget","metadata":%s,"spec":{"size":%d}}]`,
			request.Get("desiredAPIVersion").Raw, object.Get("metadata").Raw, -object.Get("spec.size").Int())
	}})
	c.createGadgets("default", `a "size":1`, `b "size":3`)
	c.patchQueryKind("Gadget", fmt.Sprintf(`{spec: {versions: [%s, %s], conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], %s}}}}`,
		queryKindVersion("v1", true, 2), queryKindVersion("v2", false, 2), h.at("/negate")))
	c.awaitQueryIndex("Gadget", "v2", ".spec.size")
	down.Store(true)
	c.createGadgets("default", `c "size":2`)
	q := c.queryOf("Gadget", "v2")
	q.SortBy = ".spec.size"
	_, err := query.List[json.RawMessage](t.Context(), c.queries(), q)
	contains(t, fmt.Sprint(err), "down")
	down.Store(false)
	got, plan := c.queryNames(q)
	equal(t, "the order in v2", got+" by "+plan.Index, "b c a by .spec.size")
}

func TestABadIndexAnnotationOnlyWarns(t *testing.T) {
	_, c := gadgetServer(t, coracle.Config{}, "")
	patched := c.declareIndexes("Gadget", ".spec.size .spec.ports[*].port, .status.none,.spec")
	contains(t, strings.Join(patched.header.Values("Warning"), "\n"),
		`.spec.ports[*].port\" is not a path to one field`, "a boolean at .status.none", `a boolean at .spec"`)
	c.awaitQueryIndex("Gadget", "v1", ".spec.size")
	equal(t, "warnings for a good one", len(c.declareIndexes("Gadget", ".spec.any\n.metadata.labels['a.b/c']").header.Values("Warning")), 0)
}

func TestAQueryPrefersTheCheaperWayAndStopsAtItsCostLimit(t *testing.T) {
	_, c := gadgetServer(t, coracle.Config{MaxQueryCost: 6000}, ".spec.size,.spec.half")
	const count = 2400
	for i := range count {
		c.createGadgets("default", fmt.Sprintf(`g%04d "size":%d,"half":%d,"other":%[2]d`, i, i, i%2))
	}
	ask := func(where, sortBy string) (string, query.Plan) {
		q := c.queryOf("Gadget", "v1")
		q.Where, q.SortBy, q.Limit = where, sortBy, 2
		return c.queryNames(q)
	}
	for _, field := range []string{".spec.size", ".spec.half"} {
		eventually(t, "the index has caught up", func() bool {
			_, plan := ask("", field)
			return plan.Index == field && plan.Examined <= 4
		})
	}
	for _, each := range []struct{ where, sortBy, want, index string }{
		{"object.spec.half == 1", "", "g0001 g0003", ".spec.half"},
		{"object.spec.half == 1 && object.spec.size > 2390", "", "g2391 g2393", ".spec.size"},
		{"object.spec.half == 1", ".spec.size", "g0001 g0003", ".spec.size"},
		{"object.spec.half >= 1", ".spec.other", "g0001 g0003", ""},
		{"object.spec.other > 2397", ".spec.size", "g2398 g2399", ""},
	} {
		got, plan := ask(each.where, each.sortBy)
		equal(t, each.where+" by "+each.sortBy, got+" "+plan.Index, each.want+" "+each.index)
	}
	path := queryRoot + c.queryKindPath("Gadget", "v1", "")
	costly := "where=" + url.QueryEscape("[1,2,3,4,5,6,7,8].all(a, [1,2,3,4,5,6,7,8].all(b, a+b > 0)) && object.spec.other < 0")
	contains(t, c.expect(400, "GET", path+"?"+costly, "").String(), "cost limit of 6000", "coracle.dev/index")
	contains(t, c.watch(path+"?watch=true&"+costly).next().Raw, "ERROR", "cost limit of 6000")
}

func TestASortHoldsOnePageOfBoundedSize(t *testing.T) {
	_, c := gadgetServer(t, coracle.Config{CacheBytes: 1 << 10}, "")
	for i := range 5 {
		c.createGadgets("default", fmt.Sprintf(`g%d "any":"%s%d"`, i, strings.Repeat("x", 2<<20), 9-i))
	}
	q := c.queryOf("Gadget", "v1")
	q.SortBy = ".spec.any"
	page := must(query.List[json.RawMessage](t.Context(), c.queries(), q))(t)
	equal(t, "a short page, with a short token", len(page.Items) < 5 && page.Continue != "" && len(page.Continue) < 200, true)
	names := ""
	for object, err := range query.All[unstructured.Unstructured](t.Context(), c.queries(), q) {
		names += must(object, err)(t).GetName()
	}
	equal(t, "all pages", names, "g4g3g2g1g0")
}

func TestAPageIsBoundedByWhatDefaultsAdd(t *testing.T) {
	_, c := gadgetServer(t, coracle.Config{DataDir: t.TempDir(), CacheBytes: noCache}, "")
	const count = 20
	for i := range count {
		c.createGadgets("default", fmt.Sprint("g", i))
	}
	large := "any: {type: string, default: " + strings.Repeat("x", 1<<20) + "}, size: {"
	c.patchQueryKind("Gadget", `{spec: {versions: [`+strings.Replace(queryKindVersion("v1", true, 2), "size: {", large, 1)+`]}}`)
	for _, sortBy := range []string{"", ".spec.size"} {
		q := c.queryOf("Gadget", "v1")
		q.SortBy = sortBy
		first := must(c.queries().Table(t.Context(), q))(t)
		q.Continue = first.Continue
		equal(t, "a first page that is short", len(first.Rows) < count, true)
		equal(t, "both pages", len(first.Rows)+len(must(c.queries().Table(t.Context(), q))(t).Rows), count)
	}
}

func TestPagesEndWhenTheCRDChangesTheirOrder(t *testing.T) {
	_, c := gadgetServer(t, coracle.Config{}, "")
	c.createGadgets("default", `a "rank":1`, `b `, `c "rank":3`)
	path := queryRoot + c.queryKindPath("Gadget", "v1", "") + "?sortBy=.spec.rank&limit=1"
	next := path + "&continue=" + c.expect(200, "GET", path, "").get("metadata.continue").Str
	c.declareIndexes("Gadget", ".spec.rank")
	equal(t, "after a change to the metadata", c.expect(200, "GET", next, "").get("items.0.metadata.name").Str, "a")
	// b, which was the first page, would now be last, and so end the query.
	ranked := strings.Replace(queryKindVersion("v1", true, 9), "size: {", "rank: {", 1)
	c.patchQueryKind("Gadget", `{spec: {versions: [`+ranked+`]}}`)
	contains(t, c.expect(410, "GET", next, "").String(), "the CRD has changed")
}

func TestExpressionsOfAQuery(t *testing.T) {
	_, c := gadgetServer(t, coracle.Config{}, "")
	c.createGadgets("default", `a "any":"`+strings.Repeat("a", 100_000)+`","limit":"2Gi","tags":["x"]`, `b "any":7,"size":5`)
	q := c.queryOf("Gadget", "v1")
	for where, want := range map[string]string{
		"object.spec.any.matches('^a+$')":                                                  "a",
		"matches(object.metadata.name, '[b-z]{1,63}')":                                     "b",
		"object.?spec.?tags.orValue([]).size() == 0":                                       "b",
		"object.spec.limit != '1Gi'":                                                       "a",
		"quantity(object.spec.limit).isGreaterThan(quantity('1Gi'))":                       "a",
		"[5].exists(object, .object.spec.size == object)":                                  "b",
		"timestamp(object.metadata.creationTimestamp) > timestamp('2020-01-01T00:00:00Z')": "a b",
	} {
		q.Where = where
		got, _ := c.queryNames(q)
		equal(t, where, got, want)
	}
	// The pattern is short, and its program is not.
	q.Where = "object.spec.any.matches('(a?){1000}b') || true"
	_, err := c.queries().Count(t.Context(), q)
	contains(t, fmt.Sprint(err), `over its cost limit on "default/a"`)
}

func TestBadQueriesAreRefusedWithTheirCause(t *testing.T) {
	_, c := gadgetServer(t, coracle.Config{}, "")
	c.createGadgets("default", `a "any":"text"`)
	path := queryRoot + c.queryKindPath("Gadget", "v1", "default")
	where := func(text string) string { return "where=" + url.QueryEscape(text) }
	for parameters, cause := range map[string]string{
		where("spec.size > 1"):                       "undeclared reference to 'spec'",
		where("object.spec.size >"):                  "line 1, column 19",
		where("1 + 1"):                               "must be true or false",
		where(" "):                                   "where is empty",
		where(strings.Repeat(" ", 9000) + "true"):    "limit is 8192",
		where("object.kind.matches('(')"):            "missing closing",
		where("object.kind.matches(object.kind)"):    "must be a constant",
		where("object.kind.replace('', 'a') == ''"):  "cannot call replace",
		where("[1].all(a, [[a, a]].all(b, b == b))"): "only one element",
		where("[object.spec.any]" + strings.Repeat(".map(s, s + s)", 40) + " == []"):    "over its cost limit",
		where("[dyn([object.kind])]" + strings.Repeat(".map(l, l + l)", 40) + " == []"): "over its cost limit",
		where("2 in [[1]]" + strings.Repeat(".map(l, l + l)", 16) + "[0]"):              "over its cost limit",
		where("object.kind.matches('" + strings.Repeat(".{1000}", 20) + "')"):           "limit is 10000",
		"where=true;":            "semicolon",
		"where=true&where=false": "more than once",
		"sort-by=.spec.size":     `no parameter "sort-by"`,
		"sortBy=.spec[*]":        "not a path to one field",
		"reverse=yes":            "must be true or false",
		"limit=-1":               "must not be negative",
		"count=true&limit=1":     `a count has no parameter "limit"`,
		"watch=true&sortBy=.a":   `a watch has no parameter "sortBy"`,
		"continue=x":             "invalid continue token",
	} {
		contains(t, c.expect(400, "GET", path+"?"+parameters, "").get("message").Str, cause)
	}
	c.expect(405, "DELETE", path+"?"+where("false"), "")
	c.expect(400, "GET", path+"/a", "")
	c.expect(405, "GET", queryRoot+"/apis/authentication.k8s.io/v1/tokenreviews", "")
	_, err := c.queries().Count(t.Context(), c.queryOf("Nothing", "v1"))
	equal(t, "an unknown resource", apierrors.IsNotFound(err), true)
	contains(t, c.expect(200, "GET", path+"?"+where("object.spec.sise > 1"), "").header.Get("Warning"), "failed on 1", "no such key: sise")
	contains(t, c.expect(200, "GET", path+"?sortBy=.spec.sise", "").header.Get("Warning"), "the order is by name")
}

func TestAQueryWatchTellsOfEnteringAndLeaving(t *testing.T) {
	onEachServer(t, func(_ *testing.T, c *client) {
		if c.name == "reference" {
			c.expect(404, "GET", queryRoot+"/api/v1/configmaps?watch=true", "")
			return
		}
		widgets := c.widgets()
		c.expect(201, "POST", widgets, c.widget("a", "", `"size":5`))
		c.expect(201, "POST", widgets, c.widget("b", "", `"size":1`))
		events := c.watch(queryRoot + widgets + "?watch=true&where=" + url.QueryEscape("object.spec.size > 3"))
		events.expect("ADDED a")
		for _, change := range []string{"b 2", "b 4", "b 6", "a null", "a 1"} {
			name, size, _ := strings.Cut(change, " ")
			c.expect(200, "PATCH", widgets+"/"+name, `{"spec":{"size":`+size+`}}`, mergePatch)
		}
		c.expect(200, "DELETE", widgets+"/a", "")
		c.expect(200, "DELETE", widgets+"/b", "")
		events.expect("ADDED b", "MODIFIED b", "DELETED a", "DELETED b")
	})
}

func TestAQueryWatchGoesOnWhenTheServerEndsARequest(t *testing.T) {
	_, c := gadgetServer(t, coracle.Config{}, "")
	c.createGadgets("default", `a "size":5`, `b "size":1`)
	q := c.queryOf("Gadget", "v1")
	q.Where = "object.spec.size > 3"
	var seen []string
	for event, err := range c.queries().WatchTable(t.Context(), q) {
		table := must(event, err)(t).Object
		seen = append(seen, fmt.Sprint(event.Type, " ", table.ColumnDefinitions[1].Name, table.Rows[0].Cells[:2]))
		if len(seen) == 2 {
			break
		}
		c.patchQueryKind("Gadget", `{spec: {versions: [`+queryKindVersion("v1", true, 3)+`]}}`) // this ends the kind's watches
		c.createGadgets("default", `c "size":7`)
	}
	equal(t, "events", strings.Join(seen, ", "), "ADDED Size[a 5], ADDED Size[c 7]")
}

func TestAQueryNeedsTheRightsOfAList(t *testing.T) {
	_, c := gadgetServer(t, coracle.Config{}, ".spec.size")
	c.createNamespace("own")
	c.createGadgets("default", `hidden "size":2`)
	before := c.createGadgets("own", `a "size":1`, `b "size":3`).version()
	c.awaitQueryIndex("Gadget", "v1", ".spec.size")
	grant := func(verb string) {
		c.allow("own", "ann", fmt.Sprintf("{apiGroups: [%s], resources: [gadgets], verbs: [%s]}", c.group(), verb))
	}
	ann, own := "Impersonate-User: ann", queryRoot+c.queryKindPath("Gadget", "v1", "own")
	grant("get")
	c.expect(403, "GET", own, "", ann)
	grant("list")
	for _, path := range []string{
		own + "?watch=true", queryRoot + c.queryKindPath("Gadget", "v1", "") + "?count=true",
		queryRoot + c.queryKindPath("Gadget", "v1", "default"), queryRoot + "/api/v1/namespaces/own/secrets",
		"/coracle/v1/at/" + before + own,
	} {
		c.expect(403, "GET", path, "", ann)
	}
	equal(t, "objects read", c.expect(200, "GET", own+"?sortBy=.spec.size&explain=true", "", ann).get("plan.examined").Int(), 2)

	first := own + "?sortBy=.spec.size&limit=1"
	token := c.expect(200, "GET", first, "", ann).get("metadata.continue").Str
	c.expect(200, "GET", first+"&continue="+token, "", ann)
	c.expect(400, "GET", first+"&reverse=true&continue="+token, "", ann)
	content := string(must(base64.RawURLEncoding.DecodeString(token))(t))
	forged := base64.RawURLEncoding.EncodeToString([]byte(strings.Replace(content, "own/a", "default/hidden", 1)))
	c.expect(400, "GET", first+"&continue="+forged, "", ann)

	c.allow("default", "ann", fmt.Sprintf("{apiGroups: [%s], resources: [gadgets], verbs: [list], resourceNames: [shown]}", c.group()))
	c.createGadgets("default", `shown "size":2`)
	named := queryRoot + c.queryKindPath("Gadget", "v1", "default") + "?fieldSelector=metadata.name%3Dshown&explain=true"
	counted := c.expect(200, "GET", named+"&count=true&where=object.spec.size%3D%3D2", "", ann)
	equal(t, "by name", counted.get("[count,plan.examined]").Raw, "[1,1]")

	grant("history")
	c.expect(200, "DELETE", c.queryKindPath("Gadget", "v1", "own")+"/a", "")
	config := rest.CopyConfig(c.config)
	config.Impersonate.UserName = "ann"
	past, _, err := history.ConfigAt(t.Context(), config, history.Moment(before))
	q := c.queryOf("Gadget", "v1")
	q.Namespace, q.SortBy, q.Reverse, q.Limit = "own", ".spec.size", true, 1
	names := ""
	for object, err := range query.All[unstructured.Unstructured](t.Context(), must(query.New(must(past, err)(t)))(t), q) {
		names += must(object, err)(t).GetName()
	}
	equal(t, "the past", names, "ba")
}

func TestBuiltinKindsAreQueriedByScan(t *testing.T) {
	t.Parallel()
	_, c := ownServer(t, coracle.Config{})
	for name, limit := range map[string]string{"a": "1Gi", "b": "100Mi", "c": "2G"} {
		c.expect(201, "POST", "/api/v1/namespaces/default/configmaps", "{metadata: {name: "+name+"}, data: {my.limit: "+limit+"}}")
	}
	q, _, err := c.queries().Find(t.Context(), "cm", "default")
	check(t, err)
	q.Where, q.SortBy, q.Reverse = "quantity(object.data['my.limit']).isGreaterThan(quantity('500Mi'))", `{.data.my\.limit}`, true
	page := must(query.List[corev1.ConfigMap](t.Context(), c.queries(), q))(t)
	equal(t, "result", fmt.Sprint(len(page.Items), page.Items[0].Kind, page.Items[0].Name, page.Plan.Method), "2ConfigMapcscan")
}

func TestGetCommand(t *testing.T) {
	_, c := gadgetServer(t, coracle.Config{DataDir: t.TempDir()}, ".spec.size")
	before := c.createGadgets("default", `a "size":10,"any":"\u001b[2J"`, `b "size":9`, `c "size":1`).version()
	c.awaitQueryIndex("Gadget", "v1", ".spec.size")
	get := func(args ...string) string {
		t.Helper()
		output, err := c.run("", must(shared.binary())(t), append([]string{"get", "gadget"}, args...)...)
		if err != nil {
			t.Fatalf("%v: %v\n%s", args, err, output)
		}
		return output
	}
	equal(t, "columns", get("-A", "--sort-by", ".spec.size", "--reverse", "--limit", "2", "-o", "wide"),
		"NAMESPACE   NAME   SIZE   ANY\ndefault     a      10     \"\\x1b[2J\"\ndefault     b      9\n")
	contains(t, get("--where", "object.spec.size > 1", "--where", "object.spec.size < 10", "--count", "--explain"),
		"1\nPlan: index on .spec.size")
	contains(t, get("--where", "object.metadata.name == 'z'", "--explain"), "No gadgets match", "Plan: scan, as")
	equal(t, "json", gjson.Get(get("-o", "json", "--reverse"), "items.#.metadata.name").Raw, `["c","b","a"]`)
	for where, want := range map[string]string{"true": `["a","b","c"]`, "false": "[]"} {
		data := must(yaml.YAMLToJSON([]byte(get("-o", "yaml", "--where", where))))(t)
		equal(t, "yaml", gjson.GetBytes(data, "items.#.metadata.name").Raw, want)
	}
	c.expect(200, "DELETE", crdsPath+"/gadgets."+c.group(), "")
	c.awaitGone(crdsPath + "/gadgets." + c.group())
	equal(t, "the past", get("--at", before, "-o", "name", "--where", "object.spec.size == 9"), "gadget."+c.group()+"/b\n")
}
