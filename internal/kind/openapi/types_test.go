package openapi

import (
	"encoding/json"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"k8s.io/kube-openapi/pkg/schemaconv"
	"k8s.io/kube-openapi/pkg/validation/spec"
	"sigs.k8s.io/structured-merge-diff/v6/schema"

	"github.com/coracle/coracle/internal/release"
)

func TestApplyTypesAreWhatTheLibraryMakesOfTheSchemas(t *testing.T) {
	definitions := NewDefinitions(release.API{})
	entries, err := definitions.entries()
	if err != nil || len(entries) == 0 {
		t.Fatalf("no schemas: %v", err)
	}
	models := map[string]*spec.Schema{}
	for _, entry := range entries {
		data, err := definitions.read(entry.Name)
		models[entry.Name] = new(spec.Schema)
		if err == nil {
			err = json.Unmarshal(data, models[entry.Name])
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	converted, err := schemaconv.ToSchemaFromOpenAPI(models, false)
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range converted.Types {
		linked, err := BuiltinType(want.Name)
		if err != nil {
			t.Fatal(err)
		}
		got, _ := linked.Schema.FindNamedType(want.Name)
		diff := cmp.Diff(want, got, cmpopts.IgnoreUnexported(schema.Map{}), cmpopts.IgnoreFields(schema.Map{}, "Unions"), cmpopts.EquateEmpty(),
			cmpopts.SortSlices(func(a, b schema.StructField) bool { return a.Name < b.Name }))
		if diff != "" {
			t.Errorf("%s (-library +embedded):\n%s", want.Name, diff)
		}
	}
}
