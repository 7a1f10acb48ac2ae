//nolint:staticcheck // Endpoints are deprecated, but clusters still keep them, and operators read them
package network

import (
	"context"
	"maps"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/coracle/coracle/internal/controller/simulate/cluster"
	"github.com/coracle/coracle/internal/simulated"
)

// mostEndpoints is how many addresses an Endpoints object takes. Only the slices have the rest.
const mostEndpoints = 1000

func (p *publisher) publishEndpoints(ctx context.Context, service *corev1.Service, pods []*corev1.Pod) error {
	wanted := &corev1.Endpoints{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: service.Namespace, Name: service.Name,
			Labels: labelsFor(service, map[string]string{simulated.EndpointsManagerLabel: simulated.EndpointsManager}),
		},
		Subsets: subsetsOf(service, pods[:min(len(pods), mostEndpoints)]),
	}
	existing, err := p.Endpoints.Get(ctx, cluster.KeyOf(service))
	switch {
	case err != nil:
		return err
	case existing == nil:
		_, err = p.Endpoints.Create(ctx, wanted)
		return err
	case maps.Equal(existing.Labels, wanted.Labels) && equality.Semantic.DeepEqual(existing.Subsets, wanted.Subsets):
		return nil
	}
	return p.Endpoints.Update(ctx, existing, func(live *corev1.Endpoints) {
		own := wanted.DeepCopy()
		live.Labels, live.Subsets = own.Labels, own.Subsets
	})
}

func subsetsOf(service *corev1.Service, pods []*corev1.Pod) (subsets []corev1.EndpointSubset) {
	if len(service.Spec.IPFamilies) == 0 {
		return nil
	}
	byPorts := map[string]int{}
	for _, pod := range pods {
		ports, always := portsOf(service, pod), service.Spec.PublishNotReadyAddresses
		address := corev1.EndpointAddress{
			IP: addressOf(pod, service.Spec.IPFamilies[0]), Hostname: hostnameOf(service, pod), TargetRef: referenceTo(pod),
		}
		if address.IP == "" || (pod.DeletionTimestamp != nil && !always) || (len(ports) == 0 && len(service.Spec.Ports) > 0) {
			continue
		}
		if pod.Spec.NodeName != "" {
			address.NodeName = new(pod.Spec.NodeName)
		}
		place, known := byPorts[portsKey(ports)]
		if !known {
			place = len(subsets)
			byPorts[portsKey(ports)], subsets = place, append(subsets, corev1.EndpointSubset{Ports: ports})
		}
		if always || cluster.IsReady(pod) {
			subsets[place].Addresses = append(subsets[place].Addresses, address)
		} else {
			subsets[place].NotReadyAddresses = append(subsets[place].NotReadyAddresses, address)
		}
	}
	return subsets
}

// removeEndpoints deletes those of a Service that has gone. They have no owner, so the garbage collector does not.
func (p *publisher) removeEndpoints(ctx context.Context, key cluster.Key) error {
	existing, err := p.Endpoints.Get(ctx, key)
	if err != nil || existing == nil || existing.Labels[simulated.EndpointsManagerLabel] != simulated.EndpointsManager {
		return err
	}
	return p.Endpoints.Delete(ctx, existing)
}
