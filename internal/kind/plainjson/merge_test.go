package plainjson

import (
	"encoding/json"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"

	"github.com/coracle/coracle/internal/testbed/seeded"
)

// randomObject uses few keys, so that a document and a patch often meet.
func randomObject(random *rand.Rand, depth int) string {
	var fields []string
	for _, key := range []string{`"a":`, `"b":`, `"<c>":`} {
		if random.IntN(2) == 0 {
			fields = append(fields, key+randomValue(random, depth))
		}
	}
	return "{" + strings.Join(fields, ",") + "}"
}

func randomValue(random *rand.Rand, depth int) string {
	scalars := []string{`null`, `1`, `-9007199254740993`, `1.0`, `2.5`, `true`, `"\u00e9<"`, `""`, `[]`}
	switch pick := random.IntN(4); {
	case depth > 0 && pick < 2:
		return randomObject(random, depth-1)
	case depth > 0 && pick == 2:
		return "[" + randomValue(random, depth-1) + "]"
	}
	return scalars[random.IntN(len(scalars))]
}

// mergeAgrees holds Merge to the library's result, and reports whether it took the patch.
func mergeAgrees(t *testing.T, data, patch []byte) bool {
	changes, plainPatch := Decode(patch)
	document, plainDocument := Decode(data)
	if !plainPatch || !plainDocument {
		return false
	}
	before, _ := Append(nil, document)
	merged, ok := Merge(document, changes)
	if after, _ := Append(nil, document); string(after) != string(before) {
		t.Fatalf("%s changed %s to %s", patch, before, after)
	}
	if !ok {
		return false
	}
	ours, _ := Append(nil, merged)
	theirs, err := jsonpatch.MergePatch(before, patch)
	got, _ := Decode(ours)
	if want, _ := Decode(theirs); err != nil || !reflect.DeepEqual(got, want) {
		t.Fatalf("%s on %s: got %s; the library has %s, %v", patch, before, ours, theirs, err)
	}
	return true
}

func TestMergeIsTheLibrarys(t *testing.T) {
	random, taken := seeded.Rand(t), 0
	for range 20_000 {
		if mergeAgrees(t, []byte(randomObject(random, 3)), []byte(randomObject(random, 3))) {
			taken++
		}
	}
	if taken < 5_000 {
		t.Errorf("only %d patches were plain", taken)
	}
}

// asStored returns an object as the server would hold it, which is what a patch gets, or nil if data is none.
func asStored(data []byte) []byte {
	fields, plain := Decode(data)
	if !plain {
		return nil
	}
	stored, _ := Append(nil, fields)
	return stored
}

func FuzzMergePatchIsTheLibrarys(f *testing.F) {
	random := seeded.Rand(f)
	for range 20 {
		f.Add([]byte(randomObject(random, 3)), []byte(randomObject(random, 3)))
	}
	f.Fuzz(func(t *testing.T, data, patch []byte) {
		mergeAgrees(t, data, patch)
		// The server has decoded the patch as an object before.
		var fields map[string]any
		if document := asStored(data); document != nil && json.Unmarshal(patch, &fields) == nil && fields != nil {
			mergePatchAgrees(t, document, patch)
		}
	})
}
