package jsonyaml

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"sigs.k8s.io/yaml"
)

func TestOrdinaryValuesAreWrittenAsTheLibraryWritesThem(t *testing.T) {
	for _, text := range []string{
		`null`, `"a"`, `[]`, `{}`, `{"b":[1,{"c":null}],"a":{"10":true,"9":"yes"}}`, `{"text":"one\ntwo\n","empty":"","é":"😀"}`,
		`[0,-0,-1,1.0,1.5,1e3,1e21,1e-7,9223372036854775807,18446744073709551615,18446744073709551616,-9223372036854775809]`,
		`["1","1e3","0x1f","2026-01-02T03:04:05Z","~","null","12:30","<<","- a","a: b"," a"]`,
	} {
		want, err := yaml.JSONToYAML([]byte(text))
		if err != nil {
			t.Fatal(err)
		}
		if got, err := Convert([]byte(text)); err != nil || string(got) != string(want) {
			t.Errorf("%s: got %q, %v; want %q", text, got, err, want)
		}
	}
}

func TestWhatIsNotOneJSONValueIsRefused(t *testing.T) {
	for _, text := range []string{``, `{`, `{} {}`, `a: b`} {
		if got, err := Convert([]byte(text)); err == nil {
			t.Errorf("%q: got %q, want an error", text, got)
		}
	}
}

// checkRoundTrip puts a text in each place that a string can have.
func checkRoundTrip(t *testing.T, text string) {
	t.Helper()
	want := map[string]any{"value": text, "list": []any{text, map[string]any{text: map[string]any{text: text}}}}
	written, err := Marshal(want)
	if err != nil {
		t.Fatalf("%q: %v", text, err)
	}
	if strings.ContainsFunc(string(written), func(r rune) bool { return unicode.IsControl(r) && r != '\n' }) {
		t.Errorf("%q: there is a control character in %q", text, written)
	}
	read, err := yaml.YAMLToJSON(written)
	var got any
	if err == nil {
		err = json.Unmarshal(read, &got)
	}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("%q was written as %q, which reads as %s, %v", text, written, read, err)
	}
}

func TestEveryUnusualCharacterSurvives(t *testing.T) {
	characters := []rune{0x2028, 0x2029, 0x202e, 0xd7ff, 0xe000, 0xfeff, 0xfffd, 0xfffe, 0xffff, 0x1f600, 0x10ffff}
	for r := range rune(0x100) {
		characters = append(characters, r)
	}
	for _, r := range characters {
		for _, pattern := range []string{"@", "a@b", "a @ b", "@\na", "a\n@", "a\n@\n"} {
			checkRoundTrip(t, strings.ReplaceAll(pattern, "@", string(r)))
		}
	}
}

func FuzzStringsSurvive(f *testing.F) {
	for _, seed := range []string{"<<", "=", strings.Repeat("long key ", 200), "\n a\n", "it\u0092s"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if utf8.ValidString(text) {
			checkRoundTrip(t, text)
		}
	})
}
