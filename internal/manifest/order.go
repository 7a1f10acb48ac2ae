package manifest

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/types"
)

// order puts each object after those that it needs, and otherwise keeps the order of the files.
func order(documents []Document) {
	byUID := map[types.UID]Document{}
	for _, document := range documents {
		if document.UID != "" {
			byUID[document.UID] = document
		}
	}
	depths := map[types.UID]int{}
	// depth counts the owners above an object.
	var depth func(Document) int
	depth = func(document Document) int {
		deepest := 0
		for _, reference := range document.Object.GetOwnerReferences() {
			if owner, exported := byUID[reference.UID]; exported {
				if _, known := depths[owner.UID]; !known {
					depths[owner.UID] = 0 // which ends a cycle
					depths[owner.UID] = depth(owner)
				}
				deepest = max(deepest, depths[owner.UID])
			}
			deepest++
		}
		return deepest
	}
	slices.SortStableFunc(documents, func(a, b Document) int {
		return cmp.Or(cmp.Compare(a.Stage(), b.Stage()), cmp.Compare(depth(a), depth(b)))
	})
}

// The stages in which documents are applied.
const (
	// Containers are the namespaces and the CRDs.
	Containers = iota
	// Contents are ordinary objects.
	Contents
	// Guards could refuse the others, as a webhook does before its server runs.
	Guards
)

// Stage tells when a document is applied.
func (d Document) Stage() int {
	switch of := d.Object.GroupVersionKind(); {
	case of.Group == "" && of.Kind == "Namespace", of.Group == "apiextensions.k8s.io":
		return Containers
	case of.Group == "admissionregistration.k8s.io":
		return Guards
	default:
		return Contents
	}
}
