package services

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

func (a *allocator) allocateNodePorts(ctx context.Context) error {
	allocatePorts := a.allocateFirstPorts
	if a.old != nil {
		allocatePorts = a.allocateLaterPorts
	}
	if err := allocatePorts(ctx); err != nil {
		return err
	}
	// Validation refuses a change to the port of a health check.
	if !hasHealthCheck(a.spec) || (a.old != nil && hasHealthCheck(a.old)) {
		return nil
	}
	port := &a.spec.HealthCheckNodePort
	if *port == 0 {
		return a.pickNodePort(ctx, port)
	}
	obstacle, err := a.obstacleTo(ctx, *port, nodePortsOf(a.spec))
	if obstacle != "" {
		return apierrors.NewInternalError(fmt.Errorf("failed to allocate the health check's node port %d: %s",
			*port, obstacle))
	}
	return err
}

// allocateFirstPorts is for a create, in which the ports with one number share a node port, whatever their protocols.
func (a *allocator) allocateFirstPorts(ctx context.Context) error {
	requested := map[int32]int32{}
	for _, port := range a.spec.Ports {
		if requested[port.Port] == 0 {
			requested[port.Port] = port.NodePort
		}
	}
	shared, granted := map[int32]int32{}, map[int32]bool{}
	for i := range a.spec.Ports {
		port := &a.spec.Ports[i]
		if port.NodePort == 0 && !picksNodePorts(a.spec) {
			continue
		}
		if known := shared[port.Port]; known != 0 && (port.NodePort == 0 || port.NodePort == known) {
			port.NodePort = known
			continue
		}
		define.OrDefault(&port.NodePort, requested[port.Port])
		if err := a.allocatePort(ctx, i, granted); err != nil {
			return err
		}
		if shared[port.Port] == 0 {
			shared[port.Port] = port.NodePort
		}
	}
	return nil
}

// allocateLaterPorts is for an update, in which any ports of different protocols may ask for one node port.
func (a *allocator) allocateLaterPorts(ctx context.Context) error {
	granted, seen := nodePortsOf(a.old), map[corev1.ServicePort]bool{}
	if hasHealthCheck(a.old) && !granted[a.old.HealthCheckNodePort] {
		// The health check's port is not the Service's to give to another port.
		delete(a.held, nodePortClaim(a.old.HealthCheckNodePort))
	}
	for i := range a.spec.Ports {
		port := &a.spec.Ports[i]
		if port.NodePort == 0 && !picksNodePorts(a.spec) {
			continue
		}
		if !granted[port.NodePort] {
			if err := a.allocatePort(ctx, i, granted); err != nil {
				return err
			}
		}
		use := corev1.ServicePort{Protocol: port.Protocol, NodePort: port.NodePort}
		if seen[use] {
			// kube-apiserver answers with 500 here, and leaves only a create to validation.
			return fmt.Errorf("duplicate nodePort: %d/%s", port.NodePort, port.Protocol)
		}
		seen[use] = true
	}
	return nil
}

// allocatePort picks or checks the node port of the port at an index, and adds it to those granted.
func (a *allocator) allocatePort(ctx context.Context, index int, granted map[int32]bool) error {
	port := &a.spec.Ports[index].NodePort
	if *port == 0 {
		return a.pickNodePort(ctx, port)
	}
	obstacle, err := a.obstacleTo(ctx, *port, granted)
	if obstacle != "" {
		a.check.At("ports").Index(index).At("nodePort").Invalid(*port, obstacle)
		return a.refusal()
	}
	granted[*port] = true
	return err
}

func (a *allocator) pickNodePort(ctx context.Context, port *int32) error {
	within := a.env.NodePortRange
	claimOf := func(i int) string { return nodePortClaim(int32(within.Base + i)) }
	i, err := a.pick(ctx, within.Size, claimOf)
	if err != nil {
		return apierrors.NewInternalError(fmt.Errorf("failed to allocate a nodePort: %w", err))
	}
	*port = int32(within.Base + i)
	return nil
}

// obstacleTo says why the Service cannot have a node port that it asks for, or nothing.
func (a *allocator) obstacleTo(ctx context.Context, port int32, granted map[int32]bool) (string, error) {
	if !a.dryRun && !a.env.NodePortRange.Contains(int(port)) {
		return "provided port is not in the valid range. The range of valid ports is " + a.env.NodePortRange.String(), nil
	}
	taken, err := a.taken(ctx, nodePortClaim(port))
	if taken || granted[port] {
		return "provided port is already allocated", nil
	}
	return "", err
}
