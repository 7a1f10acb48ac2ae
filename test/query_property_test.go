package test

import (
	"cmp"
	"fmt"
	"math/big"
	"math/rand/v2"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/coracle/coracle"
	"github.com/coracle/coracle/query"
)

// queryValues are JSON of every type, with numbers that a float64 cannot tell apart, and strings
// that differ only beyond what an index keeps. The empty text stands for a missing field.
func queryValues() []string {
	long := strings.Repeat("x", 300)
	return []string{
		"", "", "null", "true", "false", "0", "1", "1", "1.5", "-2", "-0.25", "1e3", "1000", "1e300",
		"9007199254740992", "9007199254740993", "9223372036854775807", "9223372036854775806", "-9223372036854775808",
		`""`, `"a"`, `"a"`, `"a\u0000"`, `"a\u0000b"`, `"ab"`, `"b"`, `"é"`, `"1"`, "[1]", `{"k":1}`,
		`"` + long + `"`, `"` + long + `"`, `"` + long + `a"`, `"` + long + `b"`, `"` + long[:253] + `"`, `"` + long[:254] + `"`,
	}
}

// compareQueryValues is the documented order, written without the server's keys.
func compareQueryValues(a, b gjson.Result) int {
	types := []gjson.Type{gjson.Null, gjson.False, gjson.True, gjson.Number, gjson.String, gjson.JSON}
	switch {
	case a.Type != b.Type:
		return slices.Index(types, a.Type) - slices.Index(types, b.Type)
	case a.Type == gjson.Number:
		x, _ := new(big.Rat).SetString(a.Raw)
		y, _ := new(big.Rat).SetString(b.Raw)
		return x.Cmp(y)
	default:
		return strings.Compare(a.Str, b.Str)
	}
}

// queryCondition is an expression, and the same in Go. holds is false where the expression fails.
type queryCondition struct {
	text  string
	holds func(object gjson.Result) bool
}

func randomQueryComparison(random *rand.Rand) queryCondition {
	field := []string{"spec.any", "spec.any", "spec.size", "spec.other"}[random.IntN(4)]
	literals := []string{"0", "1", "1.0", "2", "-0.25", "1000", `"a"`, `"ab"`, `""`, "true", `"` + strings.Repeat("x", 300) + `a"`}
	literal := literals[random.IntN(len(literals))]
	operator := []string{"==", "==", "!=", "<", "<=", ">", ">="}[random.IntN(7)]
	constant := gjson.Parse(literal)
	return queryCondition{"object." + field + " " + operator + " " + literal, func(object gjson.Result) bool {
		value := object.Get(field)
		if value.Type != constant.Type && (!value.IsBool() || !constant.IsBool()) {
			return operator == "!=" && value.Exists()
		}
		order := compareQueryValues(value, constant)
		return map[string]bool{
			"==": order == 0, "!=": order != 0, "<": order < 0, "<=": order <= 0, ">": order > 0, ">=": order >= 0,
		}[operator]
	}}
}

func randomQueryCondition(random *rand.Rand) queryCondition {
	a, b := randomQueryComparison(random), randomQueryComparison(random)
	field := func(object gjson.Result) gjson.Result { return object.Get("spec.any") }
	prefix := []string{"a", "", "xx", strings.Repeat("x", 300)}[random.IntN(4)]
	choices := []queryCondition{
		a, a, a, a,
		{a.text + " && " + b.text, func(o gjson.Result) bool { return a.holds(o) && b.holds(o) }},
		{a.text + " || " + b.text, func(o gjson.Result) bool { return a.holds(o) || b.holds(o) }},
		{"", func(gjson.Result) bool { return true }},
		{"!has(object.spec.any)", func(o gjson.Result) bool { return !field(o).Exists() }},
		{"!object.spec.any", func(o gjson.Result) bool { return field(o).Type == gjson.False }},
		{"object.spec.any == null", func(o gjson.Result) bool { return field(o).Raw == "null" }},
		{"1 < object['spec'].size", func(o gjson.Result) bool { return o.Get("spec.size").Int() > 1 }},
		{"object.spec.any in ['b', 1000, true]", func(o gjson.Result) bool {
			return slices.Contains([]string{`"b"`, "1000", "true"}, field(o).Raw)
		}},
		{"object.spec.any.startsWith('" + prefix + "')", func(o gjson.Result) bool {
			return field(o).Type == gjson.String && strings.HasPrefix(field(o).Str, prefix)
		}},
	}
	return choices[random.IntN(len(choices))]
}

// queryWorld is two kinds with the same objects, of which only the first has indexes.
type queryWorld struct {
	*client
	random     *rand.Rand
	namespaces []string
	exists     map[string]bool
}

func (w *queryWorld) changeRandomObject() {
	namespace, name := w.namespaces[w.random.IntN(2)], fmt.Sprint("n", w.random.IntN(30))
	spec := fmt.Sprintf(`"other":%d`, w.random.IntN(3))
	if value := queryValues()[w.random.IntN(len(queryValues()))]; value != "" {
		spec += `,"any":` + value
	}
	if w.random.IntN(3) > 0 {
		spec += fmt.Sprintf(`,"size":%d`, w.random.IntN(4))
	}
	existed := w.exists[namespace+"/"+name]
	deletes := existed && w.random.IntN(4) == 0
	w.exists[namespace+"/"+name] = !deletes
	for _, kind := range []string{"Gadget", "Plain"} {
		collection := w.queryKindPath(kind, "v1", namespace)
		switch {
		case deletes:
			w.expect(200, "DELETE", collection+"/"+name, "")
		case existed:
			w.expect(200, "PATCH", collection+"/"+name, `[{"op":"replace","path":"/spec","value":{`+spec+`}}]`,
				jsonPatch)
		default:
			w.expect(201, "POST", collection, w.queryKindObject(kind, name, spec))
		}
	}
}

// expected filters and sorts a plain list.
func (w *queryWorld) expected(kind string, q query.Query, condition queryCondition) (versions []string) {
	items := w.expect(200, "GET", w.queryKindPath(kind, "v1", q.Namespace), "").get("items").Array()
	items = slices.DeleteFunc(items, func(object gjson.Result) bool { return !condition.holds(object) })
	if field := strings.TrimPrefix(q.SortBy, "."); field != "" {
		slices.SortStableFunc(items, func(a, b gjson.Result) int { return compareQueryValues(a.Get(field), b.Get(field)) })
	}
	if q.Reverse {
		slices.Reverse(items)
	}
	for _, object := range items {
		versions = append(versions, object.Get("metadata.name").Str+"@"+object.Get("metadata.resourceVersion").Str)
	}
	return versions
}

// checkQuery pages through a query while the objects change, and returns the method of its first page.
func (w *queryWorld) checkQuery(kind string, q query.Query, condition queryCondition) (method query.Method) {
	t, queries := w.t, w.queries()
	q.Resource, q.Where = w.queryOf(kind, "v1").Resource, condition.text
	want := w.expected(kind, q, condition)
	count := must(queries.Count(t.Context(), query.Query{Resource: q.Resource, Namespace: q.Namespace, Where: q.Where}))(t)
	equal(t, fmt.Sprintf("the count of %+v", q), count.Count, int64(len(want)))
	var got []string
	for more := true; more; more = q.Continue != "" {
		page := must(query.List[unstructured.Unstructured](t.Context(), queries, q))(t)
		for _, object := range page.Items {
			got = append(got, object.GetName()+"@"+object.GetResourceVersion())
		}
		if q.Continue == "" && page.Continue != "" {
			w.changeRandomObject()
		}
		if page.Continue != "" && (int64(len(page.Items)) != q.Limit || len(got) >= len(want)) {
			t.Fatalf("%+v: a page of %d has a token, after %d of %d", q, len(page.Items), len(got), len(want))
		}
		method, q.Continue = cmp.Or(method, page.Plan.Method), page.Continue
	}
	if !slices.Equal(got, want) {
		t.Fatalf("%+v, by %s:\ngot  %v\nwant %v", q, method, got, want)
	}
	return method
}

func checkQueriesEqualFilteredLists(t *testing.T, c *client, seed uint64) {
	t.Log("seed", seed)
	w := &queryWorld{client: c, random: rand.New(rand.NewPCG(seed, 0)), exists: map[string]bool{}}
	w.namespaces = []string{c.id, c.id + "-b", ""}
	c.createNamespace(w.namespaces[0])
	c.createNamespace(w.namespaces[1])
	c.defineQueryKind("Gadget", "")
	c.defineQueryKind("Plain", "")
	for i := range 70 {
		if i == 40 {
			c.declareIndexes("Gadget", ".spec.any, .spec.size")
		}
		w.changeRandomObject()
	}
	c.awaitQueryIndex("Gadget", "v1", ".spec.any")
	c.awaitQueryIndex("Gadget", "v1", ".spec.size")
	const rounds = 60
	indexed := 0
	for range rounds {
		condition := randomQueryCondition(w.random)
		q := query.Query{
			Namespace: w.namespaces[w.random.IntN(3)], Reverse: w.random.IntN(2) == 0, Limit: []int64{0, 3, 7, 12}[w.random.IntN(4)],
			SortBy: []string{"", ".spec.any", ".spec.any", ".spec.size", ".spec.other"}[w.random.IntN(5)],
		}
		equal(t, "the method without an index", w.checkQuery("Plain", q, condition), query.Scan)
		if w.checkQuery("Gadget", q, condition) == query.Index {
			indexed++
		}
	}
	if indexed < rounds/2 {
		t.Errorf("only %d of %d queries have used an index", indexed, rounds)
	}
}

func TestAQueryEqualsFilteringAndSortingTheList(t *testing.T) {
	seeds := map[string]uint64{"coracle": 1, "uncached": 2, "postgres": 3}
	t.Run("memory", func(t *testing.T) {
		t.Parallel()
		_, c := ownServer(t, coracle.Config{})
		checkQueriesEqualFilteredLists(t, c, 4)
	})
	onEachServer(t, func(t *testing.T, c *client) {
		if c.name != "reference" {
			checkQueriesEqualFilteredLists(t, c, seeds[path.Base(t.Name())])
			return
		}
		output, err := c.run("", must(shared.binary())(t), "get", "namespaces")
		contains(t, output+strconv.FormatBool(err != nil), "only Coracle does\ntrue")
	})
}
