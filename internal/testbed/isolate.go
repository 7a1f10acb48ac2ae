package testbed

import (
	"os"
	"slices"
	"strings"
)

// Isolate keeps this process and its children away from the clusters of whoever runs the tests. It is for TestMain.
//
// It clears the variables with which envtest, Helm and client-go choose a server, or the programs that stand for one.
func Isolate() error {
	prefixes := []string{"USE_EXISTING_CLUSTER", "KUBEBUILDER_", "TEST_ASSET_", "CORACLE_ENVTEST_", "HELM_", "KUBERNETES_"}
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		if !slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) {
			continue
		}
		if err := os.Unsetenv(name); err != nil {
			return err
		}
	}
	// A client cannot read a folder as its kubeconfig, and fails. With a missing file it would dial its default address.
	return os.Setenv("KUBECONFIG", os.TempDir())
}
