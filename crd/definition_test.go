package crd_test

import (
	"encoding/json"
	"errors"
	"io"
	"net/netip"
	"reflect"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/yaml"

	"github.com/coracle/coracle/crd"
	fleetv1 "github.com/coracle/coracle/crd/testdata/fleet/v1"
	fleetv2 "github.com/coracle/coracle/crd/testdata/fleet/v2"
)

//go:generate go tool -modfile ../tools/controller-gen/go.mod controller-gen crd:maxDescLen=0,allowDangerousTypes=true,generateEmbeddedObjectMeta=true paths=./testdata/fleet/v1 paths=./testdata/fleet/v2 output:dir=testdata/fleet

type props = apiextensionsv1.JSONSchemaProps

func TestSchemaEqualsControllerGens(t *testing.T) {
	generated, err := crd.FromFiles("testdata/fleet/fleet.example.com_ferries.yaml")
	if err != nil {
		t.Fatal(err)
	}
	v2 := crd.VersionOf[fleetv2.Ferry]("v2")
	v2.DeprecationWarning = "use v1"
	reflected, err := crd.FromTypes(
		crd.Kind{Group: "fleet.example.com", ShortNames: []string{"fy"}, Categories: []string{"fleet", "all"}, ClusterScoped: true},
		crd.VersionOf[fleetv1.Ferry]("v1"), v2)
	if err != nil {
		t.Fatal(err)
	}
	// Descriptions are left out of the generated file, as they come from comments there.
	diff := cmp.Diff(generated[0].Spec, reflected.Spec, cmpopts.EquateEmpty(), cmpopts.IgnoreFields(props{}, "Description"))
	if diff != "" {
		t.Errorf("-controller-gen +reflection:\n%s", diff)
	}
}

func TestEveryBuiltinKindCanBeEmbedded(t *testing.T) {
	embedded := 0
	for kind, goType := range scheme.Scheme.AllKnownTypes() {
		if kind.Version != "v1" && kind.Version != "v2" || !strings.HasPrefix(goType.PkgPath(), "k8s.io/api/") ||
			strings.HasSuffix(kind.Kind, "List") {
			continue
		}
		definition, err := withField(goType, `json:"spec"`)
		if err == nil {
			var neutral apiextensions.CustomResourceDefinition
			apiextensionsv1.SetObjectDefaults_CustomResourceDefinition(definition)
			err = errors.Join(apiextensionsv1.Convert_v1_CustomResourceDefinition_To_apiextensions_CustomResourceDefinition(definition,
				&neutral, nil),
				validation.ValidateCustomResourceDefinition(t.Context(), &neutral).ToAggregate())
		}
		embedded++
		if err != nil {
			t.Errorf("%v: %v", kind, err)
		}
	}
	if embedded < 50 {
		t.Errorf("only %d kinds were tried", embedded)
	}
}

// object puts a type where a spec goes.
type object[T any] struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              T `json:"spec"`
}

func specOf[T any]() (props, error) {
	definition, err := crd.FromTypes(crd.Kind{Group: "example.com", Name: "Thing"}, crd.VersionOf[object[T]]("v1"))
	if err != nil {
		return props{}, err
	}
	return definition.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["spec"], nil
}

type (
	inner struct {
		Shadowed int `json:"a"`
		Promoted int `json:"b,omitempty"`
	}
	tree struct {
		Children map[string][]*tree `json:"children"`
	}
	chain struct{ *chain }
	list  []list
	own   struct{}
)

func (own) MarshalJSON() ([]byte, error) { return []byte("1"), nil }

func TestWhatControllerGenDoesNotCover(t *testing.T) {
	got, err := specOf[struct {
		_ struct{} `description:"All of it, with \"quotes\""`
		inner
		A        string `json:"a" description:"Wins, as it is nearer"`
		Untagged bool
		Quoted   int64           `json:"quoted,string,omitempty"`
		Address  netip.Addr      `json:"address,omitzero"`
		Any      any             `json:"any,omitempty"`
		Raw      json.RawMessage `json:"raw,omitempty"`
		Free     map[string]any  `json:"free,omitempty"`
		Own      own             `json:"own,omitzero" crd:"type=integer,enum=1|2"`
	}]()
	var want props
	if err := errors.Join(err, yaml.UnmarshalStrict([]byte(`{type: object, description: 'All of it, with "quotes"', required: [Untagged, a], properties: {
		a: {type: string, description: "Wins, as it is nearer"}, b: {type: integer}, Untagged: {type: boolean}, quoted: {type: string}, address: {type: string},
		any: {x-kubernetes-preserve-unknown-fields: true}, raw: {x-kubernetes-preserve-unknown-fields: true},
		free: {type: object, x-kubernetes-preserve-unknown-fields: true}, own: {type: integer, enum: [1, 2]}}}`), &want)); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	port, err := specOf[corev1.ContainerPort]()
	if want := (corev1.ContainerPort{}).SwaggerDoc()["hostIP"]; err != nil || port.Properties["hostIP"].Description != want {
		t.Errorf("a Kubernetes type's field is described as %q, %v", port.Properties["hostIP"].Description, err)
	}
}

func failure[T any]() error {
	_, err := specOf[T]()
	return err
}

func withField(of reflect.Type, tag string) (*crd.Definition, error) {
	return crd.FromTypes(crd.Kind{Group: "example.com", Name: "Thing"},
		crd.Version{Name: "v1", Type: reflect.StructOf([]reflect.StructField{
			{Name: "Meta", Type: reflect.TypeFor[metav1.ObjectMeta](), Tag: `json:"metadata"`},
			{Name: "Size", Type: of, Tag: reflect.StructTag(tag)},
		})})
}

// tagged builds its struct at run time, as vet would not let a broken tag compile.
func tagged(value any, tag string) error {
	_, err := withField(reflect.TypeOf(value), tag)
	return err
}

func TestErrorsNameTheField(t *testing.T) {
	second := func(_ *crd.Definition, err error) error { return err }
	thing := crd.Kind{Group: "example.com", Name: "Thing"}
	for want, err := range map[string]error{
		".Spec.Children[][]: crd_test.tree contains itself": failure[tree](),
		".Spec.chain: crd_test.chain contains itself":       failure[chain](),
		".Spec[]: crd_test.list contains itself":            failure[list](),
		".Spec.Done: chan int has no form in JSON":          failure[struct{ Done chan int }](),
		".Spec.In[]: io.Reader has no form in JSON":         failure[struct{ In []io.Reader }](),
		".Spec.By: the keys of a map must be strings":       failure[struct{ By map[bool]int }](),
		".Spec.Own: crd_test.own writes its own JSON":       failure[struct{ Own own }](),
		".Size: has the same name in JSON as .Meta":         tagged(1, `json:"metadata"`),
		".Size: only an embedded struct can be inlined":     tagged(inner{}, `json:",inline"`),
		".Size: minimum: there is no such option":           tagged(1, `crd:"minimum=1"`),
		`.Size: min: "one" is not a number`:                 tagged(1, `crd:"min=one"`),
		".Size: maxLength: is for the type string":          tagged(1, `crd:"maxLength=1"`),
		`.Size: default: "1.5" is not JSON for`:             tagged(1, `default:"1.5"`),
		".Size: required: takes no value":                   tagged(1, `crd:"required=false"`),
		"with each backslash doubled":                       tagged("", `pattern:"^\d+$"`),
		".Size: pattern: error parsing regexp":              tagged("", `pattern:"("`),
		".Size: message: must follow its rule":              tagged("", `message:"no"`),
		`.Size: listMapKeys: "b" must be a field`:           tagged([]inner{}, `crd:"listMapKeys=b"`),
		".Size: scale: want scale=spec on one integer":      tagged(1, `crd:"scale=spec"`),
		"needs the field metav1.ObjectMeta":                 second(crd.FromTypes(thing, crd.VersionOf[inner]("v1"))),
		"must be a struct, not *crd_test.inner":             second(crd.FromTypes(thing, crd.VersionOf[*inner]("v1"))),
		"needs a version":                                   second(crd.FromTypes(thing)),
		"only one version can be stored": second(crd.FromTypes(thing,
			crd.Version{Name: "v1", Storage: true}, crd.Version{Name: "v2", Storage: true})),
		`version "v1" is given twice`:    second(crd.FromNames(thing, "v1", "v1")),
		"the group must be a domain":     second(crd.FromNames(crd.Kind{Group: "example", Name: "Thing"})),
		"the kind's name must be a word": second(crd.FromNames(crd.Kind{Group: "example.com"})),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestPlurals(t *testing.T) {
	for kind, want := range map[string]string{
		"CronTab": "crontabs",
		"Gateway": "gateways",
		"Policy":  "policies",
		"Box":     "boxes",
		"Class":   "classes",
		"Mesh":    "meshes",
	} {
		definition, err := crd.FromNames(crd.Kind{Group: "example.com", Name: kind})
		if err != nil || definition.Name != want+".example.com" {
			t.Errorf("%s: got %v, %v", kind, definition, err)
		}
	}
}

func TestFromFS(t *testing.T) {
	const v1 = "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {name: as.example.com}\n"
	files := fstest.MapFS{
		"good/a.yaml": {Data: []byte("\uFEFF" + v1 + "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: other}}")},
		"good/old/b.json": {
			Data: []byte(
				`{"apiVersion": "extensions/v1beta1", "kind": "ThirdPartyResource", "metadata": {"name": "b.example.com"}, "versions": [{"name": "v1"}]}`),
		},
		"good/README": {Data: []byte("not a manifest")},
		"typo.txt":    {Data: []byte(v1 + "spec:\n  scoop: Cluster\n")},
		"none.yaml":   {Data: []byte("{apiVersion: v1, kind: ConfigMap, metadata: {name: other}}")},
	}
	definitions, err := crd.FromFS(files, "good")
	if err != nil || len(definitions) != 2 || definitions[0].Name != "as.example.com" || definitions[1].Name != "bs.example.com" {
		t.Errorf("got %v, %v", definitions, err)
	}
	for path, want := range map[string]string{
		"typo.txt":  `typo.txt:5: document 1 (CustomResourceDefinition "as.example.com"): spec.scoop: unknown field`,
		"none.yaml": "there is no CRD",
		"absent":    "file does not exist",
	} {
		if _, err := crd.FromFS(files, path); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", path, err, want)
		}
	}
}
