package ownershiptest

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/coracle/coracle/internal/kind"
)

// Tally counts, for each class of write, those that the field manager did and those that the shortcut did too.
type Tally map[string]struct{ Done, Taken int }

func (t Tally) add(class string, took bool) {
	count := t[class]
	count.Done++
	if took {
		count.Taken++
	}
	t[class] = count
}

// Check keeps a property from holding only because the shortcut is seldom taken.
func (t Tally) Check(test testing.TB, share float64, classes ...string) {
	test.Helper()
	for _, class := range classes {
		count := t[class]
		test.Logf("%s: %d of %d", class, count.Taken, count.Done)
		if count.Taken == 0 || float64(count.Taken) < share*float64(count.Done) {
			test.Errorf("the shortcut took only %d of %d cases of %s", count.Taken, count.Done, class)
		}
	}
}

// History is the random writes of some managers to one object.
type History struct {
	T     testing.TB
	Rand  *rand.Rand
	Tally Tally

	// live is nil until the object has been created.
	live kind.Object
	// applied has the last apply of each manager.
	applied map[string]map[string]any
}

func (h *History) oneIn(n int) bool { return h.Rand.IntN(n) == 0 }

func (h *History) oneOf(choices ...string) string { return choices[h.Rand.IntN(len(choices))] }

// Run makes some writes through endpoints of one type. generate returns a random object, which needs no type or name.
func (h *History) Run(endpoints map[string]*kind.Endpoint, writes int, generate func() map[string]any) {
	names := slices.Sorted(maps.Keys(endpoints))
	h.applied = map[string]map[string]any{}
	for range writes {
		subresource := names[0]
		if h.live != nil && h.oneIn(2) {
			subresource = h.oneOf(names...)
		}
		w := Write{
			Endpoint: endpoints[subresource], Live: h.live, Manager: h.oneOf("one", "one", "one", "two", "two", "kubectl"),
			Apply: !h.oneIn(3), Force: !h.oneIn(4),
		}
		if h.live == nil {
			w.Live = w.Endpoint.Codec.New()
		}
		if w.Wanted = h.wanted(w, w.Manager+"/"+subresource, generate()); w.Wanted == nil {
			continue
		}
		result := w.Shortcut(h.T)
		took := result != nil
		if !took {
			var err error
			if result, err = w.Library(); err != nil {
				continue
			}
		}
		h.count(w, subresource, result, took)
		h.store(w.Endpoint, result)
	}
}

// wanted returns what a manager sends: a variation of what it did before or of what is live, or something new.
// It is nil if that is not an object of the endpoint.
func (h *History) wanted(w Write, who string, fresh map[string]any) kind.Object {
	live := h.contentOf(w.Live)
	fields := fresh
	switch {
	case h.live == nil || h.oneIn(8):
	case w.Apply && h.applied[who] != nil && !h.oneIn(4):
		fields = h.blendObjects(h.applied[who], fresh, 2+h.Rand.IntN(30))
	default:
		fields = h.blendObjects(live, fresh, 2+h.Rand.IntN(30))
	}
	obj := &unstructured.Unstructured{Object: runtime.DeepCopyJSON(fields)}
	if _, isObject := fields["metadata"].(map[string]any); !isObject {
		delete(obj.Object, "metadata")
	}
	obj.SetName("a")
	obj.SetGroupVersionKind(w.Live.GetObjectKind().GroupVersionKind())
	obj.SetManagedFields(nil)
	if w.Apply {
		h.applied[who] = obj.Object
		return obj
	}
	if h.oneIn(2) {
		obj.SetManagedFields(h.tamper(w.Live.GetManagedFields()))
	}
	decoded, _, err := w.Endpoint.Codec.Decode(encode(h.T, obj), false)
	if err != nil {
		return nil
	}
	return decoded
}

// tamper returns the managedFields that a client states, which are mostly those that it has read.
func (h *History) tamper(entries []metav1.ManagedFieldsEntry) []metav1.ManagedFieldsEntry {
	if len(entries) == 0 || !h.oneIn(6) {
		return entries
	}
	entries = slices.Clone(entries)
	one := &entries[h.Rand.IntN(len(entries))]
	switch h.Rand.IntN(8) {
	case 0:
		return []metav1.ManagedFieldsEntry{{}}
	case 1:
		return append(entries, *one)
	case 2:
		// The field manager keeps only so many entries of updates.
		for i := range 7 + h.Rand.IntN(4) {
			another := *one
			another.Manager, another.Operation = fmt.Sprint("m", i), metav1.ManagedFieldsOperationUpdate
			entries = append(entries, another)
		}
	case 3:
		one.APIVersion = "example.com/v0"
	case 4:
		one.Time = nil
	case 5:
		one.Manager, one.Operation, one.Subresource = "one", metav1.ManagedFieldsOperationApply, h.oneOf("", "status")
	default:
		one.FieldsV1 = metav1.NewFieldsV1(h.oneOf(`{}`, `{"f:metadata":{"f:name":{}}}`, `{"f:spec":{".":{}}}`, `{"f:spec":{}}`,
			`{"f:spec":{"i:0":{}}}`, `{"f:metadata":{"f:finalizers":{"v:\"b\"":{},"v:2":{},"v:10":{},"v:true":{},"v:\"b c\"":{}}}}`,
			`{"f:metadata":{"f:ownerReferences":{"k:{\"uid\":\"u\"}":{"f:name":{}}}}}`))
	}
	return entries
}

// blendObjects returns an object in which about one part in rarity is dropped, moved, or taken from another.
func (h *History) blendObjects(base, other map[string]any, rarity int) map[string]any {
	blended := map[string]any{}
	for _, name := range slices.Sorted(maps.Keys(base)) {
		if !h.oneIn(2 * rarity) {
			blended[name] = h.blend(base[name], other[name], rarity)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(other)) {
		if _, has := base[name]; !has && h.oneIn(rarity) {
			blended[name] = other[name]
		}
	}
	return blended
}

func (h *History) blend(base, other any, rarity int) any {
	if other != nil && h.oneIn(rarity) {
		return other
	}
	if h.oneIn(12 * rarity) {
		return nil
	}
	switch base := base.(type) {
	case map[string]any:
		members, _ := other.(map[string]any)
		return h.blendObjects(base, members, rarity)
	case []any:
		others, _ := other.([]any)
		blended := []any{}
		for i, item := range base {
			if i < len(others) {
				item = h.blend(item, others[i], rarity)
			}
			if !h.oneIn(2 * rarity) {
				blended = append(blended, item)
			}
		}
		if len(others) > 0 && h.oneIn(rarity) {
			blended = append(blended, others[0])
		}
		if h.oneIn(3) {
			h.Rand.Shuffle(len(blended), func(i, j int) { blended[i], blended[j] = blended[j], blended[i] })
		}
		return blended
	case int64:
		if h.oneIn(8 * rarity) {
			return float64(base)
		}
	}
	return base
}

func (h *History) contentOf(obj kind.Object) (fields map[string]any) {
	if _, err := kind.UnmarshalJSON(encode(h.T, obj), &fields, false); err != nil {
		h.T.Fatal(err)
	}
	return fields
}

func (h *History) count(w Write, subresource string, result kind.Object, took bool) {
	class := "update"
	switch {
	case h.live == nil && w.Apply:
		class = "create by apply"
	case h.live == nil:
		class = "create"
	case w.Apply && subresource != "":
		class = "apply to a subresource"
	case w.Apply:
		class = "apply"
	case subresource != "":
		class = "update of a subresource"
	}
	h.Tally.add(class, took)
	h.Tally.add(w.Live.GetObjectKind().GroupVersionKind().GroupKind().String()+"/"+subresource, took)
	if !w.Apply {
		return
	}
	// The sizes of the sets show well enough what an apply has done.
	sizes := func(obj kind.Object) (own, others int) {
		for _, entry := range obj.GetManagedFields() {
			size := len(entry.FieldsV1.GetRawBytes())
			if entry.Manager == w.Manager && entry.Operation == metav1.ManagedFieldsOperationApply && entry.Subresource == subresource {
				own = size
			} else {
				others += size
			}
		}
		return own, others
	}
	ownBefore, othersBefore := sizes(w.Live)
	own, others := sizes(result)
	if others < othersBefore {
		h.Tally.add("apply that takes fields", took)
	}
	if own < ownBefore {
		h.Tally.add("apply that removes fields", took)
	}
}

// store makes an object the live one, with its times in the past so that a new one shows.
func (h *History) store(endpoint *kind.Endpoint, obj kind.Object) {
	entries := obj.GetManagedFields()
	for _, entry := range entries {
		if entry.Time != nil && entry.Time.Year() > 2001 {
			entry.Time.Time = time.Date(2001, 1, 1, 0, 0, h.Rand.IntN(3), 0, time.UTC)
		}
	}
	if h.oneIn(40) {
		entries = nil
	}
	obj.SetManagedFields(entries)
	obj.SetUID(cmp.Or(obj.GetUID(), "uid"))
	// What does not decode would have been refused.
	if decoded, _, err := endpoint.Codec.Decode(encode(h.T, obj), false); err == nil {
		h.live = decoded
	}
}
