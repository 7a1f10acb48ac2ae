package storage

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

type class = storagev1.StorageClass

func describeClass(define.Environment) define.Behavior[class] {
	name := define.NameColumn[class]()
	name.Cell = func(c *class) any {
		if isDefault(c) {
			return c.Name + " (default)"
		}
		return c.Name
	}
	return define.Behavior[class]{
		Defaults: func(c *class) {
			define.OrNew(&c.ReclaimPolicy, corev1.PersistentVolumeReclaimDelete)
			define.OrNew(&c.VolumeBindingMode, storagev1.VolumeBindingImmediate)
		},
		Validate: validateClass,
		Warnings: classWarnings,
		Deletion: define.DeleteReturnsObject(),
		Columns: []define.Column[class]{
			name,
			define.TextColumn("Provisioner", func(c *class) string { return c.Provisioner }),
			define.TextColumn("ReclaimPolicy", func(c *class) string { return string(*c.ReclaimPolicy) }),
			define.TextColumn("VolumeBindingMode", func(c *class) string { return string(*c.VolumeBindingMode) }),
			define.BoolColumn("AllowVolumeExpansion", func(c *class) bool {
				return ptr.Deref(c.AllowVolumeExpansion, false)
			}).WithType("string"),
			define.AgeColumn[class](),
		},
	}
}

func isDefault(c *class) bool {
	return c.Annotations["storageclass.kubernetes.io/is-default-class"] == "true" ||
		c.Annotations["storageclass.beta.kubernetes.io/is-default-class"] == "true"
}

func validateClass(_ context.Context, check *define.Checker, c, old *class) {
	validateProvisioner(check.At("provisioner"), c.Provisioner)
	validateParameters(check.At("parameters"), c.Parameters)
	if *c.ReclaimPolicy != "" {
		define.OneOf(check.At("reclaimPolicy"), *c.ReclaimPolicy,
			corev1.PersistentVolumeReclaimDelete, corev1.PersistentVolumeReclaimRetain)
	}
	define.OneOf(check.At("volumeBindingMode"), *c.VolumeBindingMode,
		storagev1.VolumeBindingImmediate, storagev1.VolumeBindingWaitForFirstConsumer)
	validateTopologies(check.At("allowedTopologies"), c.AllowedTopologies)
	if old != nil {
		forbidChange(check.At("parameters"), c.Parameters, old.Parameters)
		forbidChange(check.At("provisioner"), c.Provisioner, old.Provisioner)
		forbidChange(check.At("reclaimPolicy"), c.ReclaimPolicy, old.ReclaimPolicy)
		check.At("volumeBindingMode").Immutable(c.VolumeBindingMode, old.VolumeBindingMode)
	}
}

// validateProvisioner requires a qualified name, whose prefix may have capitals too.
func validateProvisioner(check *define.Checker, name string) {
	if check.NotEmpty(name) {
		check.Invalid(name, validation.IsQualifiedName(strings.ToLower(name))...)
	}
}

func validateTopologies(check *define.Checker, terms []corev1.TopologySelectorTerm) {
	// kube-apiserver calls an empty term a duplicate too.
	seen := map[string]bool{meaningOf(corev1.TopologySelectorTerm{}): true}
	for i, term := range terms {
		at := check.Index(i).At("matchLabelExpressions")
		validateTopologyTerm(at, term)
		meaning := meaningOf(term)
		if seen[meaning] {
			at.Duplicate("")
		}
		seen[meaning] = true
	}
}

func validateTopologyTerm(check *define.Checker, term corev1.TopologySelectorTerm) {
	keys := map[string]bool{}
	for i, requirement := range term.MatchLabelExpressions {
		at := check.Index(i)
		at.At("key").QualifiedName(requirement.Key)
		define.Unique(at.At("key"), keys, requirement.Key)
		if len(requirement.Values) == 0 {
			at.At("values").Required("")
		}
		values := map[string]bool{}
		for j, value := range requirement.Values {
			define.Unique(at.At("values").Index(j), values, value)
		}
	}
}

// meaningOf returns the same text for terms that differ only in their order.
func meaningOf(term corev1.TopologySelectorTerm) string {
	values := map[string][]string{}
	for _, requirement := range term.MatchLabelExpressions {
		values[requirement.Key] = slices.Compact(slices.Sorted(slices.Values(requirement.Values)))
	}
	return fmt.Sprintf("%q", values) // fmt sorts the keys
}

func classWarnings(c, _ *class) (warnings []string) {
	for i, term := range c.AllowedTopologies {
		for j, requirement := range term.MatchLabelExpressions {
			if advice := define.NodeLabelDeprecation(requirement.Key); advice != "" {
				warnings = append(warnings, fmt.Sprintf("allowedTopologies[%d].matchLabelExpressions[%d].key: %s", i, j,
					advice))
			}
		}
	}
	return warnings
}
