package plainjson

import (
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

func TestMergeIsTheLibrarys(t *testing.T) {
	random, taken := seeded.Rand(t), 0
	for range 20_000 {
		patch := []byte(randomObject(random, 3))
		changes, _ := Decode(patch)
		document, _ := Decode([]byte(randomObject(random, 3)))
		before, _ := Append(nil, document)
		merged, ok := Merge(document, changes)
		if after, _ := Append(nil, document); string(after) != string(before) {
			t.Fatalf("%s changed %s to %s", patch, before, after)
		}
		if !ok {
			continue
		}
		taken++
		ours, _ := Append(nil, merged)
		theirs, err := jsonpatch.MergePatch(before, patch)
		got, _ := Decode(ours)
		if want, _ := Decode(theirs); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("%s on %s: got %s; the library has %s, %v", patch, before, ours, theirs, err)
		}
	}
	if taken < 5_000 {
		t.Errorf("only %d patches were plain", taken)
	}
}
