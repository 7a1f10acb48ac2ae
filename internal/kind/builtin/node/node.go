// Package node defines the kinds of the API group node.k8s.io.
package node

import (
	nodev1 "k8s.io/api/node/v1"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

// Kinds returns the group's kinds.
func Kinds() []define.Row {
	return []define.Row{runtimeClasses()}
}

func runtimeClasses() define.Row {
	type class = nodev1.RuntimeClass
	return define.Kind(define.Names{
		Version:  nodev1.SchemeGroupVersion,
		Resource: "runtimeclasses",
	}, func(define.Environment) define.Behavior[class] {
		return define.Behavior[class]{
			CreateOnUpdate:          true,
			RequiresResourceVersion: true,
			Columns: define.WithNameAndAge(
				define.TextColumn("Handler", func(c *class) string { return c.Handler }),
			),
		}
	})
}
