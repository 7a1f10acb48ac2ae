// Package release tells which build this is.
package release

import (
	"runtime"
	"runtime/debug"

	"k8s.io/apimachinery/pkg/version"
)

// The version of the Kubernetes libraries, whose API the server has.
const (
	Major      = "1"
	Minor      = "37"
	Kubernetes = "v" + Major + "." + Minor + ".2"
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

// Info returns the answer to /version.
func Info() version.Info {
	return version.Info{
		Major: Major, Minor: Minor, EmulationMajor: Major, EmulationMinor: Minor,
		GitVersion: Kubernetes + "+coracle",
		GoVersion:  runtime.Version(), Compiler: runtime.Compiler, Platform: runtime.GOOS + "/" + runtime.GOARCH,
	}
}
