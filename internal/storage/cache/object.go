package cache

import (
	"sync/atomic"

	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/coracle/coracle/internal/storage/store"
)

// Object is one revision of an object. It is shared, and never changes.
type Object struct {
	store.Record
	path string

	labels atomic.Pointer[labels.Set]
	views  atomic.Pointer[view]
	// parsed is what a Reader last made of the object.
	parsed atomic.Pointer[parsed]
}

// NewObject wraps a record.
func NewObject(record store.Record) *Object {
	record.Previous = nil
	return &Object{Record: record, path: Path(record.Namespace, record.Name)}
}

// Path returns the string by which objects are ordered. Kubernetes orders lists the same way.
func Path(namespace, name string) string {
	if namespace == "" {
		return name
	}
	return namespace + "/" + name
}

// Labels returns the object's labels, which it reads on first use.
func (o *Object) Labels() labels.Set {
	if known := o.labels.Load(); known != nil {
		return *known
	}
	var set labels.Set
	gjson.GetBytes(o.Value, "metadata.labels").ForEach(func(key, value gjson.Result) bool {
		if set == nil {
			set = labels.Set{}
		}
		set[key.Str] = value.Str
		return true
	})
	o.labels.Store(&set)
	return set
}

// ViewKey names one way of showing an object.
type ViewKey struct {
	Type schema.GroupVersionKind
	// Schema is the generation of the kind's schema.
	Schema int64
	// Form is empty for the object's JSON.
	Form string
}

// view is an entry in a short list of an object's encodings, all under one schema.
type view struct {
	key  ViewKey
	data []byte
	next *view
}

// View returns the bytes that render made for this key, calling it if need be.
// It keeps the views of the latest schema only.
func (o *Object) View(key ViewKey, render func() ([]byte, error)) ([]byte, error) {
	known := o.views.Load()
	for v := known; v != nil; v = v.next {
		if v.key == key {
			return v.data, nil
		}
	}
	data, err := render()
	if err != nil {
		return nil, err
	}
	added := &view{key: key, data: data}
	if known != nil && known.key.Schema == key.Schema {
		added.next = known
	}
	o.views.Store(added)
	return data, nil
}
