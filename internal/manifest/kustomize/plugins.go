package kustomize

import (
	"errors"
	"slices"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/provider"
	"sigs.k8s.io/kustomize/api/resmap"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/yaml"
)

// pluginConfig has the fields from which any of the library's built-in plugins loads a file or parses YAML.
type pluginConfig struct {
	types.KvPairSources
	Path           string                   `json:"path"`
	Paths          []string                 `json:"paths"`
	TargetFilePath string                   `json:"targetFilePath"`
	Replacements   []types.ReplacementField `json:"replacements"`
	Patch          string                   `json:"patch"`
	Patches        string                   `json:"patches"`
	JSONOp         string                   `json:"jsonOp"`
}

func newResourceFactory() *resource.Factory {
	return provider.NewDefaultDepProvider().GetResourceFactory()
}

// addPlugins takes an entry of generators, transformers or validators: configurations, or the path of some.
func (p *Plan) addPlugins(user *folder, entry string) {
	if !p.boundInline(user, entry) {
		return
	}
	inline, err := resmap.NewFactory(newResourceFactory()).NewResMapFromBytes([]byte(entry))
	if err != nil {
		p.addPluginsAt(user, user, entry, nil)
		return
	}
	p.checkPlugins(user, inline)
}

// addPluginsAt checks the configurations in a file, or in a folder's kustomization. The paths in them are relative to
// the kustomization that uses them, so a folder is checked again for each use. above has the folders that lead here.
func (p *Plan) addPluginsAt(user, from *folder, reference string, above []string) {
	p.size += leastBytes
	if p.size > maxBytes {
		return // NewPlan reports it
	}
	if path, err := p.resolve(from, reference); err == nil && !p.visiting[path] {
		delete(p.visiting, path)
	}
	file, base := p.follow(from, reference)
	if file.Text != nil {
		configs, err := resmap.NewFactory(newResourceFactory()).NewResMapFromBytes(file.Text)
		if err != nil {
			p.refuse(from, reference, err)
			return
		}
		p.checkPlugins(user, configs)
	}
	if base == nil {
		return
	}
	rest := base.Kustomization
	rest.Resources, rest.MetaData = nil, nil
	switch {
	case slices.Contains(above, base.path):
		p.refuse(from, reference, errors.New("the kustomizations include each other"))
	case rest.CheckEmpty() == nil:
		// A patch could give a configuration a URL that is in none of the files.
		p.refuse(from, reference, errors.New("a kustomization of plugins may only list resources, "+
			"so that none can be made to fetch a file"))
	default:
		for _, inner := range base.Resources {
			p.addPluginsAt(user, base, inner, append(slices.Clip(above), base.path))
		}
	}
}

func (p *Plan) checkPlugins(user *folder, configs resmap.ResMap) {
	for _, config := range configs.Resources() {
		if err := p.checkPlugin(user, config); err != nil {
			p.refuse(user, config.GetKind(), err)
		}
	}
}

func (p *Plan) checkPlugin(user *folder, plugin *resource.Resource) error {
	switch of := plugin.GetGvk(); {
	case of.Group != "" || of.Version != konfig.BuiltinPluginApiVersion:
		return errors.New("it is an external plugin, and no program is run; pipe in the output of kustomize build")
	case of.Kind == "HelmChartInflationGenerator":
		return errors.New(helmAdvice)
	}
	// These two steps are the library's own, so both read the same values.
	text, err := plugin.AsYAML()
	if err != nil {
		return err
	}
	var config pluginConfig
	if err := yaml.Unmarshal(text, &config); err != nil {
		return err
	}
	p.addSources(user, config.KvPairSources)
	p.addPatch(user, config.Path)
	p.addFile(user, config.TargetFilePath, true)
	for _, entry := range config.Paths {
		p.addPatchOrPath(user, entry)
	}
	p.addReplacements(user, config.Replacements)
	for _, inline := range []string{config.Patch, config.Patches, config.JSONOp} {
		p.boundInline(user, inline)
	}
	return nil
}
