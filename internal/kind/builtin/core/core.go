// Package core defines the kinds of the core API group. Pods, Services, persistent volumes and Events
// have packages of their own, which it includes.
package core

import (
	"slices"

	"github.com/coracle/coracle/internal/kind/builtin/define"
	"github.com/coracle/coracle/internal/kind/builtin/events"
	"github.com/coracle/coracle/internal/kind/builtin/persistentvolumes"
	"github.com/coracle/coracle/internal/kind/builtin/pods"
	"github.com/coracle/coracle/internal/kind/builtin/services"
)

// Kinds returns the group's kinds.
func Kinds() []define.Row {
	return slices.Concat(
		[]define.Row{namespaces()},
		pods.Kinds(),
		services.Kinds(),
		[]define.Row{events.CoreKind(), configMaps(), secrets(), serviceAccounts()},
		[]define.Row{nodes(), serviceEndpoints(), limitRanges(), resourceQuotas()},
		persistentvolumes.Kinds(),
		[]define.Row{replicationControllers()},
	)
}
