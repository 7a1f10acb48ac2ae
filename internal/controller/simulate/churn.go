package simulate

import (
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/coracle/coracle/internal/simulated"
	"github.com/coracle/coracle/internal/storage/store"
)

// IsChurn reports whether history can do without a replaced record, because no person wrote it or replaced it.
// A delete holds the last state of its object, which an undo needs unless the simulation makes the object.
func IsChurn(replaced, successor *store.Record) bool {
	byMachine := func(record *store.Record) bool {
		return record.User == simulated.User || record.User == user.APIServerUser
	}
	switch {
	case successor.Definition != "" || !byMachine(replaced) || !byMachine(successor):
		return false
	case simulated.IsDerived(successor.Resource, successor.Value):
		return true
	case successor.Op == store.Deleted:
		// The simulation removes a Pod only after someone has deleted it, and other objects of its own accord.
		return successor.User == simulated.User && successor.Resource != "pods"
	default:
		return replaced.User == simulated.User && successor.User == simulated.User
	}
}
