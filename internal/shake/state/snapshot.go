// Package state compares the settled state of a disturbed run with those of undisturbed runs. It leaves
// out what differs on any two clusters, and what the undisturbed runs show to vary by itself. It does no I/O.
package state

import (
	"encoding/json"
	"path"

	"github.com/tidwall/gjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/coracle/coracle/internal/simulated"
)

// Object is one that a snapshot holds.
type Object struct {
	metav1.ObjectMeta
	Resource string
	JSON     []byte
	// Derived is set if a cluster's own controllers make the object from another, as a Pod from a ReplicaSet.
	Derived bool
}

// Path is the object's namespace and name.
func (o Object) Path() string { return path.Join(o.Namespace, o.Name) }

// Snapshot has the objects of some resources, such as "deployments.apps". One that was not listed has no key.
type Snapshot map[string][]Object

// Add takes in the list of a resource, in JSON. An empty text is an empty list.
func (s Snapshot) Add(resource string, list []byte) error {
	objects := []Object{}
	for _, item := range gjson.GetBytes(list, "items").Array() {
		obj := Object{Resource: resource, JSON: []byte(item.Raw)}
		if err := json.Unmarshal([]byte(item.Get("metadata").Raw), &obj.ObjectMeta); err != nil {
			return err
		}
		obj.ManagedFields = nil
		obj.Derived = simulated.IsDerived(resource, obj.JSON)
		if !isElectionLock(obj) && !isEndedAttempt(obj) && !isOldRevision(obj) {
			objects = append(objects, obj)
		}
	}
	s[resource] = objects
	return nil
}

// LeaderAnnotation marks a ConfigMap or an Endpoints that an older client uses in place of a Lease.
const LeaderAnnotation = "control-plane.alpha.kubernetes.io/leader"

func isElectionLock(obj Object) bool {
	return obj.Annotations[LeaderAnnotation] != ""
}

// isEndedAttempt tells whether an object is a Pod that has run for a Job. Kubernetes may start
// one twice, so their number says nothing. The Job's status has the outcome.
func isEndedAttempt(obj Object) bool {
	owner := metav1.GetControllerOfNoCopy(&obj)
	if obj.Resource != "pods" || owner == nil || owner.Kind != "Job" || obj.DeletionTimestamp != nil {
		return false
	}
	phase := gjson.GetBytes(obj.JSON, "status.phase").Str
	return phase == "Succeeded" || phase == "Failed"
}

// isOldRevision tells whether an object is an empty ReplicaSet of a Deployment. Those are its history, and
// a stale cache makes the Deployment controller add one for a hash collision that never was.
func isOldRevision(obj Object) bool {
	if obj.Resource != "replicasets.apps" || !obj.Derived || obj.DeletionTimestamp != nil {
		return false
	}
	return gjson.GetBytes(obj.JSON, "spec.replicas").Int() == 0
}

// withUID returns the snapshot's object with the resource and the UID of another, or nil.
func (s Snapshot) withUID(of Object) *Object {
	for i, obj := range s[of.Resource] {
		if obj.UID == of.UID {
			return &s[of.Resource][i]
		}
	}
	return nil
}
