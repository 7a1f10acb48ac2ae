// Package ownershiptest holds the shortcut of an endpoint to the results of its field manager.
package ownershiptest

import (
	"encoding/json"
	"reflect"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/coracle/coracle/internal/kind"
)

// Write is an update or an apply. The times in its objects' managedFields must not be of the present.
type Write struct {
	Endpoint     *kind.Endpoint
	Live, Wanted kind.Object
	Manager      string
	Apply, Force bool
}

// Library returns the field manager's result.
func (w Write) Library() (kind.Object, error) {
	fields, err := w.Endpoint.Fields()
	if err != nil {
		return nil, err
	}
	var result runtime.Object
	if !w.Apply {
		result, err = fields.Update(kind.Copy(w.Live), kind.Copy(w.Wanted), w.Manager)
	} else if err = kind.CheckMergeable(w.Live, w.Wanted); err == nil {
		result, err = fields.Apply(kind.Copy(w.Live), kind.Copy(w.Wanted), w.Manager, w.Force)
	}
	obj, _ := result.(kind.Object)
	return obj, err
}

// Shortcut returns the shortcut's result, or nil if it declines.
// It fails the test if that is not the field manager's, or if the shortcut changes what it may not.
func (w Write) Shortcut(t testing.TB) kind.Object {
	began := time.Now().Truncate(time.Second)
	live, wanted := kind.Copy(w.Live), kind.Copy(w.Wanted)
	var got kind.Object
	var took bool
	if w.Apply {
		got, took = w.Endpoint.Shortcut.Apply(live, wanted, w.Manager, w.Force)
	} else {
		got, took = wanted, w.Endpoint.Shortcut.Update(live, wanted, w.Manager)
	}
	var want kind.Object
	if took {
		var err error
		want, err = w.Library()
		if err != nil || !reflect.DeepEqual(withSettledTimes(got, began), withSettledTimes(want, began)) {
			t.Fatalf("manager %q, apply %t, force %t: %v\nlive     %s\nwanted   %s\nlibrary  %s\nshortcut %s",
				w.Manager, w.Apply, w.Force, err, encode(t, w.Live), encode(t, w.Wanted), encode(t, want), encode(t, got))
		}
		if loose, isLoose := got.(*unstructured.Unstructured); isLoose {
			wipe(loose.Object)
		}
	}
	if !reflect.DeepEqual(live, kind.Copy(w.Live)) || ((w.Apply || !took) && !reflect.DeepEqual(wanted, kind.Copy(w.Wanted))) {
		t.Fatalf("the shortcut has changed its arguments, or shares them with its result:\nlive   %s\nwanted %s", encode(t, live), encode(t, wanted))
	}
	return want
}

// withSettledTimes returns a copy of an object, in which all entries that were written just now have the same time.
func withSettledTimes(obj kind.Object, began time.Time) kind.Object {
	isNew := func(at time.Time) bool { return !at.Before(began) && !at.After(time.Now()) }
	obj = kind.Copy(obj)
	if loose, isLoose := obj.(*unstructured.Unstructured); isLoose {
		found, _, _ := unstructured.NestedFieldNoCopy(loose.Object, "metadata", "managedFields")
		entries, _ := found.([]any)
		for _, entry := range entries {
			members, _ := entry.(map[string]any)
			written, _ := members["time"].(string)
			if at, err := time.Parse("2006-01-02T15:04:05Z", written); err == nil && isNew(at) {
				members["time"] = "now"
			}
		}
		return obj
	}
	for _, entry := range obj.GetManagedFields() {
		if entry.Time != nil && isNew(entry.Time.Time) {
			*entry.Time = metav1.Unix(1, 1)
		}
	}
	return obj
}

// wipe empties all of a value that later steps of a write may edit.
func wipe(value any) {
	switch value := value.(type) {
	case map[string]any:
		delete(value, "fieldsV1")
		for _, member := range value {
			wipe(member)
		}
		clear(value)
	case []any:
		for _, item := range value {
			wipe(item)
		}
		clear(value)
	}
}

func encode(t testing.TB, value any) []byte {
	if loose, isLoose := value.(*unstructured.Unstructured); isLoose {
		value = loose.Object
	}
	data, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return data
}
