package network

import (
	"context"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/coracle/coracle/internal/controller/simulate/cluster"
	"github.com/coracle/coracle/internal/podstatus"
	"github.com/coracle/coracle/internal/simulated"
)

const (
	sliceManager      = "endpointslice-controller.k8s.io"
	endpointsPerSlice = 100
)

// slicesOf returns the slices that are kept for a Service, in order of name.
func (p *publisher) slicesOf(service *corev1.Service) []*discoveryv1.EndpointSlice {
	own := slices.DeleteFunc(p.EndpointSlices.ControlledBy(service), func(slice *discoveryv1.EndpointSlice) bool {
		return slice.Labels[discoveryv1.LabelManagedBy] != sliceManager || slice.DeletionTimestamp != nil
	})
	slices.SortFunc(own, func(a, b *discoveryv1.EndpointSlice) int { return strings.Compare(a.Name, b.Name) })
	return own
}

// group is the endpoints that can share a slice, since they have the same family and ports.
type group struct {
	ports []discoveryv1.EndpointPort
	// endpoints are by the names of their Pods.
	endpoints map[string]discoveryv1.Endpoint
}

func (p *publisher) publishSlices(ctx context.Context, service *corev1.Service, pods []*corev1.Pod) error {
	spare := p.slicesOf(service)
	var wanted []*discoveryv1.EndpointSlice
	for _, family := range service.Spec.IPFamilies {
		for _, g := range p.groupsOf(service, pods, family) {
			wanted = append(wanted, p.fill(service, discoveryv1.AddressType(family), g, &spare)...)
		}
	}
	err := cluster.Each(ctx, p.Cluster, wanted, p.write)
	if err != nil {
		return err
	}
	return cluster.Each(ctx, p.Cluster, spare, p.EndpointSlices.Delete)
}

// groupsOf returns at least one group, as a Service with no endpoints has an empty slice.
func (p *publisher) groupsOf(service *corev1.Service, pods []*corev1.Pod, family corev1.IPFamily) (groups []*group) {
	byPorts := map[string]*group{}
	for _, pod := range pods {
		address := addressOf(pod, family)
		if address == "" {
			continue
		}
		ports := portsOf(service, pod)
		g := byPorts[portsKey(ports)]
		if g == nil {
			g = &group{endpoints: map[string]discoveryv1.Endpoint{}}
			for _, port := range ports {
				g.ports = append(g.ports, discoveryv1.EndpointPort{
					Name: &port.Name, Port: &port.Port, Protocol: &port.Protocol, AppProtocol: port.AppProtocol,
				})
			}
			byPorts[portsKey(ports)], groups = g, append(groups, g)
		}
		g.endpoints[pod.Name] = p.endpointOf(service, pod, address)
	}
	if len(groups) == 0 {
		return []*group{{}}
	}
	return groups
}

func (p *publisher) endpointOf(service *corev1.Service, pod *corev1.Pod, address string) discoveryv1.Endpoint {
	serving, terminating := podstatus.IsReady(pod), pod.DeletionTimestamp != nil
	endpoint := discoveryv1.Endpoint{
		Addresses: []string{address}, TargetRef: referenceTo(pod),
		Conditions: discoveryv1.EndpointConditions{
			Ready: new(service.Spec.PublishNotReadyAddresses || (serving && !terminating)), Serving: &serving, Terminating: &terminating,
		},
	}
	if node := p.Nodes.Get(cluster.Key{Name: pod.Spec.NodeName}); node != nil {
		endpoint.NodeName = &node.Name
		if zone := node.Labels[corev1.LabelTopologyZone]; zone != "" {
			endpoint.Zone = &zone
		}
	}
	if hostname := hostnameOf(service, pod); hostname != "" {
		endpoint.Hostname = &hostname
	}
	if service.Spec.TrafficDistribution != nil && *endpoint.Conditions.Ready {
		endpoint.Hints = hintsFor(&endpoint, *service.Spec.TrafficDistribution)
	}
	return endpoint
}

// hintsFor keeps an endpoint's traffic in its zone, and on its Node if the Service prefers that.
func hintsFor(endpoint *discoveryv1.Endpoint, distribution string) *discoveryv1.EndpointHints {
	var hints discoveryv1.EndpointHints
	if endpoint.Zone != nil {
		hints.ForZones = []discoveryv1.ForZone{{Name: *endpoint.Zone}}
	}
	if endpoint.NodeName != nil && distribution == corev1.ServiceTrafficDistributionPreferSameNode {
		hints.ForNodes = []discoveryv1.ForNode{{Name: *endpoint.NodeName}}
	}
	if hints.ForZones == nil && hints.ForNodes == nil {
		return nil
	}
	return &hints
}

// fill returns the slices that hold a group, and takes those that exist out of spare. An endpoint
// stays in the slice that has it, so that a change to one Pod rewrites one slice.
func (p *publisher) fill(
	service *corev1.Service, family discoveryv1.AddressType, g *group, spare *[]*discoveryv1.EndpointSlice,
) (filled []*discoveryv1.EndpointSlice) {
	blank := func() *discoveryv1.EndpointSlice {
		return &discoveryv1.EndpointSlice{
			ObjectMeta: metav1.ObjectMeta{
				Namespace: service.Namespace, GenerateName: service.Name + "-",
				Labels: labelsFor(service, map[string]string{
					discoveryv1.LabelServiceName: service.Name, discoveryv1.LabelManagedBy: sliceManager,
				}),
				Annotations:     map[string]string{simulated.EndpointsAnnotation: "true"},
				OwnerReferences: []metav1.OwnerReference{p.Services.ControllerRef(service)},
			},
			AddressType: family, Ports: g.ports,
		}
	}
	*spare = slices.DeleteFunc(*spare, func(existing *discoveryv1.EndpointSlice) bool {
		if existing.AddressType != family || !equality.Semantic.DeepEqual(existing.Ports, g.ports) {
			return false
		}
		kept := blank()
		kept.Name = existing.Name
		for _, endpoint := range existing.Endpoints {
			if endpoint.TargetRef != nil {
				g.moveTo(kept, endpoint.TargetRef.Name)
			}
		}
		if len(kept.Endpoints) > 0 {
			filled = append(filled, kept)
		}
		return len(kept.Endpoints) > 0
	})
	another := func() {
		added := blank()
		if i := slices.IndexFunc(*spare, func(s *discoveryv1.EndpointSlice) bool { return s.AddressType == family }); i >= 0 {
			added.Name = (*spare)[i].Name
			*spare = slices.Delete(*spare, i, i+1)
		}
		filled = append(filled, added)
	}
	if len(filled) == 0 {
		another()
	}
	next := 0
	for _, name := range slices.Sorted(maps.Keys(g.endpoints)) {
		for len(filled[next].Endpoints) >= endpointsPerSlice {
			if next++; next == len(filled) {
				another()
			}
		}
		g.moveTo(filled[next], name)
	}
	return filled
}

// moveTo takes a Pod's endpoint out of the group, if it is there, and adds it to a slice.
func (g *group) moveTo(slice *discoveryv1.EndpointSlice, pod string) {
	if endpoint, has := g.endpoints[pod]; has {
		slice.Endpoints = append(slice.Endpoints, endpoint)
		delete(g.endpoints, pod)
	}
}

// write creates a slice that has no name yet, or else updates the one of that name if it differs.
func (p *publisher) write(ctx context.Context, wanted *discoveryv1.EndpointSlice) error {
	if wanted.Name == "" {
		_, err := p.EndpointSlices.Create(ctx, wanted)
		return err
	}
	existing := p.EndpointSlices.Get(cluster.KeyOf(wanted))
	if existing == nil {
		return nil // its deletion has queued the Service again
	}
	if maps.Equal(existing.Labels, wanted.Labels) && existing.Annotations[simulated.EndpointsAnnotation] != "" &&
		equality.Semantic.DeepEqual(existing.Ports, wanted.Ports) && equality.Semantic.DeepEqual(existing.Endpoints, wanted.Endpoints) {
		return nil
	}
	return p.EndpointSlices.Update(ctx, existing, func(live *discoveryv1.EndpointSlice) {
		own := wanted.DeepCopy()
		live.Labels, live.Ports, live.Endpoints = own.Labels, own.Ports, own.Endpoints
		metav1.SetMetaDataAnnotation(&live.ObjectMeta, simulated.EndpointsAnnotation, "true")
	})
}
