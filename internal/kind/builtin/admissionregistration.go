package builtin

import (
	"context"
	"fmt"
	"slices"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apiserver/pkg/util/webhook"

	"github.com/coracle/coracle/internal/kind/expression"
)

type (
	mutatingHooks   = registrationv1.MutatingWebhookConfiguration
	validatingHooks = registrationv1.ValidatingWebhookConfiguration
	policy          = registrationv1.ValidatingAdmissionPolicy
	policyBinding   = registrationv1.ValidatingAdmissionPolicyBinding
)

func admissionKinds() []row {
	named := func(resource string, status bool) names {
		return names{version: registrationv1.SchemeGroupVersion, resource: resource, categories: inExtensions(), status: status}
	}
	return []row{
		define(named("mutatingwebhookconfigurations", false), mutatingConfiguration), define(named("validatingwebhookconfigurations", false), validatingConfiguration),
		define(named("validatingadmissionpolicies", true), admissionPolicy), define(named("validatingadmissionpolicybindings", false), admissionPolicyBinding),
	}
}

func mutatingConfiguration(Environment) behavior[mutatingHooks] {
	return behavior[mutatingHooks]{
		needsVersion: true, generation: true, specOf: func(c *mutatingHooks) any { return c.Webhooks },
		columns: aged(count("Webhooks", func(c *mutatingHooks) int { return len(c.Webhooks) })),
		defaults: func(c *mutatingHooks) {
			for i := range c.Webhooks {
				hook := &c.Webhooks[i]
				orNew(&hook.ReinvocationPolicy, registrationv1.NeverReinvocationPolicy)
				defaultCall(&hook.ClientConfig, &hook.FailurePolicy, &hook.TimeoutSeconds, hook.Rules)
				defaultMatching(&hook.MatchPolicy, &hook.NamespaceSelector, &hook.ObjectSelector)
			}
		},
		validate: func(_ context.Context, check *checker, c, _ *mutatingHooks) {
			var hooks []registrationv1.ValidatingWebhook
			for i, hook := range c.Webhooks {
				hooks = append(hooks, CommonWebhookFields(hook))
				oneOf(check.at("webhooks").index(i).at("reinvocationPolicy"), *hook.ReinvocationPolicy,
					registrationv1.IfNeededReinvocationPolicy, registrationv1.NeverReinvocationPolicy)
			}
			validateWebhooks(check, hooks)
		},
	}
}

// CommonWebhookFields returns all of a mutating webhook but its reinvocation policy.
func CommonWebhookFields(hook registrationv1.MutatingWebhook) registrationv1.ValidatingWebhook {
	return registrationv1.ValidatingWebhook{
		Name: hook.Name, ClientConfig: hook.ClientConfig, Rules: hook.Rules, FailurePolicy: hook.FailurePolicy, MatchPolicy: hook.MatchPolicy,
		NamespaceSelector: hook.NamespaceSelector, ObjectSelector: hook.ObjectSelector, SideEffects: hook.SideEffects,
		TimeoutSeconds: hook.TimeoutSeconds, AdmissionReviewVersions: hook.AdmissionReviewVersions, MatchConditions: hook.MatchConditions,
	}
}

func validatingConfiguration(Environment) behavior[validatingHooks] {
	return behavior[validatingHooks]{
		needsVersion: true, generation: true, specOf: func(c *validatingHooks) any { return c.Webhooks },
		columns:  aged(count("Webhooks", func(c *validatingHooks) int { return len(c.Webhooks) })),
		validate: func(_ context.Context, check *checker, c, _ *validatingHooks) { validateWebhooks(check, c.Webhooks) },
		defaults: func(c *validatingHooks) {
			for i := range c.Webhooks {
				hook := &c.Webhooks[i]
				defaultCall(&hook.ClientConfig, &hook.FailurePolicy, &hook.TimeoutSeconds, hook.Rules)
				defaultMatching(&hook.MatchPolicy, &hook.NamespaceSelector, &hook.ObjectSelector)
			}
		},
	}
}

func defaultCall(client *registrationv1.WebhookClientConfig, failure **registrationv1.FailurePolicyType, timeout **int32, rules []registrationv1.RuleWithOperations) {
	orNew(failure, registrationv1.Fail)
	if orNew(timeout, 10); client.Service != nil {
		orNew(&client.Service.Port, 443)
	}
	for i := range rules {
		orNew(&rules[i].Scope, registrationv1.AllScopes)
	}
}

func defaultMatching(match **registrationv1.MatchPolicyType, namespaces, objects **metav1.LabelSelector) {
	orNew(match, registrationv1.Equivalent)
	orNew(namespaces, metav1.LabelSelector{})
	orNew(objects, metav1.LabelSelector{})
}

func validateWebhooks(check *checker, hooks []registrationv1.ValidatingWebhook) {
	conditions := 0
	for _, hook := range hooks {
		conditions += len(hook.MatchConditions)
	}
	if !check.at("webhooks").fewExpressions(conditions) {
		return
	}
	names := map[string]bool{}
	for i, hook := range hooks {
		at := check.at("webhooks").index(i)
		check.add(validation.IsFullyQualifiedName(at.at("name").path, hook.Name)...)
		unique(at.at("name"), names, hook.Name)
		for j, rule := range hook.Rules {
			validateAdmissionRule(at.at("rules").index(j), rule)
		}
		oneOf(at.at("failurePolicy"), *hook.FailurePolicy, registrationv1.Fail, registrationv1.Ignore)
		oneOf(at.at("matchPolicy"), *hook.MatchPolicy, registrationv1.Equivalent, registrationv1.Exact)
		if hook.SideEffects == nil {
			at.at("sideEffects").required("must specify one of None, NoneOnDryRun")
		} else {
			oneOf(at.at("sideEffects"), *hook.SideEffects, registrationv1.SideEffectClassNone, registrationv1.SideEffectClassNoneOnDryRun)
		}
		if seconds := *hook.TimeoutSeconds; seconds < 1 || seconds > 30 {
			at.at("timeoutSeconds").invalid(seconds, "the timeout value must be between 1 and 30 seconds")
		}
		if versions := hook.AdmissionReviewVersions; len(versions) == 0 {
			at.at("admissionReviewVersions").required("must specify one of v1, v1beta1")
		} else if !slices.Contains(versions, "v1") && !slices.Contains(versions, "v1beta1") {
			at.at("admissionReviewVersions").invalid(versions, "must include at least one of v1, v1beta1")
		}
		at.at("namespaceSelector").selector(hook.NamespaceSelector)
		at.at("objectSelector").selector(hook.ObjectSelector)
		switch client, config := at.at("clientConfig"), hook.ClientConfig; {
		case (config.URL == nil) == (config.Service == nil):
			client.required("exactly one of url or service is required")
		case config.URL != nil:
			check.add(webhook.ValidateWebhookURL(client.at("url").path, *config.URL, true)...)
		default:
			service := config.Service
			check.add(webhook.ValidateWebhookService(client.at("service").path, service.Namespace, service.Name, service.Path, *service.Port)...)
		}
		if len(hook.MatchConditions) > 0 {
			validateConditions(at, expression.NewCompiler(false), hook.MatchConditions)
		}
	}
}

func validateAdmissionRule(check *checker, rule registrationv1.RuleWithOperations) {
	for name, size := range map[string]int{
		"operations": len(rule.Operations), "apiGroups": len(rule.APIGroups), "apiVersions": len(rule.APIVersions), "resources": len(rule.Resources),
	} {
		if size == 0 {
			check.at(name).required("")
		}
	}
	for i, operation := range rule.Operations {
		oneOf(check.at("operations").index(i), operation,
			registrationv1.OperationAll, registrationv1.Connect, registrationv1.Create, registrationv1.Delete, registrationv1.Update)
	}
	oneOf(check.at("scope"), *rule.Scope, registrationv1.AllScopes, registrationv1.ClusterScope, registrationv1.NamespacedScope)
}

// fewExpressions refuses more expressions than are worth compiling, and reports whether there are few enough.
func (c *checker) fewExpressions(count int) bool {
	if count > expression.MaxCount {
		c.forbidden(fmt.Sprintf("there are %d expressions; limit is %d", count, expression.MaxCount))
	}
	return count <= expression.MaxCount
}

// compiles requires an expression, and reports what is wrong with it.
func (c *checker) compiles(text string, compile func(string) error) {
	if !c.present(text) {
		return
	}
	if err := compile(text); err != nil {
		c.invalid(text, err.Error())
	}
}

func validateConditions(check *checker, compiler *expression.Compiler, conditions []registrationv1.MatchCondition) {
	names := map[string]bool{}
	for i, condition := range conditions {
		at := check.at("matchConditions").index(i)
		at.at("name").present(condition.Name)
		unique(at.at("name"), names, condition.Name)
		at.at("expression").compiles(condition.Expression, compiler.CheckCondition)
	}
}

func defaultMatch(match *registrationv1.MatchResources) {
	if match == nil {
		return
	}
	defaultMatching(&match.MatchPolicy, &match.NamespaceSelector, &match.ObjectSelector)
	for _, rules := range [][]registrationv1.NamedRuleWithOperations{match.ResourceRules, match.ExcludeResourceRules} {
		for i := range rules {
			orNew(&rules[i].Scope, registrationv1.AllScopes)
		}
	}
}

func validateMatch(check *checker, match *registrationv1.MatchResources) {
	check.at("namespaceSelector").selector(match.NamespaceSelector)
	check.at("objectSelector").selector(match.ObjectSelector)
	for i, rule := range match.ResourceRules {
		validateAdmissionRule(check.at("resourceRules").index(i), rule.RuleWithOperations)
	}
}

func admissionPolicy(Environment) behavior[policy] {
	return behavior[policy]{
		needsVersion: true, generation: true, validate: validatePolicy,
		defaults: func(p *policy) {
			orNew(&p.Spec.FailurePolicy, registrationv1.Fail)
			defaultMatch(p.Spec.MatchConstraints)
		},
		columns: aged(count("Validations", func(p *policy) int { return len(p.Spec.Validations) }), text("ParamKind", func(p *policy) string {
			if p.Spec.ParamKind == nil {
				return unset
			}
			return p.Spec.ParamKind.APIVersion + "/" + p.Spec.ParamKind.Kind
		})),
	}
}

func validatePolicy(_ context.Context, check *checker, p, _ *policy) {
	check, spec := check.at("spec"), &p.Spec
	oneOf(check.at("failurePolicy"), *spec.FailurePolicy, registrationv1.Fail, registrationv1.Ignore)
	if spec.MatchConstraints == nil {
		check.at("matchConstraints").required("")
	} else if validateMatch(check.at("matchConstraints"), spec.MatchConstraints); len(spec.MatchConstraints.ResourceRules) == 0 {
		check.at("matchConstraints", "resourceRules").required("")
	}
	if len(spec.Validations)+len(spec.AuditAnnotations) == 0 {
		const problem = "validations or auditAnnotations must contain at least one item"
		check.at("validations").required(problem)
		check.at("auditAnnotations").required(problem)
	}
	if !check.fewExpressions(len(spec.MatchConditions) + len(spec.Variables) + len(spec.Validations)) {
		return
	}
	compiler := expression.NewCompiler(spec.ParamKind != nil)
	validateConditions(check, compiler, spec.MatchConditions)
	for i, variable := range spec.Variables {
		check.at("variables").index(i).at("expression").compiles(variable.Expression, func(text string) error { return compiler.Define(variable.Name, text) })
	}
	for i, rule := range spec.Validations {
		at := check.at("validations").index(i)
		if at.at("expression").compiles(rule.Expression, compiler.CheckCondition); rule.MessageExpression != "" {
			at.at("messageExpression").compiles(rule.MessageExpression, compiler.CheckMessage)
		}
		if rule.Reason != nil {
			oneOf(at.at("reason"), *rule.Reason, metav1.StatusReasonForbidden, metav1.StatusReasonInvalid, metav1.StatusReasonRequestEntityTooLarge, metav1.StatusReasonUnauthorized)
		}
	}
}

func admissionPolicyBinding(Environment) behavior[policyBinding] {
	return behavior[policyBinding]{
		needsVersion: true, generation: true, defaults: func(b *policyBinding) { defaultMatch(b.Spec.MatchResources) },
		columns: aged(text("PolicyName", func(b *policyBinding) string { return b.Spec.PolicyName })),
		validate: func(_ context.Context, check *checker, b, _ *policyBinding) {
			check, spec := check.at("spec"), &b.Spec
			if check.at("policyName").present(spec.PolicyName); len(spec.ValidationActions) == 0 {
				check.at("validationActions").required("at least one validation action is required")
			}
			for i, action := range spec.ValidationActions {
				oneOf(check.at("validationActions").index(i), action, registrationv1.Audit, registrationv1.Deny, registrationv1.Warn)
			}
			if spec.MatchResources != nil {
				validateMatch(check.at("matchResources"), spec.MatchResources)
			}
			if reference := spec.ParamRef; reference != nil {
				if (reference.Name == "") == (reference.Selector == nil) {
					check.at("paramRef").required("exactly one of name or selector must be specified")
				}
				check.at("paramRef", "selector").selector(reference.Selector)
				if reference.ParameterNotFoundAction == nil {
					check.at("paramRef", "parameterNotFoundAction").required("")
				}
			}
		},
	}
}
