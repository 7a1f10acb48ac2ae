package plainjson

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"

	"github.com/coracle/coracle/internal/testbed/seeded"
)

const roomyLimit = 1 << 20

func randomPointer(random *rand.Rand) string {
	steps := []string{"a", "a", "b", "b", "<c>", "0", "0", "1", "-", "-1", "~1~0", ""}
	var pointer strings.Builder
	for range []int{0, 1, 1, 1, 1, 2, 2, 2, 2, 3}[random.IntN(10)] {
		pointer.WriteString("/" + steps[random.IntN(len(steps))])
	}
	return pointer.String()
}

func randomOperations(random *rand.Rand) string {
	var operations []string
	for range 1 + random.IntN(3) {
		name := []string{"add", "add", "remove", "replace", "move", "copy", "copy", "test"}[random.IntN(8)]
		operations = append(operations, fmt.Sprintf(`{"op": %q, "path": %q, "from": %q, "value": %s}`,
			name, randomPointer(random), randomPointer(random), randomValue(random, 2)))
	}
	return "[" + strings.Join(operations, ",") + "]"
}

// applyWithLibrary reports false if the library panics, as it does on some tests of a null.
func applyWithLibrary(operations jsonpatch.Patch, document []byte) (result []byte, finished bool, err error) {
	defer func() { finished = recover() == nil }()
	result, err = operations.Apply(document)
	return result, true, err
}

// spelled decodes JSON, and keeps the spelling of its numbers. It returns nil for no JSON.
func spelled(data []byte) (value any) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	_ = decoder.Decode(&value)
	return value
}

// patchAgrees holds Patch to the library's result, and reports whether the patch applied.
func patchAgrees(t *testing.T, document []byte, patch string) bool {
	operations, err := jsonpatch.DecodePatch([]byte(patch))
	if err != nil {
		return false
	}
	// Ours goes first, as only it has limits.
	got, err := Patch(t.Context(), document, operations, roomyLimit)
	if _, over := errors.AsType[LimitError](err); over {
		return false
	}
	want, finished, wantErr := applyWithLibrary(operations, document)
	// To the library, a null that the patch has added or copied does not always equal another null.
	testsNull := errors.Is(wantErr, jsonpatch.ErrTestFailed) && len(operations) > 1 && strings.Contains(patch, "null")
	if !finished || testsNull {
		return false
	}
	if (err == nil) != (wantErr == nil) || !reflect.DeepEqual(spelled(got), spelled(want)) {
		t.Fatalf("%s on %s: got %s, %v; the library has %s, %v", patch, document, got, err, want, wantErr)
	}
	return err == nil
}

func TestPatchIsTheLibrarys(t *testing.T) {
	random, applied := seeded.Rand(t), 0
	for range 50_000 {
		if patchAgrees(t, []byte(randomObject(random, 3)), randomOperations(random)) {
			applied++
		}
	}
	if applied < 5_000 {
		t.Errorf("only %d patches applied", applied)
	}
}

func FuzzPatchIsTheLibrarys(f *testing.F) {
	random := seeded.Rand(f)
	for range 50 {
		f.Add([]byte(randomObject(random, 3)), randomOperations(random))
	}
	f.Fuzz(func(t *testing.T, data []byte, patch string) {
		if document := asStored(data); document != nil {
			patchAgrees(t, document, patch)
		}
	})
}

func mergePatchAgrees(t *testing.T, document, patch []byte) {
	want, wantErr := jsonpatch.MergePatch(document, patch)
	got, err := MergePatch(t.Context(), document, patch, roomyLimit)
	if err != nil || wantErr != nil || string(got) != string(want) {
		t.Fatalf("%s on %s: got %s, %v; the library has %s, %v", patch, document, got, err, want, wantErr)
	}
}

func TestMergePatchIsTheLibrarys(t *testing.T) {
	random := seeded.Rand(t)
	for range 20_000 {
		mergePatchAgrees(t, []byte(randomObject(random, 3)), []byte(" "+randomObject(random, 4)))
	}
}

func TestCostlyPatchesAreCutShort(t *testing.T) {
	const depth = 2000
	filler := strings.Repeat("x", roomyLimit/2)
	deep := strings.Repeat(`{"a":`, depth) + `"` + filler + `"` + strings.Repeat("}", depth)
	long := `{"a":[` + strings.Repeat("0,", 100_000) + `0]}`
	repeat := func(operation string, count int) jsonpatch.Patch {
		operations, err := jsonpatch.DecodePatch([]byte("[" + strings.Repeat(operation+",", count-1) + operation + "]"))
		if err != nil {
			t.Fatal(err)
		}
		return operations
	}
	for name, c := range map[string]struct {
		document   string
		operations jsonpatch.Patch
	}{
		"copies":      {deep, repeat(`{"op":"copy","from":"/a","path":"/b"}`, 3)},
		"a deep path": {deep, repeat(`{"op":"remove","path":"`+strings.Repeat("/a", depth)+`"}`, 1)},
		"insertions":  {long, repeat(`{"op":"add","path":"/a/0","value":1}`, 9999)},
	} {
		_, err := Patch(t.Context(), []byte(c.document), c.operations, roomyLimit)
		if _, over := errors.AsType[LimitError](err); !over {
			t.Errorf("%s: got %.200v", name, err)
		}
	}
	_, err := MergePatch(t.Context(), []byte("{}"), []byte(deep), roomyLimit)
	if _, over := errors.AsType[LimitError](err); !over {
		t.Errorf("a deep merge patch: got %v", err)
	}

	left, leave := context.WithCancel(t.Context())
	leave()
	if _, err := Patch(left, []byte(long), repeat(`{"op":"remove","path":"/a/0"}`, 1), roomyLimit); !errors.Is(err, context.Canceled) {
		t.Errorf("after the caller has left: got %v", err)
	}
}
