package backup

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// isEphemeral tells whether a kind's objects mean nothing on another cluster, or at a later time.
func isEphemeral(kind Ref) bool {
	return kind.is("Event", "Event.events.k8s.io", "Lease.coordination.k8s.io", "LeaseCandidate.coordination.k8s.io",
		"CSIStorageCapacity.storage.k8s.io", "PodCertificateRequest.certificates.k8s.io",
		"CertificateSigningRequest.certificates.k8s.io")
}

// hasSelector tells whether a Service gets its Endpoints from the cluster.
func hasSelector(service *unstructured.Unstructured) bool {
	selector, _, _ := unstructured.NestedMap(service.Object, "spec", "selector")
	return len(selector) > 0
}

// isDerived tells whether a built-in controller makes an object again. For Endpoints that depends on their Service.
func isDerived(ref Ref, object metav1.Object) bool {
	switch {
	case ref.is("EndpointSlice.discovery.k8s.io"):
		return slices.Contains([]string{"endpointslice-controller.k8s.io", "endpointslicemirroring-controller.k8s.io"},
			object.GetLabels()["endpointslice.kubernetes.io/managed-by"])
	case ref.is("Pod", "ReplicaSet.apps", "ControllerRevision.apps", "Job.batch", "ResourceClaim.resource.k8s.io"):
		controller := metav1.GetControllerOf(object)
		return controller != nil && ownerRef(*controller, "").is("Deployment.apps", "ReplicaSet.apps",
			"StatefulSet.apps", "DaemonSet.apps", "ReplicationController", "Job.batch", "CronJob.batch", "Node", "Pod")
	}
	return false
}

func ownerRef(owner metav1.OwnerReference, namespace string) Ref {
	return Ref{
		Group:     schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).Group,
		Kind:      owner.Kind,
		Namespace: namespace,
		Name:      owner.Name,
	}
}

// reasonToSkip returns why an object of a snapshot must not be created again, or "".
func reasonToSkip(object *unstructured.Unstructured) string {
	const finished = "it had finished, and would run again"
	switch ref := refOf(object); {
	// What a namespace or a CRD still held is worth having back.
	case object.GetDeletionTimestamp() != nil && !ref.is(namespaceKind, definitionKind):
		return "it was being deleted"
	case ref.is("Pod") && slices.Contains([]string{"Succeeded", "Failed"}, text(object, "status", "phase")):
		return finished
	case ref.is("Pod") && object.GetAnnotations()["kubernetes.io/config.mirror"] != "":
		return "it mirrors a static Pod, which its node makes from a file"
	case ref.is("Job.batch"):
		for _, condition := range records(object, "status", "conditions") {
			if condition["status"] == "True" && (condition["type"] == "Complete" || condition["type"] == "Failed") {
				return finished
			}
		}
	}
	return ""
}
