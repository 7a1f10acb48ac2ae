package builtin

import (
	"slices"

	"github.com/coracle/coracle/internal/kind"
)

// Kinds returns the built-in kinds, with their groups in the order of discovery.
func Kinds(env Environment) []*kind.Kind {
	rows := slices.Concat([]row{namespaces()}, []row{definitions()})
	kinds := make([]*kind.Kind, len(rows))
	for i, bind := range rows {
		kinds[i] = bind(env)
	}
	return kinds
}
