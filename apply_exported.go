package coracle

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apiserver/pkg/warning"

	"github.com/coracle/coracle/internal/api/catalog"
	"github.com/coracle/coracle/internal/api/verbs"
	"github.com/coracle/coracle/internal/kind"
)

// relinkOwners points an exported object at its owners on this server. With the
// UIDs of another, the object would be collected as soon as it was applied.
func (a *api) relinkOwners(ctx context.Context, kinds *catalog.Snapshot, obj kind.Object) error {
	if len(obj.GetOwnerReferences()) == 0 {
		return nil
	}
	var linked []metav1.OwnerReference
	for _, owner := range obj.GetOwnerReferences() {
		var found verbs.Result
		ownerType := schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind)
		if r, served := requestFor(kinds, ownerType, obj.GetNamespace(), owner.Name); served {
			var err error
			if found, err = a.resources.Get(ctx, r, ""); err != nil && !apierrors.IsNotFound(err) {
				return err
			}
		}
		owner.UID = types.UID(gjson.GetBytes(found.JSON, "metadata.uid").Str)
		if owner.UID != "" {
			linked = append(linked, owner)
		} else {
			warning.AddWarning(ctx, "",
				fmt.Sprintf("left out the owner %s %q, which does not exist here", owner.Kind, owner.Name))
		}
	}
	obj.SetOwnerReferences(linked)
	return nil
}

// dropForeignNodePorts removes those of a Service that lie outside this server's range.
func (a *api) dropForeignNodePorts(ctx context.Context, service *unstructured.Unstructured) {
	drop := func(fields map[string]any, key string) {
		if port, _ := fields[key].(int64); port != 0 && !a.nodePorts.Contains(int(port)) {
			delete(fields, key)
			warning.AddWarning(ctx, "", fmt.Sprintf("left out the node port %d, which is outside %v", port, a.nodePorts))
		}
	}
	spec, _ := service.Object["spec"].(map[string]any)
	drop(spec, "healthCheckNodePort")
	ports, _ := spec["ports"].([]any)
	for _, port := range ports {
		fields, _ := port.(map[string]any)
		drop(fields, "nodePort")
	}
}

// refusesAddresses tells whether an error is about the cluster IPs or the IP families of a Service.
func refusesAddresses(err error) bool {
	status, isStatus := errors.AsType[*apierrors.StatusError](err)
	if !isStatus || !apierrors.IsInvalid(status) || status.ErrStatus.Details == nil {
		return false
	}
	return slices.ContainsFunc(status.ErrStatus.Details.Causes, func(cause metav1.StatusCause) bool {
		return strings.HasPrefix(cause.Field, "spec.clusterIP") || strings.HasPrefix(cause.Field, "spec.ipFamil")
	})
}
