package validate

import (
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/coracle/coracle/internal/manifest"
)

// member is a document that is put to a server.
type member struct {
	manifest.Document
	role role
}

type role int

const (
	judged role = iota
	// setting is judged on another server. It is here because verdicts depend on it, as on a CRD or a policy.
	setting
	schemaOnly
)

// unit is a group of documents that go to the same cluster: a build, or the plain files of one folder.
type unit struct {
	// conflicts has the units that define one of this one's objects differently. It is true for rivals, where that
	// object is more than a namespace or a CRD. Rivals are taken to be meant for different clusters.
	conflicts map[*unit]bool
	server    int
}

// divide returns the members of each server, in order. Most manifests need only one. Overlays that define the same
// object differently go to different ones, where each meets the CRDs, policies and limits of all but its rivals.
func divide(documents, schemas []manifest.Document) [][]member {
	unitOf, units := unitsOf(documents)
	eachConflict(documents, func(a, b int) {
		if first, second := unitOf[a], unitOf[b]; first != second {
			rivals := first.conflicts[second] || documents[a].Stage() != manifest.Containers
			first.conflicts[second], second.conflicts[first] = rivals, rivals
		}
	})
	// This is a greedy colouring: each unit takes the first server that has none with which it conflicts.
	var servers [][]*unit
	for _, u := range units {
		u.server = slices.IndexFunc(servers, func(others []*unit) bool {
			return !slices.ContainsFunc(others, func(other *unit) bool {
				_, conflicts := u.conflicts[other]
				return conflicts
			})
		})
		if u.server < 0 {
			u.server, servers = len(servers), append(servers, nil)
		}
		servers[u.server] = append(servers[u.server], u)
	}
	all := make([][]member, len(servers))
	for server, own := range servers {
		all[server] = membersOf(own, documents, unitOf, schemas)
	}
	return all
}

// unitsOf returns the unit of each document, and all units. A folder whose own files conflict has one for each file.
func unitsOf(documents []manifest.Document) (unitOf, units []*unit) {
	type key struct{ kustomization, path string }
	keyOf := func(d manifest.Document) key {
		if d.Kustomization != "" {
			return key{kustomization: d.Kustomization}
		}
		return key{path: filepath.Dir(d.File)}
	}
	split := map[key]bool{}
	eachConflict(documents, func(a, b int) {
		if first := keyOf(documents[a]); first == keyOf(documents[b]) && first.kustomization == "" {
			split[first] = split[first] || documents[a].File != documents[b].File
		}
	})
	byKey := map[key]*unit{}
	for _, document := range documents {
		at := keyOf(document)
		if split[at] {
			at.path = document.File
		}
		if byKey[at] == nil {
			byKey[at] = &unit{conflicts: map[*unit]bool{}}
			units = append(units, byKey[at])
		}
		unitOf = append(unitOf, byKey[at])
	}
	return unitOf, units
}

// eachConflict visits the pairs of documents that differ, and yet have one identity or were built from one original.
func eachConflict(documents []manifest.Document, visit func(a, b int)) {
	byIdentity, byOriginal := map[manifest.Identity][]int{}, map[string][]int{}
	for i, document := range documents {
		var earlier []int
		if identity := document.Identity(); identity.Name != "" {
			earlier = byIdentity[identity]
			byIdentity[identity] = append(earlier, i)
		}
		if document.Kustomization != "" {
			original := document.Source.String()
			earlier = slices.Concat(earlier, byOriginal[original])
			byOriginal[original] = append(byOriginal[original], i)
		}
		for _, other := range earlier {
			if !reflect.DeepEqual(documents[other].Object.Object, document.Object.Object) {
				visit(other, i)
			}
		}
	}
}

// membersOf returns the documents of a server's own units, with what they need of the others and of the schemas.
func membersOf(own []*unit, documents []manifest.Document, unitOf []*unit, schemas []manifest.Document) []member {
	rivals := map[*unit]bool{}
	for _, u := range own {
		for other, isRival := range u.conflicts {
			rivals[other] = rivals[other] || isRival
		}
	}
	roles := map[int]role{}
	taken := map[manifest.Identity]bool{}
	kinds := map[string]bool{}
	take := func(as role, wanted func(*unit, manifest.Document) bool) {
		for i, document := range documents {
			if (as == judged || !taken[document.Identity()]) && wanted(unitOf[i], document) {
				if _, has := roles[i]; !has {
					roles[i] = as
				}
				taken[document.Identity()] = true
				kinds[strings.ToLower(document.Object.GroupVersionKind().GroupKind().String())] = true
			}
		}
	}
	isNeeded := func(d manifest.Document) bool { return d.IsDefinition() && kinds[definedKind(d)] }
	params := paramKinds(documents)
	take(judged, func(u *unit, _ manifest.Document) bool { return u.server == own[0].server })
	take(setting, func(u *unit, d manifest.Document) bool {
		return !rivals[u] && (shapesVerdicts(d) || params[d.Object.GetKind()])
	})
	take(setting, func(u *unit, d manifest.Document) bool { return !rivals[u] && isNeeded(d) })
	// A rival's CRD is better than none.
	take(setting, func(_ *unit, d manifest.Document) bool { return isNeeded(d) })

	var members []member
	for _, schema := range schemas {
		if isNeeded(schema) && !taken[schema.Identity()] {
			taken[schema.Identity()] = true
			members = append(members, member{Document: schema, role: schemaOnly})
		}
	}
	for i, document := range documents {
		if as, has := roles[i]; has {
			members = append(members, member{Document: document, role: as})
		}
	}
	return members
}

// definedKind returns the kind and the group of a CRD, in lower case.
func definedKind(definition manifest.Document) string {
	kind, _, _ := unstructured.NestedString(definition.Object.Object, "spec", "names", "kind")
	group, _, _ := unstructured.NestedString(definition.Object.Object, "spec", "group")
	return strings.ToLower(kind + "." + group)
}

// paramKinds returns the kinds from which admission policies take their parameters.
func paramKinds(documents []manifest.Document) map[string]bool {
	kinds := map[string]bool{}
	for _, document := range documents {
		kind, named, _ := unstructured.NestedString(document.Object.Object, "spec", "paramKind", "kind")
		if named && document.Stage() == manifest.Guards {
			kinds[kind] = true
		}
	}
	return kinds
}

// shapesVerdicts tells whether admission reads the object when it judges others.
func shapesVerdicts(d manifest.Document) bool {
	switch d.Object.GroupVersionKind().GroupKind().String() {
	case "Namespace", "LimitRange", "ResourceQuota", "ServiceAccount", "PriorityClass.scheduling.k8s.io",
		"RuntimeClass.node.k8s.io", "StorageClass.storage.k8s.io", "IngressClass.networking.k8s.io":
		return true
	}
	return d.Stage() == manifest.Guards && d.Object.Object["webhooks"] == nil
}
