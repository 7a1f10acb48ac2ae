//nolint:staticcheck // Endpoints are deprecated, but clusters still keep them, and operators read them
package network

import (
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/coracle/coracle/internal/controller/simulate/cluster"
	"github.com/coracle/coracle/internal/podstatus"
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

// subsetsOf puts ports in one subset if the same Pods offer them, so a Pod can be in several subsets.
func subsetsOf(service *corev1.Service, pods []*corev1.Pod) (subsets []corev1.EndpointSubset) {
	if len(service.Spec.IPFamilies) == 0 {
		return nil
	}
	pods = slices.DeleteFunc(slices.Clone(pods), func(pod *corev1.Pod) bool {
		leaving := pod.DeletionTimestamp != nil && !service.Spec.PublishNotReadyAddresses
		return leaving || addressOf(pod, service.Spec.IPFamilies[0]) == ""
	})
	if len(service.Spec.Ports) == 0 && len(pods) > 0 {
		return []corev1.EndpointSubset{subsetOf(service, pods)}
	}
	var members [][]*corev1.Pod
	for _, port := range service.Spec.Ports {
		byNumber := map[int32][]*corev1.Pod{}
		for _, pod := range pods {
			if number := targetOf(port, pod); number != 0 {
				byNumber[number] = append(byNumber[number], pod)
			}
		}
		for _, number := range slices.Sorted(maps.Keys(byNumber)) {
			offering := byNumber[number]
			place := slices.IndexFunc(members, func(pods []*corev1.Pod) bool { return slices.Equal(pods, offering) })
			if place < 0 {
				place = len(subsets)
				members, subsets = append(members, offering), append(subsets, subsetOf(service, offering))
			}
			subsets[place].Ports = append(subsets[place].Ports, corev1.EndpointPort{
				Name: port.Name, Port: number, Protocol: port.Protocol, AppProtocol: port.AppProtocol,
			})
		}
	}
	return subsets
}

// subsetOf returns a subset with the addresses of some Pods, and no ports yet.
func subsetOf(service *corev1.Service, pods []*corev1.Pod) (subset corev1.EndpointSubset) {
	for _, pod := range pods {
		address := corev1.EndpointAddress{
			IP: addressOf(pod, service.Spec.IPFamilies[0]), Hostname: hostnameOf(service, pod), TargetRef: referenceTo(pod),
		}
		if pod.Spec.NodeName != "" {
			address.NodeName = new(pod.Spec.NodeName)
		}
		if service.Spec.PublishNotReadyAddresses || podstatus.IsReady(pod) {
			subset.Addresses = append(subset.Addresses, address)
		} else {
			subset.NotReadyAddresses = append(subset.NotReadyAddresses, address)
		}
	}
	return subset
}

// removeEndpoints deletes those of a Service that has gone. They have no owner, so the garbage collector does not.
func (p *publisher) removeEndpoints(ctx context.Context, key cluster.Key) error {
	existing, err := p.Endpoints.Get(ctx, key)
	if err != nil || existing == nil || existing.Labels[simulated.EndpointsManagerLabel] != simulated.EndpointsManager {
		return err
	}
	return p.Endpoints.Delete(ctx, existing)
}
