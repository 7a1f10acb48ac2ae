package backup

import (
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// portable returns a copy of an object without the fields that its cluster assigned.
func portable(stored *unstructured.Unstructured, keepStatus bool) *unstructured.Unstructured {
	object := stored.DeepCopy()
	if refOf(object).is("Service") {
		dropAllocations(object)
	}
	drop(object, []string{"metadata"}, "uid", "resourceVersion", "generation", "creationTimestamp", "deletionTimestamp",
		"deletionGracePeriodSeconds", "managedFields", "selfLink")
	if !keepStatus {
		delete(object.Object, "status")
	}
	annotations, spec := []string{"metadata", "annotations"}, []string{"spec"}
	switch refOf(object).groupKind().String() {
	case namespaceKind:
		drop(object, []string{"metadata", "labels"}, "kubernetes.io/metadata.name")
	case "Pod":
		drop(object, spec, "nodeName", "priority", "preemptionPolicy", "overhead", "ephemeralContainers")
	case "Deployment.apps":
		drop(object, annotations, "deployment.kubernetes.io/revision")
	case "DaemonSet.apps":
		drop(object, annotations, "deprecated.daemonset.template.generation")
	case "Job.batch":
		if manual, _, _ := unstructured.NestedBool(object.Object, "spec", "manualSelector"); !manual {
			drop(object, spec, "selector")
			for _, labels := range [][]string{{"metadata", "labels"}, {"spec", "template", "metadata", "labels"}} {
				drop(object, labels, "controller-uid", "batch.kubernetes.io/controller-uid")
			}
		}
	case "PersistentVolumeClaim":
		if object.GetAnnotations()[boundByController] != "" {
			drop(object, spec, "volumeName")
		}
		drop(object, annotations, "pv.kubernetes.io/bind-completed", boundByController,
			"volume.kubernetes.io/selected-node", "volume.kubernetes.io/storage-provisioner",
			"volume.beta.kubernetes.io/storage-provisioner")
	case volumeKind:
		drop(object, []string{"spec", "claimRef"}, "uid", "resourceVersion")
		drop(object, annotations, boundByController)
	case "Service":
		drop(object, annotations, replacedNodePorts)
	case "Secret":
		if text(object, "type") == "kubernetes.io/service-account-token" {
			drop(object, []string{"data"}, "token", "ca.crt", "namespace")
			drop(object, annotations, "kubernetes.io/service-account.uid")
		}
	}
	return object
}

// dropAllocations keeps the node ports and IP families that a user chose, which are those that have a manager.
func dropAllocations(service *unstructured.Unstructured) {
	chosen := func(path ...string) bool {
		for i, name := range path {
			path[i] = gjson.Escape(name)
		}
		for _, entry := range service.GetManagedFields() {
			if entry.FieldsV1 != nil &&
				gjson.GetBytes(entry.FieldsV1.GetRawBytes(), "f:spec."+strings.Join(path, ".")).Exists() {
				return true
			}
		}
		return false
	}
	spec := []string{"spec"}
	if text(service, "spec", "clusterIP") != "None" {
		drop(service, spec, "clusterIP", "clusterIPs")
	}
	for _, field := range []string{"healthCheckNodePort", "ipFamilies"} {
		if !chosen("f:" + field) {
			drop(service, spec, field)
		}
	}
	for _, port := range records(service, "spec", "ports") {
		number, _ := port["port"].(int64)
		protocol, _ := port["protocol"].(string)
		if !chosen("f:ports", `k:{"port":`+strconv.FormatInt(number, 10)+`,"protocol":"`+protocol+`"}`, "f:nodePort") {
			delete(port, "nodePort")
		}
	}
}
