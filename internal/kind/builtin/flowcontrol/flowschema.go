package flowcontrol

import (
	"context"
	"slices"
	"strings"

	flowcontrolv1 "k8s.io/api/flowcontrol/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

type flowSchema = flowcontrolv1.FlowSchema

const wildcard = "*"

func describeSchema(define.Environment) define.Behavior[flowSchema] {
	return define.Behavior[flowSchema]{
		Generation:    true,
		Defaults:      func(s *flowSchema) { define.OrDefault(&s.Spec.MatchingPrecedence, 1000) },
		Validate:      validateSchema,
		PrepareStatus: func(s, old *flowSchema) { define.KeepMetadata(&s.ObjectMeta, &old.ObjectMeta) },
		StatusIgnores: []string{"metadata"},
		ValidateStatus: func(_ context.Context, check *define.Checker, s, _ *flowSchema) {
			validateConditionTypes(check, s.Status.Conditions, func(c flowcontrolv1.FlowSchemaCondition) string {
				return string(c.Type)
			})
		},
		Columns: append(define.WithNameAndAge(
			define.TextColumn("PriorityLevel", func(s *flowSchema) string {
				return s.Spec.PriorityLevelConfiguration.Name
			}),
			define.IntColumn("MatchingPrecedence", func(s *flowSchema) int32 { return s.Spec.MatchingPrecedence }).
				WithType("string"),
			define.TextColumn("DistinguisherMethod", func(s *flowSchema) string {
				if s.Spec.DistinguisherMethod == nil {
					return define.None
				}
				return string(s.Spec.DistinguisherMethod.Type)
			}),
		), define.TextColumn("MissingPL", danglingCell)),
	}
}

func danglingCell(s *flowSchema) string {
	for _, condition := range s.Status.Conditions {
		if condition.Type == flowcontrolv1.FlowSchemaConditionDangling {
			return string(condition.Status)
		}
	}
	return "?"
}

func validateSchema(_ context.Context, check *define.Checker, s, _ *flowSchema) {
	check, spec := check.At("spec"), &s.Spec
	precedence := check.At("matchingPrecedence")
	precedence.Invalid(spec.MatchingPrecedence,
		validation.IsInRange(int(spec.MatchingPrecedence), 1, int(flowcontrolv1.FlowSchemaMaxMatchingPrecedence))...)
	if spec.MatchingPrecedence == 1 && s.Name != flowcontrolv1.FlowSchemaNameExempt {
		precedence.Invalid(spec.MatchingPrecedence, "may be 1 only in the schema named 'exempt'")
	}
	if method := spec.DistinguisherMethod; method != nil {
		define.OneOf(check.At("distinguisherMethod", "type"), method.Type,
			flowcontrolv1.FlowDistinguisherMethodByNamespaceType, flowcontrolv1.FlowDistinguisherMethodByUserType)
	}
	if at := check.At("priorityLevelConfiguration", "name"); at.NotEmpty(spec.PriorityLevelConfiguration.Name) {
		at.DNSSubdomain(spec.PriorityLevelConfiguration.Name)
	}
	for i, rule := range spec.Rules {
		validateRule(check.At("rules").Index(i), rule)
	}
	validateMandatorySchema(check, s)
}

func validateRule(check *define.Checker, rule flowcontrolv1.PolicyRulesWithSubjects) {
	if len(rule.Subjects) == 0 {
		check.At("subjects").Required("at least one subject is required")
	}
	for i, subject := range rule.Subjects {
		validateSubject(check.At("subjects").Index(i), subject)
	}
	if len(rule.ResourceRules) == 0 && len(rule.NonResourceRules) == 0 {
		check.Required("needs `resourceRules` or `nonResourceRules`")
	}
	for i, each := range rule.ResourceRules {
		validateResourceRule(check.At("resourceRules").Index(i), each)
	}
	for i, each := range rule.NonResourceRules {
		validateNonResourceRule(check.At("nonResourceRules").Index(i), each)
	}
}

func validateSubject(check *define.Checker, subject flowcontrolv1.Subject) {
	own, known := map[flowcontrolv1.SubjectKind]string{
		flowcontrolv1.SubjectKindGroup:          "group",
		flowcontrolv1.SubjectKindServiceAccount: "serviceAccount",
		flowcontrolv1.SubjectKindUser:           "user",
	}[subject.Kind]
	if !known {
		define.OneOf(check.At("kind"), subject.Kind,
			flowcontrolv1.SubjectKindGroup, flowcontrolv1.SubjectKindServiceAccount, flowcontrolv1.SubjectKindUser)
		return
	}
	members := define.SetMembers(subject)
	for _, name := range members {
		if name != own {
			check.At(name).Forbidden("may not be set when `kind` is '" + string(subject.Kind) + "'")
		}
	}
	switch at := check.At(own); {
	case !slices.Contains(members, own):
		at.Required("the kind '" + string(subject.Kind) + "' needs it")
	case subject.Kind == flowcontrolv1.SubjectKindUser:
		at.At("name").NotEmpty(subject.User.Name)
	case subject.Kind == flowcontrolv1.SubjectKindGroup:
		at.At("name").NotEmpty(subject.Group.Name)
	default:
		if name := subject.ServiceAccount.Name; at.At("name").NotEmpty(name) && name != wildcard {
			at.At("name").DNSSubdomain(name)
		}
		at.At("namespace").DNSLabel(subject.ServiceAccount.Namespace)
	}
}

func validateResourceRule(check *define.Checker, rule flowcontrolv1.ResourcePolicyRule) {
	validateVerbs(check.At("verbs"), rule.Verbs)
	requireValuesOrWildcard(check.At("apiGroups"), rule.APIGroups)
	requireValuesOrWildcard(check.At("resources"), rule.Resources)
	if len(rule.Namespaces) == 0 && rule.ClusterScope {
		return
	}
	if requireValuesOrWildcard(check.At("namespaces"), rule.Namespaces) {
		for i, name := range rule.Namespaces {
			check.At("namespaces").Index(i).Invalid(name, validation.IsDNS1123Label(name)...)
		}
	}
}

func validateNonResourceRule(check *define.Checker, rule flowcontrolv1.NonResourcePolicyRule) {
	validateVerbs(check.At("verbs"), rule.Verbs)
	if !requireValuesOrWildcard(check.At("nonResourceURLs"), rule.NonResourceURLs) {
		return
	}
	for i, path := range rule.NonResourceURLs {
		switch at := check.At("nonResourceURLs").Index(i); {
		case !strings.HasPrefix(path, "/"):
			at.Invalid(path, "must start with a slash")
		case strings.Contains(path, " "), strings.Contains(path, "//"):
			at.Invalid(path, "must not contain a space or a double slash")
		case strings.Contains(strings.TrimSuffix(path, "/*"), wildcard):
			at.Invalid(path, "may have a wildcard only as its whole last segment")
		}
	}
}

// requireValuesOrWildcard refuses an empty list, and a wildcard beside other values.
// It reports whether the list has no wildcard.
func requireValuesOrWildcard(check *define.Checker, values []string) bool {
	if len(values) == 0 {
		check.Required("at least one value is required")
	}
	hasWildcard := slices.Contains(values, wildcard)
	if hasWildcard && len(values) > 1 {
		check.Invalid(values, "may have no other value beside '*'")
	}
	return !hasWildcard
}

func validateVerbs(check *define.Checker, verbs []string) {
	known := []string{"create", "delete", "deletecollection", "get", "list", "patch", "proxy", "update", "watch"}
	isUnknown := func(verb string) bool { return !slices.Contains(known, verb) }
	if requireValuesOrWildcard(check, verbs) && slices.ContainsFunc(verbs, isUnknown) {
		check.Add(field.NotSupported(check.Path, verbs, known))
	}
}
