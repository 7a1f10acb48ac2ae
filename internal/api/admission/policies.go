package admission

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/google/cel-go/common/types"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	admissioncel "k8s.io/apiserver/pkg/admission/plugin/cel"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"k8s.io/apiserver/pkg/warning"
	"k8s.io/utils/ptr"

	"github.com/coracle/coracle/internal/api/audit"
	"github.com/coracle/coracle/internal/kind/expression"
	"github.com/coracle/coracle/internal/storage/view"
)

type policyBinding = registrationv1.ValidatingAdmissionPolicyBinding

// policy is a stored ValidatingAdmissionPolicy. It is compiled when a write first matches it.
type policy struct {
	registrationv1.ValidatingAdmissionPolicy
	compiling   sync.Once
	err         error
	conditions  admissioncel.ConditionEvaluator
	rules       admissioncel.ConditionEvaluator
	messages    admissioncel.ConditionEvaluator
	annotations admissioncel.ConditionEvaluator
}

func (p *policy) compile() error {
	p.compiling.Do(func() {
		compiler := expression.NewCompiler(p.Spec.ParamKind != nil)
		var rules, messages, annotations []string
		for _, variable := range p.Spec.Variables {
			p.err = errors.Join(p.err, compiler.Define(variable.Name, variable.Expression))
		}
		for _, rule := range p.Spec.Validations {
			rules, messages = append(rules, rule.Expression), append(messages, cmp.Or(rule.MessageExpression, `""`))
		}
		for _, annotation := range p.Spec.AuditAnnotations {
			annotations = append(annotations, annotation.ValueExpression)
		}
		var errs [4]error
		p.conditions, errs[0] = compileConditions(compiler, p.Spec.MatchConditions)
		p.rules, errs[1] = compiler.Conditions(rules...)
		p.messages, errs[2] = compiler.Messages(messages...)
		p.annotations, errs[3] = compiler.AuditValues(annotations...)
		p.err = errors.Join(p.err, errors.Join(errs[:]...))
	})
	return p.err
}

// violation is one reason for which a policy refuses a write.
type violation struct {
	message string
	reason  metav1.StatusReason
	// index is that of the validation.
	index int
	// denies is set if the write is refused whatever the binding's actions.
	denies bool
}

// failure applies the failure policy to an error.
func (p *policy) failure(err error) []violation {
	if err == nil || *p.Spec.FailurePolicy == registrationv1.Ignore {
		return nil
	}
	return []violation{{message: err.Error()}}
}

// applyValidatingPolicies is the step that holds a write to each bound ValidatingAdmissionPolicy.
func (e *Environment) applyValidatingPolicies(ctx context.Context, review *Review) error {
	if exempt(review) || isAccessReview(review) {
		return nil
	}
	bindings, err := configured[policyBinding](ctx, review.View, policyBindings, "")
	if err != nil {
		return err
	}
	var first error
	for _, binding := range bindings {
		violations, misconfigured, err := e.applyBinding(ctx, binding, review)
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		if len(violations) == 0 {
			continue
		}
		source := fmt.Sprintf("ValidatingAdmissionPolicy '%s' with binding '%s'", binding.Spec.PolicyName, binding.Name)
		for _, found := range violations {
			if !misconfigured && !found.denies && slices.Contains(binding.Spec.ValidationActions, registrationv1.Audit) {
				annotateViolation(ctx, binding, found)
			}
			if first == nil && (misconfigured || found.denies || slices.Contains(binding.Spec.ValidationActions, registrationv1.Deny)) {
				first = deny(review, source, found)
				audit.From(ctx).DeniedBy(binding.Spec.PolicyName)
			} else if slices.Contains(binding.Spec.ValidationActions, registrationv1.Warn) {
				warning.AddWarning(ctx, "", fmt.Sprintf("Validation failed for %s: %s", source, found.message))
			}
		}
	}
	return first
}

func deny(review *Review, source string, found violation) error {
	message := source + " denied request: " + found.message
	refusal := review.Forbid(errors.New(message))
	status := &refusal.ErrStatus
	status.Reason = cmp.Or(found.reason, metav1.StatusReasonInvalid)
	status.Code = map[metav1.StatusReason]int32{
		metav1.StatusReasonInvalid: http.StatusUnprocessableEntity, metav1.StatusReasonForbidden: http.StatusForbidden,
		metav1.StatusReasonUnauthorized: http.StatusUnauthorized, metav1.StatusReasonRequestEntityTooLarge: http.StatusRequestEntityTooLarge,
	}[status.Reason]
	status.Details.Causes = []metav1.StatusCause{{Message: message}}
	return refusal
}

// applyBinding returns what a write violates. A binding that is misconfigured denies, whatever its actions.
func (e *Environment) applyBinding(
	ctx context.Context,
	binding *policyBinding,
	review *Review,
) (violations []violation, misconfigured bool, err error) {
	p, err := view.Get[policy](ctx, review.View, policies, "", binding.Spec.PolicyName)
	if err != nil || p == nil {
		return nil, false, err
	}
	as, err := e.match(ctx, review, p.Spec.MatchConstraints)
	if err != nil || as == nil {
		return nil, false, err
	}
	if bound, err := e.matchBinding(ctx, review, p.Spec.MatchConstraints, binding.Spec.MatchResources); !bound {
		return nil, false, err
	}
	params, err := e.paramsFor(ctx, review, p.Spec.ParamKind, binding.Spec.ParamRef)
	var v converted
	if err == nil {
		v, err = newConverted(ctx, review, as)
	}
	if err = cmp.Or(err, p.compile()); err != nil {
		return p.failure(fmt.Errorf("failed to configure binding: %w", err)), true, nil
	}
	var in inputs
	if in.namespace, err = namespaceOf(ctx, review); err != nil {
		return nil, false, err
	}
	for _, in.params = range params {
		if err := ctx.Err(); err != nil {
			return nil, false, err
		}
		violations = append(violations, e.check(ctx, p, v, in)...)
	}
	return violations, false, nil
}

func (e *Environment) check(ctx context.Context, p *policy, v converted, in inputs) (violations []violation) {
	if applies, err := e.conditionsHold(ctx, p.conditions, v, in.params); !applies {
		return p.failure(err)
	}
	results, budget, err := e.evaluate(ctx, p.rules, v, in, celconfig.RuntimeCELCostBudget)
	if err != nil {
		return p.failure(err)
	}
	// A message that cannot be worked out gives way to the fixed one.
	messages := sync.OnceValue(func() []admissioncel.EvaluationResult {
		worked, _, _ := e.evaluate(ctx, p.messages, v, in, budget)
		return worked
	})
	for i, result := range results {
		if result.Error != nil || result.EvalResult == types.True {
			for _, failure := range p.failure(result.Error) {
				failure.index = i
				violations = append(violations, failure)
			}
			continue
		}
		rule := p.Spec.Validations[i]
		violations = append(violations, violation{
			message: cmp.Or(
				messageAt(messages(), i),
				strings.TrimSpace(rule.Message),
				"failed expression: "+strings.TrimSpace(rule.Expression),
			),
			reason: ptr.Deref(rule.Reason, ""), index: i,
		})
	}
	return append(violations, e.annotateByPolicy(ctx, p, v, in)...)
}

func messageAt(results []admissioncel.EvaluationResult, i int) string {
	if i >= len(results) || results[i].Error != nil {
		return ""
	}
	text, _ := results[i].EvalResult.Value().(string)
	text = strings.TrimSpace(text)
	if strings.Contains(text, "\n") || len(text) > celconfig.MaxEvaluatedMessageExpressionSizeBytes {
		return ""
	}
	return text
}
