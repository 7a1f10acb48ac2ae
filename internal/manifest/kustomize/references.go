package kustomize

import (
	"errors"
	"io/fs"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/types"

	"github.com/coracle/coracle/internal/printable"
)

const helmAdvice = "it needs Helm, and no program is run; pipe in the output of kustomize build --enable-helm"

// visit follows every field of a kustomization from which the library loads something.
func (p *Plan) visit(f *folder) {
	p.visiting[f.path] = true
	defer func() { p.visiting[f.path] = false }()
	for _, reference := range slices.Concat(f.Resources, f.Components) {
		file, base := p.follow(f, reference)
		if base != nil {
			p.visit(base)
		} else if file.Text != nil {
			p.Resources = append(p.Resources, file)
		}
		p.countBuilds(f, reference)
	}
	if len(f.HelmCharts) > 0 {
		p.refuse(f, "helmCharts", errors.New(helmAdvice))
	}
	for _, patch := range slices.Concat(f.Patches, f.PatchesJson6902) { //nolint:staticcheck // people still write it
		p.addPatch(f, patch.Path)
		p.boundInline(f, patch.Patch)
	}
	for _, patch := range f.PatchesStrategicMerge { //nolint:staticcheck // as above
		p.addPatchOrPath(f, string(patch))
	}
	p.addReplacements(f, f.Replacements)
	for _, reference := range f.Crds {
		p.addTypes(f, reference)
	}
	for _, variable := range f.Vars { //nolint:staticcheck // as above
		// The library logs the name of an unused variable as it is.
		if printable.Text(variable.Name) != variable.Name {
			p.refuse(f, "vars", errors.New("the name of a variable has a character that does not print"))
		}
	}
	for _, reference := range slices.Concat(f.Configurations, []string{f.OpenAPI["path"]}) {
		p.addFile(f, reference, true)
	}
	p.hasSchema = p.hasSchema || len(f.OpenAPI) > 0
	for _, generator := range f.ConfigMapGenerator {
		p.addSources(f, generator.KvPairSources)
	}
	for _, generator := range f.SecretGenerator {
		p.addSources(f, generator.KvPairSources)
	}
	for _, entry := range slices.Concat(f.Generators, f.Transformers, f.Validators) {
		p.addPlugins(f, entry)
	}
}

// follow returns the file or the kustomization that a reference names. It returns neither after a mistake, or for a
// kustomization that has been visited.
func (p *Plan) follow(from *folder, reference string) (File, *folder) {
	if isDownload(reference) || isRepository(reference) {
		p.refuse(from, reference, remoteError())
		return File{}, nil
	}
	path, err := p.resolve(from, reference)
	if err != nil {
		p.refuse(from, reference, err)
		return File{}, nil
	}
	if info, err := p.files.Stat(path); err != nil || !info.IsDir() {
		return p.addFile(from, reference, true), nil
	}
	if leadsHere, visited := p.visiting[path]; visited {
		if leadsHere {
			p.refuse(from, reference, errors.New("the kustomizations include each other"))
		}
		return File{}, nil
	}
	base, err := p.open(path)
	if err != nil {
		p.refuse(from, reference, err)
	}
	return File{}, base
}

// addFile loads the file that a reference names, if it is not empty. After a mistake, the result has no text.
func (p *Plan) addFile(from *folder, reference string, isYAML bool) File {
	if reference == "" {
		return File{}
	}
	var text []byte
	path, err := p.resolve(from, reference)
	if err == nil {
		text, err = p.load(from, path, isYAML)
	}
	if err != nil {
		p.refuse(from, reference, err)
	}
	return File{Name: p.nameOf(path), Text: text}
}

func (p *Plan) addPatch(from *folder, reference string) {
	if file := p.addFile(from, reference, true); file.Text != nil {
		p.Patches = append(p.Patches, file)
		p.boundJSONPatch(from, file.Text)
	}
}

// addPatchOrPath takes an entry that the library first tries to read as a patch, and then as the path of one.
func (p *Plan) addPatchOrPath(from *folder, entry string) {
	if !p.boundInline(from, entry) {
		return
	}
	if _, err := newResourceFactory().SliceFromBytes([]byte(entry)); err != nil {
		p.addPatch(from, entry)
	}
}

func (p *Plan) addSources(from *folder, sources types.KvPairSources) {
	for _, source := range sources.FileSources {
		if _, path, hasKey := strings.Cut(source, "="); hasKey {
			source = path
		}
		p.addFile(from, source, false)
	}
	for _, source := range slices.Concat(sources.EnvSources, []string{sources.EnvSource}) {
		p.addFile(from, source, false)
	}
}

func (p *Plan) resolve(from *folder, reference string) (string, error) {
	if isDownload(reference) {
		return "", remoteError()
	}
	if !filepath.IsAbs(reference) {
		reference = filepath.Join(from.path, reference)
	}
	path, err := p.files.Resolve(reference)
	if errors.Is(err, fs.ErrNotExist) {
		return "", errors.New("there is no such file or folder")
	}
	return path, err
}

func remoteError() error {
	return errors.New("it is remote, and nothing is fetched; keep a copy, or pipe in the output of kustomize build")
}

// isDownload tells whether the library would get a file over HTTP.
func isDownload(reference string) bool {
	address, err := url.Parse(reference)
	return err == nil && (address.Scheme == "http" || address.Scheme == "https")
}

// isRepository tells whether the library might run git for a base: on a URL, on user@host:path, or on github.com/path.
// It does so even if a folder has that name.
func isRepository(reference string) bool {
	lower := strings.ToLower(reference)
	if strings.Contains(lower, "@") && regexp.MustCompile(`(?s)^[a-z][a-z0-9-]*@.*[:/]`).MatchString(lower) {
		return true
	}
	return strings.Contains(lower, "://") || slices.ContainsFunc([]string{"git::", "github.com/", "github.com:"},
		func(prefix string) bool { return strings.HasPrefix(lower, prefix) })
}
