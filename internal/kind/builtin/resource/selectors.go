package resource

import (
	"fmt"

	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apiserver/pkg/cel/environment"
	devicecel "k8s.io/dynamic-resource-allocation/cel"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

func validateSelectors(check *define.Checker, selectors []resourcev1.DeviceSelector) {
	validateList(check, selectors, resourcev1.DeviceSelectorsMaxSize, validateSelector)
}

func validateSelector(check *define.Checker, selector resourcev1.DeviceSelector) {
	if selector.CEL == nil {
		check.At("cel").Required("")
		return
	}
	at := check.At("cel", "expression")
	cost := validateExpression(at, selector.CEL.Expression, devicecel.Options{})
	if limit := uint64(resourcev1.CELSelectorExpressionMaxCost); cost > limit {
		at.Forbidden(fmt.Sprintf("too complex: the expression may cost %d; limit is %d", cost, limit))
	}
}

// validateExpression compiles an expression over a device, and returns the most that it can cost to evaluate.
func validateExpression(check *define.Checker, text string, options devicecel.Options) (cost uint64) {
	if !check.MaxBytes(text, resourcev1.CELSelectorExpressionMaxLength) {
		return 0
	}
	compiler := devicecel.GetCompiler(devicecel.Features{
		EnableConsumableCapacity: check.API.Enabled("DRAConsumableCapacity"),
		EnableListTypeAttributes: check.API.Enabled("DRAListTypeAttributes"),
	})
	options.EnvType = new(environment.NewExpressions)
	result := compiler.CompileCELExpression(text, options)
	if result.Error != nil {
		check.Invalid(text, result.Error.Detail)
		return 0
	}
	return result.MaxCost
}
