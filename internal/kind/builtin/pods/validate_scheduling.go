package pods

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

// The fields of an affinity.
const (
	requiredTerms  = "requiredDuringSchedulingIgnoredDuringExecution"
	preferredTerms = "preferredDuringSchedulingIgnoredDuringExecution"
)

// ValidateTaintEffect checks the effect of a taint.
func ValidateTaintEffect(check *define.Checker, effect corev1.TaintEffect) {
	define.OneOf(check, effect, corev1.TaintEffectNoSchedule,
		corev1.TaintEffectPreferNoSchedule, corev1.TaintEffectNoExecute)
}

func validateScheduling(check *define.Checker, spec *corev1.PodSpec) {
	check.At("nodeName").DNSSubdomain(spec.NodeName)
	check.At("nodeSelector").Labels(spec.NodeSelector)
	check.At("tolerations").Tolerations(spec.Tolerations)
	check.At("priorityClassName").DNSSubdomain(spec.PriorityClassName)
	if policy := spec.PreemptionPolicy; policy != nil && check.At("preemptionPolicy").NotEmpty(string(*policy)) {
		define.OneOf(check.At("preemptionPolicy"), *policy, corev1.PreemptLowerPriority, corev1.PreemptNever)
	}
	gates := map[string]bool{}
	for i, gate := range spec.SchedulingGates {
		at := check.At("schedulingGates").Index(i)
		at.QualifiedName(gate.Name)
		define.Unique(at, gates, gate.Name)
	}
	if affinity := spec.Affinity; affinity != nil {
		validateNodeAffinity(check.At("affinity", "nodeAffinity"), affinity.NodeAffinity)
		validatePodAffinity(check.At("affinity", "podAffinity"), affinity.PodAffinity)
		validatePodAffinity(check.At("affinity", "podAntiAffinity"), (*corev1.PodAffinity)(affinity.PodAntiAffinity))
	}
	if len(spec.TopologySpreadConstraints) > 0 {
		validateSpread(check.At("topologySpreadConstraints"), spec.TopologySpreadConstraints)
	}
	switch group := spec.SchedulingGroup; {
	case group == nil:
	case group.PodGroupName == nil:
		check.At("schedulingGroup").Invalid("", "must specify one of: `podGroupName`")
	default:
		check.At("schedulingGroup", "podGroupName").NameIfSet(group.PodGroupName)
	}
	for i, responder := range spec.EvictionResponders {
		validateResponder(check.At("evictionResponders").Index(i), responder)
	}
}

// validateResponder keeps a Pod's eviction responders out of what is reserved for those of Kubernetes.
// Their other rules are declared in k8s.io/api.
func validateResponder(check *define.Checker, responder corev1.EvictionResponder) {
	const lowestPriority = 1000
	domain, _, _ := strings.Cut(responder.Name, "/")
	if strings.HasSuffix("."+domain, ".k8s.io") || strings.HasSuffix("."+domain, ".kubernetes.io") {
		check.At("name").Invalid(responder.Name, "the domains k8s.io and kubernetes.io are reserved")
	} else if priority := responder.Priority; priority != nil && *priority >= 0 && *priority < lowestPriority {
		check.At("priority").Invalid(*priority, "priorities below 1000 are reserved")
	}
}

func validateNodeAffinity(check *define.Checker, affinity *corev1.NodeAffinity) {
	if affinity == nil {
		return
	}
	check.At(requiredTerms).NodeSelector(affinity.RequiredDuringSchedulingIgnoredDuringExecution)
	for i, preferred := range affinity.PreferredDuringSchedulingIgnoredDuringExecution {
		at := check.At(preferredTerms).Index(i)
		validateWeight(at, preferred.Weight)
		at.At("preference").NodeSelectorTerm(preferred.Preference)
	}
}

func validateWeight(term *define.Checker, weight int32) {
	if weight < 1 || weight > 100 {
		term.At("weight").Invalid(weight, "must be in the range 1-100")
	}
}

func validatePodAffinity(check *define.Checker, affinity *corev1.PodAffinity) {
	if affinity == nil {
		return
	}
	for i, term := range affinity.RequiredDuringSchedulingIgnoredDuringExecution {
		validateAffinityTerm(check.At(requiredTerms).Index(i), term)
	}
	for i, preferred := range affinity.PreferredDuringSchedulingIgnoredDuringExecution {
		at := check.At(preferredTerms).Index(i)
		validateWeight(at, preferred.Weight)
		validateAffinityTerm(at.At("podAffinityTerm"), preferred.PodAffinityTerm)
	}
}

func validateAffinityTerm(check *define.Checker, term corev1.PodAffinityTerm) {
	check.At("labelSelector").LabelSelector(term.LabelSelector)
	check.At("namespaceSelector").LabelSelector(term.NamespaceSelector)
	for _, namespace := range term.Namespaces {
		check.At("namespace").Invalid(namespace, validation.IsDNS1123Label(namespace)...)
	}
	validateLabelKeys(check, term.LabelSelector, term.MatchLabelKeys, term.MismatchLabelKeys)
	check.At("topologyKey").NotEmpty(term.TopologyKey)
	check.At("topologyKey").QualifiedName(term.TopologyKey)
}

// validateLabelKeys checks the matchLabelKeys and mismatchLabelKeys of a term or of a constraint.
func validateLabelKeys(check *define.Checker, selector *metav1.LabelSelector, match, mismatch []string) {
	validateList := func(name string, keys []string) {
		if len(keys) > 0 && selector == nil {
			check.At(name).Forbidden("must not be specified when labelSelector is not set")
			return
		}
		for i, key := range keys {
			check.At(name).Index(i).QualifiedName(key)
		}
	}
	validateList("matchLabelKeys", match)
	validateList("mismatchLabelKeys", mismatch)
	mismatched := map[string]bool{}
	for _, key := range mismatch {
		mismatched[key] = true
	}
	indexOf := map[string]int{}
	for i, key := range match {
		indexOf[key] = i
		if mismatched[key] {
			check.At("matchLabelKeys").Index(i).Invalid(key, "is also in `mismatchLabelKeys`")
		}
	}
	if selector == nil || len(match) == 0 {
		return
	}
	// A Pod's selector has been given one expression for each of the keys, so a clash shows as a second mention.
	mentioned := map[string]bool{}
	for _, expression := range selector.MatchExpressions {
		_, isLabel := selector.MatchLabels[expression.Key]
		if i, found := indexOf[expression.Key]; found && (isLabel || mentioned[expression.Key]) {
			check.Index(i).Invalid(expression.Key, "exists in both matchLabelKeys and labelSelector")
		}
		mentioned[expression.Key] = true
	}
}

func validateSpread(check *define.Checker, constraints []corev1.TopologySpreadConstraint) {
	identity := func(c corev1.TopologySpreadConstraint) string {
		return fmt.Sprintf("{%s, %s}", c.TopologyKey, c.WhenUnsatisfiable)
	}
	lastIndex := map[string]int{}
	for i, constraint := range constraints {
		lastIndex[identity(constraint)] = i
	}
	for i, constraint := range constraints {
		at := check.Index(i)
		if constraint.MaxSkew <= 0 {
			at.At("maxSkew").Invalid(constraint.MaxSkew, "must be greater than zero")
		}
		at.At("topologyKey").NotEmpty(constraint.TopologyKey)
		define.OneOf(at.At("whenUnsatisfiable"), constraint.WhenUnsatisfiable, corev1.DoNotSchedule, corev1.ScheduleAnyway)
		if id := identity(constraint); lastIndex[id] != i {
			at.At("{topologyKey, whenUnsatisfiable}").Duplicate(id)
		}
		switch domains := constraint.MinDomains; {
		case domains == nil:
		case *domains <= 0:
			at.At("minDomains").Invalid(*domains, "must be greater than zero")
		case constraint.WhenUnsatisfiable != corev1.DoNotSchedule:
			at.At("minDomains").Invalid(*domains, "needs `whenUnsatisfiable` to be DoNotSchedule")
		}
		validateInclusionPolicy(at.At("nodeAffinityPolicy"), constraint.NodeAffinityPolicy)
		validateInclusionPolicy(at.At("nodeTaintsPolicy"), constraint.NodeTaintsPolicy)
		validateLabelKeys(at, constraint.LabelSelector, constraint.MatchLabelKeys, nil)
		at.At("labelSelector").LabelSelector(constraint.LabelSelector)
	}
}

func validateInclusionPolicy(check *define.Checker, policy *corev1.NodeInclusionPolicy) {
	if policy != nil {
		define.OneOf(check, *policy, corev1.NodeInclusionPolicyHonor, corev1.NodeInclusionPolicyIgnore)
	}
}
