package ownerref

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
)

// references turns "a=1 b=2" into references to a, with the UID 1, and to b.
func references(text string) (owners []metav1.OwnerReference) {
	for pair := range strings.FieldsSeq(text) {
		name, uid, _ := strings.Cut(pair, "=")
		owners = append(owners, metav1.OwnerReference{APIVersion: "v1", Kind: "Pod", Name: name, UID: types.UID(uid)})
	}
	return owners
}

// among resolves owners by name.
func among(existing string) Resolver {
	return func(owner metav1.OwnerReference) (*metav1.OwnerReference, error) {
		for _, current := range references(existing) {
			if current.Name == owner.Name {
				return &current, nil
			}
		}
		return nil, nil
	}
}

// owning returns the fields of a manager of one owner reference, and of a list item that has the UID 1 as its key.
func owning(uid string) string {
	return fmt.Sprintf(`{"f:metadata":{"f:ownerReferences":{".":{},"k:{\"uid\":\"%s\"}":{".":{},"f:name":{}}}},`+
		`"f:spec":{"f:items":{"k:{\"uid\":\"1\"}":{}}}}`, uid)
}

func onEachType(t *testing.T, owners string, managed []string, test func(t *testing.T, obj metav1.Object)) {
	for name, obj := range map[string]metav1.Object{"typed": &metav1.ObjectMeta{}, "unstructured": &unstructured.Unstructured{}} {
		var entries []metav1.ManagedFieldsEntry
		for i, fields := range managed {
			entry := metav1.ManagedFieldsEntry{Manager: fmt.Sprint("manager-", i), FieldsV1: &metav1.FieldsV1{}}
			entry.FieldsV1.SetRawBytes([]byte(fields))
			entries = append(entries, entry)
		}
		obj.SetOwnerReferences(references(owners))
		obj.SetManagedFields(entries)
		t.Run(name, func(t *testing.T) { test(t, obj) })
	}
}

func expect(t *testing.T, obj metav1.Object, owners string, managed ...string) {
	t.Helper()
	if got := obj.GetOwnerReferences(); !reflect.DeepEqual(got, references(owners)) {
		t.Errorf("the owners are %v, want %s", got, owners)
	}
	var got []string
	for _, entry := range obj.GetManagedFields() {
		got = append(got, string(entry.FieldsV1.GetRawBytes()))
	}
	if !reflect.DeepEqual(got, managed) {
		t.Errorf("the managed fields are\n%s, want\n%s", got, managed)
	}
}

func TestRepoint(t *testing.T) {
	const malformed = `{"k:not JSON":{}}`
	for name, c := range map[string]struct {
		owners, existing, want string
		managed, wantManaged   []string
	}{
		"keeps the order, and drops a missing owner": {owners: "a=1 b=2 c=3", existing: "c=3 a=4", want: "a=4 c=3"},
		"drops the last owner":                       {owners: "a=1"},
		"keeps each reference's manager": {
			owners: "a=1 b=2", existing: "a=3 b=2", want: "a=3 b=2",
			managed: []string{owning("1"), owning("2")}, wantManaged: []string{owning("3"), owning("2")},
		},
		"swaps two UIDs": {
			owners: "a=1 b=2", existing: "a=2 b=1", want: "a=2 b=1",
			managed: []string{owning("1"), owning("2")}, wantManaged: []string{owning("2"), owning("1")},
		},
		"fills in an empty UID": {
			owners: "a=", existing: "a=3", want: "a=3",
			managed: []string{owning("")}, wantManaged: []string{owning("3")},
		},
		"leaves malformed fields": {
			owners: "a=1", existing: "a=3", want: "a=3",
			managed: []string{malformed, owning("1")}, wantManaged: []string{malformed, owning("3")},
		},
	} {
		t.Run(name, func(t *testing.T) {
			onEachType(t, c.owners, c.managed, func(t *testing.T, obj metav1.Object) {
				if err := Repoint(obj, among(c.existing)); err != nil {
					t.Fatal(err)
				}
				expect(t, obj, c.want, c.wantManaged...)
			})
		})
	}
}

func TestErrorOfTheResolverIsReturned(t *testing.T) {
	failure := errors.New("the server is down")
	failsOnB := func(owner metav1.OwnerReference) (*metav1.OwnerReference, error) {
		if owner.Name == "b" {
			return nil, failure
		}
		return among("a=3")(owner)
	}
	onEachType(t, "a=1 b=2", []string{owning("1")}, func(t *testing.T, obj metav1.Object) {
		if err := Repoint(obj, failsOnB); !errors.Is(err, failure) {
			t.Errorf("Repoint returned %v", err)
		}
		if _, err := Relink(obj, references("b=2"), failsOnB); !errors.Is(err, failure) {
			t.Errorf("Relink returned %v", err)
		}
		expect(t, obj, "a=1 b=2", owning("1"))
	})
}

func TestRelink(t *testing.T) {
	// The object had the owners a=1 and b=2, and a manager of the first.
	for name, c := range map[string]struct{ owners, existing, want, wantMissing, wantManaged string }{
		"appends what was removed":   {"c=5", "a=3 b=2", "c=5 a=3 b=2", "", "1"},
		"returns what is missing":    {"", "b=4", "b=4", "a=1", "1"},
		"replaces an old UID":        {"a=1 c=5", "a=3", "a=3 c=5", "b=2", "3"},
		"keeps what is linked":       {"b=2 a=3", "a=3 b=2", "b=2 a=3", "", "1"},
		"drops the old UID of those": {"a=1 a=3", "a=3", "a=3", "b=2", "1"},
	} {
		t.Run(name, func(t *testing.T) {
			onEachType(t, c.owners, []string{owning("1")}, func(t *testing.T, obj metav1.Object) {
				missing, err := Relink(obj, references("a=1 b=2"), among(c.existing))
				if err != nil || !reflect.DeepEqual(missing, references(c.wantMissing)) {
					t.Errorf("Relink returned %v and %v, want %s", missing, err, c.wantMissing)
				}
				expect(t, obj, c.want, owning(c.wantManaged))
			})
		})
	}
}
