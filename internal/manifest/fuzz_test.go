package manifest_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"unicode"

	"github.com/coracle/coracle/internal/manifest"
)

// FuzzManifest wants an error that names the file and is safe to print, or objects that read the same once saved.
func FuzzManifest(f *testing.F) {
	for _, seed := range []string{
		clean,
		`{"a":1,"a":2,"b":1,"b":2}`,
		firstJSON + secondJSON,
		"[" + secondJSON + "] # c",
		"\uFEFF%YAML 1.1\r\n---\r\n" + second + "...\r\n\x1a",
		"\xff\xfea\x00:\x00",
		"a: \"\\e[2J\"\n\"\\e\": 1\n\"\\e\": 2",
		"apiVersion: v1\nkind: List\nitems:\n- " + secondJSON + "\n- 7\n", second + "a: &a {b: 1.5}\nc: {<<: *a, b: !!binary aGk=}\n",
		"apiVersion: extensions/v1beta1\nkind: ThirdPartyResource\nmetadata: {name: cron-tab.example.com}\nversions: [{name: v1}]\n",
		"apiVersion: apiextensions.k8s.io/v1beta1\nkind: CustomResourceDefinition\nmetadata: {name: as.example.com}\nspec: {group: example.com, version: v1, " +
			"names: {plural: as, kind: A}, validation: {openAPIV3Schema: {properties: {spec: {items: [{type: string}], anyOf: [{required: [a]}]}}}}}\n",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		documents, err := manifest.Parse("file", data)
		if err != nil {
			expectPlacedAndPrintable(t, err)
		}
		for _, document := range documents {
			expectPlacedAndPrintable(t, document.Refused(errors.New("refused")))
			if document.Object.GetKind() == "" || document.Object.GetAPIVersion() == "" || document.Object.GetResourceVersion() != "" {
				t.Fatalf("%s cannot be applied: %v", document, document.Object)
			}
			saved, err := json.Marshal(document.Object.Object)
			if err != nil {
				t.Fatal(err)
			}
			again, err := manifest.Parse("saved", saved)
			if err != nil || len(again) != 1 {
				t.Fatalf("%s reads as %v (%v)", saved, again, err)
			}
			// Negative zero is the one number that loses something, its sign, when it is read as an integer.
			if twice, _ := json.Marshal(again[0].Object.Object); !bytes.Equal(twice, saved) && !bytes.Contains(saved, []byte("-0")) {
				t.Fatalf("%s reads as %s", saved, twice)
			}
		}
	})
}

func expectPlacedAndPrintable(t *testing.T, err error) {
	t.Helper()
	for line := range strings.SplitSeq(err.Error(), "\n") {
		if !strings.HasPrefix(line, "file:") || strings.ContainsFunc(line, unicode.IsControl) {
			t.Fatalf("the error has the line %q", line)
		}
	}
}
