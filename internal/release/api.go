package release

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/version"
)

//go:generate go run ./generate

// The minor versions of Kubernetes that a server can stand for. Latest is that of its libraries.
const (
	Oldest = 34
	Latest = 37
)

// API is the Kubernetes API of one release, with its feature gates. The zero value is the latest one.
type API struct {
	minor int
	// patch is only reported. It is empty for that of the release from which the differences were generated.
	patch string
	// gates has the state of each feature gate that can be set. It is nil in the zero value.
	gates map[string]bool
}

// NewAPI reads a version such as 1.34 or v1.34.1. With none, it returns the latest.
func NewAPI(text string, gates map[string]bool) (API, error) {
	for _, gate := range slices.Sorted(maps.Keys(gates)) {
		if !HasGate(gate) {
			return API{}, fmt.Errorf("the feature gate %q cannot be set; only those of a built-in kind's fields and rules can", gate)
		}
	}
	api, err := parseVersion(text)
	if err != nil {
		return API{}, err
	}
	api.gates = defaultGates(api.Minor())
	maps.Copy(api.gates, gates)
	return api, nil
}

func parseVersion(text string) (api API, err error) {
	if text == "" {
		return api, nil
	}
	parts := regexp.MustCompile(`^v?1\.(\d\d)(?:\.(\d{1,3})|\.x)?$`).FindStringSubmatch(text)
	if parts != nil {
		api.minor, _ = strconv.Atoi(parts[1]) // they are digits
		api.patch = parts[2]
	}
	if api.minor < Oldest || api.minor > Latest {
		return API{}, fmt.Errorf("there is no Kubernetes version %q here; use one from 1.%d to 1.%d", text, Oldest, Latest)
	}
	return api, nil
}

// Minor returns the minor version, such as 34.
func (a API) Minor() int { return cmp.Or(a.minor, Latest) }

// Since reports whether the release is a given minor version, or a later one.
func (a API) Since(minor int) bool { return a.Minor() >= minor }

// String returns the version, such as v1.34.3.
func (a API) String() string {
	return fmt.Sprintf("v1.%d.%s", a.Minor(), cmp.Or(a.patch, patchOf(a.Minor())))
}

// Info returns the answer to /version.
func (a API) Info() version.Info {
	minor := strconv.Itoa(a.Minor())
	return version.Info{
		Major: "1", Minor: minor, EmulationMajor: "1", EmulationMinor: minor,
		MinCompatibilityMajor: "1", MinCompatibilityMinor: strconv.Itoa(a.Minor() - 1),
		GitVersion: a.String() + "+coracle",
		GoVersion:  runtime.Version(), Compiler: runtime.Compiler, Platform: runtime.GOOS + "/" + runtime.GOARCH,
	}
}

// HasType reports whether the release has a type, which is named as in OpenAPI.
func (a API) HasType(model string) bool { return a.Since(addedIn(model)) }

// HasField reports whether the release has a field of a type. The field is named as in JSON.
func (a API) HasField(model, field string) bool {
	return a.Since(Latest) || a.Since(addedIn(model+"."+field))
}

// FieldIsOn reports whether all the feature gates of a field are on.
func (a API) FieldIsOn(model, field string) bool {
	gates := gatesOfField(model + "." + field)
	if gates == "" {
		return true
	}
	for gate := range strings.SplitSeq(gates, ",") {
		if !a.Enabled(gate) {
			return false
		}
	}
	return true
}
