package kind

import (
	"reflect"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// SameStatus reports whether two objects of one type have equal statuses.
func SameStatus(a, b Object) bool { return equality.Semantic.DeepEqual(statusOf(a), statusOf(b)) }

func statusOf(obj Object) any {
	if loose, isLoose := obj.(*unstructured.Unstructured); isLoose {
		return loose.Object["status"]
	}
	return reflect.ValueOf(obj).Elem().FieldByName("Status").Interface()
}
