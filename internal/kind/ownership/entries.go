package ownership

import (
	"cmp"
	"slices"
	"time"
	"unicode/utf8"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

const (
	fieldsType = "FieldsV1"
	// maxEntries bounds the search for repeated owners.
	maxEntries = 256
)

// owner identifies an entry among those of one API version.
type owner struct {
	manager, subresource string
	operation            metav1.ManagedFieldsOperationType
}

// entry is an item of managedFields.
type entry struct {
	owner
	// time is zero if the entry has none.
	time   time.Time
	fields set
	// decoded is the fieldsV1 that the entry was read from, if that was decoded JSON, and original is its set.
	decoded  map[string]any
	original set
}

func (e *entry) seconds() int64 {
	if e.time.IsZero() {
		return 0
	}
	return e.time.Unix()
}

func metadataOf(loose *unstructured.Unstructured) map[string]any {
	metadata, _ := loose.Object["metadata"].(map[string]any)
	return metadata
}

// statesEntries reports whether an object has managedFields, even if empty or malformed.
func statesEntries(obj Object) bool {
	if loose, isLoose := obj.(*unstructured.Unstructured); isLoose {
		_, has := metadataOf(loose)["managedFields"]
		return has
	}
	return obj.GetManagedFields() != nil
}

// readEntries returns the managedFields of an object. It declines an empty list, by which a client resets them.
func (w *write) readEntries(obj Object) ([]entry, bool) {
	if !statesEntries(obj) {
		return nil, true
	}
	if loose, isLoose := obj.(*unstructured.Unstructured); isLoose {
		items, _ := metadataOf(loose)["managedFields"].([]any)
		return readEach(w, items, w.readDecodedEntry)
	}
	return readEach(w, obj.GetManagedFields(), w.readStructEntry)
}

func readEach[T any](w *write, items []T, read func(T) (entry, bool)) ([]entry, bool) {
	if len(items) == 0 || len(items) > maxEntries {
		return nil, false
	}
	entries := make([]entry, 0, len(items)+1)
	for _, item := range items {
		next, ok := read(item)
		if !ok || !w.isUsual(&next) || slices.ContainsFunc(entries, func(e entry) bool { return e.owner == next.owner }) {
			return nil, false
		}
		entries = append(entries, next)
	}
	return entries, true
}

func (w *write) isUsual(e *entry) bool {
	return (e.operation == metav1.ManagedFieldsOperationApply || e.operation == metav1.ManagedFieldsOperationUpdate) &&
		e.manager != "" && utf8.ValidString(e.manager) && utf8.ValidString(e.subresource) &&
		len(e.fields) > 0 && fits(e.fields, w.shape) && len(w.intersection(e.fields, w.unowned)) == 0
}

func (w *write) readStructEntry(item metav1.ManagedFieldsEntry) (e entry, ok bool) {
	if item.APIVersion != w.apiVersion || item.FieldsType != fieldsType || (item.Time != nil && item.Time.IsZero()) {
		return e, false
	}
	e.owner = owner{manager: item.Manager, operation: item.Operation, subresource: item.Subresource}
	if item.Time != nil {
		e.time = item.Time.Time
	}
	e.fields, ok = w.parseSet(item.FieldsV1.GetRawString())
	return e, ok
}

func (w *write) readDecodedEntry(item any) (e entry, ok bool) {
	members, _ := item.(map[string]any)
	// fieldsV1 and the strings that are not empty must be all that there is.
	known := 1
	textOf := func(name string) string {
		value, _ := members[name].(string)
		if value != "" {
			known++
		}
		return value
	}
	e.manager, e.subresource = textOf("manager"), textOf("subresource")
	e.operation = metav1.ManagedFieldsOperationType(textOf("operation"))
	if written := textOf("time"); written != "" {
		if e.time, ok = parseTime(written); !ok {
			return e, false
		}
	}
	if textOf("apiVersion") != w.apiVersion || textOf("fieldsType") != fieldsType || known != len(members) {
		return e, false
	}
	e.decoded, _ = members["fieldsV1"].(map[string]any)
	root, ok := w.readDecodedSet(e.decoded, 0)
	e.fields, e.original = root.children, root.children
	return e, ok && !root.self.member
}

// parseTime reads a time that is in UTC and in whole seconds.
func parseTime(written string) (time.Time, bool) {
	parsed, err := time.Parse(time.RFC3339, written)
	return parsed, err == nil && len(written) == len("2006-01-02T15:04:05Z") && !parsed.IsZero()
}

// writeEntries makes the entries that own something the managedFields of an object. If it is false, it has changed nothing.
func (w *write) writeEntries(obj Object) bool {
	entries := slices.DeleteFunc(w.entries, func(e entry) bool { return len(e.fields) == 0 })
	if len(entries) == 0 {
		obj.SetManagedFields(nil)
		return true
	}
	slices.SortFunc(entries, func(a, b entry) int {
		return cmp.Or(cmp.Compare(a.operation, b.operation), cmp.Compare(a.seconds(), b.seconds()),
			cmp.Compare(a.manager, b.manager), cmp.Compare(a.subresource, b.subresource))
	})
	if loose, isLoose := obj.(*unstructured.Unstructured); isLoose {
		items := make([]any, len(entries))
		for i := range entries {
			items[i] = w.decodedEntry(&entries[i])
		}
		metadataOf(loose)["managedFields"] = items
		return true
	}
	items := make([]metav1.ManagedFieldsEntry, len(entries))
	for i, e := range entries {
		var ok bool
		if w.text, ok = appendSet(w.text[:0], e.fields, false); !ok {
			return false
		}
		items[i] = metav1.ManagedFieldsEntry{
			Manager: e.manager, Operation: e.operation, Subresource: e.subresource,
			APIVersion: w.apiVersion, FieldsType: fieldsType, FieldsV1: &metav1.FieldsV1{},
		}
		items[i].FieldsV1.SetRawBytes(w.text)
		if !e.time.IsZero() {
			items[i].Time = &metav1.Time{Time: e.time}
		}
	}
	obj.SetManagedFields(items)
	return true
}

func (w *write) decodedEntry(e *entry) map[string]any {
	fields := e.decoded
	if !equalSets(e.fields, e.original) {
		fields = decodedSet(e.fields, false)
	}
	members := map[string]any{
		"manager": e.manager, "operation": string(e.operation), "apiVersion": w.apiVersion,
		"fieldsType": fieldsType, "fieldsV1": fields,
	}
	if e.subresource != "" {
		members["subresource"] = e.subresource
	}
	if !e.time.IsZero() {
		members["time"] = e.time.Format(time.RFC3339)
	}
	return members
}
