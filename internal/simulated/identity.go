package simulated

import "k8s.io/apiserver/pkg/authentication/user"

// Identity is the user of the simulation's writes. As a cluster's controllers are, it is outside system:masters:
// a policy that exempts administrators must still judge the Pods of anyone's workload.
// No client can have this type, whatever its name.
type Identity struct{ user.DefaultInfo }

// NewIdentity returns the simulation's user.
func NewIdentity() *Identity {
	return &Identity{user.DefaultInfo{Name: User, Groups: []string{user.AllAuthenticated}}}
}
