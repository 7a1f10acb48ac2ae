package verbs

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/bits"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/mergepatch"
	"k8s.io/apimachinery/pkg/util/strategicpatch"

	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/kind/plainjson"
)

// maxMergedEntries bounds a list that a strategic merge patch merges. The library searches the list for each of its
// entries, so the squares of all the lengths are added up, and held to the square of this.
const maxMergedEntries = 5000

// fewEntries lists and items cannot reach that bound: even if each of them cost a sort of them all, that is 128³ × 8.
const fewEntries = 128

// strategicMerge applies a strategic merge patch to the JSON of a Go struct, unless that would take too long.
func (w *write) strategicMerge(document []byte, patch map[string]any) ([]byte, error) {
	codec, isTyped := w.endpoint.Codec.(kind.Typed)
	if !isTyped {
		return nil, mergepatch.ErrUnsupportedStrategicMergePatchFormat
	}
	meta, err := strategicpatch.NewPatchMetaFromStruct(codec.Make())
	if err != nil {
		return nil, err
	}
	fields, err := codec.FieldsToPatch(document, patch)
	if err != nil {
		return nil, err
	}
	mayBeCostly := listsAndItems(fields)+listsAndItems(patch) > fewEntries
	if mayBeCostly && (&mergeTarget{live: fields}).objectCost(patch, meta) > maxMergedEntries*maxMergedEntries {
		return nil, apierrors.NewRequestEntityTooLargeError(fmt.Sprintf(
			"the lists that the patch merges are too long; limit is %d entries in one, "+
				"and fewer if there are several or they are reordered; "+
				"use another type of patch, or an update", maxMergedEntries))
	}
	merged, err := strategicpatch.StrategicMergeMapPatchUsingLookupPatchMeta(fields, patch, meta)
	if err != nil {
		return nil, err
	}
	if w.service.DisableFastPaths {
		return json.Marshal(merged)
	}
	return plainjson.Append(make([]byte, 0, len(document)+len(document)/2), map[string]any(merged))
}

func listsAndItems(value any) (count int) {
	switch value := value.(type) {
	case map[string]any:
		for _, member := range value {
			count += listsAndItems(member)
		}
	case []any:
		count = 1 + len(value)
		for _, item := range value {
			count += listsAndItems(item)
		}
	}
	return count
}

// mergeTarget is a value that a patch merges into. A patch can do so many times, by repeating an item's key.
type mergeTarget struct {
	live any
	// added counts the items that the patch has given a list so far.
	added int
	// places has the position of each of a list's items, by its key.
	places   map[string]int
	children map[string]*mergeTarget
}

func (t *mergeTarget) child(key string, live any) *mergeTarget {
	if t.children == nil {
		t.children = map[string]*mergeTarget{}
	}
	if t.children[key] == nil {
		t.children[key] = &mergeTarget{live: live}
	}
	return t.children[key]
}

func (t *mergeTarget) objectCost(patch map[string]any, meta strategicpatch.LookupPatchMeta) int64 {
	live, _ := t.live.(map[string]any)
	var cost int64
	// A list and the directives about it count once.
	costs := map[string]int64{}
	// In reverse order the lists come before the directives, as they do in the merge.
	for _, key := range slices.Backward(slices.Sorted(maps.Keys(patch))) {
		// A directive such as $setElementOrder/env names its list after the slash.
		name, isDirective := key, false
		if strings.HasPrefix(key, "$") {
			_, name, isDirective = strings.Cut(key, "/")
		}
		switch change := patch[key].(type) {
		case map[string]any:
			// What the type does not have is set as it is, or refused.
			if inner, _, err := meta.LookupPatchMetadataForStruct(name); err == nil {
				cost += t.child(name, live[name]).objectCost(change, inner)
			}
		case []any:
			inner, list, err := meta.LookupPatchMetadataForSlice(name)
			if err == nil && (isDirective || slices.Contains(list.GetPatchStrategies(), "merge")) {
				target := t.child(name, live[name])
				costs[name] = max(costs[name], target.listCost(change, list.GetPatchMergeKey(), inner, isDirective))
			}
		}
	}
	for _, listCost := range costs {
		cost += listCost
	}
	return cost
}

func (t *mergeTarget) listCost(patch []any, mergeKey string, meta strategicpatch.LookupPatchMeta, isDirective bool) int64 {
	live, _ := t.live.([]any)
	keyOf := func(item any) string {
		if members, isObject := item.(map[string]any); isObject {
			item = members[mergeKey]
		}
		return fmt.Sprint(item)
	}
	if t.places == nil {
		t.places = map[string]int{}
		for _, item := range live {
			t.placeOf(keyOf(item))
			t.child(keyOf(item), item)
		}
	}
	var cost int64
	// The list is sorted into the patch's order, which takes the more searches the further it is from that.
	var outOfOrder uint
	previous := 0
	for _, item := range patch {
		place := t.placeOf(keyOf(item))
		if place < previous {
			outOfOrder++
		}
		previous = place
		if members, isObject := item.(map[string]any); isObject && !isDirective {
			cost += t.child(keyOf(item), nil).objectCost(members, meta)
		}
	}
	if !isDirective {
		t.added += len(patch)
	}
	length := int64(max(len(live)+t.added, len(patch)))
	return cost + length*length*int64(max(1, bits.Len(outOfOrder)))
}

// placeOf puts an item that is new at the end.
func (t *mergeTarget) placeOf(key string) int {
	if _, known := t.places[key]; !known {
		t.places[key] = len(t.places)
	}
	return t.places[key]
}
