package test

import (
	"maps"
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

// layerOf returns the row of the table in docs/architecture.md that has a package, counting from 1, or 0.
func layerOf(rows [][]string, name string) int {
	return 1 + slices.IndexFunc(rows, func(patterns []string) bool {
		return slices.ContainsFunc(patterns, func(pattern string) bool {
			root, isTree := strings.CutSuffix(pattern, "/...")
			return name == root || (isTree && strings.HasPrefix(name, root+"/"))
		})
	})
}

func TestImportsFollowTheArchitecture(t *testing.T) {
	t.Parallel()
	var rows [][]string
	table, _, _ := strings.Cut(string(must(os.ReadFile("../docs/architecture.md"))(t)), "## One write")
	for _, row := range regexp.MustCompile("(?m)^\\| `[^|]*").FindAllString(table, -1) {
		rows = append(rows, strings.Fields(strings.NewReplacer("|", "", "`", "", ",", "").Replace(row)))
	}
	server, toolkit := layerOf(rows, "."), layerOf(rows, "backup")
	packages := listPackages(t, "Imports")
	for name, imports := range packages {
		layer := layerOf(rows, name)
		if layer == 0 {
			t.Errorf("docs/architecture.md has no row for %s", name)
		}
		for _, imported := range imports {
			if _, ours := packages[imported]; !ours {
				continue
			}
			switch other := layerOf(rows, imported); {
			case other < layer:
				t.Errorf("%s imports %s, which is above it", name, imported)
			case other == toolkit && server <= layer && layer < toolkit:
				t.Errorf("%s is part of the server, and imports %s of the toolkit", name, imported)
			}
		}
	}
	for _, pattern := range slices.Concat(rows...) {
		if !slices.ContainsFunc(slices.Collect(maps.Keys(packages)), func(name string) bool { return layerOf([][]string{{pattern}}, name) > 0 }) {
			t.Errorf("docs/architecture.md names %s, which does not exist", pattern)
		}
	}

	dependencies := listPackages(t, "Deps")
	for _, name := range []string{"cmd/coracle", "coracletest"} {
		for _, dependency := range dependencies[name] {
			if strings.HasPrefix(dependency, "helm.sh/") || dependency == "k8s.io/client-go/kubernetes/scheme" {
				t.Errorf("%s links %s", name, dependency)
			}
		}
	}
}
