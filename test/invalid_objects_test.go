package test

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"net/netip"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apiserver/pkg/authentication/user"
	"sigs.k8s.io/yaml"

	"github.com/coracle/coracle"
	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/kind/builtin"
	"github.com/coracle/coracle/internal/panics"
	"github.com/coracle/coracle/internal/release"
	"github.com/coracle/coracle/internal/storage/store"
)

// wellFilledObjects returns the objects of the comparison with kube-apiserver, by their apiVersion and kind.
func wellFilledObjects(t *testing.T) map[string][]map[string]any {
	objects := map[string][]map[string]any{}
	for _, path := range must(filepath.Glob("parity/testdata/*.yaml"))(t) {
		for document := range strings.SplitSeq(string(must(os.ReadFile(path))(t)), "\n---\n") {
			var object map[string]any
			check(t, yaml.Unmarshal([]byte(document), &object))
			of := fmt.Sprint(object["apiVersion"], " ", object["kind"])
			objects[of] = append(objects[of], object)
		}
	}
	return objects
}

// spoiled returns a copy of a JSON value, in which about one part in oneIn is dropped, emptied or negative.
func spoiled(random *rand.Rand, value any, oneIn int) any {
	spoil := random.IntN(oneIn) == 0
	switch value := value.(type) {
	case map[string]any:
		members := map[string]any{}
		for _, name := range slices.Sorted(maps.Keys(value)) {
			if random.IntN(oneIn) > 0 {
				members[name] = spoiled(random, value[name], oneIn)
			}
		}
		return members
	case []any:
		items := []any{}
		for _, item := range value {
			if random.IntN(oneIn) > 0 {
				items = append(items, spoiled(random, item, oneIn))
			}
		}
		return items
	case float64:
		if spoil {
			return -random.IntN(2)
		}
	}
	return value
}

func unboundKinds(api release.API) []*kind.Kind {
	return builtin.Kinds(builtin.Environment{
		API: api, ServiceRange: netip.MustParsePrefix("10.0.0.0/16"),
		NodePortRange:   utilnet.PortRange{Base: 30000, Size: 2768},
		Claimants:       func(context.Context, ...string) (map[string]store.Key, error) { return nil, nil },
		NamespaceLabels: func(context.Context, string) (map[string]string, error) { return nil, nil },
	})
}

// runEveryHook does with two objects all that reads and writes do with a stored one and its replacement.
// It goes on after a refusal, since ratcheting may tolerate any fault.
func runEveryHook(ctx context.Context, rules *kind.Rules, obj, stored kind.Object) {
	_, _ = rules.Table(ctx, []kind.Object{stored})
	if rules.Deletion.Grace != nil {
		rules.Deletion.Grace(stored, nil)
	}
	for _, endpoint := range rules.Endpoints {
		if endpoint.Validate == nil {
			continue
		}
		if endpoint.Projection != nil {
			_, _ = endpoint.Projection.Answer(stored)
		}
		write := kind.Write{Object: kind.Copy(obj), Old: stored, User: &user.DefaultInfo{}, Outdated: true}
		if endpoint.Prepare(ctx, write) != nil {
			continue
		}
		_, _ = endpoint.Validate(ctx, write)
		if endpoint.Warnings != nil {
			endpoint.Warnings(write)
		}
		if endpoint.Finish != nil {
			_ = endpoint.Finish(ctx, write)
		}
		_, _ = rules.Save(ctx, write.Object)
	}
}

// An earlier release checked little, so a stored object may lack anything that the rules require today.
func TestNoHookPanicsOnAnInvalidStoredObject(t *testing.T) {
	t.Parallel()
	samples := wellFilledObjects(t)
	for _, version := range []string{"1.34", "1.37"} {
		for _, k := range unboundKinds(must(release.NewAPI(version, nil))(t)) {
			if k.Withdrawn || k.Collection.Resource == "" {
				continue
			}
			rules, random := must(k.Rules.Get())(t), rand.New(rand.NewPCG(1, 0))
			codec, own := rules.Endpoints[""].Codec, samples[k.APIVersion()+" "+k.Kind]
			generate := func(round int) (kind.Object, error) {
				var value any
				if len(own) > 0 && (round%4 > 0 || k.Collection.Resource == kind.Definitions) {
					value = spoiled(random, own[random.IntN(len(own))], 2<<(round%4))
				} else {
					filled := codec.New()
					fillAtRandom(random, reflect.ValueOf(filled).Elem(), 9)
					filled.SetManagedFields(nil)
					filled.GetObjectKind().SetGroupVersionKind(k.GroupVersionKind)
					value = filled
				}
				data, err := json.Marshal(value)
				if err != nil {
					return nil, err
				}
				obj, _, err := codec.Decode(data, false)
				return obj, err
			}
			tried := 0
			for round := range 24 + len(own) {
				stored, err := generate(round)
				other, otherErr := generate(round)
				if err != nil || otherErr != nil {
					continue // a field does not fit its type, so no release has stored it
				}
				tried++
				err = panics.Catch(func() error {
					runEveryHook(t.Context(), rules, stored, stored)
					runEveryHook(t.Context(), rules, other, stored)
					return nil
				})
				if err != nil {
					t.Errorf("%s of %s: %v\nstored: %.1000s", k.Kind, version, slog.AnyValue(err).Resolve(), must(json.Marshal(stored))(t))
					break
				}
			}
			equal(t, k.Kind+": some objects could be decoded", tried > 0, true)
		}
	}
}

func TestSelectableFieldsWithoutAUsableSchemaAreRefused(t *testing.T) {
	t.Parallel()
	_, c := ownServer(t, coracle.Config{})
	const selectable = "served: true, selectableFields: [{jsonPath: .a}]"
	for _, versions := range []string{
		"{name: v1, storage: true, schema: {}, " + selectable + "}",
		"{name: v1, storage: true, schema: {openAPIV3Schema: {$ref: a}}, " + selectable + "}",
		"{name: v1, storage: true, schema: {openAPIV3Schema: {$ref: a}}, " + selectable + "}, " +
			"{name: v2, schema: {openAPIV3Schema: {type: object}}}",
	} {
		refusal := c.expect(422, "POST", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions",
			"{metadata: {name: as.b.example}, spec: {group: b.example, scope: Cluster, names: {plural: as, kind: A}, "+
				"versions: ["+versions+"]}}")
		contains(t, refusal.get("message").Str, "openAPIV3Schema")
	}
}

func TestAPathIntoAValueWithoutASchemaIsRefused(t *testing.T) {
	t.Parallel()
	_, c := ownServer(t, coracle.Config{})
	create := func(code int, selectable, fieldPath string) string {
		return c.expect(code, "POST", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions",
			"{metadata: {name: as.b.example}, spec: {group: b.example, scope: Cluster, names: {plural: as, kind: A}, versions: [{"+
				"name: v1, served: true, storage: true, selectableFields: ["+selectable+"], schema: {openAPIV3Schema: {type: object, "+
				"x-kubernetes-validations: [{rule: 'true', fieldPath: \""+fieldPath+"\"}], "+
				"properties: {open: {type: object, additionalProperties: true}}}}}]}}").get("message").Str
	}
	contains(t, create(422, "", ".open.a.b"), "has no schema")
	contains(t, create(422, "", ".open['a']['b']"), "has no schema")
	contains(t, create(422, "{jsonPath: .open.a.b}", ".open"), "has no schema")
	create(201, "", ".open.a")
}

// The library's check for repeated items takes cubic time, and would not finish this.
func TestVeryManyRepeatedConditionsAreRefused(t *testing.T) {
	t.Parallel()
	_, c := ownServer(t, coracle.Config{})
	const budgets = "/apis/policy/v1/namespaces/default/poddisruptionbudgets"
	c.expect(201, "POST", budgets, "metadata: {name: b}")
	const condition = `{"type":"A","status":"True","reason":"R","lastTransitionTime":"2020-01-01T00:00:00Z"}`
	conditions := strings.Repeat(condition+",", 18_000) + condition
	refusal := c.expect(422, "PATCH", budgets+"/b/status", `{"status":{"conditions":[`+conditions+`]}}`, mergePatch)
	contains(t, refusal.get("message").Str, "Duplicate value")
}
