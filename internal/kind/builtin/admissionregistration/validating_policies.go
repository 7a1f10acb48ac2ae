package admissionregistration

import (
	"context"
	"fmt"
	"strings"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/jsonpath"

	"github.com/coracle/coracle/internal/kind/builtin/define"
	"github.com/coracle/coracle/internal/kind/expression"
)

const (
	maxAuditAnnotations     = 20
	maxAuditExpressionBytes = 5 * 1024
)

func validatingPolicies(env define.Environment) define.Behavior[validatingPolicy] {
	return define.Behavior[validatingPolicy]{
		ValidateName:            nameRule(env),
		PlainFinalizers:         true,
		RequiresResourceVersion: true,
		Generation:              true,
		Defaults: func(p *validatingPolicy) {
			define.OrNew(&p.Spec.FailurePolicy, registrationv1.Fail)
			defaultMatch(p.Spec.MatchConstraints)
		},
		Validate:       validateValidatingPolicy,
		PrepareStatus:  func(p, old *validatingPolicy) { metav1.ResetObjectMetaForStatus(p, old) },
		ValidateStatus: validatePolicyStatus,
		StatusIgnores:  []string{"metadata"},
		Columns: define.WithNameAndAge(
			define.IntColumn("Validations", func(p *validatingPolicy) int { return len(p.Spec.Validations) }),
			define.TextColumn("ParamKind", func(p *validatingPolicy) string { return paramKindCell(p.Spec.ParamKind) }),
		),
	}
}

func validateValidatingPolicy(_ context.Context, check *define.Checker, p, _ *validatingPolicy) {
	check, spec := check.At("spec"), &p.Spec
	validateFailurePolicy(check, spec.FailurePolicy)
	validateParamKind(check.At("paramKind"), spec.ParamKind)
	validateMatchConstraints(check.At("matchConstraints"), spec.MatchConstraints)
	rules := len(spec.Validations) + len(spec.AuditAnnotations)
	if rules == 0 {
		const problem = "validations or auditAnnotations must contain at least one item"
		check.At("validations").Required(problem)
		check.At("auditAnnotations").Required(problem)
	}
	if !checkExpressionCount(check, len(spec.MatchConditions)+len(spec.Variables)+rules) {
		return
	}
	expressions := newExpressionChecker(check, spec.ParamKind)
	validateMatchConditions(check.At("matchConditions"), expressions, spec.MatchConditions)
	validateVariables(check.At("variables"), expressions, spec.Variables)
	for i, rule := range spec.Validations {
		validateValidation(check.At("validations").Index(i), expressions, rule)
	}
	validateAuditAnnotations(check.At("auditAnnotations"), expressions, p)
}

func validateValidation(check *define.Checker, expressions *expression.Checker, rule registrationv1.Validation) {
	validateExpression(check.At("expression"), rule.Expression, expressions.Condition)
	if strings.TrimSpace(rule.MessageExpression) != "" {
		validateExpression(check.At("messageExpression"), rule.MessageExpression, expressions.Message)
	} else if rule.MessageExpression != "" {
		check.At("messageExpression").Invalid(rule.MessageExpression, "must not be blank")
	}
	switch message := strings.TrimSpace(rule.Message); {
	case message == "" && rule.Message != "":
		check.At("message").Invalid(rule.Message, "must not be blank")
	case strings.ContainsAny(message, "\r\n"):
		check.At("message").Invalid(rule.Message, "must not contain line breaks")
	}
	if rule.Reason != nil {
		define.OneOf(check.At("reason"), *rule.Reason,
			metav1.StatusReasonForbidden, metav1.StatusReasonInvalid, metav1.StatusReasonRequestEntityTooLarge)
	}
}

func validateAuditAnnotations(check *define.Checker, expressions *expression.Checker, p *validatingPolicy) {
	if count := len(p.Spec.AuditAnnotations); count > maxAuditAnnotations {
		check.Invalid(count, fmt.Sprintf("must not have more than %d items", maxAuditAnnotations))
	}
	keys := map[string]bool{}
	for i, annotation := range p.Spec.AuditAnnotations {
		// An audit event has the annotation under the policy's name and the key together.
		check.Index(i).At("key").QualifiedName(p.Name + "/" + annotation.Key)
		define.Unique(check.Index(i).At("key"), keys, annotation.Key)
		value := check.Index(i).At("valueExpression")
		if len(strings.TrimSpace(annotation.ValueExpression)) > maxAuditExpressionBytes {
			value.Required(fmt.Sprintf("must be an expression of at most %d bytes", maxAuditExpressionBytes))
		} else {
			validateExpression(value, annotation.ValueExpression, expressions.AuditValue)
		}
	}
}

func validatePolicyStatus(_ context.Context, check *define.Checker, p, _ *validatingPolicy) {
	check = check.At("status")
	check.At("conditions").Conditions(p.Status.Conditions)
	if p.Status.TypeChecking == nil {
		return
	}
	for i, warning := range p.Status.TypeChecking.ExpressionWarnings {
		at := check.At("typeChecking", "expressionWarnings").Index(i)
		at.At("warning").NotEmpty(warning.Warning)
		validateExpression(at.At("fieldRef"), warning.FieldRef, parseJSONPath)
	}
}

func parseJSONPath(path string) error {
	return jsonpath.New("fieldRef").Parse("{" + strings.TrimSpace(path) + "}")
}

func validatingBindings(env define.Environment) define.Behavior[validatingBinding] {
	return define.Behavior[validatingBinding]{
		ValidateName:            nameRule(env),
		PlainFinalizers:         true,
		RequiresResourceVersion: true,
		Generation:              true,
		Defaults:                func(b *validatingBinding) { defaultMatch(b.Spec.MatchResources) },
		Validate: func(_ context.Context, check *define.Checker, b, _ *validatingBinding) {
			validateBindingSpec(check.At("spec"), b.Spec.PolicyName, b.Spec.ParamRef, b.Spec.MatchResources)
			validateActions(check.At("spec", "validationActions"), b.Spec.ValidationActions)
		},
		Columns: define.WithNameAndAge(
			define.TextColumn("PolicyName", func(b *validatingBinding) string { return b.Spec.PolicyName }),
			define.TextColumn("ParamRef", func(b *validatingBinding) string { return paramRefCell(b.Spec.ParamRef) }),
		),
	}
}

func validateActions(check *define.Checker, actions []registrationv1.ValidationAction) {
	if len(actions) == 0 {
		check.Required("at least one validation action is required")
	}
	seen := map[registrationv1.ValidationAction]bool{}
	for i, action := range actions {
		define.OneOf(check.Index(i), action, registrationv1.Audit, registrationv1.Deny, registrationv1.Warn)
		define.Unique(check.Index(i), seen, action)
	}
	if seen[registrationv1.Deny] && seen[registrationv1.Warn] {
		check.Invalid(actions, "must not contain both Deny and Warn, which would report each failure twice")
	}
}
