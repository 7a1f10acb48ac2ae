package console

import (
	"bytes"
	"slices"
	"strconv"

	yaml "go.yaml.in/yaml/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"
)

// manager is an entry of managedFields.
type manager struct {
	Name        string       `json:"name"`
	Operation   string       `json:"operation"`
	Subresource string       `json:"subresource,omitempty"`
	Time        *metav1.Time `json:"time,omitempty"`
}

// field is a line of an object's YAML that begins a member or an element.
type field struct {
	// Line counts from 1.
	Line int `json:"line"`
	// Parent is the position in the list of the field that holds this one, or -1.
	Parent int `json:"parent"`
	// Name is that of a member, or the index of an element.
	Name      string `json:"name"`
	IsElement bool   `json:"isElement,omitempty"`
	// Managers are positions in the object's list of them.
	Managers []int `json:"managers,omitempty"`
}

// fieldSet is what one manager owns below some field.
type fieldSet struct {
	manager int
	// below is nil if the manager owns the value whole.
	below *fieldpath.Set
}

func managersOf(entries []metav1.ManagedFieldsEntry) (managers []manager, owned []fieldSet) {
	managers = []manager{}
	for i, entry := range entries {
		managers = append(managers, manager{
			Name: entry.Manager, Operation: string(entry.Operation), Subresource: entry.Subresource, Time: entry.Time,
		})
		set := fieldpath.NewSet()
		if entry.FieldsV1 != nil && set.FromJSON(bytes.NewReader(entry.FieldsV1.GetRawBytes())) == nil {
			owned = append(owned, fieldSet{manager: i, below: set})
		}
	}
	return managers, owned
}

// fieldsOf walks an object's YAML, for its lines, together with its content and its managers' sets.
func fieldsOf(text string, content map[string]any, owned []fieldSet) ([]field, error) {
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(text), &document); err != nil {
		return nil, err
	}
	w := fieldWalk{fields: []field{}}
	for _, root := range document.Content {
		w.descend(root, content, -1, owned)
	}
	return w.fields, nil
}

type fieldWalk struct{ fields []field }

func (w *fieldWalk) descend(at *yaml.Node, content any, parent int, owned []fieldSet) {
	switch content := content.(type) {
	case map[string]any:
		for pair := range slices.Chunk(at.Content, 2) {
			name := pair[0].Value
			found := field{Line: pair[0].Line, Parent: parent, Name: name}
			w.visit(found, pair[1], content[name], owned, func(*fieldpath.Set) []fieldpath.PathElement {
				return []fieldpath.PathElement{{FieldName: &name}}
			})
		}
	case []any:
		for i, element := range at.Content[:min(len(at.Content), len(content))] {
			found := field{Line: element.Line, Parent: parent, Name: strconv.Itoa(i), IsElement: true}
			w.visit(found, element, content[i], owned, func(set *fieldpath.Set) []fieldpath.PathElement {
				return waysToElement(set, i, content[i])
			})
		}
	}
}

// visit adds a field and all below it. ways returns the steps by which a set may name the field.
func (w *fieldWalk) visit(
	found field, at *yaml.Node, content any, owned []fieldSet, ways func(*fieldpath.Set) []fieldpath.PathElement,
) {
	var inner []fieldSet
	for _, set := range owned {
		if set.below == nil {
			found.Managers, inner = append(found.Managers, set.manager), append(inner, set)
			continue
		}
		for _, step := range ways(set.below) {
			isMember := set.below.Members.Has(step)
			below, hasChildren := set.below.Children.Get(step)
			if isMember {
				found.Managers = append(found.Managers, set.manager)
			}
			if isMember || hasChildren {
				inner = append(inner, fieldSet{manager: set.manager, below: below})
				break
			}
		}
	}
	w.fields = append(w.fields, found)
	w.descend(at, content, len(w.fields)-1, withoutEmptyOwners(inner))
}

// withoutEmptyOwners tells a map that a manager made empty from an atomic one, which sets write in the same way:
// if another manager owns a part of the value, it is not atomic.
func withoutEmptyOwners(owned []fieldSet) []fieldSet {
	isWhole := func(set fieldSet) bool { return set.below == nil }
	if inParts := slices.DeleteFunc(slices.Clone(owned), isWhole); len(inParts) > 0 {
		return inParts
	}
	return owned
}

// waysToElement returns the steps that can name an element: its index, its value, and the keys that the set uses.
func waysToElement(set *fieldpath.Set, index int, element any) []fieldpath.PathElement {
	whole := value.NewValueInterface(element)
	ways := []fieldpath.PathElement{{Index: &index}, {Value: &whole}}
	members, isMap := element.(map[string]any)
	names := keyNames(set)
	if !isMap || len(names) == 0 {
		return ways
	}
	var key value.FieldList
	for _, name := range names {
		if member, has := members[name]; has {
			key = append(key, value.Field{Name: name, Value: value.NewValueInterface(member)})
		}
	}
	return append(ways, fieldpath.PathElement{Key: &key})
}

// keyNames returns the sorted names of a list's keys, from the first element that the set has.
func keyNames(set *fieldpath.Set) (names []string) {
	take := func(step fieldpath.PathElement) bool {
		if step.Key != nil && names == nil {
			for _, member := range *step.Key {
				names = append(names, member.Name)
			}
		}
		return false
	}
	set.Children.All()(take)
	set.Members.All()(take)
	return names
}
