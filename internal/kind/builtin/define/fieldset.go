package define

import (
	"fmt"
	"reflect"
	"strings"

	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/release"
)

// fieldSet is some fields at any depth of a struct, with the way to each. It is nil if there are none.
type fieldSet []setMember

type setMember struct {
	index int
	// name is the one in JSON. It is empty for an inlined struct.
	name string
	// id names the type and the field, if the field itself is in the set. Otherwise some below it are.
	id    string
	below fieldSet
}

// fieldsLacking returns the fields, at any depth of a type, for which has is false.
func fieldsLacking(root reflect.Type, has func(model, field string) bool) fieldSet {
	known := map[reflect.Type]fieldSet{}
	var find func(of reflect.Type) fieldSet
	find = func(of reflect.Type) (set fieldSet) {
		for of.Kind() == reflect.Pointer || of.Kind() == reflect.Slice || of.Kind() == reflect.Map {
			of = of.Elem()
		}
		// Metadata, times and quantities are the same in every release, and are most of what a start would search.
		if of.Kind() != reflect.Struct || strings.HasPrefix(of.PkgPath(), "k8s.io/apimachinery/") {
			return nil
		}
		if found, seen := known[of]; seen {
			return found
		}
		known[of] = nil // which ends the search in a type that contains itself
		model := "io.k8s." + strings.ReplaceAll(strings.TrimPrefix(of.PkgPath(), "k8s.io/"), "/", ".") + "." + of.Name()
		for member := range of.Fields() {
			name, _, _ := strings.Cut(member.Tag.Get("json"), ",")
			if !member.IsExported() {
				continue
			}
			if name != "" && !has(model, name) {
				set = append(set, setMember{index: member.Index[0], name: name, id: model + "." + name})
			} else if below := find(member.Type); below != nil {
				set = append(set, setMember{index: member.Index[0], name: name, below: below})
			}
		}
		known[of] = set
		return set
	}
	return find(root)
}

// clear asks drop about each field of the set that has a value, and zeroes it if so. It returns the paths of
// those, each after a dot. It writes to nothing else, so with a drop that always says no, it only reads.
func (s fieldSet) clear(value reflect.Value, drop func(id string) bool) (paths []string) {
	add := func(step string, below []string) {
		for _, path := range below[:min(len(below), kind.MaxComplaints+1-len(paths))] {
			paths = append(paths, step+path)
		}
	}
	switch value.Kind() {
	case reflect.Pointer:
		return s.clear(value.Elem(), drop)
	case reflect.Slice:
		for i := range value.Len() {
			if below := s.clear(value.Index(i), drop); below != nil {
				add(fmt.Sprintf("[%d]", i), below)
			}
		}
	case reflect.Map:
		for key, entry := range value.Seq2() {
			edited := reflect.New(entry.Type()).Elem()
			edited.Set(entry)
			if below := s.clear(edited, drop); below != nil {
				value.SetMapIndex(key, edited)
				add("."+key.String(), below)
			}
		}
	case reflect.Struct:
		for _, member := range s {
			field := value.Field(member.index)
			var below []string
			switch {
			case member.id == "":
				below = member.below.clear(field, drop)
			case !field.IsZero() && drop(member.id):
				field.SetZero()
				below = []string{""}
			}
			if below != nil {
				add(strings.TrimSuffix("."+member.name, "."), below)
			}
		}
	default:
	}
	return paths
}

// inRelease returns a codec that knows only the fields of a release.
func inRelease(codec kind.Typed, api release.API) kind.Typed {
	if api.Since(release.Latest) {
		return codec
	}
	if later := fieldsLacking(reflect.TypeOf(codec.Make()), api.HasField); later != nil {
		codec.Prune = func(obj kind.Object) []string {
			paths := later.clear(reflect.ValueOf(obj), func(string) bool { return true })
			for i := range paths {
				paths[i] = paths[i][1:]
			}
			return paths
		}
	}
	return codec
}

// dropUnlessInUse takes the set's fields out of a write, but for those that the stored object has somewhere.
// So a feature gate that is turned off costs no object its content.
func (s fieldSet) dropUnlessInUse(write kind.Write) {
	if s == nil {
		return
	}
	// Most writes have none of the fields, and so need no look at the stored object.
	var inUse map[string]bool
	s.clear(reflect.ValueOf(write.Object), func(id string) bool {
		if inUse == nil {
			inUse = s.inUse(write.Old)
		}
		return !inUse[id]
	})
}

// inUse returns the fields of the set that have a value somewhere in an object, which may be nil.
func (s fieldSet) inUse(obj kind.Object) map[string]bool {
	found := map[string]bool{}
	s.clear(reflect.ValueOf(obj), func(id string) bool {
		found[id] = true
		return false
	})
	return found
}
