package custom

import (
	"maps"
	"reflect"
	"slices"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/coracle/coracle/internal/kind"
)

// The objects are neither defaulted, pruned nor prepared, which would hide a change that Validate makes too.
func TestValidateChangesNoObject(t *testing.T) {
	g, counts := newGenerator(t), map[string]int{}
	for range 200 {
		g.strict = g.oneIn(2)
		root := props{Type: "object", Properties: map[string]props{"spec": g.object(g.IntN(3)), "status": g.object(1)}}
		if g.oneIn(10) {
			root.XValidations = apiextensionsv1.ValidationRules{{Rule: "has(self.spec) == has(oldSelf.spec)"}}
		}
		v := definitionOf(t, root)
		v.Subresources.Scale = &apiextensionsv1.CustomResourceSubresourceScale{
			SpecReplicasPath: ".spec.replicas", StatusReplicasPath: ".status.replicas",
		}
		rules, err := v.rules.Get()
		check(t, err)
		generate := func() kind.Object {
			obj := &unstructured.Unstructured{Object: g.content(&root)}
			obj.SetGroupVersionKind(v.groupVersionKind())
			return obj
		}
		for _, subresource := range slices.Sorted(maps.Keys(rules.Endpoints)) {
			counts["/"+subresource]++
			before := kind.Write{Object: generate()}
			write := kind.Write{Object: kind.Copy(before.Object)}
			if subresource != "" || g.oneIn(2) {
				before.Old = generate()
				write.Old = kind.Copy(before.Old)
			}
			_, err := rules.Endpoints[subresource].Validate(t.Context(), write)
			check(t, err)
			if !reflect.DeepEqual(write, before) {
				t.Fatalf("Validate of the subresource %q changed\n%v to\n%v", subresource, before, write)
			}
		}
	}
	atLeast(t, counts, 200, "/", "/status", "/scale")
}
