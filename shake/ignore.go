package shake

import (
	"cmp"
	"fmt"
	"path"
	"strings"

	"github.com/coracle/coracle/internal/shake/state"
)

// ignoreRule is one of [Config.Ignore].
type ignoreRule struct{ resource, name, field string }

func parseIgnoreRules(texts []string) (rules []ignoreRule, _ error) {
	for _, text := range texts {
		object, field, _ := strings.Cut(text, ":")
		resource, name, _ := strings.Cut(object, "/")
		if _, err := path.Match(name, ""); err != nil || resource == "" || strings.Contains(name, "/") {
			return nil, fmt.Errorf("cannot ignore %q: write RESOURCE[/NAME][:FIELD], as in sites:status.lastAction", text)
		}
		rules = append(rules, ignoreRule{strings.ToLower(resource), cmp.Or(name, "*"), field})
	}
	return rules, nil
}

func (r ignoreRule) covers(d state.Difference) bool {
	named, _ := path.Match(r.name, path.Base(d.Object)) // the pattern has been checked
	rest, inField := strings.CutPrefix(fieldPath(d.Field), r.field)
	inField = inField && (r.field == "" || rest == "" || rest[0] == '.' || rest[0] == '[')
	return named && inField && (r.resource == "*" || strings.HasPrefix(d.Resource+".", r.resource+"."))
}

// fieldPath returns a path such as status.conditions[Ready].status.
func fieldPath(names []string) string {
	return strings.ReplaceAll(strings.Join(names, "."), ".[", "[")
}
