package kustomize

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"k8s.io/kube-openapi/pkg/validation/spec"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/utils"
	"sigs.k8s.io/yaml"
)

// A build cannot be stopped once it runs. So this file refuses beforehand the small inputs that the library would
// expand without end: aliases, copies of copies, bases that share bases, and types that contain themselves.

const (
	// maxCopies bounds how often copying may repeat a field inside one value.
	maxCopies = 10_000
	// maxBuildsPerFolder bounds how often a kustomization is built as a base, on average.
	maxBuildsPerFolder = 100
	// maxTypeDepth and maxTypeFields bound the expansion of the types in a file of crds.
	maxTypeDepth, maxTypeFields = 100, 1_000_000
)

// boundInline tells whether YAML inside a string is safe to expand.
func (p *Plan) boundInline(from *folder, text string) bool {
	// The library splits documents in this way, and Spend sees only the first of those that it is given.
	for _, document := range regexp.MustCompile(`\n---.*\n`).Split(text, -1) {
		if err := p.aliases.Spend([]byte(document)); err != nil {
			first, _, _ := strings.Cut(text, "\n")
			p.refuse(from, first, err)
			return false
		}
	}
	p.boundJSONPatch(from, []byte(text))
	return true
}

// fieldCopy is a field to which a JSON patch or a replacement has copied another, in whichever object.
type fieldCopy struct {
	path []string
	// repeats is how many copied values the field can hold.
	repeats int
}

// boundJSONPatch passes over text that is not a JSON patch.
func (p *Plan) boundJSONPatch(from *folder, text []byte) {
	var operations []struct{ Op, From, Path string }
	_ = yaml.Unmarshal(text, &operations)
	split := func(pointer string) []string { return strings.Split(pointer, "/")[1:] }
	for _, operation := range operations {
		copies := operation.Op == "copy" || operation.Op == "move"
		if copies && !p.addCopy(split(operation.From), split(operation.Path)) {
			p.refuse(from, operation.Path, copiesError())
			return
		}
	}
}

// addReplacements takes the replacements of a kustomization or a plugin, each of which may be the path of some.
func (p *Plan) addReplacements(from *folder, fields []types.ReplacementField) {
	var all []types.Replacement
	for _, field := range fields {
		// A file holds one replacement or a list of them. The library reports anything else.
		text := p.addFile(from, field.Path, true).Text
		var listed []types.Replacement
		if yaml.Unmarshal(text, &listed) != nil {
			_ = yaml.Unmarshal(text, &field.Replacement)
		}
		all = append(append(all, field.Replacement), listed...)
	}
	for _, replacement := range all {
		for _, target := range replacement.Targets {
			if replacement.Source == nil || target == nil {
				continue
			}
			source := utils.SmarterPathSplitter(replacement.Source.FieldPath, ".")
			for _, path := range target.FieldPaths {
				if !p.addCopy(source, utils.SmarterPathSplitter(path, ".")) {
					p.refuse(from, path, copiesError())
					return
				}
			}
		}
	}
}

// addCopy tells whether a copy stays within maxCopies. A value doubles each time that it is copied into itself.
func (p *Plan) addCopy(source, target []string) bool {
	own, inside := 1, 0
	for _, earlier := range p.copies {
		switch shared := min(len(source), len(earlier.path)); {
		case !slices.EqualFunc(source[:shared], earlier.path[:shared], maySameStep):
		case len(earlier.path) > len(source):
			inside += earlier.repeats
		default:
			own = max(own, earlier.repeats)
		}
	}
	if own+inside > maxCopies {
		return false
	}
	p.copies = append(p.copies, fieldCopy{path: target, repeats: own + inside})
	return true
}

// maySameStep tells whether two steps of paths can lead to the same field or item.
func maySameStep(a, b string) bool {
	selects := func(step string) bool { return step == "*" || step == "-" || strings.HasPrefix(step, "[") }
	return a == b || selects(a) || selects(b)
}

func copiesError() error {
	return fmt.Errorf("copies of copies would repeat a field more than %d times", maxCopies)
}

// countBuilds adds to a kustomization the builds of the base that a reference names, if it names one.
func (p *Plan) countBuilds(from *folder, reference string) {
	if path, err := p.resolve(from, reference); err == nil && p.folders[path] != nil {
		from.builds = min(from.builds+p.folders[path].builds, math.MaxInt32/2)
	}
}

// boundBuilds refuses layers of overlays that each use the layer below more than once.
func (p *Plan) boundBuilds() error {
	if p.top.builds > maxBuildsPerFolder*len(p.folders) {
		return fmt.Errorf("its %d kustomizations include each other so often that each would be built over %d times",
			len(p.folders), maxBuildsPerFolder)
	}
	return nil
}

// addTypes takes an entry of crds. The library follows the references between its types without looking for a cycle.
func (p *Plan) addTypes(from *folder, reference string) {
	var definitions map[string]struct{ Schema spec.Schema }
	_ = yaml.Unmarshal(p.addFile(from, reference, true).Text, &definitions) // the library reports a mistake
	fields := 0
	var ends func(name string, depth int) bool
	ends = func(name string, depth int) bool {
		for _, property := range definitions[name].Schema.Properties {
			fields++
			if depth > maxTypeDepth || fields > maxTypeFields {
				return false
			}
			if property.Ref.GetURL() != nil && !ends(property.Ref.String(), depth+1) {
				return false
			}
		}
		return true
	}
	for name, definition := range definitions {
		// The library starts only from the types of whole objects.
		if _, isObject := definition.Schema.Properties["apiVersion"]; isObject && !ends(name, 0) {
			p.refuse(from, reference, errors.New("a type in it contains itself, or too many others, for kustomize"))
			return
		}
	}
}
