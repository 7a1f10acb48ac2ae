package custom

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	smd "sigs.k8s.io/structured-merge-diff/v6/schema"
	"sigs.k8s.io/structured-merge-diff/v6/typed"

	"github.com/coracle/coracle/internal/kind"
)

// shortcut implements kind.Shortcut for the writes that make an object, and
// for those in which a manager gives new values to fields that only it owns.
type shortcut struct {
	codec       codec
	types       func() (*typed.ParseableType, error)
	subresource string
	// ignored are the top-level fields that nobody comes to own through this endpoint.
	ignored []string
}

// tracking is one write's use of the shortcut.
type tracking struct {
	shortcut
	walker
	root               smd.TypeRef
	operation, manager string
	apiVersion         string
}

func (s shortcut) begin(obj kind.Object, operation metav1.ManagedFieldsOperationType, manager string) (tracking, bool) {
	types, err := s.types()
	if err != nil || manager == "" || content(obj)["apiVersion"] != s.codec.version.apiVersion() ||
		content(obj)["kind"] != s.codec.version.spec.names.Kind || !isCanonicalMetadata(content(obj)["metadata"]) {
		return tracking{}, false
	}
	return tracking{
		shortcut: s, walker: walker{schema: types.Schema, applying: operation == metav1.ManagedFieldsOperationApply},
		root: types.TypeRef, operation: string(operation), manager: manager, apiVersion: s.codec.version.apiVersion(),
	}, true
}

func metadataOf(fields map[string]any) map[string]any {
	metadata, _ := fields["metadata"].(map[string]any)
	return metadata
}

// Update implements kind.Shortcut.
func (s shortcut) Update(live, obj kind.Object, manager string) bool {
	t, ok := s.begin(obj, metav1.ManagedFieldsOperationUpdate, manager)
	if !ok {
		return false
	}
	fields, old := content(obj), content(live)
	stated := metadataOf(fields)["managedFields"]
	if old["metadata"] == nil {
		return stated == nil && t.ownAll(fields)
	}
	entries, _ := runtime.DeepCopyJSONValue(metadataOf(old)["managedFields"]).([]any)
	if stated != nil && s.subresource == "" && !sameJSON(stated, entries) {
		return false
	}
	_, ok = t.touchEntry(entries, withoutUnowned(old), withoutUnowned(fields))
	if ok {
		metadataOf(fields)["managedFields"] = entries
	}
	return ok
}

// Apply implements kind.Shortcut.
func (s shortcut) Apply(live, wanted kind.Object, manager string) (kind.Object, bool) {
	t, ok := s.begin(wanted, metav1.ManagedFieldsOperationApply, manager)
	fields := content(wanted)
	if !ok || metadataOf(fields)["managedFields"] != nil ||
		(manager == "kubectl" && (hasLastApplied(live) || hasLastApplied(wanted))) {
		return nil, false
	}
	if content(live)["metadata"] == nil {
		ok = t.ownAll(fields)
		if ok {
			s.codec.Default(wanted)
		}
		return wanted, ok
	}
	// The library reads all of the live object, so what the apply leaves out must be plain too.
	if !t.restFits(t.root, withoutUnowned(content(live)), fields) {
		return nil, false
	}
	merged := kind.Copy(live)
	entries, _ := metadataOf(content(merged))["managedFields"].([]any)
	// With the same fields as last time, there is nothing to remove.
	if own := t.entryIndex(entries); own < 0 || !sameJSON(t.ownable(fields), entries[own].(map[string]any)["fieldsV1"]) {
		return nil, false
	}
	changed, ok := t.touchEntry(entries, content(merged), fields)
	if ok && changed {
		s.codec.Default(merged)
	}
	return merged, ok
}

func hasLastApplied(obj kind.Object) bool {
	annotations, _ := metadataOf(content(obj))["annotations"].(map[string]any)
	return annotations[corev1.LastAppliedConfigAnnotation] != nil
}

// withoutUnowned returns an object without the fields that never have an owner. The two share the rest.
func withoutUnowned(fields map[string]any) map[string]any {
	rest, metadata := make(map[string]any, len(fields)), map[string]any{}
	maps.Copy(rest, fields)
	delete(rest, "apiVersion")
	delete(rest, "kind")
	for name, value := range metadataOf(fields) {
		switch name {
		case "name", "namespace", "uid", "resourceVersion", "generation", "creationTimestamp", "managedFields":
		default:
			metadata[name] = value
		}
	}
	rest["metadata"] = metadata
	return rest
}

// ownable returns the set of all that a manager can own in an object, or nil.
func (t tracking) ownable(fields map[string]any) fieldSet {
	set, _ := t.fields(t.root, withoutUnowned(fields), false)
	metadata, _ := set["f:metadata"].(fieldSet)
	delete(metadata, ".")
	if len(metadata) == 0 {
		delete(set, "f:metadata")
	}
	for _, name := range t.ignored {
		delete(set, "f:"+name)
	}
	return set
}

// ownAll makes the manager the owner of a new object.
func (t tracking) ownAll(fields map[string]any) bool {
	set := t.ownable(fields)
	if len(set) == 0 || t.subresource != "" {
		return false
	}
	metadataOf(fields)["managedFields"] = []any{map[string]any{
		"manager":    t.manager,
		"operation":  t.operation,
		"apiVersion": t.apiVersion,
		"time":       now(),
		"fieldsType": "FieldsV1",
		"fieldsV1":   set,
	}}
	return true
}

func now() string { return time.Now().UTC().Format(time.RFC3339) }

func textOf(entry any, name string) string {
	members, _ := entry.(map[string]any)
	text, _ := members[name].(string)
	return text
}

// entryIndex returns the index of the manager's entry in managedFields.
// It is -1 if there is none, or if any entry would need converting.
func (t tracking) entryIndex(entries []any) int {
	if slices.ContainsFunc(entries, func(entry any) bool { return textOf(entry, "apiVersion") != t.apiVersion }) {
		return -1
	}
	return slices.IndexFunc(entries, func(entry any) bool {
		return textOf(entry, "manager") == t.manager && textOf(entry, "operation") == t.operation &&
			textOf(entry, "subresource") == t.subresource
	})
}

// touchEntry updates the time of the manager's entry, if the manager is the only owner of every field that changes.
func (t tracking) touchEntry(entries []any, live, wanted map[string]any) (changed, ok bool) {
	own := t.entryIndex(entries)
	if own < 0 {
		return false, false
	}
	sets := make([]fieldSet, len(entries))
	for i, entry := range entries {
		sets[i], _ = entry.(map[string]any)["fieldsV1"].(fieldSet)
	}
	_, ok = t.changes(t.root, live, wanted, sets, func(owners []fieldSet) bool {
		changed = true
		for i, owner := range owners {
			if (owner != nil) != (i == own) || len(owner) > 0 {
				return false
			}
		}
		return true
	})
	if ok && changed {
		entries[own].(map[string]any)["time"] = now()
	}
	slices.SortFunc(entries, func(a, b any) int {
		by := func(name string) int { return strings.Compare(textOf(a, name), textOf(b, name)) }
		return cmp.Or(by("operation"), by("time"), by("manager"), by("subresource"))
	})
	return changed, ok
}
