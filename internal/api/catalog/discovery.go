package catalog

import (
	"crypto/sha256"
	"encoding/base64"
	"slices"
	"strings"

	apidiscoveryv2 "k8s.io/api/apidiscovery/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/version"

	"github.com/coracle/coracle/internal/kind"
)

// Group is an API group as discovery shows it.
type Group struct {
	Name string
	// Versions starts with the preferred one.
	Versions []*Version
}

// Version is one version of a group.
type Version struct {
	schema.GroupVersion
	Kinds []*kind.Kind
}

// Groups returns the built-in groups, the core group first, and then the custom ones by name.
func (s *Snapshot) Groups() []*Group { return s.groups() }

// Group finds a group, or returns nil.
func (s *Snapshot) Group(name string) *Group {
	if i := slices.IndexFunc(s.Groups(), func(g *Group) bool { return g.Name == name }); i >= 0 {
		return s.Groups()[i]
	}
	return nil
}

// Version finds a version of the group, or returns nil. The group may be nil.
func (g *Group) Version(name string) *Version {
	if g != nil {
		for _, v := range g.Versions {
			if v.Version == name {
				return v
			}
		}
	}
	return nil
}

func (s *Snapshot) collectGroups() []*Group {
	var customs []*kind.Kind
	for _, definition := range s.Definitions() {
		for _, k := range definition.Kinds {
			if definition.Established && s.Route(k.GroupVersionResource()) == k {
				customs = append(customs, k)
			}
		}
	}
	slices.SortStableFunc(customs, func(a, b *kind.Kind) int { return strings.Compare(a.Group, b.Group) })
	var groups []*Group
	byName := map[string]*Group{}
	for _, k := range slices.Concat(s.catalog.served, customs) {
		group := byName[k.Group]
		if group == nil {
			group = &Group{Name: k.Group}
			byName[k.Group], groups = group, append(groups, group)
		}
		v := group.Version(k.Version)
		if v == nil {
			v = &Version{GroupVersion: k.GroupVersion()}
			group.Versions = append(group.Versions, v)
		}
		v.Kinds = append(v.Kinds, k)
	}
	for _, group := range groups {
		slices.SortFunc(
			group.Versions,
			func(a, b *Version) int { return version.CompareKubeAwareVersionStrings(b.Version, a.Version) },
		)
		for _, v := range group.Versions {
			slices.SortFunc(v.Kinds, func(a, b *kind.Kind) int { return strings.Compare(a.Resource, b.Resource) })
		}
	}
	return groups
}

// Classic returns the group's entry in classic discovery.
func (g *Group) Classic() metav1.APIGroup {
	group := metav1.APIGroup{Name: g.Name}
	for _, v := range g.Versions {
		group.Versions = append(group.Versions, metav1.GroupVersionForDiscovery{GroupVersion: v.String(), Version: v.Version})
	}
	group.PreferredVersion = group.Versions[0]
	return group
}

// Classic returns the version's resources in classic discovery.
func (v *Version) Classic() []metav1.APIResource {
	var resources []metav1.APIResource
	for _, k := range v.Kinds {
		resources = append(resources, metav1.APIResource{
			Name: k.Resource, SingularName: k.Singular, Namespaced: k.Namespaced, Kind: k.Kind, Verbs: k.Verbs,
			ShortNames: k.ShortNames, Categories: k.Categories, StorageVersionHash: storageVersionHash(k),
		})
		for _, sub := range k.Subresources {
			resource := metav1.APIResource{
				Name:       k.Resource + "/" + sub.Name,
				Namespaced: k.Namespaced,
				Kind:       k.TypeOf(sub.Name).Kind,
				Verbs:      sub.Verbs,
			}
			if sub.Type.GroupVersion() != k.GroupVersion() {
				resource.Group, resource.Version = sub.Type.Group, sub.Type.Version
			}
			resources = append(resources, resource)
		}
	}
	return resources
}

// storageVersionHash lets a migrator notice a new storage version. The formula is part of the API.
func storageVersionHash(k *kind.Kind) string {
	if !k.Stored() {
		return ""
	}
	sum := sha256.Sum256([]byte(k.StoredAs.Group + "/" + k.StoredAs.Version + "/" + k.StoredAs.Kind))
	return base64.StdEncoding.EncodeToString(sum[:8])
}

// Aggregated returns the group's entry in aggregated discovery.
func (g *Group) Aggregated() apidiscoveryv2.APIGroupDiscovery {
	group := apidiscoveryv2.APIGroupDiscovery{ObjectMeta: metav1.ObjectMeta{Name: g.Name}}
	for _, v := range g.Versions {
		entry := apidiscoveryv2.APIVersionDiscovery{Version: v.Version, Freshness: apidiscoveryv2.DiscoveryFreshnessCurrent}
		for _, k := range v.Kinds {
			entry.Resources = append(entry.Resources, aggregatedResource(k))
		}
		group.Versions = append(group.Versions, entry)
	}
	return group
}

func aggregatedResource(k *kind.Kind) apidiscoveryv2.APIResourceDiscovery {
	responseKind := func(subresource string) *metav1.GroupVersionKind {
		of := k.TypeOf(subresource)
		if k.Definition == nil && of.GroupVersion() == k.GroupVersion() {
			return &metav1.GroupVersionKind{Kind: of.Kind}
		}
		return &metav1.GroupVersionKind{Group: of.Group, Version: of.Version, Kind: of.Kind}
	}
	resource := apidiscoveryv2.APIResourceDiscovery{
		Resource: k.Resource, SingularResource: k.Singular, ResponseKind: responseKind(""), Scope: apidiscoveryv2.ScopeCluster,
		Verbs: k.Verbs, ShortNames: k.ShortNames, Categories: k.Categories,
	}
	if k.Namespaced {
		resource.Scope = apidiscoveryv2.ScopeNamespace
	}
	for _, sub := range k.Subresources {
		resource.Subresources = append(resource.Subresources, apidiscoveryv2.APISubresourceDiscovery{
			Subresource: sub.Name, ResponseKind: responseKind(sub.Name), Verbs: sub.Verbs,
		})
	}
	return resource
}

// IsBuiltin reports whether the version, which may be nil, has a built-in kind.
func (v *Version) IsBuiltin() bool {
	return v != nil && slices.ContainsFunc(v.Kinds, func(k *kind.Kind) bool { return k.Definition == nil })
}
