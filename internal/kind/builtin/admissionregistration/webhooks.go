package admissionregistration

import (
	"context"
	"slices"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apiserver/pkg/util/webhook"

	"github.com/coracle/coracle/internal/kind/builtin/define"
	"github.com/coracle/coracle/internal/kind/expression"
)

func mutatingConfiguration(define.Environment) define.Behavior[mutatingHooks] {
	return define.Behavior[mutatingHooks]{
		RequiresResourceVersion: true,
		Generation:              true,
		SpecOf:                  func(c *mutatingHooks) any { return c.Webhooks },
		Columns: define.WithNameAndAge(
			define.IntColumn("Webhooks", func(c *mutatingHooks) int { return len(c.Webhooks) }),
		),
		Defaults: func(c *mutatingHooks) {
			for i := range c.Webhooks {
				hook := &c.Webhooks[i]
				define.OrNew(&hook.ReinvocationPolicy, registrationv1.NeverReinvocationPolicy)
				defaultCall(&hook.ClientConfig, &hook.FailurePolicy, &hook.TimeoutSeconds, hook.Rules)
				defaultMatching(&hook.MatchPolicy, &hook.NamespaceSelector, &hook.ObjectSelector)
			}
		},
		Validate: func(_ context.Context, check *define.Checker, c, _ *mutatingHooks) {
			var hooks []registrationv1.ValidatingWebhook
			for i, hook := range c.Webhooks {
				hooks = append(hooks, commonWebhookFields(hook))
				define.OneOf(check.At("webhooks").Index(i).At("reinvocationPolicy"), *hook.ReinvocationPolicy,
					registrationv1.IfNeededReinvocationPolicy, registrationv1.NeverReinvocationPolicy)
			}
			validateWebhooks(check, hooks)
		},
	}
}

// commonWebhookFields returns all of a mutating webhook but its reinvocation policy.
func commonWebhookFields(hook registrationv1.MutatingWebhook) registrationv1.ValidatingWebhook {
	return registrationv1.ValidatingWebhook{
		Name:                    hook.Name,
		ClientConfig:            hook.ClientConfig,
		Rules:                   hook.Rules,
		FailurePolicy:           hook.FailurePolicy,
		MatchPolicy:             hook.MatchPolicy,
		NamespaceSelector:       hook.NamespaceSelector,
		ObjectSelector:          hook.ObjectSelector,
		SideEffects:             hook.SideEffects,
		TimeoutSeconds:          hook.TimeoutSeconds,
		AdmissionReviewVersions: hook.AdmissionReviewVersions,
		MatchConditions:         hook.MatchConditions,
	}
}

func validatingConfiguration(define.Environment) define.Behavior[validatingHooks] {
	return define.Behavior[validatingHooks]{
		RequiresResourceVersion: true,
		Generation:              true,
		SpecOf:                  func(c *validatingHooks) any { return c.Webhooks },
		Columns: define.WithNameAndAge(
			define.IntColumn("Webhooks", func(c *validatingHooks) int { return len(c.Webhooks) }),
		),
		Validate: func(_ context.Context, check *define.Checker, c, _ *validatingHooks) {
			validateWebhooks(check, c.Webhooks)
		},
		Defaults: func(c *validatingHooks) {
			for i := range c.Webhooks {
				hook := &c.Webhooks[i]
				defaultCall(&hook.ClientConfig, &hook.FailurePolicy, &hook.TimeoutSeconds, hook.Rules)
				defaultMatching(&hook.MatchPolicy, &hook.NamespaceSelector, &hook.ObjectSelector)
			}
		},
	}
}

func defaultCall(
	client *registrationv1.WebhookClientConfig, failure **registrationv1.FailurePolicyType,
	timeout **int32, rules []registrationv1.RuleWithOperations,
) {
	define.OrNew(failure, registrationv1.Fail)
	define.OrNew(timeout, 10)
	if client.Service != nil {
		define.OrNew(&client.Service.Port, 443)
	}
	for i := range rules {
		define.OrNew(&rules[i].Scope, registrationv1.AllScopes)
	}
}

func defaultMatching(match **registrationv1.MatchPolicyType, namespaces, objects **metav1.LabelSelector) {
	define.OrNew(match, registrationv1.Equivalent)
	define.OrNew(namespaces, metav1.LabelSelector{})
	define.OrNew(objects, metav1.LabelSelector{})
}

func validateWebhooks(check *define.Checker, hooks []registrationv1.ValidatingWebhook) {
	conditions := 0
	for _, hook := range hooks {
		conditions += len(hook.MatchConditions)
	}
	if !checkExpressionCount(check.At("webhooks"), conditions) {
		return
	}
	names := map[string]bool{}
	for i, hook := range hooks {
		at := check.At("webhooks").Index(i)
		check.Add(validation.IsFullyQualifiedName(at.At("name").Path, hook.Name)...)
		define.Unique(at.At("name"), names, hook.Name)
		for j, rule := range hook.Rules {
			validateAdmissionRule(at.At("rules").Index(j), rule)
		}
		define.OneOf(at.At("failurePolicy"), *hook.FailurePolicy, registrationv1.Fail, registrationv1.Ignore)
		define.OneOf(at.At("matchPolicy"), *hook.MatchPolicy, registrationv1.Equivalent, registrationv1.Exact)
		if hook.SideEffects == nil {
			at.At("sideEffects").Required("must specify one of None, NoneOnDryRun")
		} else {
			define.OneOf(at.At("sideEffects"), *hook.SideEffects,
				registrationv1.SideEffectClassNone, registrationv1.SideEffectClassNoneOnDryRun)
		}
		if seconds := *hook.TimeoutSeconds; seconds < 1 || seconds > 30 {
			at.At("timeoutSeconds").Invalid(seconds, "the timeout value must be between 1 and 30 seconds")
		}
		if versions := hook.AdmissionReviewVersions; len(versions) == 0 {
			at.At("admissionReviewVersions").Required("must specify one of v1, v1beta1")
		} else if !slices.Contains(versions, "v1") && !slices.Contains(versions, "v1beta1") {
			at.At("admissionReviewVersions").Invalid(versions, "must include at least one of v1, v1beta1")
		}
		at.At("namespaceSelector").LabelSelector(hook.NamespaceSelector)
		at.At("objectSelector").LabelSelector(hook.ObjectSelector)
		switch client, config := at.At("clientConfig"), hook.ClientConfig; {
		case (config.URL == nil) == (config.Service == nil):
			client.Required("exactly one of url or service is required")
		case config.URL != nil:
			check.Add(webhook.ValidateWebhookURL(client.At("url").Path, *config.URL, true)...)
		default:
			service := config.Service
			check.Add(webhook.ValidateWebhookService(client.At("service").Path,
				service.Namespace, service.Name, service.Path, *service.Port)...)
		}
		if len(hook.MatchConditions) > 0 {
			validateConditions(at, expression.NewCompiler(false), hook.MatchConditions)
		}
	}
}

func validateAdmissionRule(check *define.Checker, rule registrationv1.RuleWithOperations) {
	for name, size := range map[string]int{
		"operations":  len(rule.Operations),
		"apiGroups":   len(rule.APIGroups),
		"apiVersions": len(rule.APIVersions),
		"resources":   len(rule.Resources),
	} {
		if size == 0 {
			check.At(name).Required("")
		}
	}
	for i, operation := range rule.Operations {
		define.OneOf(check.At("operations").Index(i), operation,
			registrationv1.OperationAll, registrationv1.Connect,
			registrationv1.Create, registrationv1.Delete, registrationv1.Update)
	}
	define.OneOf(check.At("scope"), *rule.Scope,
		registrationv1.AllScopes, registrationv1.ClusterScope, registrationv1.NamespacedScope)
}
