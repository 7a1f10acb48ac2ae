package define

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// NodeLabelDeprecation returns what to tell someone who selects nodes by a deprecated label, or "" for another label.
func NodeLabelDeprecation(key string) string {
	var since, successor string
	switch key {
	case "beta.kubernetes.io/arch":
		since, successor = "v1.14", corev1.LabelArchStable
	case "beta.kubernetes.io/os":
		since, successor = "v1.14", corev1.LabelOSStable
	case corev1.LabelFailureDomainBetaRegion:
		since, successor = "v1.17", corev1.LabelTopologyRegion
	case corev1.LabelFailureDomainBetaZone:
		since, successor = "v1.17", corev1.LabelTopologyZone
	case corev1.LabelInstanceType:
		since, successor = "v1.17", corev1.LabelInstanceTypeStable
	case "node-role.kubernetes.io/master":
		return `use "node-role.kubernetes.io/control-plane" instead`
	default:
		return ""
	}
	return fmt.Sprintf("deprecated since %s; use %q instead", since, successor)
}

// NodeSelectorTermWarnings warns of the deprecated labels in the term at path.
func NodeSelectorTermWarnings(path *field.Path, term corev1.NodeSelectorTerm) (warnings []string) {
	for i, requirement := range term.MatchExpressions {
		if advice := NodeLabelDeprecation(requirement.Key); advice != "" {
			key := path.Child("matchExpressions").Index(i).Child("key")
			warnings = append(warnings, fmt.Sprintf("%s: %s is %s", key, requirement.Key, advice))
		}
	}
	return warnings
}

// FractionalBytesWarnings warns if the quantity at path, which counts bytes, is not a whole number.
func FractionalBytesWarnings(path *field.Path, bytes resource.Quantity) []string {
	if bytes.MilliValue()%1000 == 0 {
		return nil
	}
	return []string{fmt.Sprintf("%s: fractional byte value %q is invalid, must be an integer", path, bytes.String())}
}
