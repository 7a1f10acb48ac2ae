package webhook

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"syscall"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/coracle/coracle/internal/simulated"
	"github.com/coracle/coracle/internal/storage/store"
	"github.com/coracle/coracle/internal/storage/view"
)

// SimulatedError means that a webhook was not called, because nothing runs in the Pods of its Service.
type SimulatedError struct{ Namespace, Name string }

func (e *SimulatedError) Error() string {
	return fmt.Sprintf("its Service %[1]s/%[2]s has only simulated Pods; to have it called, run it yourself and pass "+
		"--webhook-service %[1]s/%[2]s=HOST:PORT", e.Namespace, e.Name)
}

// checkReal returns an error if a target leads only to what is simulated. It comes before
// any connection is made or used again, and before a proxy is asked for one.
func (c *Caller) checkReal(ctx context.Context, target Target) error {
	if target.URL == "" {
		return c.checkService(ctx, target)
	}
	address, err := target.address()
	if err != nil {
		return err
	}
	return refuseSimulated(address.Hostname())
}

// finding is what resolve has made of a Service's port. It holds until one of the collections that it read changes.
type finding struct {
	lastChanges [3]int64
	// skipped is nil if the port has a real address.
	skipped *SimulatedError
}

// checkService resolves a target's Service, unless the last finding still holds.
func (c *Caller) checkService(ctx context.Context, target Target) (err error) {
	v := c.Cache.LatestFor(ctx)
	if view.OverlayOf(ctx) != nil {
		// Other commits can take the revisions of a transaction, so nothing is remembered by them.
		_, err := c.resolve(ctx, v, target)
		return err
	}
	var found finding
	for i, resource := range [...]string{"services", endpointSlices, "pods"} {
		if found.lastChanges[i], err = v.LastChange(ctx, store.Collection{Resource: resource}); err != nil {
			return err
		}
	}
	port := Target{Namespace: target.Namespace, Name: target.Name, Port: target.Port}
	if last, known := c.findings.Get(port); known && last.(finding).lastChanges == found.lastChanges {
		if skipped := last.(finding).skipped; skipped != nil {
			return skipped
		}
		return nil
	}
	_, err = c.resolve(ctx, v, target)
	if err == nil || errors.As(err, &found.skipped) {
		c.findings.Add(port, found)
	}
	return err
}

// guardDial is the dialer's last look at an address, once its name has been resolved.
func guardDial(_, address string, _ syscall.RawConn) error {
	resolved, err := netip.ParseAddrPort(address)
	if err != nil {
		return err
	}
	return refuseSimulated(resolved.Addr().String())
}

func refuseSimulated(host string) error {
	if address, err := netip.ParseAddr(host); err == nil && simulated.IsAddress(address) {
		return fmt.Errorf("%s is a simulated address, which is never dialled", address)
	}
	return nil
}

// hasPods reports whether a Service selects any Pod. That holds from the moment of a Pod's creation, so
// the answer to a request does not depend on how far the simulation has come with the Pod.
func hasPods(ctx context.Context, v view.View, service *corev1.Service) (bool, error) {
	if len(service.Spec.Selector) == 0 {
		return false, nil
	}
	selector := labels.ValidatedSetSelector(service.Spec.Selector)
	for pod, err := range v.Range(ctx, view.Query{Collection: store.Collection{Resource: "pods"}, Namespace: service.Namespace}) {
		if err != nil || selector.Matches(pod.Labels()) {
			return err == nil, err
		}
	}
	return false, nil
}
