// Package network keeps the EndpointSlices and Endpoints of Services, and gives load balancers their addresses.
package network

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/coracle/coracle/internal/controller/simulate/cluster"
	"github.com/coracle/coracle/internal/podstatus"
)

type publisher struct {
	*cluster.Cluster
	// labelled finds the Pods that have an address, by their namespace and each of their labels.
	labelled *cluster.Index[*corev1.Pod]
}

// Register adds the controllers of Services and Ingresses.
func Register(c *cluster.Cluster) {
	p := &publisher{Cluster: c}
	p.labelled = c.Pods.Index(func(pod *corev1.Pod) []string {
		if pod.Status.PodIP == "" || podstatus.HasEnded(pod) {
			return nil
		}
		return labelTerms(pod.Namespace, pod.Labels)
	})
	selecting := c.Services.Index(func(service *corev1.Service) []string {
		return labelTerms(service.Namespace, service.Spec.Selector)
	})
	loop := c.Loop("publish a Service's endpoints", p.reconcile)
	c.Services.Feed(loop)
	c.Endpoints.Feed(loop)
	c.Pods.OnChange(func(old, now *corev1.Pod) {
		for _, pod := range []*corev1.Pod{old, now} {
			if pod == nil || pod.Status.PodIP == "" {
				continue
			}
			for _, term := range labelTerms(pod.Namespace, pod.Labels) {
				for _, service := range selecting.Find(term) {
					if selects(service, pod) {
						loop.Add(cluster.KeyOf(service))
					}
				}
			}
		}
	})
	c.EndpointSlices.OnChange(func(old, now *discoveryv1.EndpointSlice) {
		if slice := cluster.Either(old, now); slice.Labels[discoveryv1.LabelManagedBy] == sliceManager {
			loop.Add(cluster.Key{Namespace: slice.Namespace, Name: slice.Labels[discoveryv1.LabelServiceName]})
		}
	})
	balanceLoads(c)
}

func labelTerms(namespace string, set map[string]string) (terms []string) {
	for key, value := range set {
		terms = append(terms, namespace+" "+key+"="+value)
	}
	return terms
}

func selects(service *corev1.Service, pod *corev1.Pod) bool {
	return labels.ValidatedSetSelector(service.Spec.Selector).Matches(labels.Set(pod.Labels))
}

func (p *publisher) reconcile(ctx context.Context, key cluster.Key) (time.Duration, error) {
	service := p.Services.Get(key)
	switch {
	case service == nil:
		return 0, p.removeEndpoints(ctx, key)
	case service.DeletionTimestamp != nil:
		return 0, nil
	case len(service.Spec.Selector) == 0 || service.Spec.Type == corev1.ServiceTypeExternalName:
		return 0, cluster.Each(ctx, p.Cluster, p.slicesOf(service), p.EndpointSlices.Delete)
	}
	pods := p.selected(service)
	return 0, errors.Join(p.publishSlices(ctx, service, pods), p.publishEndpoints(ctx, service, pods))
}

// selected returns the Pods behind a Service, in order of name.
func (p *publisher) selected(service *corev1.Service) []*corev1.Pod {
	rarest := slices.MinFunc(labelTerms(service.Namespace, service.Spec.Selector), func(a, b string) int {
		return p.labelled.Count(a) - p.labelled.Count(b)
	})
	pods := slices.DeleteFunc(p.labelled.Find(rarest), func(pod *corev1.Pod) bool { return !selects(service, pod) })
	slices.SortFunc(pods, func(a, b *corev1.Pod) int { return strings.Compare(a.Name, b.Name) })
	return pods
}

// portsOf returns a Service's ports, each with the number of its target on a Pod. It leaves out those that the Pod lacks.
func portsOf(service *corev1.Service, pod *corev1.Pod) (ports []corev1.EndpointPort) {
	for _, port := range service.Spec.Ports {
		if number := targetOf(port, pod); number != 0 {
			ports = append(ports, corev1.EndpointPort{Name: port.Name, Port: number, Protocol: port.Protocol, AppProtocol: port.AppProtocol})
		}
	}
	return ports
}

func targetOf(port corev1.ServicePort, pod *corev1.Pod) int32 {
	if port.TargetPort.Type == intstr.Int {
		return port.TargetPort.IntVal
	}
	for _, containers := range [][]corev1.Container{pod.Spec.Containers, pod.Spec.InitContainers} {
		for i := range containers {
			for _, offered := range containers[i].Ports {
				if offered.Name == port.TargetPort.StrVal && offered.Protocol == port.Protocol {
					return offered.ContainerPort
				}
			}
		}
	}
	return 0
}

// portsKey is the same for the same ports.
func portsKey(ports []corev1.EndpointPort) string {
	var key strings.Builder
	for i := range ports {
		key.WriteString(ports[i].Name + ":" + strconv.Itoa(int(ports[i].Port)) + " ")
	}
	return key.String()
}

// addressOf returns a Pod's address in a family, or "".
func addressOf(pod *corev1.Pod, family corev1.IPFamily) string {
	for _, address := range pod.Status.PodIPs {
		if strings.Contains(address.IP, ":") == (family == corev1.IPv6Protocol) {
			return address.IP
		}
	}
	return ""
}

// hostnameOf returns the name that a Pod has in the domain of a Service, or "".
func hostnameOf(service *corev1.Service, pod *corev1.Pod) string {
	if pod.Spec.Subdomain != service.Name {
		return ""
	}
	return pod.Spec.Hostname
}

func referenceTo(pod *corev1.Pod) *corev1.ObjectReference {
	return &corev1.ObjectReference{Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID}
}

// labelsFor returns the labels of what is published for a Service.
func labelsFor(service *corev1.Service, own map[string]string) map[string]string {
	all := labels.Merge(service.Labels, own)
	delete(all, corev1.IsHeadlessService)
	if service.Spec.ClusterIP == corev1.ClusterIPNone {
		all[corev1.IsHeadlessService] = ""
	}
	return all
}
