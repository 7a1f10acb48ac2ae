package admissionregistration

import (
	"context"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/coracle/coracle/internal/kind/builtin/define"
	"github.com/coracle/coracle/internal/kind/expression"
)

func defaultMatch(match *registrationv1.MatchResources) {
	if match == nil {
		return
	}
	defaultMatching(&match.MatchPolicy, &match.NamespaceSelector, &match.ObjectSelector)
	for _, rules := range [][]registrationv1.NamedRuleWithOperations{match.ResourceRules, match.ExcludeResourceRules} {
		for i := range rules {
			define.OrNew(&rules[i].Scope, registrationv1.AllScopes)
		}
	}
}

func validateMatch(check *define.Checker, match *registrationv1.MatchResources) {
	check.At("namespaceSelector").LabelSelector(match.NamespaceSelector)
	check.At("objectSelector").LabelSelector(match.ObjectSelector)
	for i, rule := range match.ResourceRules {
		validateAdmissionRule(check.At("resourceRules").Index(i), rule.RuleWithOperations)
	}
}

func admissionPolicy(define.Environment) define.Behavior[policy] {
	return define.Behavior[policy]{
		RequiresResourceVersion: true,
		Generation:              true,
		Validate:                validatePolicy,
		Defaults: func(p *policy) {
			define.OrNew(&p.Spec.FailurePolicy, registrationv1.Fail)
			defaultMatch(p.Spec.MatchConstraints)
		},
		Columns: define.WithNameAndAge(
			define.IntColumn("Validations", func(p *policy) int { return len(p.Spec.Validations) }),
			define.TextColumn("ParamKind", func(p *policy) string {
				if p.Spec.ParamKind == nil {
					return define.Unset
				}
				return p.Spec.ParamKind.APIVersion + "/" + p.Spec.ParamKind.Kind
			}),
		),
	}
}

func validatePolicy(_ context.Context, check *define.Checker, p, _ *policy) {
	check, spec := check.At("spec"), &p.Spec
	define.OneOf(check.At("failurePolicy"), *spec.FailurePolicy, registrationv1.Fail, registrationv1.Ignore)
	if spec.MatchConstraints == nil {
		check.At("matchConstraints").Required("")
	} else {
		validateMatch(check.At("matchConstraints"), spec.MatchConstraints)
		if len(spec.MatchConstraints.ResourceRules) == 0 {
			check.At("matchConstraints", "resourceRules").Required("")
		}
	}
	if len(spec.Validations)+len(spec.AuditAnnotations) == 0 {
		const problem = "validations or auditAnnotations must contain at least one item"
		check.At("validations").Required(problem)
		check.At("auditAnnotations").Required(problem)
	}
	if !checkExpressionCount(check, len(spec.MatchConditions)+len(spec.Variables)+len(spec.Validations)) {
		return
	}
	compiler := expression.NewCompiler(spec.ParamKind != nil)
	validateConditions(check, compiler, spec.MatchConditions)
	for i, variable := range spec.Variables {
		validateExpression(
			check.At("variables").Index(i).At("expression"),
			variable.Expression,
			func(text string) error { return compiler.Define(variable.Name, text) },
		)
	}
	for i, rule := range spec.Validations {
		at := check.At("validations").Index(i)
		validateExpression(at.At("expression"), rule.Expression, compiler.CheckCondition)
		if rule.MessageExpression != "" {
			validateExpression(at.At("messageExpression"), rule.MessageExpression, compiler.CheckMessage)
		}
		if rule.Reason != nil {
			define.OneOf(at.At("reason"), *rule.Reason, metav1.StatusReasonForbidden, metav1.StatusReasonInvalid,
				metav1.StatusReasonRequestEntityTooLarge, metav1.StatusReasonUnauthorized)
		}
	}
}

func admissionPolicyBinding(define.Environment) define.Behavior[policyBinding] {
	return define.Behavior[policyBinding]{
		RequiresResourceVersion: true,
		Generation:              true,
		Defaults:                func(b *policyBinding) { defaultMatch(b.Spec.MatchResources) },
		Columns: define.WithNameAndAge(
			define.TextColumn("PolicyName", func(b *policyBinding) string { return b.Spec.PolicyName }),
		),
		Validate: func(_ context.Context, check *define.Checker, b, _ *policyBinding) {
			check, spec := check.At("spec"), &b.Spec
			check.At("policyName").NotEmpty(spec.PolicyName)
			if len(spec.ValidationActions) == 0 {
				check.At("validationActions").Required("at least one validation action is required")
			}
			for i, action := range spec.ValidationActions {
				define.OneOf(check.At("validationActions").Index(i),
					action, registrationv1.Audit, registrationv1.Deny, registrationv1.Warn)
			}
			if spec.MatchResources != nil {
				validateMatch(check.At("matchResources"), spec.MatchResources)
			}
			if reference := spec.ParamRef; reference != nil {
				if (reference.Name == "") == (reference.Selector == nil) {
					check.At("paramRef").Required("exactly one of name or selector must be specified")
				}
				check.At("paramRef", "selector").LabelSelector(reference.Selector)
				if reference.ParameterNotFoundAction == nil {
					check.At("paramRef", "parameterNotFoundAction").Required("")
				}
			}
		},
	}
}
