package manifest

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Served is a type that a server has.
type Served struct {
	schema.GroupVersionKind
	Builtin bool
}

// TypeError tells why a server does not have the type of an object.
type TypeError struct {
	// Field is apiVersion or kind.
	Field, Message string
	// MayExist is set if a cluster might have the type all the same.
	MayExist bool
}

func (e *TypeError) Error() string { return e.Field + ": " + e.Message }

// ExplainUnserved tells why a type is not among the served ones. It returns nil if a CRD may be all that is missing.
func ExplainUnserved(of schema.GroupVersionKind, served []Served) *TypeError {
	if release, successor := removal(of); release != "" {
		return &TypeError{Field: "apiVersion", Message: fmt.Sprintf("%s %s was removed in Kubernetes %s; use %s",
			of.GroupVersion(), of.Kind, release, successor)}
	}
	// The group of a CRD has a dot.
	isBuiltin := !strings.Contains(of.Group, ".")
	var inGroup, elsewhere []string
	for _, other := range served {
		isBuiltin = isBuiltin || (other.Builtin && other.Group == of.Group)
		switch {
		case !strings.EqualFold(other.Kind, of.Kind):
		case other.GroupVersion() == of.GroupVersion():
			return &TypeError{Field: "kind", Message: fmt.Sprintf("%q must be written %q", of.Kind, other.Kind)}
		case strings.EqualFold(other.Group, of.Group):
			inGroup = append(inGroup, other.GroupVersion().String())
		case other.Builtin:
			elsewhere = append(elsewhere, other.GroupVersion().String())
		}
	}
	absent := fmt.Sprintf("there is no definition of %q in %q", of.Kind, of.GroupVersion())
	isPrerelease := regexp.MustCompile(`^v\d+(alpha|beta)\d+$`).MatchString(of.Version)
	switch {
	case isBuiltin && isPrerelease && strings.Contains(of.Group, "."):
		return &TypeError{Field: "apiVersion", MayExist: true,
			Message: absent + "; Coracle has only the generally available versions of built-in kinds"}
	case len(inGroup) > 0:
		return &TypeError{Field: "apiVersion", Message: absent + "; use " + anyOf(inGroup)}
	case isBuiltin && len(elsewhere) > 0:
		return &TypeError{Field: "apiVersion", Message: absent + "; use " + anyOf(elsewhere)}
	case isBuiltin:
		return &TypeError{Field: "kind", Message: absent + "; check the spelling, and the version of Kubernetes"}
	}
	return nil
}

func anyOf(versions []string) string {
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(versions))), " or ")
}

// removal returns the release of Kubernetes that stopped serving a type, and what to use in its place.
func removal(of schema.GroupVersionKind) (release, successor string) {
	const flowControl = "flowcontrol.apiserver.k8s.io"
	const podSecurity = "Pod Security Admission, through the labels of namespaces"
	// A row without kinds is for the whole version.
	for _, row := range []struct{ version, kinds, release, successor string }{
		{"extensions/v1beta1", "Deployment DaemonSet ReplicaSet", "1.16", "apps/v1"},
		{"extensions/v1beta1", "NetworkPolicy", "1.16", "networking.k8s.io/v1"},
		{"extensions/v1beta1", "PodSecurityPolicy", "1.16", podSecurity},
		{"extensions/v1beta1", "Ingress", "1.22", "networking.k8s.io/v1"},
		{"apps/v1beta1", "", "1.16", "apps/v1"},
		{"apps/v1beta2", "", "1.16", "apps/v1"},
		{"settings.k8s.io/v1alpha1", "PodPreset", "1.20", "a mutating admission webhook"},
		{"batch/v2alpha1", "CronJob", "1.21", "batch/v1"},
		{"admissionregistration.k8s.io/v1beta1", "MutatingWebhookConfiguration ValidatingWebhookConfiguration",
			"1.22", "admissionregistration.k8s.io/v1"},
		{"apiregistration.k8s.io/v1beta1", "", "1.22", "apiregistration.k8s.io/v1"},
		{"authentication.k8s.io/v1beta1", "TokenReview", "1.22", "authentication.k8s.io/v1"},
		{"authorization.k8s.io/v1beta1", "", "1.22", "authorization.k8s.io/v1"},
		{"certificates.k8s.io/v1beta1", "CertificateSigningRequest", "1.22", "certificates.k8s.io/v1"},
		{"coordination.k8s.io/v1beta1", "Lease", "1.22", "coordination.k8s.io/v1"},
		{"networking.k8s.io/v1beta1", "Ingress IngressClass", "1.22", "networking.k8s.io/v1"},
		{"rbac.authorization.k8s.io/v1beta1", "", "1.22", "rbac.authorization.k8s.io/v1"},
		{"scheduling.k8s.io/v1beta1", "PriorityClass", "1.22", "scheduling.k8s.io/v1"},
		{"storage.k8s.io/v1beta1", "CSIDriver CSINode StorageClass VolumeAttachment", "1.22", "storage.k8s.io/v1"},
		{"rbac.authorization.k8s.io/v1alpha1", "", "1.23", "rbac.authorization.k8s.io/v1"},
		{"scheduling.k8s.io/v1alpha1", "PriorityClass", "1.23", "scheduling.k8s.io/v1"},
		{"node.k8s.io/v1alpha1", "", "1.24", "node.k8s.io/v1"},
		{"autoscaling/v2beta1", "", "1.25", "autoscaling/v2"},
		{"batch/v1beta1", "CronJob", "1.25", "batch/v1"},
		{"discovery.k8s.io/v1beta1", "", "1.25", "discovery.k8s.io/v1"},
		{"events.k8s.io/v1beta1", "", "1.25", "events.k8s.io/v1"},
		{"node.k8s.io/v1beta1", "", "1.25", "node.k8s.io/v1"},
		{"policy/v1beta1", "PodDisruptionBudget", "1.25", "policy/v1"},
		{"policy/v1beta1", "PodSecurityPolicy", "1.25", podSecurity},
		{"autoscaling/v2beta2", "", "1.26", "autoscaling/v2"},
		{flowControl + "/v1beta1", "", "1.26", flowControl + "/v1"},
		{"storage.k8s.io/v1beta1", "CSIStorageCapacity", "1.27", "storage.k8s.io/v1"},
		{flowControl + "/v1beta2", "", "1.29", flowControl + "/v1"},
		{flowControl + "/v1beta3", "", "1.32", flowControl + "/v1"},
	} {
		if row.version == of.GroupVersion().String() &&
			(row.kinds == "" || slices.Contains(strings.Fields(row.kinds), of.Kind)) {
			return row.release, row.successor
		}
	}
	return "", ""
}
