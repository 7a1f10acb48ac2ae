package define

import (
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
)

// NodeSelector checks a selector of nodes, and allows nil.
func (c *Checker) NodeSelector(selector *corev1.NodeSelector) {
	if selector == nil {
		return
	}
	terms := c.At("nodeSelectorTerms")
	if len(selector.NodeSelectorTerms) == 0 {
		terms.Required("must have at least one node selector term")
	}
	for i, term := range selector.NodeSelectorTerms {
		terms.Index(i).NodeSelectorTerm(term)
		for j, requirement := range term.MatchExpressions {
			values := terms.Index(i).At("matchExpressions").Index(j).At("values")
			for k, value := range requirement.Values {
				values.Index(k).Invalid(value, validation.IsValidLabelValue(value)...)
			}
		}
	}
}

// NodeSelectorTerm checks a term, but not the values of its labels, which a preferred term is free to choose.
func (c *Checker) NodeSelectorTerm(term corev1.NodeSelectorTerm) {
	for i, requirement := range term.MatchExpressions {
		c.At("matchExpressions").Index(i).nodeLabelRequirement(requirement)
	}
	for i, requirement := range term.MatchFields {
		c.At("matchFields").Index(i).nodeFieldRequirement(requirement)
	}
}

func (c *Checker) nodeLabelRequirement(requirement corev1.NodeSelectorRequirement) {
	switch count := len(requirement.Values); requirement.Operator {
	case corev1.NodeSelectorOpIn, corev1.NodeSelectorOpNotIn:
		if count == 0 {
			c.At("values").Required("the operators In and NotIn need at least one value")
		}
	case corev1.NodeSelectorOpExists, corev1.NodeSelectorOpDoesNotExist:
		if count > 0 {
			c.At("values").Forbidden("the operators Exists and DoesNotExist take no values")
		}
	case corev1.NodeSelectorOpGt, corev1.NodeSelectorOpLt:
		if count != 1 {
			c.At("values").Required("the operators Gt and Lt need exactly one value")
		}
	default:
		c.At("operator").Invalid(requirement.Operator, "not a valid selector operator")
	}
	c.At("key").QualifiedName(requirement.Key)
}

func (c *Checker) nodeFieldRequirement(requirement corev1.NodeSelectorRequirement) {
	switch {
	case requirement.Operator != corev1.NodeSelectorOpIn && requirement.Operator != corev1.NodeSelectorOpNotIn:
		c.At("operator").Invalid(requirement.Operator, "not a valid selector operator")
	case len(requirement.Values) != 1:
		c.At("values").Required("a field is compared with exactly one value")
	}
	if requirement.Key != metav1.ObjectNameField {
		c.At("key").Invalid(requirement.Key, "the only field that selects nodes is metadata.name")
		return
	}
	for i, name := range requirement.Values {
		c.At("values").Index(i).Invalid(name, validation.IsDNS1123Subdomain(name)...)
	}
}

// Tolerations checks a list of tolerations. The Checker is at the list.
func (c *Checker) Tolerations(tolerations []corev1.Toleration) {
	for i, toleration := range tolerations {
		at := c.Index(i)
		if toleration.Key != "" {
			at.At("key").QualifiedName(toleration.Key)
		} else if toleration.Operator != corev1.TolerationOpExists {
			at.At("operator").Invalid(toleration.Operator, "must be Exists when `key` is empty")
		}
		if toleration.TolerationSeconds != nil && toleration.Effect != corev1.TaintEffectNoExecute {
			at.At("effect").Invalid(toleration.Effect, "must be NoExecute when `tolerationSeconds` is set")
		}
		at.tolerationValue(toleration.Operator, toleration.Value)
		if toleration.Effect != "" {
			OneOf(at.At("effect"), toleration.Effect,
				corev1.TaintEffectNoSchedule, corev1.TaintEffectPreferNoSchedule, corev1.TaintEffectNoExecute)
		}
	}
}

// tolerationValue checks that a value suits its operator. kube-apiserver blames the operator if it does not.
func (c *Checker) tolerationValue(operator corev1.TolerationOperator, value string) {
	compares := operator == corev1.TolerationOpLt || operator == corev1.TolerationOpGt
	switch {
	case operator == "" || operator == corev1.TolerationOpEqual:
		c.At("operator").Invalid(value, validation.IsValidLabelValue(value)...)
	case operator == corev1.TolerationOpExists:
		if value != "" {
			c.At("operator").Invalid(value, "`value` must be empty when the operator is Exists")
		}
	case compares && c.API.Enabled("TaintTolerationComparisonOperators"):
		number, err := strconv.ParseInt(value, 10, 64)
		if err != nil || strconv.FormatInt(number, 10) != value {
			c.At("value").Invalid(value, "must be a 64-bit decimal integer, with no plus sign or leading zero")
		}
	default:
		OneOf(c.At("operator"), operator, corev1.TolerationOpEqual, corev1.TolerationOpExists)
	}
}

// ResourceName requires the name of a resource that Kubernetes knows, or one with a domain as its prefix.
func (c *Checker) ResourceName(name corev1.ResourceName) {
	problems := validation.IsQualifiedName(string(name))
	c.Invalid(name, problems...)
	if len(problems) == 0 && !strings.Contains(string(name), "/") && !isStandardResource(name) {
		c.Invalid(name, "must be a standard resource type or fully qualified")
	}
}

func isStandardResource(name corev1.ResourceName) bool {
	switch name {
	case corev1.ResourceCPU, corev1.ResourceRequestsCPU, corev1.ResourceLimitsCPU,
		corev1.ResourceMemory, corev1.ResourceRequestsMemory, corev1.ResourceLimitsMemory,
		corev1.ResourceEphemeralStorage, corev1.ResourceRequestsEphemeralStorage, corev1.ResourceLimitsEphemeralStorage,
		corev1.ResourceStorage, corev1.ResourceRequestsStorage:
		return true
	}
	return isCountedResource(name) || IsHugePages(name) ||
		strings.HasPrefix(string(name), corev1.ResourceRequestsHugePagesPrefix)
}

// ContainerResourceName requires the name of something that a container can request.
func (c *Checker) ContainerResourceName(name corev1.ResourceName) {
	if name == corev1.ResourceCPU || name == corev1.ResourceMemory || name == corev1.ResourceEphemeralStorage {
		return
	}
	c.QualifiedName(string(name))
	switch {
	case !strings.Contains(string(name), "/") && !IsHugePages(name):
		c.Invalid(name, "must be a standard resource for containers, or have a domain as its prefix")
	case !IsNativeResource(name) && !isExtendedResource(name):
		c.Invalid(name, "must be an extended resource: a qualified name that does not start with `requests.`, "+
			"and that is still one with that prefix")
	}
}

// ResourceQuantity refuses a negative amount of a resource, and a fraction of one that is counted.
func (c *Checker) ResourceQuantity(name corev1.ResourceName, quantity resource.Quantity) {
	c.NonNegativeQuantity(quantity)
	if quantity.MilliValue()%1000 != 0 && isCountedResource(name) {
		c.Invalid(quantity.String(), "must be an integer")
	}
}

func isCountedResource(name corev1.ResourceName) bool {
	switch name {
	case corev1.ResourcePods, corev1.ResourceQuotas, corev1.ResourceServices, corev1.ResourceReplicationControllers,
		corev1.ResourceSecrets, corev1.ResourceConfigMaps, corev1.ResourcePersistentVolumeClaims,
		corev1.ResourceServicesNodePorts, corev1.ResourceServicesLoadBalancers:
		return true
	}
	return isExtendedResource(name)
}

// IsHugePages reports whether a resource is huge pages of some size.
func IsHugePages(name corev1.ResourceName) bool {
	return strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix)
}

// IsNativeResource reports whether a resource is one that Kubernetes defines.
func IsNativeResource(name corev1.ResourceName) bool {
	return !strings.Contains(string(name), "/") || strings.Contains(string(name), corev1.ResourceDefaultNamespacePrefix)
}

// isExtendedResource reports whether a resource is a vendor's, with a name that a quota can limit.
func isExtendedResource(name corev1.ResourceName) bool {
	if IsNativeResource(name) || strings.HasPrefix(string(name), corev1.DefaultResourceRequestsPrefix) {
		return false
	}
	return len(validation.IsQualifiedName(corev1.DefaultResourceRequestsPrefix+string(name))) == 0
}
