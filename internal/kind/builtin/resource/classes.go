package resource

import (
	"bytes"
	"context"

	"github.com/tidwall/gjson"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/operation"
	"k8s.io/apimachinery/pkg/api/validate"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

func deviceClasses(define.Environment) define.Behavior[deviceClass] {
	return define.Behavior[deviceClass]{
		Generation:    true,
		DeclaredSince: declaredSince,
		Validate:      validateClass,
		Deletion:      define.DeleteReturnsObject(),
	}
}

func validateClass(ctx context.Context, check *define.Checker, class, _ *deviceClass) {
	check, spec := check.At("spec"), &class.Spec
	validateSelectors(check.At("selectors"), spec.Selectors)
	validateList(check.At("config"), spec.Config, resourcev1.DeviceConfigMaxSize,
		func(at *define.Checker, config resourcev1.DeviceClassConfiguration) {
			validateConfiguration(at, config.DeviceConfiguration)
		})
	path := check.At("extendedResourceName").Path
	check.Add(validate.ExtendedResourceName(ctx, operation.Operation{}, path, spec.ExtendedResourceName, nil)...)
}

func validateConfiguration(check *define.Checker, config resourcev1.DeviceConfiguration) {
	check = check.At("opaque")
	if config.Opaque == nil {
		check.Required("")
		return
	}
	validateDriverName(check.At("driver"), config.Opaque.Driver)
	validateDriverData(check.At("parameters"), config.Opaque.Parameters, resourcev1.OpaqueParametersMaxLength)
}

// validateDriverData requires a JSON object, whose members are the driver's business.
func validateDriverData(check *define.Checker, data runtime.RawExtension, maxBytes int) {
	text := string(bytes.TrimSpace(data.Raw))
	switch {
	case text == "" || text == "null":
		check.Required("")
	case !check.MaxBytes(string(data.Raw), maxBytes):
	case !gjson.Valid(text) || !gjson.Parse(text).IsObject():
		check.Invalid(field.OmitValueType{}, "must be a JSON object")
	}
}
