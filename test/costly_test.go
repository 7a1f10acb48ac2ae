package test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"google.golang.org/protobuf/encoding/protowire"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/coracle/coracle"
	"github.com/coracle/coracle/internal/bounds"
	"github.com/coracle/coracle/internal/kind/builtin"
)

const costlyOpenSpec = `{"type":"object","x-kubernetes-preserve-unknown-fields":true}`

// costlyServer starts a Coracle of the test's own: kube-apiserver would spend minutes on most of these requests.
func costlyServer(t *testing.T) *client {
	t.Helper()
	t.Parallel()
	_, c := ownServer(t, coracle.Config{})
	return c
}

// refusesCostly sends a body as it is, and wants a short refusal that gives the reason.
func (c *client) refusesCostly(code int, reason, method, path, body string, headers ...string) answer {
	c.t.Helper()
	got := must(c.try(method, path, body, headers...))(c.t)
	if got.code != code || !strings.Contains(got.get("message").Str, reason) || len(got.body) > 1<<20 {
		c.t.Errorf("%s %.100s: want %d for %q, got %d bytes: %s", method, path, code, reason, len(got.body), got)
	}
	return got
}

// costlySeries joins count items with commas. Each has its number in place of a #.
func costlySeries(count int, item string) string {
	items := make([]string, count)
	for i := range items {
		items[i] = strings.ReplaceAll(item, "#", fmt.Sprint(i))
	}
	return strings.Join(items, ",")
}

// costlyCRD has a version for each schema of the spec. The first is stored.
func (c *client) costlyCRD(specs ...string) string {
	var versions []string
	for i, spec := range specs {
		versions = append(versions, fmt.Sprintf(`{"name":"v%d","served":true,"storage":%t,
			"schema":{"openAPIV3Schema":{"type":"object","properties":{"spec":%s}}}}`, i+1, i == 0, spec))
	}
	return fmt.Sprintf(`{"metadata":{"name":"widgets.%s"},"spec":{"group":"%[1]s","scope":"Cluster",
		"names":{"plural":"widgets","kind":"Widget"},"versions":[%s]}}`, c.group(), strings.Join(versions, ","))
}

// costlyWidgets returns the path of the first version.
func (c *client) costlyWidgets(specs ...string) string {
	c.t.Helper()
	c.awaitServed(c.expect(201, "POST", crdsPath, c.costlyCRD(specs...)).get("@this"))
	return "/apis/" + c.group() + "/v1/widgets"
}

// costlyMessage returns a protobuf message that has content at a path of field numbers.
func costlyMessage(content []byte, path ...protowire.Number) []byte {
	for _, number := range slices.Backward(path) {
		content = protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), content)
	}
	return content
}

func costlyEnvelope(message []byte) string { return "k8s\x00" + string(costlyMessage(message, 2)) }

func TestCostlyAliases(t *testing.T) {
	c := costlyServer(t)
	body := func(aliases int) string {
		return "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata: {a: &a " + strings.Repeat("x", 100_000) +
			", " + costlySeries(aliases, "b#: *a") + "}\n"
	}
	const reason = "excessive aliasing"
	c.refusesCostly(400, reason, "POST", "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews", body(300), yamlBody)
	c.refusesCostly(400, reason, "POST", defaultMaps+"?fieldValidation=Ignore", body(300), yamlBody)
	c.refusesCostly(400, reason, "PUT", defaultMaps+"/a", body(300), yamlBody)
	c.refusesCostly(400, reason, "PATCH", defaultMaps+"/a?fieldManager=m", body(300), applyPatch)
	c.refusesCostly(400, reason, "DELETE", defaultMaps+"/a", body(300), yamlBody)
	c.refusesCostly(400, reason, "DELETE", defaultMaps, body(300), yamlBody)
	created := must(c.try("POST", defaultMaps, body(5), yamlBody))(t)
	equal(t, "the length of an alias within the limit", len(created.get("data.b4").Str), 100_000)
}

func TestCostlyDefaults(t *testing.T) {
	c := costlyServer(t)
	list := func(field string) string {
		return `{"type":"object","properties":{"items":{"type":"array","items":{"type":"object","properties":{"a":` + field + `}}}}}`
	}
	plain, defaulted := list(`{"type":"string"}`), list(`{"type":"string","default":"`+strings.Repeat("x", 10_000)+`"}`)
	many := `"items":[` + costlySeries(30_000, "{}") + "]"
	widgets := c.costlyWidgets(plain, plain)
	c.expect(201, "POST", widgets, c.widget("old", `"finalizers":["example.com/f"]`, many))
	c.expect(201, "POST", widgets, c.widget("small", "", `"items":[{}]`))
	c.expect(200, "PATCH", crdsPath+"/widgets."+c.group(), c.costlyCRD(defaulted, plain), mergePatch)

	const reason = "would make the object too large"
	c.refusesCostly(413, reason, "POST", widgets, c.widget("a", "", many))
	c.refusesCostly(413, reason, "PATCH", widgets+"/a?fieldManager=m", c.widget("a", "", many), applyPatch)
	c.refusesCostly(413, reason, "PATCH", widgets+"/small", `{"spec":{`+many+`}}`, mergePatch)
	inV2 := func(text string) string { return strings.Replace(text, "/v1", "/v2", 1) }
	c.refusesCostly(413, reason, "POST", inV2(widgets), inV2(c.widget("a", "", many)))

	listed := c.expect(200, "GET", widgets, "")
	equal(t, "the items of the object that is too large to default", listed.get("items.0.spec.items.#").Int(), 30_000)
	equal(t, "its first item", listed.get("items.0.spec.items.0").Raw, "{}")
	equal(t, "the default of the other", len(listed.get("items.1.spec.items.0.a").Str), 10_000)
	c.expect(200, "DELETE", widgets+"/old", "")
	c.expect(200, "PATCH", widgets+"/old", `{"metadata":{"finalizers":null}}`, mergePatch)
	c.awaitGone(widgets + "/old")
}

func TestCostlyStructs(t *testing.T) {
	c := costlyServer(t)
	const reason = "once decoded"
	c.refusesCostly(413, reason, "POST", defaultPods, `{"spec":{"containers":[`+costlySeries(200_000, "{}")+`]}}`)
	containers := costlyMessage(slices.Repeat(costlyMessage(nil, 2), 200_000), 2)
	c.refusesCostly(413, reason, "POST", defaultPods, costlyEnvelope(containers), protobufBody)
	// A CRD's schema, and the "not" of each schema in turn.
	nested := costlyMessage(costlyMessage(nil, slices.Repeat([]protowire.Number{28}, 10_000)...), 2, 7, 4, 1)
	c.refusesCostly(400, "nested too deeply", "POST", crdsPath, costlyEnvelope(nested), protobufBody)
}

func TestCostlyQuantities(t *testing.T) {
	c := costlyServer(t)
	pod := func(cpu string) string {
		return `{"apiVersion":"v1","kind":"Pod","metadata":{"name":"a","labels":{"commit":"1e999999999"}},
			"spec":{"containers":[{"name":"c","image":"i","resources":{"requests":{"cpu":"1n"},"limits":{"cpu":"` + cpu + `"}}}]}}`
	}
	c.expect(201, "POST", defaultPods, pod("1e1000"))
	const reason, limit = "exponent too large", "/spec/containers/0/resources/limits/cpu"
	for _, cpu := range []string{"1e999999999", "1e-999999999", strings.Repeat("1", 100_000)} {
		c.refusesCostly(400, reason, "POST", defaultPods, pod(cpu))
		c.refusesCostly(400, reason, "PUT", defaultPods+"/a", pod(cpu), yamlBody)
		for _, patchType := range []string{mergePatch, strategicPatch, applyPatch} {
			c.refusesCostly(400, reason, "PATCH", defaultPods+"/a?fieldManager=m", pod(cpu), patchType)
		}
		c.refusesCostly(400, reason, "PATCH", defaultPods+"/a", `[{"op":"add","path":"`+limit+`","value":"`+cpu+`"}]`, jsonPatch)
		c.refusesCostly(400, reason, "POST", defaultPods, costlyEnvelope(costlyMessage([]byte(cpu), 2, 2, 8, 1, 2, 1)), protobufBody)
	}

	const rules = `[{operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [%s]}]`
	h := startHooks(t, map[string]hookFunc{"/": func(gjson.Result, *http.Request) string {
		return patching(`[{"op":"add","path":"` + limit + `","value":"1e999999999"}]`)
	}}, "127.0.0.1")
	c.register("mutating", h.at("/")+", rules: "+fmt.Sprintf(rules, "pods"))
	c.refusesCostly(500, reason, "POST", defaultPods+"?dryRun=All", pod("1"))

	c.expect(201, "POST", registrationPath+"/validatingadmissionpolicies", `{metadata: {name: p}, spec: {
		matchConstraints: {resourceRules: `+fmt.Sprintf(rules, "configmaps")+`},
		validations: [{expression: "!isQuantity(object.data.a) || quantity(object.data.a).isLessThan(quantity('9'))"}]}}`)
	c.expect(201, "POST", registrationPath+"/validatingadmissionpolicybindings",
		`{metadata: {name: p}, spec: {policyName: p, validationActions: [Deny]}}`)
	c.expect(201, "POST", defaultMaps, `{metadata: {name: a}, data: {a: "8"}}`)
	for _, text := range []string{"1e999999999", "1e-999999999"} {
		c.refusesCostly(422, "a quantity may have", "POST", defaultMaps, `{"metadata":{"name":"b"},"data":{"a":"`+text+`"}}`)
	}
	c.refusesCostly(422, "a default has a quantity", "POST", crdsPath, c.costlyCRD(`{"type":"string","maxLength":20,
		"default":"1e999999999","x-kubernetes-validations":[{"rule":"quantity(self).isLessThan(quantity('9'))"}]}`))
}

// costlyFill gives every slice, map and pointer of a value one element, and every quantity the text.
// It returns the number of quantities.
func costlyFill(v reflect.Value, quantity resource.Quantity, within []reflect.Type) (count int64) {
	if slices.Contains(within, v.Type()) {
		return 0
	}
	within = append(within, v.Type())
	switch {
	case v.Type() == reflect.TypeOf(quantity):
		v.Set(reflect.ValueOf(quantity))
		return 1
	case v.Kind() == reflect.Struct:
		for field, member := range v.Fields() {
			if field.IsExported() {
				count += costlyFill(member, quantity, within)
			}
		}
	case v.Kind() == reflect.Pointer || v.Kind() == reflect.Slice || v.Kind() == reflect.Map:
		element := reflect.New(v.Type().Elem())
		count = costlyFill(element.Elem(), quantity, within)
		switch {
		case count == 0:
		case v.Kind() == reflect.Pointer:
			v.Set(element)
		case v.Kind() == reflect.Slice:
			v.Set(reflect.Append(v, element.Elem()))
		default:
			v.Set(reflect.MakeMap(v.Type()))
			v.SetMapIndex(reflect.Zero(v.Type().Key()), element.Elem())
		}
	}
	return count
}

// The measure goes by struct tags, and the decoders of protobuf by generated code. The two must agree on every kind.
func TestCostlyQuantitiesAreFoundInEveryKind(t *testing.T) {
	t.Parallel()
	const text, digits = "1e999", 999 + int64(len("1e999"))
	var total int64
	for _, k := range builtin.Kinds(builtin.Environment{}) {
		codec := must(k.Rules.Get())(t).Endpoints[""].Codec
		obj := codec.New()
		count := costlyFill(reflect.ValueOf(obj).Elem(), resource.MustParse(text), nil)
		total += count
		asJSON := bounds.MeasureJSON(must(json.Marshal(obj))(t), codec.Shape())
		equal(t, k.Kind+" in JSON", asJSON.QuantityDigits/digits, count)
		message := must(obj.(interface{ Marshal() ([]byte, error) }).Marshal())(t)
		equal(t, k.Kind+" in protobuf", must(bounds.MeasureProtobuf(message, codec.Shape()))(t).QuantityDigits/digits, count)
	}
	equal(t, "there are many quantities", total > 100, true)
}

func TestCostlyErrors(t *testing.T) {
	c := costlyServer(t)
	const more = "there are more errors"
	got := c.refusesCostly(422, more, "POST", defaultMaps, `{"metadata":{"name":"a","labels":{`+costlySeries(20_000, `"-#":""`)+`}}}`)
	equal(t, "causes", got.get("details.causes.#").Int(), bounds.MaxCauses+1)
	// Each of these errors quotes all the owners.
	owners := costlySeries(5000, `{"apiVersion":"v1","kind":"K","name":"n","uid":"#","controller":true}`)
	c.refusesCostly(422, more, "POST", defaultMaps, `{"metadata":{"name":"a","ownerReferences":[`+owners+`]}}`)
	c.refusesCostly(400, "many values are invalid", "GET", defaultMaps+"?labelSelector=a+in+("+costlySeries(5000, "-#")+")", "")
	c.refusesCostly(422, more, "POST", "/apis/apps/v1/namespaces/default/deployments", `{"metadata":{"name":"a"},"spec":{"selector":
		{"matchExpressions":[{"key":"`+strings.Repeat("k", 100_000)+`","operator":"In","values":[`+costlySeries(20_000, `"-#"`)+`]}]}}}`)

	widgets := c.costlyWidgets(`{"type":"object","additionalProperties":{"type":"array","items":{"type":"integer"}}}`)
	texts := ":[" + costlySeries(100_000, `""`) + "]"
	c.refusesCostly(422, more, "POST", widgets, c.widget("a", "", `"a"`+texts))
	c.refusesCostly(500, "bytes left out", "PATCH", widgets+"/a?fieldManager=m", c.widget("a", "", `"a"`+texts), applyPatch)
	c.refusesCostly(400, "long keys", "POST", widgets, c.widget("a", "", `"`+strings.Repeat("k", 100_000)+`"`+texts))
}

func TestCostlyListsAndMaps(t *testing.T) {
	c := costlyServer(t)
	const reason = "too many entries to track"
	keys, finalizers := costlySeries(70_000, `"#":""`), costlySeries(25_000, `"a/#"`)
	configMap := func(metadata, data string) string {
		return `{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"a"` + metadata + `},"data":{` + data + `}}`
	}
	managed := func(entries string) string { return configMap(`,"managedFields":[`+entries+`]`, "") }
	const manager = `{"manager":"#","operation":"Apply","apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{}}`
	c.refusesCostly(413, reason, "POST", defaultMaps, configMap("", keys))
	c.refusesCostly(413, reason, "POST", defaultMaps, configMap(`,"finalizers":[`+finalizers+`]`, ""))
	c.refusesCostly(413, reason, "PATCH", defaultMaps+"/a?fieldManager=m", configMap("", keys), applyPatch)
	c.refusesCostly(413, reason, "POST", defaultMaps, managed(`{"fieldsV1":{`+costlySeries(70_000, `"f:#":{}`)+`}}`))
	c.refusesCostly(413, "limit is 10000", "POST", defaultMaps, managed(costlySeries(10_001, manager)))
	c.refusesCostly(413, "other versions", "POST", defaultMaps, managed(costlySeries(5000, strings.Replace(manager, `"v1"`, `"v2"`, 1))))

	c.expect(201, "POST", defaultMaps, configMap("", `"a":""`))
	c.refusesCostly(413, reason, "PATCH", defaultMaps+"/a", configMap("", keys), mergePatch)
	const tooLong = "that the patch merges are too long"
	c.refusesCostly(413, tooLong, "PATCH", defaultMaps+"/a", configMap(`,"finalizers":[`+costlySeries(6000, `"a/#"`)+`]`, ""), strategicPatch)
	// Each repeat of the container merges into all the variables that came before.
	c.expect(201, "POST", defaultPods, `{metadata: {name: a}, spec: {containers: [{name: c, image: i}]}}`)
	repeats := costlySeries(1000, `{"name":"c","env":[{"name":"e#"}]}`)
	c.refusesCostly(413, tooLong, "PATCH", defaultPods+"/a", `{"spec":{"containers":[`+repeats+`]}}`, strategicPatch)
}

func TestCostlyDefinitions(t *testing.T) {
	c := costlyServer(t)
	const reason = "limit is 10000"
	c.refusesCostly(422, reason, "POST", crdsPath,
		c.costlyCRD(`{"type":"integer","x-kubernetes-validations":[`+costlySeries(10_001, `{"rule":"self != #"}`)+`]}`))
	withPaths := func(rules int) string {
		return c.costlyCRD(`{"type":"object","properties":{"p":{"type":"string"},` + costlySeries(2000, `"p#":{"type":"string"}`) +
			`},"x-kubernetes-validations":[` + costlySeries(rules, `{"rule":"# >= 0","fieldPath":".p"}`) + `]}`)
	}
	c.refusesCostly(422, "move rules closer to their fields", "POST", crdsPath, withPaths(5000))
	c.expect(201, "POST", crdsPath+"?dryRun=All", withPaths(5))
	conditions := costlySeries(10_001, `{"name":"c#","expression":"true"}`)
	c.refusesCostly(422, reason, "POST", registrationPath+"/validatingadmissionpolicies",
		`{"metadata":{"name":"a"},"spec":{"variables":[`+conditions+`]}}`)
	c.refusesCostly(422, reason, "POST", registrationPath+"/mutatingwebhookconfigurations",
		`{"metadata":{"name":"a"},"webhooks":[{"matchConditions":[`+conditions+`]}]}`)

	withDefault := func(items, item string) string {
		return c.costlyCRD(`{"type":"array","items":` + items + `,"default":[` + costlySeries(50_000, item) + `]}`)
	}
	c.refusesCostly(422, "a default has very many errors", "POST", crdsPath, withDefault(`{"type":"integer"}`, `""`))
	c.refusesCostly(422, "$ref is not supported", "POST", crdsPath, withDefault(`{"$ref":"a"}`, "#"))
	c.expect(201, "POST", crdsPath, withDefault(`{"type":"integer"}`, "#"))
}

func TestCostlyNesting(t *testing.T) {
	c := costlyServer(t)
	widgets := c.costlyWidgets(costlyOpenSpec)
	objects := func(depth int) string { return strings.Repeat(`"a":{`, depth) + strings.Repeat("}", depth) }
	arrays := func(depth int) string { return `"a":` + strings.Repeat("[", depth) + strings.Repeat("]", depth) }
	c.refusesCostly(400, "nested too deeply", "POST", widgets, c.widget("a", "", objects(9996)))
	c.refusesCostly(400, "nested too deeply", "POST", widgets, c.widget("a", "", arrays(bounds.MaxDepth-1)))
	c.refusesCostly(400, "nested deeply", "POST", widgets, c.widget("a", "", objects(7000)))
	raw := slices.Concat(costlyMessage([]byte("a"), 1, 1), costlyMessage([]byte("{"+arrays(9990)+"}"), 2, 1))
	c.refusesCostly(400, "nested too deeply", "POST", "/apis/apps/v1/namespaces/default/controllerrevisions",
		costlyEnvelope(raw), protobufBody)

	c.expect(201, "POST", widgets, c.widget("b", "", objects(4000)))
	c.refusesCostly(400, "too deeply to apply", "PATCH", widgets+"/b?fieldManager=m", c.widget("b", "", objects(4001)), applyPatch)
	c.expect(200, "PATCH", widgets+"/b?fieldManager=m", c.widget("b", "", `"z":1`), applyPatch)
	c.expect(200, "DELETE", widgets+"/b", "")

	// The deepest object that is accepted can be decoded from every answer that holds it.
	events := c.watch(widgets + "?watch=1")
	c.expect(201, "POST", widgets, c.widget("a", "", arrays(bounds.MaxDepth-2)))
	equal(t, "the event is valid", json.Valid([]byte(events.expect("ADDED a").Raw)), true)
	table := c.expect(200, "GET", widgets+"?includeObject=Object", "", acceptTable)
	equal(t, "the table is valid", json.Valid(table.body), true)
	c.refusesCostly(400, "nested too deeply", "PATCH", widgets+"/a",
		`[{"op":"add","path":"/spec/b","value":{}},{"op":"move","from":"/spec/a","path":"/spec/b/a"}]`, jsonPatch)
	c.expect(200, "PATCH", widgets+"/a", `{"metadata":{"labels":{"a":"b"}}}`, mergePatch)
	c.expect(200, "DELETE", widgets+"/a", "")
}

// These are large, but cheap for kube-apiserver, so they get its answers.
func TestLargeRequestsThatAreNotCostly(t *testing.T) {
	onEachServer(t, func(t *testing.T, c *client) {
		c.createNamespace(c.id)
		maps := "/api/v1/namespaces/" + c.id + "/configmaps"
		c.expect(201, "POST", maps, `{"metadata":{"name":"a","labels":{"k7":"v"}},"data":{"a":"1","b":"`+strings.Repeat("x", 900_000)+`"}}`)
		copies := c.expect(200, "PATCH", maps+"/a", "["+costlySeries(9999, `{"op":"copy","from":"/data/a","path":"/data/c#"}`)+"]", jsonPatch)
		equal(t, "the last copy", copies.get("data.c9998").Str, "1")
		c.expect(201, "POST", maps, `{"metadata":{"name":"b"},"data":{`+costlySeries(20_000, `"#":""`)+`}}`)
		c.expect(200, "PATCH", maps+"/b", `{"metadata":{"finalizers":[`+costlySeries(1000, `"a/#"`)+`]}}`, strategicPatch)
		c.expect(200, "PATCH", maps+"/b", `{"metadata":{"finalizers":null}}`, strategicPatch)

		names := func(query string) string {
			return c.expect(200, "GET", maps+"?"+query, "").get("items.#.metadata.name").Raw
		}
		equal(t, "by labels", names("labelSelector="+costlySeries(3000, "!k#")), `["b"]`)
		equal(t, "by values", names("labelSelector="+url.QueryEscape("k7 in (v,")+costlySeries(3000, "v#")+")"), `["a"]`)
		equal(t, "by fields", names("fieldSelector=metadata.name!=a,"+costlySeries(1000, "metadata.name!=#")), `["b"]`)
		equal(t, "by two names", names("fieldSelector=metadata.name=a,metadata.name=b"), `[]`)

		widgets := c.costlyWidgets(costlyOpenSpec)
		c.expect(201, "POST", widgets, c.widget("deep", "", strings.Repeat(`"a":{`, 3000)+strings.Repeat("}", 3000)))
		c.expect(201, "POST", widgets, c.widget("long", "", `"a":[`+costlySeries(100_000, "#")+`]`))
	})
}

func TestCostlySelectorOfAWatch(t *testing.T) {
	c := costlyServer(t)
	selector := "labelSelector=" + costlySeries(10_001, "!#")
	c.expect(200, "GET", defaultMaps+"?"+selector, "")
	c.refusesCostly(400, "limit for a watch", "GET", defaultMaps+"?watch=1&"+selector, "")
}

func TestCostlyRole(t *testing.T) {
	c := costlyServer(t)
	const rbac, user = "/apis/rbac.authorization.k8s.io/v1/namespaces/default/", "Impersonate-User: u"
	c.expect(201, "POST", rbac+"rolebindings", `{metadata: {name: a}, roleRef: {kind: ClusterRole, name: admin}, subjects: [{kind: User, name: u}]}`)
	role := func(width int) string {
		return fmt.Sprintf(`{"metadata":{"name":"a"},"rules":[{"verbs":[%s],"apiGroups":[%[1]s],"resources":[%[1]s],"resourceNames":[%[1]s]}]}`,
			costlySeries(width, `"#"`))
	}
	c.refusesCostly(403, "not currently held", "POST", rbac+"roles", role(15), user)
	c.refusesCostly(413, "too many to compare", "POST", rbac+"roles", role(100), user)
	c.expect(201, "POST", rbac+"roles", role(100))
}

func TestCostlyOptions(t *testing.T) {
	c := costlyServer(t)
	c.refusesCostly(422, "bytes left out", "DELETE", defaultMaps+"/a", `{"dryRun":[`+costlySeries(200_000, `"#"`)+`]}`)
}

func TestDefaultsFollowTheSizeLimit(t *testing.T) {
	t.Parallel()
	_, c := ownServer(t, coracle.Config{MaxRequestBytes: 8 << 20})
	widgets := c.costlyWidgets(`{"type":"object","additionalProperties":{"type":"object","properties":{
		"a":{"type":"string","default":"` + strings.Repeat("x", 10_000) + `"}}}}`)
	c.expect(201, "POST", widgets, c.widget("a", "", costlySeries(500, `"#":{}`)))
}
