package storage

import (
	"context"

	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

type capacity = storagev1.CSIStorageCapacity

func describeCapacity(define.Environment) define.Behavior[capacity] {
	return define.Behavior[capacity]{
		Validate:                validateCapacity,
		Warnings:                capacityWarnings,
		RequiresResourceVersion: true,
		Columns:                 define.NameAndCreation[capacity](),
	}
}

func validateCapacity(_ context.Context, check *define.Checker, c, old *capacity) {
	if old != nil {
		check.At("nodeTopology").Immutable(c.NodeTopology, old.NodeTopology)
		check.At("storageClassName").Immutable(c.StorageClassName, old.StorageClassName)
	}
	check.At("nodeTopology").LabelSelector(c.NodeTopology)
	check.At("storageClassName").NameIfSet(&c.StorageClassName)
	if c.Capacity != nil {
		check.At("capacity").NonNegativeQuantity(*c.Capacity)
	}
}

func capacityWarnings(c, _ *capacity) (warnings []string) {
	if c.NodeTopology == nil {
		return nil
	}
	path := field.NewPath("nodeTopology")
	for i, requirement := range c.NodeTopology.MatchExpressions {
		if advice := define.NodeLabelDeprecation(requirement.Key); advice != "" {
			key := path.Child("matchExpressions").Index(i).Child("key")
			warnings = append(warnings, key.String()+": "+requirement.Key+" is "+advice)
		}
	}
	for key := range c.NodeTopology.MatchLabels {
		if advice := define.NodeLabelDeprecation(key); advice != "" {
			warnings = append(warnings, path.Child("matchLabels", key).String()+": "+advice)
		}
	}
	return warnings
}
