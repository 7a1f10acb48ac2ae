// Package release tells which build this is, and how the Kubernetes releases that it can stand for differ.
package release

import (
	"runtime/debug"
)

const module = "github.com/coracle/coracle"

// Version returns the version of Coracle's module, as the Go toolchain recorded it.
func Version() string {
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, dependency := range append(build.Deps, &build.Main) {
			if dependency.Path == module && dependency.Version != "" {
				return dependency.Version
			}
		}
	}
	return "(devel)"
}
