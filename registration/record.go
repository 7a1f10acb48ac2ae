package registration

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

const recordAnnotation = Group + "/generated"

// record is what the controller last wanted a registration to hold. Whatever differs from it is a user's edit.
type record struct {
	Group     string     `json:"group"`
	Kind      string     `json:"kind"`
	Resources []Resource `json:"resources,omitempty"`
}

// record is false for a user's own registration, as it is for a copy of the controller's under another name.
func (a *ApplicationRegistration) record() (record, bool) {
	var r record
	if json.Unmarshal([]byte(a.Annotations[recordAnnotation]), &r) != nil || !slices.Contains(r.names(), a.Name) {
		return record{}, false
	}
	return r, true
}

// Generated tells that a [Controller] made the registration, and that no user has changed its resources.
func (a *ApplicationRegistration) Generated() bool {
	r, made := a.record()
	return made && slices.EqualFunc(a.Resources, r.Resources, same)
}

func (a *ApplicationRegistration) names(kind schema.GroupKind) bool {
	return slices.ContainsFunc(a.Resources, func(r Resource) bool { return r.groupKind() == kind })
}

func (r record) groupKind() schema.GroupKind { return schema.GroupKind{Group: r.Group, Kind: r.Kind} }

// names returns those that the registration can have, the better one first.
func (r record) names() []string {
	name := strings.ToLower(r.Kind)
	return []string{name, name + "." + r.Group}
}

func (r record) has(entry Resource) bool {
	return slices.ContainsFunc(r.Resources, func(other Resource) bool { return same(other, entry) })
}

func (r record) String() string {
	data, _ := json.Marshal(r) // strings and booleans cannot fail
	return string(data)
}

// advance returns the entries with the changes from this record to the next. An entry that a user has added,
// changed or taken out stays so. A new version gets the rules that a user gave to another.
func (r record) advance(entries []Resource, next record) []Resource {
	var merged []Resource
	var edited *Resource
	for _, entry := range entries {
		if !r.has(entry) {
			merged = append(merged, entry)
			if entry.groupKind() == r.groupKind() {
				edited = &entry
			}
		} else if i := indexOf(next.Resources, entry); i >= 0 {
			merged = append(merged, next.Resources[i])
		}
	}
	for _, entry := range next.Resources {
		if indexOf(r.Resources, entry) >= 0 || indexOf(merged, entry) >= 0 {
			continue
		}
		if edited != nil {
			version := entry.Version
			entry = *edited
			entry.Version = version
		}
		merged = append(merged, entry)
	}
	return merged
}

// indexOf finds the entry for the same version of the same kind.
func indexOf(entries []Resource, entry Resource) int {
	return slices.IndexFunc(entries, func(other Resource) bool {
		return other.groupKind() == entry.groupKind() && other.Version == entry.Version
	})
}

func same(a, b Resource) bool {
	if len(a.CustomSuspendOptions)+len(b.CustomSuspendOptions) == 0 {
		a.CustomSuspendOptions, b.CustomSuspendOptions = nil, nil
	}
	return reflect.DeepEqual(a, b)
}
