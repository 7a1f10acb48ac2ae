package webhook

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"

	"github.com/coracle/coracle/internal/simulated"
	"github.com/coracle/coracle/internal/storage/view"
)

const endpointSlices = "endpointslices." + discoveryv1.GroupName

// resolve finds where a Service listens. That is never its cluster IP: nothing routes one here,
// so it could only lead to some other network's host. The latest view will do, as the request
// that needs the webhook has brought it up to date.
func (c *Caller) resolve(ctx context.Context, v view.View, target Target) (string, error) {
	if address, given := c.Addresses[target.Namespace+"/"+target.Name]; given {
		return address, nil
	}
	service, err := view.Get[corev1.Service](ctx, v, "services", target.Namespace, target.Name)
	switch {
	case err != nil:
		return "", err
	case service == nil:
		return "", fmt.Errorf("service %q not found", target.Name)
	case service.Spec.Type == corev1.ServiceTypeExternalName:
		return net.JoinHostPort(service.Spec.ExternalName, strconv.Itoa(int(target.Port))), nil
	}
	i := slices.IndexFunc(service.Spec.Ports, func(port corev1.ServicePort) bool { return port.Port == target.Port })
	if i < 0 {
		return "", fmt.Errorf("no service port %d found for service %q", target.Port, target.Name)
	}
	all, err := view.List[discoveryv1.EndpointSlice](ctx, v, endpointSlices, target.Namespace)
	if err != nil {
		return "", err
	}
	var addresses []string
	for _, slice := range all {
		// The slices of a simulation outlast it, if the server is started again without.
		if slice.Labels[discoveryv1.LabelServiceName] == target.Name && slice.Annotations[simulated.EndpointsAnnotation] == "" {
			addresses = append(addresses, readyAddresses(slice, service.Spec.Ports[i].Name)...)
		}
	}
	if len(addresses) == 0 && c.Simulated {
		selects, err := hasPods(ctx, v, service)
		if err != nil {
			return "", err
		}
		if selects {
			return "", &SimulatedError{Namespace: target.Namespace, Name: target.Name}
		}
	}
	if len(addresses) == 0 {
		return "", fmt.Errorf("no endpoints available for service %q", target.Name)
	}
	return addresses[rand.IntN(len(addresses))], nil
}

func readyAddresses(slice *discoveryv1.EndpointSlice, portName string) (addresses []string) {
	i := slices.IndexFunc(slice.Ports, func(port discoveryv1.EndpointPort) bool {
		return port.Port != nil && port.Name != nil && *port.Name == portName
	})
	for _, endpoint := range slice.Endpoints {
		if ready := endpoint.Conditions.Ready; i >= 0 && len(endpoint.Addresses) > 0 && (ready == nil || *ready) {
			addresses = append(addresses, net.JoinHostPort(endpoint.Addresses[0], strconv.Itoa(int(*slice.Ports[i].Port))))
		}
	}
	return addresses
}
