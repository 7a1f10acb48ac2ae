package test

import (
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/coracle/coracle"

// listPackages returns a list of packages, such as Imports or Deps, for each of the module's own. Those lose their prefix.
func listPackages(t *testing.T, field string) map[string][]string {
	output := must(exec.CommandContext(t.Context(), "go", "list", "-f", `{{.ImportPath}} {{join .`+field+` " "}}`, module+"/...").Output())(t)
	packages := map[string][]string{}
	for line := range strings.Lines(strings.NewReplacer(module+"/", "", module, ".").Replace(string(output))) {
		names := strings.Fields(line)
		packages[names[0]] = names[1:]
	}
	return packages
}

func TestImportsFollowTheArchitecture(t *testing.T) {
	t.Parallel()
	// Each row of the table of packages is a layer.
	layers := map[string]int{}
	table, _, _ := strings.Cut(string(must(os.ReadFile("../docs/architecture.md"))(t)), "## The store")
	for i, row := range regexp.MustCompile("(?m)^\\| `[^|]*").FindAllString(table, -1) {
		for _, name := range regexp.MustCompile("`(.+?)`").FindAllStringSubmatch(row, -1) {
			layers[name[1]] = i + 1
		}
	}
	equal(t, "the store is the lowest layer", layers["internal/storage/store"] > layers["."] && layers["."] > 0, true)
	for name, imports := range listPackages(t, "Imports") {
		for _, imported := range imports {
			if layers[name] > layers[imported] && layers[imported] > 0 {
				t.Errorf("%s imports %s, which is above it", name, imported)
			}
		}
	}

	dependencies := listPackages(t, "Deps")
	for _, name := range []string{"client", "client/helm", "crd", "registration", "backup", "history"} {
		if i := slices.IndexFunc(dependencies[name], func(dependency string) bool { return layers[dependency] > 0 }); i >= 0 || dependencies[name] == nil {
			t.Errorf("%s is missing, or depends on the server: %v", name, dependencies[name][max(i, 0):i+1])
		}
	}
	for _, name := range []string{"cmd/coracle", "coracletest"} {
		for _, dependency := range dependencies[name] {
			if strings.HasPrefix(dependency, "helm.sh/") || dependency == "k8s.io/client-go/kubernetes/scheme" {
				t.Errorf("%s links %s", name, dependency)
			}
		}
	}
}
