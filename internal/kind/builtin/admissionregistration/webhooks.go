package admissionregistration

import (
	"context"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apiserver/pkg/util/webhook"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

func mutatingConfiguration(env define.Environment) define.Behavior[mutatingHooks] {
	return define.Behavior[mutatingHooks]{
		ValidateName:            nameRule(env),
		PlainFinalizers:         true,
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
				validateReinvocationPolicy(check.At("webhooks").Index(i), *hook.ReinvocationPolicy)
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

func validatingConfiguration(env define.Environment) define.Behavior[validatingHooks] {
	return define.Behavior[validatingHooks]{
		ValidateName:            nameRule(env),
		PlainFinalizers:         true,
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

func validateWebhooks(check *define.Checker, hooks []registrationv1.ValidatingWebhook) {
	conditions := 0
	for _, hook := range hooks {
		conditions += len(hook.MatchConditions)
	}
	if !checkExpressionCount(check.At("webhooks"), conditions) {
		return
	}
	expressions := newExpressionChecker(check, nil)
	names := map[string]bool{}
	for i, hook := range hooks {
		at := check.At("webhooks").Index(i)
		check.Add(validation.IsFullyQualifiedName(at.At("name").Path, hook.Name)...)
		if hook.Name != "" {
			define.Unique(at.At("name"), names, hook.Name)
		}
		for j, rule := range hook.Rules {
			validateRule(at.At("rules").Index(j), rule)
		}
		validateFailurePolicy(at, hook.FailurePolicy)
		validateMatchPolicy(at, hook.MatchPolicy)
		if hook.SideEffects == nil {
			at.At("sideEffects").Required("must specify one of None, NoneOnDryRun")
		} else {
			define.OneOf(at.At("sideEffects"), *hook.SideEffects,
				registrationv1.SideEffectClassNone, registrationv1.SideEffectClassNoneOnDryRun)
		}
		if seconds := *hook.TimeoutSeconds; seconds < 1 || seconds > 30 {
			at.At("timeoutSeconds").Invalid(seconds, "the timeout value must be between 1 and 30 seconds")
		}
		validateReviewVersions(at.At("admissionReviewVersions"), hook.AdmissionReviewVersions)
		at.At("namespaceSelector").LabelSelector(hook.NamespaceSelector)
		at.At("objectSelector").LabelSelector(hook.ObjectSelector)
		validateClientConfig(at.At("clientConfig"), hook.ClientConfig)
		validateMatchConditions(at.At("matchConditions"), expressions, hook.MatchConditions)
	}
}

func validateReviewVersions(check *define.Checker, versions []string) {
	if len(versions) == 0 {
		check.Required("must specify one of v1, v1beta1")
		return
	}
	seen := map[string]bool{}
	for i, version := range versions {
		if seen[version] {
			check.Index(i).Invalid(version, "duplicate version")
		}
		seen[version] = true
		check.Index(i).Invalid(version, validation.IsDNS1035Label(version)...)
	}
	if !seen["v1"] && !seen["v1beta1"] {
		check.Invalid(versions, "must include at least one of v1, v1beta1")
	}
}

func validateClientConfig(check *define.Checker, config registrationv1.WebhookClientConfig) {
	switch service := config.Service; {
	case (config.URL == nil) == (service == nil):
		check.Required("exactly one of url or service is required")
	case config.URL != nil:
		check.Add(webhook.ValidateWebhookURL(check.At("url").Path, *config.URL, true)...)
	default:
		check.Add(webhook.ValidateWebhookService(check.At("service").Path,
			service.Namespace, service.Name, service.Path, *service.Port)...)
	}
}
