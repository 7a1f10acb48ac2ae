package bounds

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/yaml"
)

func TestAliases(t *testing.T) {
	large := strings.Repeat("x", 400)
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("a: &a " + large + "\nb: [*a, *a, *a]")
	if err != nil {
		t.Fatal(err)
	}
	for document, fits := range map[string]bool{
		"a: &a " + large + "\nb: [*a, *a]":                 true,
		"a: '&a " + large + "'\nb: '*a *a *a'":             true,
		"a: " + large + large + large + "\nb: &b x\nc: *b": true,
		"a: &a [\nb: *a":                                                  true,
		"a: &a " + large + "\nb: [*a, *a, *a]":                            false,
		"a: &a " + large + "\nb: &b [*a]\nc: [*b, *b]":                    false,
		"a: &a {k: " + large + "}\nb: {<<: [*a, *a, *a]}":                 false,
		"a: &a " + large + "\nb: [{*a : 1}, {*a : 2}, {*a : 3}]":          false,
		"a: &a x\nb: &a !!binary " + large + "\nc: !!null [*a, *a, *a]\n": false,
		"a: &a [*a]": false,
		wide:         false,
	} {
		if err := (&Aliases{Limit: 1000}).Spend([]byte(document)); (err == nil) != fits {
			t.Errorf("%q: got %v", strings.ReplaceAll(document, large, "..."), err)
		}
	}
}

// FuzzAliases holds the measure, which comes from one parser, to what the other one makes of a document.
func FuzzAliases(f *testing.F) {
	for _, seed := range []string{"a: &a x\nb: [*a, *a]", "- &a [x, c] # d\n- {<<: &e {f: *a}}\n- *e\n...\n[", "? &a b\n: [*a, x]\n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, document string) {
		long := strings.Repeat("z", 1<<12)
		document = strings.Replace(document, "x", long, 1)
		if (&Aliases{Limit: 1 << 11}).Spend([]byte(document)) != nil {
			return
		}
		converted, _ := yaml.YAMLToJSON([]byte(document))
		if strings.Count(string(converted), long) > strings.Count(document, long) {
			t.Fatalf("an alias went unseen in %q", strings.ReplaceAll(document, long, "..."))
		}
	})
}

type sample struct {
	Limits map[string]resource.Quantity `json:"limits" protobuf:"bytes,1,rep"`
	Parts  []sample                     `json:"parts" protobuf:"bytes,2,rep"`
	Note   string                       `json:"note" protobuf:"bytes,3,opt"`
}

func TestQuantitiesAreFoundInJSON(t *testing.T) {
	shape := ShapeOf(reflect.TypeFor[sample]())
	for document, fits := range map[string]bool{
		`{"limits": {"a": "1e1000", "b": "8Ei", "c": "1E", "d": null}}`:           true,
		`{"note": "1e999999999", "other": {"limits": {"a": "1e999999999"}}}`:      true,
		`{"limits": {"a": "1e999999999"}}`:                                        false,
		`{"limits": {"a": 1E-999999999 }}`:                                        false,
		`{"limits": {"a": " 0e+999999999 "}}`:                                     false,
		`{"limits": {"a": "1e-9223372036854775808"}}`:                             false,
		`{"limits": {"a": "1e15000", "b": "1e15000"}}`:                            false,
		`{"limits": {"a": "` + strings.Repeat("7", 30000) + `"}}`:                 false,
		`{"note": "\\", "parts": [{}, {"\u006cimits": {"\"": "1e999999999"}}]}`:   false,
		`{"limits": {"a": "1e999999999"}, "limits": {"a": "1"}, "note": "\"\\" }`: false,
	} {
		if err := MeasureJSON([]byte(document), shape).Check(0, Cost{}); (err == nil) != fits {
			t.Errorf("%.100s: got %v", document, err)
		}
	}
}

// FuzzMeasure compares the depth with that of the tokens. Any other input must only be survived.
func FuzzMeasure(f *testing.F) {
	for _, seed := range []string{`{"parts":[{"limits":{"a":"1"}},[[]]],"x":"]\\"}`, `{"`, `{"a":`, `["\`, "\x0a\x04\x12\x02\x0a\x00", "\x12\x7f"} {
		f.Add([]byte(seed))
	}
	shape := ShapeOf(reflect.TypeFor[sample]())
	f.Fuzz(func(t *testing.T, data []byte) {
		_, _ = MeasureProtobuf(data, shape)
		cost := MeasureJSON(data, shape)
		if !json.Valid(data) {
			return
		}
		depth, deepest := 0, 0
		decoder := json.NewDecoder(strings.NewReader(string(data)))
		decoder.UseNumber()
		for token, err := decoder.Token(); err == nil; token, err = decoder.Token() {
			switch token {
			case json.Delim('{'), json.Delim('['):
				depth++
			case json.Delim('}'), json.Delim(']'):
				depth--
			}
			deepest = max(deepest, depth)
		}
		if cost.Depth != deepest {
			t.Fatalf("%q: measured a depth of %d, not %d", data, cost.Depth, deepest)
		}
	})
}

func TestInvalidIsTheLibrarysUpToItsLimit(t *testing.T) {
	kind := schema.GroupKind{Group: "example.com", Kind: "Thing"}
	var errs field.ErrorList
	for i := range MaxCauses + 1 {
		if got, want := Invalid(kind, "a", errs), apierrors.NewInvalid(kind, "a", errs); !reflect.DeepEqual(got, want) {
			t.Fatalf("%d errors: got %v, want %v", i, got, want)
		}
		errs = append(errs, field.Invalid(field.NewPath("spec").Index(i/2), i/2, "is wrong"))
	}
	status := Invalid(kind, "a", append(errs, errs...)).ErrStatus
	if len(status.Details.Causes) != MaxCauses+1 || !strings.HasSuffix(status.Message, moreCauses+"]") {
		t.Errorf("got %d causes, and %s", len(status.Details.Causes), status.Message)
	}
}

func TestShortenKeepsBothEndsAndTheCause(t *testing.T) {
	cause := errors.New("the reason")
	long := fmt.Errorf("the subject %s: %w", strings.Repeat("é", 1<<20), cause)
	for _, err := range []error{Shorten(long), Shorten(apierrors.NewBadRequest(long.Error()))} {
		text := err.Error()
		if len(text) > maxMessageBytes || !strings.HasPrefix(text, "the subject") || !strings.HasSuffix(text, "the reason") {
			t.Errorf("got %d bytes: %.50s", len(text), text)
		}
		if !errors.Is(err, cause) && !apierrors.IsBadRequest(err) {
			t.Errorf("a %T has lost its cause, or its code", err)
		}
	}
}
