package fairness

import (
	"slices"

	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/apiserver/pkg/authentication/user"
)

// Priority names a pool of seats. Whatever happens in one pool takes nothing from another.
type Priority int

// The priorities.
const (
	// Ordinary flows have three quarters as many seats as the total.
	Ordinary Priority = iota
	// Administrator is that of system:masters, who have as many as the total.
	Administrator
	// Vital is that of Leases and metrics, which have a quarter as many.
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
