package console

import (
	"maps"
	"reflect"
	"slices"

	"github.com/coracle/coracle/internal/fieldpath"
)

// absent stands for a member that an object lacks, which is not the same as null.
type absent struct{}

// versions are one value in each state of an object that an edit involves.
type versions struct {
	// base is what the person began with, and typed what they have made of it.
	base, typed any
	// seen is the latest state that they have agreed to overwrite, and live what the server has now.
	seen, live any
}

// merge returns the live value with the person's changes, and the paths at which those overwrite changes that the
// person has not seen. Objects merge by member. Any other value, a list too, is one whole.
func merge(v versions, path fieldpath.Path) (merged any, conflicts []string) {
	if reflect.DeepEqual(v.typed, v.base) {
		return v.live, nil
	}
	typed, typedIsObject := v.typed.(map[string]any)
	live, liveIsObject := v.live.(map[string]any)
	if !typedIsObject || !liveIsObject {
		if !reflect.DeepEqual(v.live, v.seen) && !reflect.DeepEqual(v.live, v.typed) {
			conflicts = []string{path.String()}
		}
		return v.typed, conflicts
	}
	base, _ := v.base.(map[string]any)
	seen, _ := v.seen.(map[string]any)
	names := slices.AppendSeq(slices.Collect(maps.Keys(base)), maps.Keys(typed))
	slices.Sort(names)
	result := maps.Clone(live)
	for _, name := range slices.Compact(names) {
		value, found := merge(versions{
			base: member(base, name), typed: member(typed, name), seen: member(seen, name), live: member(live, name),
		}, path.Member(name))
		conflicts = append(conflicts, found...)
		if _, isAbsent := value.(absent); isAbsent {
			delete(result, name)
		} else {
			result[name] = value
		}
	}
	return result, conflicts
}

func member(object map[string]any, name string) any {
	if value, has := object[name]; has {
		return value
	}
	return absent{}
}
