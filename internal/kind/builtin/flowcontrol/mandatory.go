package flowcontrol

import (
	flowcontrolv1 "k8s.io/api/flowcontrol/v1"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

// The schemas and levels named exempt and catch-all have fixed specs. The library has those too,
// but in package variables, which every start would pay for.

const fixedSpec = "must be the fixed spec of an object with this name"

func validateMandatorySchema(check *define.Checker, s *flowSchema) {
	var fixed flowcontrolv1.FlowSchemaSpec
	switch s.Name {
	case flowcontrolv1.FlowSchemaNameExempt:
		fixed.MatchingPrecedence = 1
		fixed.Rules = everythingBy(user.SystemPrivilegedGroup)
	case flowcontrolv1.FlowSchemaNameCatchAll:
		fixed.MatchingPrecedence = flowcontrolv1.FlowSchemaMaxMatchingPrecedence
		fixed.DistinguisherMethod = &flowcontrolv1.FlowDistinguisherMethod{
			Type: flowcontrolv1.FlowDistinguisherMethodByUserType,
		}
		fixed.Rules = everythingBy(user.AllUnauthenticated, user.AllAuthenticated)
	default:
		return
	}
	fixed.PriorityLevelConfiguration.Name = s.Name
	if !define.Equal(s.Spec, fixed) {
		check.Invalid(s.Spec, fixedSpec)
	}
}

func everythingBy(groups ...string) []flowcontrolv1.PolicyRulesWithSubjects {
	all := []string{wildcard}
	rule := flowcontrolv1.PolicyRulesWithSubjects{
		ResourceRules: []flowcontrolv1.ResourcePolicyRule{
			{Verbs: all, APIGroups: all, Resources: all, Namespaces: all, ClusterScope: true},
		},
		NonResourceRules: []flowcontrolv1.NonResourcePolicyRule{{Verbs: all, NonResourceURLs: all}},
	}
	for _, name := range groups {
		rule.Subjects = append(rule.Subjects, flowcontrolv1.Subject{
			Kind: flowcontrolv1.SubjectKindGroup, Group: &flowcontrolv1.GroupSubject{Name: name},
		})
	}
	return []flowcontrolv1.PolicyRulesWithSubjects{rule}
}

func validateMandatoryLevel(check *define.Checker, l *level) {
	var fixed flowcontrolv1.PriorityLevelConfigurationSpec
	switch l.Name {
	case flowcontrolv1.PriorityLevelConfigurationNameExempt:
		fixed.Type = flowcontrolv1.PriorityLevelEnablementExempt
		fixed.Exempt = l.Spec.Exempt // its shares may be tuned
	case flowcontrolv1.PriorityLevelConfigurationNameCatchAll:
		fixed.Type = flowcontrolv1.PriorityLevelEnablementLimited
		fixed.Limited = &flowcontrolv1.LimitedPriorityLevelConfiguration{
			NominalConcurrencyShares: new(int32(5)),
			LendablePercent:          new(int32(0)),
			LimitResponse:            flowcontrolv1.LimitResponse{Type: flowcontrolv1.LimitResponseTypeReject},
		}
	default:
		return
	}
	if !define.Equal(l.Spec, fixed) {
		check.Invalid(l.Spec, fixedSpec)
	}
}
