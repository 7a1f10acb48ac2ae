package registration

import (
	_ "embed"
	"encoding/json"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/coracle/coracle/crd"
)

// builtinRules are resources without a version, as each holds for any.
//
//go:embed rules.json
var builtinRules []byte

// Lookup returns the rules for one version of a kind, and whether a registration names the kind.
// The definition is the kind's CRD, or nil if it has none.
//
// What a user wrote comes before what a [Controller] made, and then an entry for the version comes before one
// for another. If a user's own registration does not say how to suspend, or there is none, the built-in rule
// or the scale subresource does.
func Lookup(
	registrations []ApplicationRegistration, kind schema.GroupVersionKind, definition *crd.Definition,
) (rules Resource, registered bool) {
	best, wasMade := -1, false
	for i := range registrations {
		for _, entry := range registrations[i].Resources {
			if entry.groupKind() != kind.GroupKind() {
				continue
			}
			record, made := registrations[i].record()
			rank := 0
			if !record.has(entry) {
				rank += 2
			}
			if entry.Version == kind.Version {
				rank++
			}
			if rank > best {
				rules, best, wasMade = entry, rank, made
			}
		}
	}
	// In a registration that the controller made, a missing rule is one that a user took out.
	if !wasMade && len(rules.Suspensions()) == 0 {
		fallback := defaultRules(kind, definition)
		rules.SuspendOptions = fallback.SuspendOptions
		if rules.PodsPath == "" {
			rules.PodsPath = fallback.PodsPath
		}
	}
	rules.Group, rules.Version, rules.Kind = kind.Group, kind.Version, kind.Kind
	return rules, best >= 0
}

// Suspensions returns all the options that have a path.
func (r Resource) Suspensions() []SuspendOptions {
	all := append([]SuspendOptions{r.SuspendOptions}, r.CustomSuspendOptions...)
	return slices.DeleteFunc(all, func(o SuspendOptions) bool { return o.Path == "" })
}

func (r Resource) groupKind() schema.GroupKind { return schema.GroupKind{Group: r.Group, Kind: r.Kind} }

func defaultRules(kind schema.GroupVersionKind, definition *crd.Definition) Resource {
	var builtin []Resource
	_ = json.Unmarshal(builtinRules, &builtin) // a test reads each rule
	if i := slices.IndexFunc(builtin, func(r Resource) bool { return r.groupKind() == kind.GroupKind() }); i >= 0 {
		builtin[i].Version = kind.Version
		return builtin[i]
	}
	rules := Resource{Group: kind.Group, Version: kind.Version, Kind: kind.Kind}
	if definition != nil {
		for _, version := range definition.Spec.Versions {
			if version.Name == kind.Version && version.Subresources != nil && version.Subresources.Scale != nil {
				rules.SuspendOptions = SuspendOptions{
					Path: strings.TrimPrefix(version.Subresources.Scale.SpecReplicasPath, "."),
					Type: "int",
				}
			}
		}
	}
	return rules
}
