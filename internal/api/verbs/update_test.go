package verbs

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

func TestAWriteThatOnlyMovesTimesIsNoChange(t *testing.T) {
	const (
		timed   = `{"fieldsV1":{"f:a":{}},"manager":"one","time":"2001-01-01T00:00:00Z"}`
		later   = `{"fieldsV1":{"f:a":{}},"manager":"one","time":"2002-01-01T00:00:00Z"}`
		untimed = `{"fieldsV1":{"f:b":{}},"manager":"two"}`
		stored  = `{"a":1,"kind":"K","metadata":{"managedFields":[` + timed + `,` + untimed + `],"name":"n"},"z":1}`
	)
	decode := func(text string) *unstructured.Unstructured {
		obj := &unstructured.Unstructured{}
		if err := obj.UnmarshalJSON([]byte(text)); err != nil {
			t.Fatal(err)
		}
		return obj
	}
	for _, c := range []struct {
		name         string
		replacements []string
		want         bool
	}{
		{"a later time", []string{timed, later}, true},
		{"a later time that changes the order", []string{timed, untimed, untimed, later}, true},
		{"a first time", []string{`"two"`, `"two","time":"2002-01-01T00:00:00Z"`}, true},
		{"another order alone", []string{timed, untimed, untimed, timed}, false},
		{"a change before the entries", []string{timed, later, `"a":1`, `"a":2`}, false},
		{"a change after them", []string{timed, later, `"z":1`, `"z":2`}, false},
		{"a field that is as long as a time", []string{timed, later, `"name"`, `"mm":"2006-01-02T15:04:05Z..","name"`}, false},
		{"other fields", []string{timed, later, "f:b", "f:c"}, false},
		{"another manager", []string{timed, later, "two", "six"}, false},
	} {
		saved := strings.NewReplacer(c.replacements...).Replace(stored)
		for _, pair := range [][2]string{{saved, stored}, {stored, saved}} {
			if got := onlyTimesMoved(decode(pair[0]), decode(pair[1]), []byte(pair[0]), []byte(pair[1])); got != c.want {
				t.Errorf("%s: got %t for %s after %s", c.name, got, pair[0], pair[1])
			}
		}
	}
}
