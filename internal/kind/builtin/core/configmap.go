package core

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

func configMaps() define.Row {
	return define.Kind(define.Names{
		Version:    corev1.SchemeGroupVersion,
		Resource:   "configmaps",
		ShortNames: []string{"cm"},
		Namespaced: true,
	}, func(define.Environment) define.Behavior[corev1.ConfigMap] {
		return define.Behavior[corev1.ConfigMap]{
			Validate: validateConfigMap,
			Columns: define.WithNameAndAge(
				define.IntColumn("Data", func(c *corev1.ConfigMap) int {
					return len(c.Data) + len(c.BinaryData)
				}).WithType("string"),
			),
		}
	})
}

func validateConfigMap(_ context.Context, check *define.Checker, c, old *corev1.ConfigMap) {
	if validateData(check.At("data"), c.Data)+validateData(check.At("binaryData"), c.BinaryData) > corev1.MaxSecretSize {
		check.Add(field.TooLong(field.NewPath(""), "", corev1.MaxSecretSize))
	}
	for key := range c.Data {
		if _, both := c.BinaryData[key]; both {
			check.At("data").Key(key).Invalid(key, "duplicate of key present in binaryData")
		}
	}
	if old != nil {
		validateImmutableData(check, c.Immutable, old.Immutable, map[string]bool{
			"data":       define.Equal(c.Data, old.Data),
			"binaryData": define.Equal(c.BinaryData, old.BinaryData),
		})
	}
}

// validateData checks the keys of one map, and returns the size of its values.
func validateData[V string | []byte](check *define.Checker, data map[string]V) (size int) {
	for key, value := range data {
		check.Key(key).Invalid(key, validation.IsConfigMapKey(key)...)
		size += len(value)
	}
	return size
}

// validateImmutableData keeps the parts of an object that was marked immutable as they are.
func validateImmutableData(check *define.Checker, immutable, wasImmutable *bool, unchanged map[string]bool) {
	if wasImmutable == nil || !*wasImmutable {
		return
	}
	unchanged["immutable"] = immutable != nil && *immutable
	for name, kept := range unchanged {
		if !kept {
			check.At(name).Forbidden("field is immutable when `immutable` is set")
		}
	}
}
