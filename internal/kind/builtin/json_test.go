package builtin_test

import (
	"bytes"
	"encoding/json"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	kjson "sigs.k8s.io/json"

	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/kind/builtin"
	"github.com/coracle/coracle/internal/kind/plainjson"
	"github.com/coracle/coracle/internal/testbed/seeded"
)

// structType is the Go struct of a built-in kind, or of one of its subresources.
type structType struct {
	*plainjson.Type
	empty func() kind.Object
	codec kind.Typed
}

func structTypes(t testing.TB) (types []structType) {
	seen := map[reflect.Type]bool{}
	for _, k := range builtin.Kinds(builtin.Environment{}) {
		rules, err := k.Rules.Get()
		if err != nil {
			t.Fatal(err)
		}
		for _, subresource := range append([]kind.Subresource{{}}, k.Subresources...) {
			endpoint := rules.Endpoints[subresource.Name]
			if endpoint == nil || seen[reflect.TypeOf(endpoint.Codec.New())] {
				continue
			}
			seen[reflect.TypeOf(endpoint.Codec.New())] = true
			codec := endpoint.Codec.(kind.Typed)
			types = append(types, structType{Type: plainjson.TypeOf(codec.New()), empty: codec.Make, codec: codec})
		}
	}
	return types
}

// encodesAsTheLibrary returns the object's JSON, or nil if it has none.
func (s structType) encodesAsTheLibrary(t *testing.T, obj kind.Object) []byte {
	want, err := json.Marshal(obj)
	if got, ok := s.Encode(obj); ok && (err != nil || !bytes.Equal(got, want)) {
		t.Fatalf("a %T is encoded as\n%s\nand by the library as\n%s, %v", obj, got, want, err)
	} else if !ok && err == nil && len(want) < 400 {
		t.Fatalf("%s is plain, and was left to the library", want)
	}
	return want
}

// decodesAsTheLibrary reports whether the fast path took the data.
func (s structType) decodesAsTheLibrary(t *testing.T, data []byte) bool {
	got, want := s.empty(), s.empty()
	if !s.Decode(data, got) {
		return false
	}
	complaints, err := kjson.UnmarshalStrict(data, want)
	if err != nil || len(complaints) > 0 || !reflect.DeepEqual(got, want) {
		t.Fatalf("%q is decoded as\n%#v\nand by the library as\n%#v, %v, %v", data, got, want, complaints, err)
	}
	s.encodesAsTheLibrary(t, got)
	return true
}

func TestStructsHaveTheJSONOfTheLibraries(t *testing.T) {
	random, cases, spoiledTaken := seeded.Rand(t), 0, 0
	for _, s := range structTypes(t) {
		const rounds = 40
		taken := 0
		for range rounds {
			obj := filled(random, s.empty())
			data := s.encodesAsTheLibrary(t, obj)
			if _, encoded := s.Encode(obj); !encoded || !s.decodesAsTheLibrary(t, data) {
				continue
			}
			taken++
			for range 5 {
				cases++
				if s.decodesAsTheLibrary(t, spoiled(random, data)) {
					spoiledTaken++
				}
			}
		}
		if taken < rounds/2 {
			t.Errorf("%T: the fast paths took only %d of %d objects", s.empty(), taken, rounds)
		}
	}
	if spoiledTaken < cases/10 || spoiledTaken > cases*9/10 {
		t.Errorf("the fast path took %d of %d spoiled texts; want many of both sorts", spoiledTaken, cases)
	}
}

// spoiled returns JSON with one small change, which may or may not leave it valid.
func spoiled(random *rand.Rand, data []byte) []byte {
	at := random.IntN(len(data))
	// nextValue returns the extent of the first member's value after that position.
	nextValue := func() (start, end int) {
		start = at + bytes.Index(data[at:], []byte(`":`)) + len(`":`)
		decoder := json.NewDecoder(bytes.NewReader(data[min(start, len(data)):]))
		if start < at+len(`":`) || decoder.Decode(new(json.RawMessage)) != nil {
			return at, at
		}
		return start, start + int(decoder.InputOffset())
	}
	switch random.IntN(4) {
	case 0:
		return slices.Concat(data[:at], []byte(oneOf(random, " ", "\n", ",", `"`, `\`, "0", "-", "A", "\x00", "\xff")), data[at+random.IntN(2):])
	case 1: // a repeated member
		start, end := nextValue()
		if key := bytes.LastIndexByte(data[:max(start-len(`":`), 0)], '"'); key >= 0 {
			return slices.Concat(data[:end], []byte(","), data[key:])
		}
	}
	start, end := nextValue()
	other := oneOf(random, `null`, `null`, `[]`, `{}`, `[null]`, `{"a":null}`, `""`, `"YQ=="`, `"Y\nQ=="`, `"\u0061"`, `true`, `-0`, `1.0`, `1e2`,
		`2147483648`, `9223372036854775808`, `[1]`, `"2026-01-02T03:04:05.5+01:00"`, ` { "f:a" : {} } `)
	return slices.Concat(data[:start], []byte(other), data[end:])
}

func FuzzStructsHaveTheJSONOfTheLibraries(f *testing.F) {
	random, types := seeded.Rand(f), structTypes(f)
	for i, s := range types {
		data, _ := json.Marshal(filled(random, s.empty()))
		f.Add(uint8(i), data)
	}
	f.Fuzz(func(t *testing.T, which uint8, data []byte) {
		if s := types[int(which)%len(types)]; isCheap(data, s.empty()) {
			s.decodesAsTheLibrary(t, data)
		}
	})
}

// mergesAsTheLibrary holds a strategic merge into what DecodeNamed returns to one into the whole document.
// It reports whether the fast path took the document, and the patch applied.
func (s structType) mergesAsTheLibrary(t *testing.T, document, patch []byte) bool {
	meta, err := strategicpatch.NewPatchMetaFromStruct(s.empty())
	if err != nil {
		t.Fatal(err)
	}
	merge := func(live map[string]any) (merged map[string]any) {
		defer func() { _ = recover() }() // the library panics on some malformed patches
		changes, _ := plainjson.Decode(patch)
		result, err := strategicpatch.StrategicMergeMapPatchUsingLookupPatchMeta(live, changes, meta)
		if err != nil {
			return nil
		}
		data, _ := plainjson.Append(nil, map[string]any(result))
		merged, _ = plainjson.Decode(data)
		return merged
	}
	changes, plain := plainjson.Decode(patch)
	part, taken := s.DecodeNamed(document, changes)
	whole, _ := plainjson.Decode(document)
	if !plain || !taken {
		return false
	}
	got, want := merge(part), merge(whole)
	// The library ranges over the patch, so its result for a list that has both a change and a deletion varies.
	for tries := 0; !reflect.DeepEqual(got, want); tries++ {
		if tries == 200 {
			t.Fatalf("%s on the %T\n%s\ngives\n%v\nand in the library\n%v", patch, s.empty(), document, got, want)
		}
		whole, _ = plainjson.Decode(document)
		part, _ = s.DecodeNamed(document, changes)
		got, want = merge(part), merge(whole)
	}
	return got != nil
}

// randomPatch returns a document and the patch to another, which has the directives of kubectl.
func (s structType) randomPatch(random *rand.Rand) (document, patch []byte) {
	obj := filled(random, s.empty())
	document, _ = json.Marshal(obj)
	filler{Rand: random, editing: true}.fill(obj)
	edited, _ := json.Marshal(obj)
	patch, err := strategicpatch.CreateTwoWayMergePatch(document, edited, obj)
	if err != nil { // as for an item that lacks its key
		return document, edited
	}
	return document, patch
}

func TestAStrategicMergeNeedsOnlyWhatThePatchNames(t *testing.T) {
	random, cases, taken := seeded.Rand(t), 0, 0
	for _, s := range structTypes(t) {
		for range 20 {
			document, patch := s.randomPatch(random)
			if document == nil || patch == nil {
				continue
			}
			cases++
			if s.mergesAsTheLibrary(t, document, patch) {
				taken++
			}
			s.mergesAsTheLibrary(t, document, spoiled(random, patch))
			directive := oneOf(random, `"$patch":"replace"`, `"$patch":"delete"`, `"$retainKeys":["name","spec","labels"]`,
				`"$setElementOrder/finalizers":["b","a"]`, `"$deleteFromPrimitiveList/finalizers":["a"]`, `"$deleteFromPrimitiveList/labels":{"a":"b"}`)
			s.mergesAsTheLibrary(t, document, []byte(oneOf(random, `{`+directive+`}`, `{"metadata":{`+directive+`}}`, `{"spec":{`+directive+`}}`)))
		}
	}
	if taken < cases/2 {
		t.Errorf("only %d of %d patches took the fast path and applied", taken, cases)
	}
}

// patchesAPartAsTheWhole holds PatchPart to a merge patch of the whole object, and reports whether it took the patch.
func (s structType) patchesAPartAsTheWhole(t *testing.T, data, patch []byte) bool {
	obj, changes := s.empty(), map[string]any{}
	if json.Unmarshal(data, obj) != nil || json.Unmarshal(patch, &changes) != nil || changes == nil {
		return false
	}
	// The live object is one that has been defaulted, stored and loaded.
	obj.GetObjectKind().SetGroupVersionKind(s.codec.Type)
	s.codec.Default(obj)
	live, _, err := s.codec.Decode(s.encodesAsTheLibrary(t, obj), false)
	if err != nil {
		return false
	}
	before := kind.Copy(live)
	got, taken := s.codec.PatchPart(live, changes, func(document []byte) ([]byte, bool) {
		patched, err := jsonpatch.MergePatch(document, patch)
		return patched, err == nil
	})
	if !reflect.DeepEqual(live, before) {
		t.Fatalf("%s has changed the live object\n%v\nto\n%v", patch, before, live)
	}
	if !taken {
		return false
	}
	patched, err := jsonpatch.MergePatch(s.encodesAsTheLibrary(t, live), patch)
	if err != nil {
		t.Fatal(err)
	}
	want, complaints, err := s.codec.Decode(patched, true)
	if err != nil || len(complaints) > 0 || !bytes.Equal(s.encodesAsTheLibrary(t, got), s.encodesAsTheLibrary(t, want)) {
		t.Fatalf("%s gives\n%s\nand on the whole\n%s, %v, %v", patch, s.encodesAsTheLibrary(t, got), patched, complaints, err)
	}
	return true
}

func TestAPatchOfAPartIsOneOfTheWhole(t *testing.T) {
	random, cases, taken := seeded.Rand(t), 0, 0
	for _, s := range structTypes(t) {
		for range 15 {
			document, _ := json.Marshal(filled(random, s.empty()))
			other, _ := json.Marshal(filled(random, s.empty()))
			changes, plain := plainjson.Decode(other)
			if !plain {
				continue
			}
			for _, name := range slices.Sorted(maps.Keys(changes)) {
				if random.IntN(2) == 0 || ((name == "kind" || name == "apiVersion") && random.IntN(10) > 0) {
					delete(changes, name)
				} else if random.IntN(10) == 0 {
					changes[name] = nil
				}
			}
			patch, _ := json.Marshal(changes)
			cases++
			if s.patchesAPartAsTheWhole(t, document, patch) {
				taken++
			}
			s.patchesAPartAsTheWhole(t, document, spoiled(random, patch))
		}
	}
	if taken < cases/2 {
		t.Errorf("only %d of %d patches took the fast path", taken, cases)
	}
}

func FuzzAStrategicMergeNeedsOnlyWhatThePatchNames(f *testing.F) {
	random, types := seeded.Rand(f), structTypes(f)
	for i, s := range types {
		document, patch := s.randomPatch(random)
		f.Add(uint8(i), document, patch)
	}
	f.Fuzz(func(t *testing.T, which uint8, data, patch []byte) {
		s := types[int(which)%len(types)]
		if obj := s.empty(); isCheap(data, obj) && s.Decode(data, obj) {
			s.mergesAsTheLibrary(t, s.encodesAsTheLibrary(t, obj), patch)
			if isCheap(patch, obj) {
				s.patchesAPartAsTheWhole(t, data, patch)
			}
		}
	})
}
