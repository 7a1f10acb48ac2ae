package network

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"

	"github.com/coracle/coracle/internal/controller/simulate/cluster"
	"github.com/coracle/coracle/internal/simulated"
)

// balanceLoads adds the controllers that give an address to each Service and Ingress that waits for one.
// They change no address that is there, so that a controller under test can set its own.
func balanceLoads(c *cluster.Cluster) {
	pool := cluster.NewPool(c.Services, simulated.LoadBalancers, func(service *corev1.Service) string {
		if ingress := service.Status.LoadBalancer.Ingress; len(ingress) > 0 {
			return ingress[0].IP
		}
		return ""
	})
	waits := func(service *corev1.Service) bool {
		return service.Spec.Type == corev1.ServiceTypeLoadBalancer && len(service.Status.LoadBalancer.Ingress) == 0
	}
	c.Services.Feed(c.Loop("give a load balancer its address", func(ctx context.Context, key cluster.Key) (time.Duration, error) {
		service := c.Services.Get(key)
		if service == nil || !waits(service) {
			return 0, nil
		}
		addresses, err := pool.Take()
		if err != nil {
			return 0, err
		}
		return 0, c.Services.UpdateStatus(ctx, service, func(live *corev1.Service) {
			if waits(live) {
				live.Status.LoadBalancer.Ingress = []corev1.LoadBalancerIngress{{IP: addresses[0], IPMode: new(corev1.LoadBalancerIPModeVIP)}}
			}
		})
	}))

	// All Ingresses share one address, as they do behind one ingress controller.
	shared := simulated.Ingresses.Address(0, c.IPv6[0]).String()
	c.Ingresses.Feed(c.Loop("give an Ingress its address", func(ctx context.Context, key cluster.Key) (time.Duration, error) {
		ingress, err := c.Ingresses.Get(ctx, key)
		if err != nil || ingress == nil || len(ingress.Status.LoadBalancer.Ingress) > 0 {
			return 0, err
		}
		return 0, c.Ingresses.UpdateStatus(ctx, ingress, func(live *networkingv1.Ingress) {
			if len(live.Status.LoadBalancer.Ingress) == 0 {
				live.Status.LoadBalancer.Ingress = []networkingv1.IngressLoadBalancerIngress{{IP: shared}}
			}
		})
	}))
}
