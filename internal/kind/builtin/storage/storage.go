// Package storage defines the kinds of the API group storage.k8s.io.
package storage

import (
	storagev1 "k8s.io/api/storage/v1"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

// Kinds returns the group's kinds.
func Kinds() []define.Row {
	version := storagev1.SchemeGroupVersion
	return []define.Row{
		define.Kind(define.Names{
			Version:    version,
			Resource:   "storageclasses",
			ShortNames: []string{"sc"},
		}, describeClass),
		define.Kind(define.Names{Version: version, Resource: "csidrivers"}, describeDriver),
		define.Kind(define.Names{Version: version, Resource: "csinodes", Status: true}, describeNode),
		define.Kind(define.Names{Version: version, Resource: "csistoragecapacities", Namespaced: true}, describeCapacity),
		define.Kind(define.Names{Version: version, Resource: "volumeattachments", Status: true}, describeAttachment),
		define.Kind(define.Names{
			Version:    version,
			Resource:   "volumeattributesclasses",
			ShortNames: []string{"vac"},
		}, describeAttributesClass),
	}
}
