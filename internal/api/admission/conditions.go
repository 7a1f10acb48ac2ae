package admission

import (
	"context"

	"github.com/google/cel-go/common/types"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	admissioncel "k8s.io/apiserver/pkg/admission/plugin/cel"
	celconfig "k8s.io/apiserver/pkg/apis/cel"

	"github.com/coracle/coracle/internal/kind/expression"
)

// inputs are what expressions see, beyond the write.
type inputs struct {
	params    runtime.Object
	namespace *corev1.Namespace
}

func (e *Environment) evaluate(
	ctx context.Context,
	expressions admissioncel.ConditionEvaluator,
	v converted,
	in inputs,
	budget int64,
) ([]admissioncel.EvaluationResult, int64, error) {
	request, attributes := v.request()
	return expressions.ForInput(
		ctx,
		attributes,
		request,
		admissioncel.OptionalVariableBindings{
			VersionedParams: in.params,
			Authorizer:      e.Authorizer(v.review.View),
		},
		admissioncel.CreateNamespaceObject(in.namespace),
		budget,
	)
}

func compileConditions(
	compiler *expression.Compiler,
	conditions []registrationv1.MatchCondition,
) (admissioncel.ConditionEvaluator, error) {
	if len(conditions) == 0 {
		return nil, nil
	}
	texts := make([]string, len(conditions))
	for i, condition := range conditions {
		texts[i] = condition.Expression
	}
	return compiler.Conditions(texts...)
}

// conditionsHold evaluates match conditions. One that is false outweighs the errors of others.
func (e *Environment) conditionsHold(
	ctx context.Context,
	conditions admissioncel.ConditionEvaluator,
	v converted,
	params runtime.Object,
) (bool, error) {
	if conditions == nil {
		return true, nil
	}
	results, _, err := e.evaluate(ctx, conditions, v, inputs{params: params}, celconfig.RuntimeCELCostBudgetMatchConditions)
	errs := []error{err}
	for _, result := range results {
		if result.Error == nil && result.EvalResult == types.False {
			return false, nil
		}
		errs = append(errs, result.Error)
	}
	if err := utilerrors.NewAggregate(errs); err != nil {
		return false, err
	}
	return true, nil
}
