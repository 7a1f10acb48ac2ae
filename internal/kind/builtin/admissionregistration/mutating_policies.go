package admissionregistration

import (
	"context"

	registrationv1 "k8s.io/api/admissionregistration/v1"

	"github.com/coracle/coracle/internal/kind/builtin/define"
	"github.com/coracle/coracle/internal/kind/expression"
)

func mutatingPolicies(env define.Environment) define.Behavior[mutatingPolicy] {
	return define.Behavior[mutatingPolicy]{
		ValidateName:            nameRule(env),
		PlainFinalizers:         true,
		RequiresResourceVersion: true,
		Generation:              true,
		Defaults: func(p *mutatingPolicy) {
			define.OrNew(&p.Spec.FailurePolicy, registrationv1.Fail)
			defaultMatch(p.Spec.MatchConstraints)
		},
		Validate: validateMutatingPolicy,
		Columns: define.WithNameAndAge(
			define.IntColumn("Mutations", func(p *mutatingPolicy) int { return len(p.Spec.Mutations) }),
			define.TextColumn("ParamKind", func(p *mutatingPolicy) string { return paramKindCell(p.Spec.ParamKind) }),
		),
	}
}

func validateMutatingPolicy(_ context.Context, check *define.Checker, p, _ *mutatingPolicy) {
	check, spec := check.At("spec"), &p.Spec
	validateFailurePolicy(check, spec.FailurePolicy)
	validateParamKind(check.At("paramKind"), spec.ParamKind)
	validateMatchConstraints(check.At("matchConstraints"), spec.MatchConstraints)
	validateMutableOperations(check.At("matchConstraints"), spec.MatchConstraints)
	if check.At("reinvocationPolicy").NotEmpty(string(spec.ReinvocationPolicy)) {
		validateReinvocationPolicy(check, spec.ReinvocationPolicy)
	}
	if len(spec.Mutations) == 0 {
		check.At("mutations").Required("mutations must contain at least one item")
	}
	if !checkExpressionCount(check, len(spec.MatchConditions)+len(spec.Variables)+len(spec.Mutations)) {
		return
	}
	expressions := newExpressionChecker(check, spec.ParamKind)
	validateMatchConditions(check.At("matchConditions"), expressions, spec.MatchConditions)
	validateVariables(check.At("variables"), expressions, spec.Variables)
	for i, mutation := range spec.Mutations {
		validateMutation(check.At("mutations").Index(i), expressions, mutation)
	}
}

// validateMutableOperations refuses to match a delete, which has no object to mutate.
func validateMutableOperations(check *define.Checker, match *registrationv1.MatchResources) {
	if match == nil {
		return
	}
	for _, rule := range match.ResourceRules {
		for _, operation := range rule.Operations {
			define.OneOf(check.At("resourceRules", "operations"), operation,
				registrationv1.OperationAll, registrationv1.Connect, registrationv1.Create, registrationv1.Update)
		}
	}
}

func validateMutation(check *define.Checker, expressions *expression.Checker, mutation registrationv1.Mutation) {
	if !check.At("patchType").NotEmpty(string(mutation.PatchType)) {
		return
	}
	define.OneOf(check.At("patchType"), mutation.PatchType,
		registrationv1.PatchTypeApplyConfiguration, registrationv1.PatchTypeJSONPatch)
	apply, patch := check.At("applyConfiguration"), check.At("jsonPatch")
	needed := "must be specified when patchType is " + string(mutation.PatchType)
	unwanted := "must not be specified when patchType is " + string(mutation.PatchType)
	switch mutation.PatchType {
	case registrationv1.PatchTypeApplyConfiguration:
		if mutation.ApplyConfiguration == nil {
			apply.Required(needed)
		} else {
			text := mutation.ApplyConfiguration.Expression
			validateExpression(apply.At("expression"), text, expressions.ApplyConfiguration)
		}
		if mutation.JSONPatch != nil {
			patch.Invalid(mutation.JSONPatch, unwanted)
		}
	case registrationv1.PatchTypeJSONPatch:
		if mutation.JSONPatch == nil {
			patch.Required(needed)
		} else {
			validateExpression(patch.At("expression"), mutation.JSONPatch.Expression, expressions.JSONPatch)
		}
		if mutation.ApplyConfiguration != nil {
			apply.Invalid(mutation.ApplyConfiguration, unwanted)
		}
	}
}

func mutatingBindings(env define.Environment) define.Behavior[mutatingBinding] {
	return define.Behavior[mutatingBinding]{
		ValidateName:            nameRule(env),
		PlainFinalizers:         true,
		RequiresResourceVersion: true,
		Generation:              true,
		Defaults:                func(b *mutatingBinding) { defaultMatch(b.Spec.MatchResources) },
		Validate: func(_ context.Context, check *define.Checker, b, _ *mutatingBinding) {
			validateBindingSpec(check.At("spec"), b.Spec.PolicyName, b.Spec.ParamRef, b.Spec.MatchResources)
			validateMutableOperations(check.At("spec", "matchResources"), b.Spec.MatchResources)
		},
		Columns: define.WithNameAndAge(
			define.TextColumn("PolicyName", func(b *mutatingBinding) string { return b.Spec.PolicyName }),
			define.TextColumn("ParamRef", func(b *mutatingBinding) string { return paramRefCell(b.Spec.ParamRef) }),
		),
	}
}
