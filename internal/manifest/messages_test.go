package manifest_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/coracle/coracle/internal/manifest"
)

func TestSyntaxErrorsNameTheCause(t *testing.T) {
	// Each text follows a document of four lines.
	for text, want := range map[string]string{
		"metadata:\n\tname: a\n":                              "line 6 is indented with a tab",
		"metadata:\n  a: b\n\tname: a\n":                      "line 7 is indented with a tab",
		"metadata:\n\u00a0\u00a0name: a\n":                    "line 6 has a no-break space (U+00A0)",
		"kind: A\nmetadata:\n  name:\u00a0a\n":                "line 7 has a no-break space",
		"kind:\u00a0A\nmetadata: {}\n":                        "line 5 has a no-break space",
		"args:\n-\u00a0a\n":                                   "line 6 has a no-break space",
		"metadata:\n\u3000name: a\n":                          "line 6 has an unusual space (U+3000)",
		"```yaml\n" + second + "```\n":                        "line 5 is a Markdown code fence",
		second + "```\n":                                      "line 8 is a Markdown code fence",
		"{\n  \"a\": \"//\", // why\n  \"b\": 1\n}":           "line 6 has a comment, which JSON does not allow",
		"{\n  /* why */ \"a\": 1,\n}":                         "line 6 has a comment",
		"// why\n" + secondJSON:                               "line 5 has a comment",
		secondJSON + "\n// why":                               "line 6 has a comment",
		"metadata:\n  name: {{ .Release.Name }}\n":            "line 6 is an unrendered Helm template",
		"{{- if .Values.on }}\n" + second + "{{- end }}\n":    "line 5 is an unrendered Helm template",
		"metadata:\n  name: {{ name }}\n":                     "line 6 looks like an unrendered template",
		"a: '{{ $labels.pod }}'\nb: 1\nc: 2\nd: 3\n e: f\n":   "line 9: mapping values are not allowed",
		"a: |\n  all:\n  \tmake\nb: 1\nc: 2\nd: 3\n e: f\n":   "line 11: mapping values are not allowed",
		"a: &a {b: 1}\nc:\n  <<: *a\n  b: 2\n  b: 3\n":        `line 9: key "b" already set`,
		"a: &a {b: 1}\nc: {<<: *a}\nd: [{e: 1, \"e\": 2}]\n":  `line 7: key "e" already set`,
		"a: 'cat <<: is no merge'\nb: 1\nb: 2\n":              `line 7: key "b" already set`,
		"a: &a {b: 1, b: 2}\nc:\n  <<: *a\n  b: overridden\n": `line 5: key "b" already set`,
	} {
		_, err := manifest.Parse("f", []byte(second+"---\n"+text))
		expectError(t, err, want)
	}
}

func TestTextIsNoSyntaxError(t *testing.T) {
	documents, err := manifest.Parse("f", []byte(second+
		"data:\n  a: |\n    \u00a0b:\u00a0c\n    ```\n    \t{{ .Values.d }} // e\n  f: Note:\u00a0g\n"))
	if err != nil {
		t.Fatal(err)
	}
	want := map[string]any{"a": "\u00a0b:\u00a0c\n```\n\t{{ .Values.d }} // e\n", "f": "Note:\u00a0g"}
	if diff := cmp.Diff(want, documents[0].Object.Object["data"]); diff != "" {
		t.Error(diff)
	}
}

func TestAJobKeepsASelectorOfItsOwn(t *testing.T) {
	const job = "{apiVersion: batch/v1, kind: Job, metadata: {name: a, uid: u}, spec: {selector: {matchLabels: {controller-uid: u}}, "
	for manual, kept := range map[string]bool{"true": true, "false": false} {
		documents, err := manifest.Parse("f", []byte(job+"manualSelector: "+manual+"}}"))
		if err != nil {
			t.Fatal(err)
		}
		if _, has := documents[0].Object.Object["spec"].(map[string]any)["selector"]; has != kept {
			t.Errorf("with manualSelector %s: got %v", manual, documents[0].Object.Object)
		}
	}
}
