package storage

import (
	"context"

	storagev1 "k8s.io/api/storage/v1"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

type attributesClass = storagev1.VolumeAttributesClass

func describeAttributesClass(define.Environment) define.Behavior[attributesClass] {
	return define.Behavior[attributesClass]{
		Validate: validateAttributesClass,
		Deletion: define.DeleteReturnsObject(),
		Columns: define.WithNameAndAge(
			define.TextColumn("DriverName", func(c *attributesClass) string { return c.DriverName }),
		),
	}
}

func validateAttributesClass(_ context.Context, check *define.Checker, c, old *attributesClass) {
	validateProvisioner(check.At("driverName"), c.DriverName)
	if len(c.Parameters) == 0 {
		check.At("parameters").Required("at least one parameter is required")
	}
	validateParameters(check.At("parameters"), c.Parameters)
	if old != nil {
		forbidChange(check.At("driverName"), c.DriverName, old.DriverName)
		forbidChange(check.At("parameters"), c.Parameters, old.Parameters)
	}
}
