package plainjson

import (
	"bytes"
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	kjson "sigs.k8s.io/json"

	"github.com/coracle/coracle/internal/testbed/seeded"
)

const sample = ` {"a": [1, -0, -7, 0, 2.5, 1e3, 1.0, 9223372036854775808, true, false, null, [], {}], "k:{\"n\":\"<é>\"}": {"b\\": "x\"\n\u00e9\ud800 ~", "":"é"}} `

const fieldSet = `{"f:a":{".":{},"k:{\"n\":\"b c\"}":{"f:d":{}}},"f:e":{}}`

// agrees holds Decode and Append to the libraries' results, and reports whether Decode took the data.
func agrees(t *testing.T, data []byte) bool {
	var want map[string]any
	complaints, err := kjson.UnmarshalStrict(data, &want)
	got, ok := Decode(data)
	end := valueEnd(data, spaceEnd(data, 0), 0)
	if wellFormed := end != malformed && spaceEnd(data, end) == len(data); wellFormed != json.Valid(data) && (wellFormed || len(data) < 2*maxDepth) {
		t.Fatalf("%q: the scan says well-formed: %t", data, wellFormed)
	}
	if compact, _ := json.Marshal(json.RawMessage(data)); isCompact(data) && !bytes.Equal(compact, data) {
		t.Fatalf("%q is taken to be compact; the library makes it %q", data, compact)
	}
	switch {
	case ok && (err != nil || len(complaints) > 0 || !reflect.DeepEqual(got, want)):
		t.Fatalf("%q: got %#v; the library has %#v, %v, %v", data, got, want, complaints, err)
	case !ok && err == nil && want != nil && len(complaints) == 0 && len(data) < 400:
		t.Fatalf("%q is plain, and was left to the library", data)
	}
	for _, value := range []any{want, string(data)} {
		encoded, _ := json.Marshal(value)
		if appended, err := Append([]byte("x"), value); err != nil || !bytes.Equal(appended[1:], encoded) {
			t.Fatalf("encoded as %s (%v), not %s", appended, err, encoded)
		}
	}
	return ok
}

func TestSameAsTheLibrariesOnMutatedJSON(t *testing.T) {
	random, taken := seeded.Rand(t), 0
	for range 50_000 {
		data := []byte([]string{sample, sample, fieldSet}[random.IntN(3)])
		for range random.IntN(3) {
			const alphabet = "{}[]\",:\\ \n0-+.eEatu\x00\x7f\xff"
			at, c := random.IntN(len(data)), alphabet[random.IntN(len(alphabet))]
			data = [][]byte{
				bytes.Join([][]byte{data[:at], data[at:]}, []byte{c}),
				bytes.Join([][]byte{data[:at], data[at+1:]}, []byte{c}),
				bytes.Join([][]byte{data[:at], data[at+1:]}, nil),
			}[random.IntN(3)]
		}
		if agrees(t, data) {
			taken++
		}
	}
	if taken < 10_000 {
		t.Errorf("only %d inputs were well-formed", taken)
	}
}

func FuzzSameAsTheLibraries(f *testing.F) {
	for _, seed := range []string{
		sample, fieldSet, `{"a":1,"a":2}`, `{"a":01}`, `{"a":1,}`, `null`, `{"a":"\`, `{"a":` + strings.Repeat("[", 300),
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) { agrees(t, data) })
}
