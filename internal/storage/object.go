// Package storage has what the parts of a server's storage share: an object at one revision, and a change to it.
//
// Writes go through package commit into the log, whose contract is package store. Package feed follows
// the log, and package view answers reads from the objects that the feed keeps current, or else from the store.
package storage

import (
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/coracle/coracle/internal/storage/store"
)

// ObjectOverhead is about what an Object takes in memory besides its value: the struct, its strings and its place in a tree.
const ObjectOverhead = 560

// Object is one revision of an object. It is shared, and its record never changes.
// What readers derive from it is memoized, and charged to the account that holds it.
type Object struct {
	store.Record
	path string

	labels    atomic.Pointer[labels.Set]
	encodings atomic.Pointer[encoding]
	parsed    atomic.Pointer[parsed]

	// mu guards the charge.
	mu      sync.Mutex
	account *Account
	derived int64
}

// NewObject wraps a record.
func NewObject(record store.Record) *Object {
	record.Previous = nil
	return &Object{Record: record, path: store.Path(record.Namespace, record.Name)}
}

// Path returns the object's place in a list. See store.Path.
func (o *Object) Path() string { return o.path }

// ByPath compares the objects of one collection in the order of a list.
func ByPath(a, b *Object) int { return strings.Compare(a.path, b.path) }

// Labels returns the object's labels, which it reads on first use.
func (o *Object) Labels() labels.Set {
	if known := o.labels.Load(); known != nil {
		return *known
	}
	var set labels.Set
	found := gjson.GetBytes(o.Value, "metadata.labels")
	found.ForEach(func(key, value gjson.Result) bool {
		if set == nil {
			set = labels.Set{}
		}
		set[key.Str] = value.Str
		return true
	})
	const smallestMap = 336
	if o.labels.CompareAndSwap(nil, &set) && set != nil {
		o.grow(smallestMap + 2*len(found.Raw))
	}
	return set
}

// EncodingKey names one way of showing an object.
type EncodingKey struct {
	Type schema.GroupVersionKind
	// Schema is the generation of the kind's schema.
	Schema int64
	// Form is empty for the object's JSON.
	Form string
	// Field is set if the encoding is of that field alone.
	Field string
}

// encoding is an entry in a short list of an object's encodings, all under one schema.
type encoding struct {
	key  EncodingKey
	data []byte
	next *encoding
}

func (e *encoding) size() (size int) {
	const entry = 128
	for ; e != nil; e = e.next {
		size += entry + cap(e.data)
	}
	return size
}

// Encoded returns the bytes that render made for this key, calling it if need be.
// It keeps the encodings of the latest schema only.
func (o *Object) Encoded(key EncodingKey, render func() ([]byte, error)) ([]byte, error) {
	known := o.encodings.Load()
	for e := known; e != nil; e = e.next {
		if e.key == key {
			return e.data, nil
		}
	}
	data, err := render()
	if err != nil {
		return nil, err
	}
	added := &encoding{key: key, data: data}
	if known != nil && known.key.Schema == key.Schema {
		added.next = known
	}
	if o.encodings.CompareAndSwap(known, added) {
		o.grow(added.size() - known.size())
	}
	return data, nil
}

// parsed holds the *T that Parse last made.
type parsed struct{ value any }

// Parse returns an object as a Go value. Each revision is parsed once, so the value is shared, and must not be modified.
func Parse[T any](o *Object) (*T, error) {
	known := o.parsed.Load()
	if known != nil {
		if value, same := known.value.(*T); same {
			return value, nil
		}
	}
	if o.Lost() {
		return nil, fmt.Errorf("%s %q is damaged in the store, and this request depends on it", o.Resource, o.path)
	}
	value := new(T)
	if err := json.Unmarshal(o.Value, value); err != nil {
		return nil, fmt.Errorf("read %s %q: %w", o.Resource, o.path, err)
	}
	if o.parsed.CompareAndSwap(known, &parsed{value}) && known == nil {
		o.grow(2 * len(o.Value))
	}
	return value, nil
}
