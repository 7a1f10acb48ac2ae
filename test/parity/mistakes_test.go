package parity

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"k8s.io/kube-openapi/pkg/validation/spec"
)

// mistake is an object with one change.
type mistake struct {
	what, body string
}

// mistakes makes the changes to one object. It changes the object in place, and puts each field back.
type mistakes struct {
	root object
	// only, if set, has the paths at and below which to make them.
	only []string
	// few leaves out most malformed values, for an update: what is new there is the change itself.
	few  bool
	made []mistake
}

func mistakesIn(root object, s shape, only []string, few bool) []mistake {
	m := &mistakes{root: root, only: only, few: few}
	m.inObject("", root, s)
	return m.made
}

func isBelow(path, ancestor string) bool {
	rest, found := strings.CutPrefix(path, ancestor)
	return found && (rest == "" || rest[0] == '.' || rest[0] == '[')
}

func (m *mistakes) note(path, change string) {
	if m.only == nil || slices.ContainsFunc(m.only, func(only string) bool { return isBelow(path, only) }) {
		m.made = append(m.made, mistake{fmt.Sprintf("%s %.60s", path, change), encode(m.root)})
	}
}

// try notes each of the values in a place, and then restores it.
func (m *mistakes) try(path string, original any, set func(any), values []any) {
	tried := map[string]bool{encode(original): true}
	for _, value := range values {
		if text := encode(value); !tried[text] {
			tried[text] = true
			set(value)
			m.note(path, "= "+text)
		}
	}
	set(original)
}

func (m *mistakes) inObject(path string, parent object, s shape) {
	for _, name := range slices.Sorted(maps.Keys(parent)) {
		at, value := strings.TrimPrefix(path+"."+name, "."), parent[name]
		switch at {
		case "apiVersion", "kind":
		case "metadata":
			m.inMetadata(value.(object))
		default:
			delete(parent, name)
			m.note(at, "dropped")
			m.inValue(at, value, func(other any) { parent[name] = other }, s.member(name))
		}
	}
	if s.is("JSONSchemaProps") {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(s.Properties)) {
		if _, present := parent[name]; !present {
			m.add(strings.TrimPrefix(path+"."+name, "."), parent, name, m.additions(s.member(name))...)
		}
	}
	if s.isMap() {
		value := sample(s.member(""))
		if len(parent) > 0 {
			value = parent[slices.Min(slices.Collect(maps.Keys(parent)))]
		}
		for _, key := range m.atLeast(1, "other", "Bad Key!", "example.com/other", "kubernetes.io/other") {
			m.add(path+"."+key.(string), parent, key.(string), value)
		}
	}
}

// add tries values for a member, which may be there already.
func (m *mistakes) add(path string, parent object, name string, values ...any) {
	original, present := parent[name]
	m.try(path, original, func(other any) { parent[name] = other }, values)
	if !present {
		delete(parent, name)
	}
}

func (m *mistakes) inValue(path string, value any, set func(any), s shape) {
	m.try(path, value, set, m.replacements(value, s))
	switch value := value.(type) {
	case object:
		m.inObject(path, value, s)
	case []any:
		for i, item := range value {
			m.inValue(fmt.Sprintf("%s[%d]", path, i), item, func(other any) { value[i] = other }, s.item())
		}
	}
}

// inMetadata tries what differs between kinds: the rules of names, and what a write may change.
func (m *mistakes) inMetadata(metadata object) {
	if !m.few {
		m.add("metadata.name", metadata, "name", "", "a.b", "1-a", "Upper", "a:b", "a_b", "system-a",
			strings.Repeat("a", 53), strings.Repeat("a", 64), strings.Repeat("a", 254))
	}
	for _, name := range []string{"labels", "annotations"} {
		more := object{"other": "x"}
		had, _ := metadata[name].(object)
		maps.Copy(more, had)
		m.add("metadata."+name, metadata, name, more, object{"Bad Key!": "x"})
		if had != nil {
			m.inValue("metadata."+name, had, func(other any) { metadata[name] = other }, shape{Schema: &spec.Schema{}})
		}
	}
	m.add("metadata.finalizers", metadata, "finalizers", []any{"example.com/f"}, []any{"plain"})
	m.add("metadata.ownerReferences", metadata, "ownerReferences",
		[]any{object{"apiVersion": "v1", "kind": "Node", "name": "n", "uid": "u"}})
	m.add("metadata.deletionTimestamp", metadata, "deletionTimestamp", longAgo)
	m.add("metadata.deletionGracePeriodSeconds", metadata, "deletionGracePeriodSeconds", 5)
	m.add("metadata.generation", metadata, "generation", 7)
	if metadata["resourceVersion"] != nil {
		m.add("metadata.resourceVersion", metadata, "resourceVersion", "")
	}
}

const longAgo = "2001-02-03T04:05:06Z"

// atLeast returns all the values, or for an update the first few.
func (m *mistakes) atLeast(few int, values ...any) []any {
	if m.few {
		return values[:few]
	}
	return values
}

func (m *mistakes) replacements(value any, s shape) []any {
	switch {
	case s.is("Quantity"):
		return m.atLeast(3, "3", "1Ti", "1m", "-1", "0", "1500m")
	case s.is("IntOrString"):
		return m.atLeast(2, 3, "50%", -1, 0, 70000, "0%", "150%", "name", "Bad Value!", "")
	case s.is("Time"):
		return []any{longAgo, "2099-01-01T00:00:00Z"}
	case s.is("MicroTime"):
		return []any{"2001-02-03T04:05:06.000007Z"}
	case s.Format == "byte":
		return []any{"b3RoZXI=", ""}
	}
	switch value := value.(type) {
	case bool:
		return []any{!value}
	case json.Number:
		number, _ := value.Int64()
		return m.atLeast(3, number+1, number-1, 0, -1, 70000, 1<<31-1)
	case string:
		return m.otherTexts(value, s)
	case []any:
		if len(value) == 0 {
			return []any{[]any{sample(s.item())}}
		}
		reversed := slices.Clone(value)
		slices.Reverse(reversed)
		return []any{[]any{}, value[1:], reversed, append(slices.Clone(value), value[0]), append(slices.Clone(value), sample(s.item()))}
	default:
		return []any{object{}}
	}
}

func (m *mistakes) otherTexts(value string, s shape) []any {
	if len(s.Enum) > 0 {
		return append(slices.Clone(s.Enum), "", "Other")
	}
	if _, err := netip.ParseAddr(value); err == nil {
		return m.atLeast(3, "10.0.99.9", "fd00::99", "other", "", "None", "010.0.9.9", "127.0.0.1", "0.0.0.0", "169.254.1.1",
			"224.0.0.1", "::ffff:10.0.9.9", "FD00:0::99", "10.0.9.0/24")
	}
	if _, err := netip.ParsePrefix(value); err == nil {
		return m.atLeast(3, "10.99.0.0/24", "fd00:99::/64", "other", "", "10.99.0.1/24", "010.99.0.0/24", "0.0.0.0/0",
			"FD00:0::/64", "10.99.0.1")
	}
	return m.atLeast(2, "other", "Bad Value!", "", "Upper.Case", "/root", "../up", "*",
		strings.Repeat("a", 64), strings.Repeat("a", 1100))
}

// additions returns the values to try for a field that an object lacks.
func (m *mistakes) additions(s shape) []any {
	switch {
	case len(s.Enum) > 0:
		return append(slices.Clone(s.Enum), "Other")
	case s.Type.Contains("boolean"):
		return []any{true, false}
	case s.Type.Contains("integer"):
		return m.atLeast(1, 1, 0, -1)
	case sample(s) == "other":
		return m.atLeast(1, "other", "Bad Value!", "")
	}
	return []any{sample(s)}
}

// sample returns the least value of a type.
func sample(s shape) any {
	switch {
	case len(s.Enum) > 0:
		return s.Enum[0]
	case s.is("Quantity"), s.is("IntOrString"), s.Type.Contains("integer"), s.Type.Contains("number"):
		return 1
	case s.is("Time"):
		return longAgo
	case s.is("MicroTime"):
		return "2001-02-03T04:05:06.000007Z"
	case s.Format == "byte":
		return "b3RoZXI="
	case s.Type.Contains("string"):
		return "other"
	case s.Type.Contains("boolean"):
		return true
	case s.Type.Contains("array"):
		return []any{sample(s.item())}
	case s.isMap():
		return object{"other": sample(s.member(""))}
	}
	return object{}
}
