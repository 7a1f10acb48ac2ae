// Package ownership keeps managedFields and does server-side apply, with the results of the field manager of
// k8s.io/apimachinery and in a fraction of its time.
//
// A write reads its objects, whether structs or decoded JSON, into sorted trees, and its managedFields into sorted sets.
// Each step is then one pass over two of those, in pooled memory.
//
// It declines, having changed nothing, whatever the field manager would refuse, and whatever is unusual: a conflict,
// an entry of another API version or of an earlier schema, a list with a repeated key, or a key that has
// several spellings in JSON. The caller then asks the field manager.
package ownership

import (
	"reflect"
	"slices"
	"sync"
	"time"
	"unicode/utf8"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/structured-merge-diff/v6/typed"
)

// maxUpdaters is the number of entries of updates beyond which the field manager merges the oldest.
const maxUpdaters = 10

// Object is a pointer to a struct with ObjectMeta, or an *unstructured.Unstructured.
type Object interface {
	metav1.Object
	runtime.Object
}

// Type is one version of a kind, compiled. It is safe for concurrent use.
type Type struct {
	empty      Object
	kind       schema.GroupVersionKind
	apiVersion string
	shape      *shape
	// layout is nil unless the objects are structs.
	layout *layout
	// unowned has the fields that never have an owner.
	unowned    set
	workspaces sync.Pool
}

// Compile prepares the apply type of the objects that are like empty, which states only its kind and is never changed.
func Compile(types *typed.ParseableType, empty Object) *Type {
	t := &Type{
		empty: empty,
		kind:  empty.GetObjectKind().GroupVersionKind(),
		shape: compileShape(types),
		unowned: setOf("apiVersion", "kind", "metadata", "metadata.name", "metadata.namespace", "metadata.uid",
			"metadata.creationTimestamp", "metadata.selfLink", "metadata.clusterName", "metadata.generation",
			"metadata.managedFields", "metadata.resourceVersion"),
	}
	t.apiVersion = t.kind.GroupVersion().String()
	if _, isLoose := empty.(*unstructured.Unstructured); !isLoose {
		t.layout = layouts{}.of(reflect.TypeOf(empty), t.shape)
	}
	t.workspaces.New = func() any { return &workspace{} }
	return t
}

// Tracker handles the writes through a kind's own path, or through one of its subresources.
type Tracker struct {
	*Type
	subresource string
	ignored     set
	// untracked has the elements of the top-level fields that an update need not compare.
	untracked []string
	complete  func(merged *unstructured.Unstructured) (Object, error)
}

// Tracker returns the tracker of a subresource, through which nobody comes to own the dotted fields in ignored.
// complete turns what an apply has merged into an object of the type, with its defaults.
func (t *Type) Tracker(
	subresource string, ignored []string, complete func(merged *unstructured.Unstructured) (Object, error),
) *Tracker {
	tracker := &Tracker{Type: t, subresource: subresource, ignored: setOf(ignored...), complete: complete}
	for _, top := range tracker.ignored {
		if top.self.member && top.element != metadataElement {
			tracker.untracked = append(tracker.untracked, top.element)
		}
	}
	return tracker
}

// write is one use of a Tracker.
type write struct {
	*Tracker
	*workspace
	// live is the object as it was, and entries are the managedFields so far.
	live    node
	entries []entry
}

// begin reads the live object. The caller must call end, whatever the result.
func (t *Tracker) begin(live Object, manager string, unread []string) (w write, ok bool) {
	w = write{Tracker: t, workspace: t.workspaces.Get().(*workspace)}
	w.unread = unread
	if manager == "" || !utf8.ValidString(manager) {
		return w, false
	}
	if w.live, ok = w.read(live); !ok {
		return w, false
	}
	w.entries, ok = w.readEntries(live)
	// The trees leave out managedFields. That changes nothing as long as the metadata has something else.
	return w, ok && (len(w.entries) == 0 || live.GetName() != "")
}

func (w *write) end() {
	if w.reset() {
		w.workspaces.Put(w.workspace)
	}
}

// read returns the tree of an object, without its managedFields.
func (w *write) read(obj Object) (root node, ok bool) {
	if obj.GetObjectKind().GroupVersionKind() != w.kind || !w.shape.splits(object) {
		return root, false
	}
	loose, isLoose := obj.(*unstructured.Unstructured)
	w.inStruct = !isLoose
	if isLoose {
		root.self.shape = w.shape
		return root, w.readJSON(&root, loose.Object, 0)
	}
	return root, reflect.TypeOf(obj) == reflect.TypeOf(w.empty) && w.readGo(&root, w.layout, reflect.ValueOf(obj), 0)
}

// Update sets the managedFields of obj, which is to replace live. The two may then share their sets of fields.
func (t *Tracker) Update(live, obj Object, manager string) bool {
	w, ok := t.begin(live, manager, t.untracked)
	defer w.end()
	if !ok {
		return false
	}
	wanted, ok := w.read(obj)
	if !ok || !hasMetadata(&wanted) {
		return false
	}
	// A client may state managedFields of its own, but not through a subresource.
	if t.subresource == "" && statesEntries(obj) {
		if w.entries, ok = w.readEntries(obj); !ok {
			return false
		}
	}
	// An object that has lost its managedFields is tracked again only from its next apply.
	if len(w.entries) > 0 || live.GetUID() == "" {
		w.recordUpdate(&w.live, &wanted, manager)
	}
	updaters := 0
	for i := range w.entries {
		if w.entries[i].operation == metav1.ManagedFieldsOperationUpdate && len(w.entries[i].fields) > 0 {
			updaters++
		}
	}
	return updaters <= maxUpdaters && w.writeEntries(obj)
}

// recordUpdate makes the manager the only owner of what has changed.
func (w *write) recordUpdate(before, after *node, manager string) {
	changed, removed := w.compareOwnable(before, after)
	for i := range w.entries {
		w.entries[i].fields = w.without(w.without(w.entries[i].fields, changed), removed)
	}
	if gained := w.without(changed, w.unowned); len(gained) > 0 {
		own := w.entryOf(manager, metav1.ManagedFieldsOperationUpdate)
		own.fields, own.time = w.union(own.fields, gained), time.Now().UTC()
	}
}

func (w *write) compareOwnable(before, after *node) (changed, removed set) {
	changed, removed = w.compare(before, after)
	return w.outside(changed, w.ignored), w.outside(removed, w.ignored)
}

// Apply returns live with the applied object merged in. It changes neither, and the result shares
// nothing with them but strings and sets of fields.
func (t *Tracker) Apply(live, applied Object, manager string, force bool) (Object, bool) {
	w, ok := t.begin(live, manager, nil)
	defer w.end()
	if !ok || statesEntries(applied) {
		return nil, false
	}
	wanted, ok := w.read(applied)
	// The field manager keeps the annotation of client-side apply up to date for kubectl.
	if !ok || (manager == "kubectl" && (hasLastApplied(&w.live) || hasLastApplied(&wanted))) {
		return nil, false
	}
	if len(w.entries) == 0 {
		empty, ok := w.read(t.empty)
		if !ok {
			return nil, false
		}
		w.recordUpdate(&empty, &w.live, "before-first-apply")
	}
	own := w.entryOf(manager, metav1.ManagedFieldsOperationApply)
	last := own.fields
	own.fields = w.outside(w.stated(&wanted), t.ignored)
	merged, ok := w.prune(w.merge(&w.live, &wanted), last, own.fields)
	if !ok || !hasMetadata(&merged) || !w.takeChanges(&merged, own, force) {
		return nil, false
	}
	own.fields = w.without(own.fields, t.unowned)
	if w.equal(&w.live, &merged) {
		same := live.DeepCopyObject().(Object)
		return same, w.writeEntries(same)
	}
	own.time = time.Now().UTC()
	result, err := t.complete(&unstructured.Unstructured{Object: membersOf(&merged)})
	return result, err == nil && w.writeEntries(result)
}

// takeChanges takes what an apply changes or removes from the other managers. It is false if there is a conflict.
func (w *write) takeChanges(merged *node, own *entry, force bool) bool {
	changed, removed := w.compareOwnable(&w.live, merged)
	for i := range w.entries {
		other := &w.entries[i]
		if other == own {
			continue
		}
		if !force && len(w.intersection(other.fields, changed)) > 0 {
			return false
		}
		other.fields = w.without(w.without(other.fields, changed), removed)
	}
	return true
}

// entryOf returns a manager's entry, which it adds if need be.
func (w *write) entryOf(manager string, operation metav1.ManagedFieldsOperationType) *entry {
	wanted := owner{manager: manager, operation: operation, subresource: w.subresource}
	at := slices.IndexFunc(w.entries, func(e entry) bool { return e.owner == wanted })
	if at < 0 {
		at, w.entries = len(w.entries), append(w.entries, entry{owner: wanted})
	}
	return &w.entries[at]
}

func hasMetadata(root *node) bool {
	metadata := find(root.children, metadataElement)
	return metadata != nil && metadata.self.form == object
}

func hasLastApplied(n *node) bool {
	for _, element := range []string{metadataElement, "f:annotations", "f:" + corev1.LastAppliedConfigAnnotation} {
		if n = find(n.children, element); n == nil {
			return false
		}
	}
	return true
}
