package storage

import (
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

// maxMapBytes is the limit on all the keys and values of a driver's parameters or metadata.
const maxMapBytes = 256 << 10

// atMost refuses a field that is longer than its limit.
func atMost(check *define.Checker, length, limit int) {
	if length > limit {
		check.Add(field.TooLong(check.Path, "", limit))
	}
}

func bytesIn(entries map[string]string) (size int) {
	for key, value := range entries {
		size += len(key) + len(value)
	}
	return size
}

func validateParameters(check *define.Checker, parameters map[string]string) {
	const maxParameters = 512
	atMost(check, len(parameters), maxParameters)
	if _, found := parameters[""]; found {
		check.Invalid("", "a key may not be empty")
	}
	atMost(check, bytesIn(parameters), maxMapBytes)
}

// forbidChange is Checker.Immutable for the fields of which kube-apiserver calls a change forbidden.
func forbidChange(check *define.Checker, value, old any) {
	if !define.Equal(value, old) {
		check.Forbidden("updates to " + check.Path.String() + " are forbidden.")
	}
}
