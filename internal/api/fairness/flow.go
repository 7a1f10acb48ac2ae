package fairness

import (
	"slices"

	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/apiserver/pkg/authentication/user"
)

// Priority says how many of the seats a flow can reach.
type Priority int

// The priorities. Each leaves some seats to those after it.
const (
	// Ordinary flows can fill three quarters of the seats.
	Ordinary Priority = iota
	// Administrator is that of system:masters, who can fill seven eighths.
	Administrator
	// Vital is that of Leases and metrics, which can have any seat.
	Vital
)

// Flow is the requests that share one part of the seats, and one queue.
type Flow struct {
	Priority Priority
	// Owner is a user's name, or the group of all the service accounts in a namespace.
	Owner string
}

// FlowOf returns the flow of a user's ordinary requests. The service accounts of a namespace
// count as one user, because whoever can make one of them can make a thousand.
func FlowOf(caller user.Info) Flow {
	flow := Flow{Owner: caller.GetName()}
	if namespace, _, err := serviceaccount.SplitUsername(flow.Owner); err == nil {
		flow.Owner = serviceaccount.MakeNamespaceGroupName(namespace)
	}
	if slices.Contains(caller.GetGroups(), user.SystemPrivilegedGroup) {
		flow.Priority = Administrator
	}
	return flow
}
