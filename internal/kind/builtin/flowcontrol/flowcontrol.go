// Package flowcontrol defines the kinds of the API group flowcontrol.apiserver.k8s.io.
// They are stored, and have no effect on how requests are served.
package flowcontrol

import (
	flowcontrolv1 "k8s.io/api/flowcontrol/v1"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

// Kinds returns the group's kinds.
func Kinds() []define.Row {
	version := flowcontrolv1.SchemeGroupVersion
	return []define.Row{
		define.Kind(define.Names{Version: version, Resource: "flowschemas", Status: true}, describeSchema),
		define.Kind(define.Names{Version: version, Resource: "prioritylevelconfigurations", Status: true}, describeLevel),
	}
}

// validateConditionTypes requires each condition to have a type of its own.
func validateConditionTypes[C any](check *define.Checker, conditions []C, typeOf func(C) string) {
	seen := map[string]bool{}
	for i, condition := range conditions {
		at := check.At("status", "conditions").Index(i).At("type")
		at.NotEmpty(typeOf(condition))
		define.Unique(at, seen, typeOf(condition))
	}
}
