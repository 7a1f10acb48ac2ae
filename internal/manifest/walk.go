package manifest

import (
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/coracle/coracle/internal/manifest/kustomize"
)

// chartFile is the name of the file that makes a folder a Helm chart.
const chartFile = "Chart.yaml"

// walk notes the files below a folder, in the role that those of its parent have.
// It tells whether it met anything to read, to skip or to report.
func (l *loader) walk(folder, root string, as role) bool {
	children, err := l.files.ReadDir(folder)
	if err != nil && l.builtAlone[root] {
		l.set.skipFolder(folder, Unused) // the build fails if it needs something there
		return true
	} else if err != nil {
		l.set.failToRead(folder, err)
		return true
	}
	own := slices.IndexFunc(children, func(child fs.DirEntry) bool {
		return l.isKustomization(filepath.Join(folder, child.Name()))
	})
	isChart := slices.ContainsFunc(children, func(child fs.DirEntry) bool { return child.Name() == chartFile })
	switch {
	case own >= 0:
		as = belowKustomization
		l.addKustomization(filepath.Join(folder, children[own].Name()), folder, root)
	case isChart && folder == root:
		l.set.fail(fileError(folder, chartError(folder)))
		return true
	case isChart:
		l.set.skipFolder(folder, Chart)
		return true
	}
	met := own >= 0
	for i, child := range children {
		if i != own && !strings.HasPrefix(child.Name(), ".") {
			met = l.visit(filepath.Join(folder, child.Name()), child, root, as) || met
		}
	}
	return met
}

func (l *loader) addKustomization(name, folder, root string) {
	switch {
	case folder == root:
		l.add(name, root, named)
		l.builtAlone[root] = true
	case l.Exclude.match(name):
		l.set.skip(name, Excluded)
	case l.builtAlone[root]:
		l.add(name, root, belowKustomization)
	default:
		l.add(name, root, found)
	}
}

// visit is walk for one child of a folder.
func (l *loader) visit(name string, child fs.DirEntry, root string, as role) bool {
	mode := child.Type()
	isLink := mode&(fs.ModeSymlink|fs.ModeIrregular) != 0 // a junction of Windows is irregular
	if isLink {
		// A link that leads nowhere stays a link. If it is named as a manifest is, reading it reports that.
		if info, err := l.files.Stat(name); err == nil {
			mode = info.Mode().Type()
		}
	}
	wanted := slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name)))
	switch {
	case mode.IsDir() && l.Exclude.match(name):
		l.set.skipFolder(name, Excluded)
	case mode.IsDir() && isLink:
		l.set.skipFolder(name, Link)
	case mode.IsDir():
		return l.walk(name, root, as)
	case !wanted:
		return false
	case l.Exclude.match(name):
		l.set.skip(name, Excluded)
	case mode&(fs.ModeNamedPipe|fs.ModeDevice|fs.ModeSocket) != 0:
		l.set.skip(name, NotAManifest) // reading a pipe or a device might never end
	default:
		l.add(name, root, as)
	}
	return true
}

// isKustomization tells a file for kustomize from an object of Flux, whose kind has the same name.
func (l *loader) isKustomization(name string) bool {
	if !kustomize.IsFileName(filepath.Base(name)) {
		return false
	}
	if info, err := l.files.Stat(name); err != nil || !info.Mode().IsRegular() {
		return false
	}
	// The build reports a file that cannot be read.
	data, _ := l.files.ReadFile(name)
	text, _ := toText(data)
	return !regexp.MustCompile(`(?m)^apiVersion:\s*["']?kustomize\.toolkit\.fluxcd\.io/`).Match(text)
}
