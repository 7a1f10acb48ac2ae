package state

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// tree is an object, or a part of one, in the form in which it is compared. An item of a list is a field whose
// name is in brackets. What is empty or left out is nil.
type tree struct {
	value  string
	fields map[string]*tree
}

func (t *tree) field(name string) *tree {
	if t == nil {
		return nil
	}
	return t.fields[name]
}

func (t *tree) String() string {
	switch {
	case t == nil:
		return ""
	case t.fields == nil:
		return t.value
	}
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(t.fields)) {
		parts = append(parts, name+": "+t.fields[name].String())
	}
	return "{" + strings.Join(parts, ", ") + "}"
}

func branch(fields map[string]*tree) *tree {
	maps.DeleteFunc(fields, func(_ string, field *tree) bool { return field == nil })
	if len(fields) == 0 {
		return nil
	}
	return &tree{fields: fields}
}

// merge makes one tree of those of objects that have the same pattern, in which their order plays no part.
func merge(trees []*tree) *tree {
	if len(trees) == 1 {
		return trees[0]
	}
	var values []string
	byName := map[string][]*tree{}
	for _, t := range trees {
		if t == nil {
			continue
		}
		values = append(values, t.value)
		for name, field := range t.fields {
			byName[name] = append(byName[name], field)
		}
	}
	if len(byName) == 0 {
		slices.Sort(values)
		return &tree{value: strings.Join(slices.Compact(values), " | ")}
	}
	fields := map[string]*tree{}
	for name, all := range byName {
		fields[name] = merge(all)
	}
	return branch(fields)
}

// normalizer turns the objects of one snapshot into trees.
type normalizer struct {
	*masker
	// owners has the pattern of each object by its UID.
	owners map[string]string
	// generated replaces each generated name by its pattern.
	generated *strings.Replacer
}

func newNormalizer(m *masker, names Names, snapshot Snapshot, resources []string) *normalizer {
	n := &normalizer{masker: m, owners: map[string]string{}}
	var generated []string
	for _, resource := range resources {
		for _, obj := range snapshot[resource] {
			pattern := names.Pattern(obj.Name)
			n.owners[string(obj.UID)] = pattern
			// A shorter name would be found inside other words.
			const shortest = 5
			if pattern != obj.Name && len(obj.Name) >= shortest {
				generated = append(generated, obj.Name)
			}
		}
	}
	// A Replacer prefers its earlier pairs, and one name can begin with another.
	slices.SortFunc(generated, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	var pairs []string
	for _, name := range generated {
		pairs = append(pairs, name, names.Pattern(name))
	}
	n.generated = strings.NewReplacer(pairs...)
	return n
}

func (n *normalizer) text(text string) string { return n.mask(n.generated.Replace(text), n.owners) }

func (n *normalizer) object(obj Object) *tree {
	t := n.value(gjson.ParseBytes(obj.JSON), nil)
	if succeeded := t.field("status").field("succeeded"); succeeded != nil && obj.Resource == "jobs.batch" {
		// Kubernetes may run a Job's Pod twice, so successes beyond those that were asked for say nothing.
		wanted := max(1, gjson.GetBytes(obj.JSON, "spec.completions").Int())
		succeeded.value = strconv.FormatInt(min(wanted, gjson.GetBytes(obj.JSON, "status.succeeded").Int()), 10)
	}
	// Generations differ with the number of writes. What matters is whether the status has caught up.
	observed := gjson.GetBytes(obj.JSON, "status.observedGeneration")
	if observed.Type != gjson.Number {
		return t
	}
	progress := &tree{value: "behind metadata.generation"}
	if observed.Int() >= obj.Generation {
		progress.value = "equal to metadata.generation"
	}
	if t == nil {
		t = &tree{fields: map[string]*tree{}}
	}
	if t.field("status") == nil {
		t.fields["status"] = &tree{fields: map[string]*tree{}}
	}
	t.fields["status"].fields["observedGeneration"] = progress
	return t
}

func (n *normalizer) value(value gjson.Result, path []string) *tree {
	switch {
	case value.IsArray():
		return n.list(value.Array(), path)
	case value.IsObject():
		fields := map[string]*tree{}
		for key, field := range value.ForEach {
			if !n.isIncidental(path, key.Str, field) {
				fields[n.text(key.Str)] = n.value(field, append(path, key.Str))
			}
		}
		return branch(fields)
	case value.Type == gjson.Null:
		return nil
	default:
		return &tree{value: n.text(value.String())}
	}
}

// isIncidental tells whether a field records how an object came to its state, and not what that state is.
func (n *normalizer) isIncidental(path []string, key string, value gjson.Result) bool {
	if len(path) == 0 {
		return key == "apiVersion" || key == "kind"
	}
	if len(path) == 1 && path[0] == "metadata" {
		return !slices.Contains([]string{"labels", "annotations", "ownerReferences", "finalizers"}, key)
	}
	inStatus := path[0] == "status"
	switch key {
	case "nodePort", "healthCheckNodePort", "nodeName", templateHash:
		return true
	case "message":
		return inStatus
	case "reason":
		return inStatus && path[len(path)-1] == "conditions"
	}
	isNumber := value.Type != gjson.JSON && strings.Trim(value.String(), "0123456789,") == ""
	isRecord := inStatus || slices.Contains(path, "annotations") || slices.Contains(path, "labels")
	return isNumber && (key == "resourceVersion" || (isRecord && n.counters.MatchString(key)))
}

// list names the items by their type or name if those tell them apart, and else by their place in sorted order.
func (n *normalizer) list(values []gjson.Result, path []string) *tree {
	var items []*tree
	for _, value := range values {
		if item := n.value(value, path); item != nil {
			items = append(items, item)
		}
	}
	slices.SortFunc(items, func(a, b *tree) int { return strings.Compare(a.String(), b.String()) })
	if len(items) > 0 && !slices.ContainsFunc(items, func(item *tree) bool { return item.fields != nil }) {
		return &tree{value: fmt.Sprint(items)}
	}
	for _, key := range []string{"name", "type"} {
		fields := map[string]*tree{}
		for _, item := range items {
			if id := item.field(key); id != nil {
				fields["["+id.String()+"]"] = item
			}
		}
		if len(fields) == len(items) {
			return branch(fields)
		}
	}
	fields := map[string]*tree{}
	for i, item := range items {
		fields["["+strconv.Itoa(i)+"]"] = item
	}
	return branch(fields)
}
