package manifest_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/coracle/coracle/internal/manifest"
)

const (
	first      = "apiVersion: v1\nkind: A\nmetadata:\n  name: a\ntext: |\n  é 🛶\n  --- two\nbig: 9007199254740993\n"
	second     = "apiVersion: v1\nkind: B\nmetadata: {name: b}\n"
	clean      = first + "---\n" + second
	firstJSON  = `{"apiVersion":"v1","big":9007199254740993,"kind":"A","metadata":{"name":"a"},"text":"é 🛶\n--- two\n"}`
	secondJSON = `{"apiVersion":"v1","kind":"B","metadata":{"name":"b"}}`
)

func encode(t testing.TB, with encoding.Encoding, text string) string {
	t.Helper()
	encoded, err := with.NewEncoder().String(text)
	if err != nil {
		t.Fatal(err)
	}
	return encoded
}

func forms(t testing.TB) map[string]string {
	t.Helper()
	windows := strings.ReplaceAll(clean, "\n", "\r\n")
	return map[string]string{
		"clean":            clean,
		"BOM and CRLF":     "\uFEFF" + windows,
		"CR":               strings.ReplaceAll(clean, "\n", "\r"),
		"PowerShell":       encode(t, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), windows),
		"UTF-16 BE, bare":  encode(t, unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM), clean),
		"UTF-32":           encode(t, utf32.UTF32(utf32.LittleEndian, utf32.UseBOM), clean),
		"joined with BOMs": "\uFEFF" + first + "\uFEFF---\n" + second,
		"empty documents":  "%YAML 1.1\n---\n# none\n--- # remark\n" + first + "...\n---\nnull\n--- " + secondJSON + "\n---",
		"JSON stream":      firstJSON + "\n" + secondJSON + "\n# end",
		"JSON array":       "[" + firstJSON + ",\n\t" + secondJSON + "]",
		"List": `{"kind":"List","items":[` + firstJSON +
			`,{"apiVersion":"v1","kind":"BList","items":[{"metadata":{"name":"b"}}]}]}`,
		"merge keys": first + "---\n<<: {apiVersion: v1, kind: X}\nkind: B\nmetadata: {name: b}",
		"exported": first + "---\napiVersion: v1\nkind: B\nmetadata: {name: b, uid: u, resourceVersion: '5', generation: 2, " +
			"creationTimestamp: null, managedFields: [{manager: m}]}",
	}
}

func TestFormsReadAlike(t *testing.T) {
	for name, text := range forms(t) {
		documents, err := manifest.Parse("f", []byte(text))
		var got []string
		for _, document := range documents {
			data, _ := document.Object.MarshalJSON()
			got = append(got, strings.TrimSpace(string(data)))
		}
		if diff := cmp.Diff([]string{firstJSON, secondJSON}, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestErrorsNameThePlace(t *testing.T) {
	for text, want := range map[string]string{
		clean + "---\n---\nkind: C":                       "f:15: document 3: apiVersion: is missing",
		second + "---\na: b\n c: d":                       "f:5: document 2: yaml: line 6: mapping values are not allowed",
		second + "kind: C":                                `line 4: key "kind" already set`,
		`{"kind":"A","kind":"B"}`:                         `f:1: document 1: duplicate field "kind"`,
		secondJSON + "\n{\"cut":                           "document 2: yaml: line 2",
		"apiVersion: v1\nkind: A\nmetadata: {name: 2026}": "metadata.name: must be a string",
		"apiVersion: a/b/c\nkind: A\nmetadata: {name: a}": `apiVersion: "a/b/c" is not`,
		"kind: List\nitems: [" + secondJSON + ", {}]":     "document 1, items[1]: apiVersion: is missing",
		"just words":       "is not an object",
		"a: b\nc: caf\xe9": "f: line 2 is neither UTF-8 nor UTF-16",
		"\xff\xfea\x00:":   "f: the file is cut short",
		"a: &a [x,x,x,x,x,x,x,x,x]\nb: &b [*a,*a,*a,*a,*a,*a,*a,*a,*a]\nc: &c [*b,*b,*b,*b,*b,*b,*b,*b,*b]\nd: &d [*c,*c,*c,*c,*c,*c,*c,*c,*c]\ne: [*d,*d,*d,*d,*d]": "excessive aliasing",
	} {
		if _, err := manifest.Parse("f", []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestReadOrdersFoldersAndStdin(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"a.yaml":        "{apiVersion: v1, kind: A, metadata: {name: child, ownerReferences: [{uid: p}]}}",
		"b.YML":         "{apiVersion: admissionregistration.k8s.io/v1, kind: Hook, metadata: {name: hook}}",
		"c.yaml":        "{apiVersion: v1, kind: A, metadata: {name: parent, uid: p}}",
		"sub/d.json":    `{"apiVersion":"apiextensions.k8s.io/v1","kind":"CustomResourceDefinition","metadata":{"name":"crd"}}`,
		"e.yaml":        "{apiVersion: v1, kind: Pod, metadata: {name: pod}}\n---\n{apiVersion: v1, kind: ServiceAccount, metadata: {name: account}}",
		"0.yaml":        "{apiVersion: v1, kind: A, metadata: {name: grandchild, ownerReferences: [{apiVersion: v1, kind: A, name: child}]}}",
		"README.md":     "not a manifest",
		"._a.yaml":      "\x00\x05",
		".git/cfg.yaml": "no",
	} {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	documents, err := manifest.Read([]string{dir, "-"}, strings.NewReader("{apiVersion: v1, kind: Namespace, metadata: {name: ns}}"))
	var names []string
	for _, document := range documents {
		names = append(names, document.Object.GetName())
	}
	diff := cmp.Diff([]string{"crd", "ns", "account", "parent", "pod", "child", "grandchild", "hook"}, names)
	if err != nil || diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
}

func TestRefusalsPointAtTheField(t *testing.T) {
	documents, err := manifest.Parse("f", []byte(clean+"spec:\n  ports:\n  - name: a\n  - name: b\n    a.b: 1\n"))
	if err != nil {
		t.Fatal(err)
	}
	ports := field.NewPath("spec", "ports")
	refusal := apierrors.NewInvalid(schema.GroupKind{}, "b", field.ErrorList{
		field.Forbidden(ports.Index(1).Key("a.b"), "\x1b[2J"),
		field.Required(ports.Index(0).Child("port"), ""),
		field.Required(field.NewPath("status"), ""),
	})
	want := `f:17: document 2 (B "b"): spec.ports[1][a.b]: "Forbidden: \x1b[2J"
f:15: document 2 (B "b"): spec.ports[0].port: Required value
f:10: document 2 (B "b"): status: Required value`
	if diff := cmp.Diff(want, documents[1].Refused(refusal).Error()); diff != "" {
		t.Error(diff)
	}
}

func FuzzParse(f *testing.F) {
	for _, text := range forms(f) {
		f.Add([]byte(text))
	}
	f.Add([]byte("{apiVersion: extensions/v1beta1, kind: ThirdPartyResource, metadata: {name: a-b.c.d}, versions: [{name: v1}]}"))
	f.Add([]byte(`{apiVersion: apiextensions.k8s.io/v1beta1, kind: CustomResourceDefinition, metadata: {name: a}, spec: {version: v1, validation: {openAPIV3Schema:
		{properties: {a: {items: [{}], allOf: [{items: {not: {items: {}}}}]}, b: {additionalProperties: {oneOf: [{properties: {c: {items: {}}}}]}}}}}}}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		documents, _ := manifest.Parse("f", data)
		for _, document := range documents {
			if document.Object.GetKind() == "" || document.Line < 1 {
				t.Errorf("%s has no kind, or no place", document)
			}
		}
	})
}
