// Package workload simulates the controllers that keep Pods running: those of Deployments, ReplicaSets,
// ReplicationControllers, StatefulSets and DaemonSets, and the one that keeps the status of PodDisruptionBudgets.
package workload

import (
	"encoding/json"
	"fmt"
	"hash/fnv"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/coracle/coracle/internal/controller/simulate/cluster"
)

// Register adds the controllers to a cluster that has yet to start, but for those of some resources.
func Register(c *cluster.Cluster, without []string) {
	register := func(resource string, add func(*cluster.Cluster)) {
		if !slices.Contains(without, resource) {
			add(c)
		}
	}
	register("replicasets", registerReplicaSets)
	register("replicationcontrollers", registerReplicationControllers)
	register("deployments", registerDeployments)
	register("statefulsets", registerStatefulSets)
	register("daemonsets", registerDaemonSets)
	registerBudgets(c)
}

// templateHash names a template. An owner counts a collision to get another name for the same one.
func templateHash(template *corev1.PodTemplateSpec, collisions *int32) string {
	hash := fnv.New32a()
	_ = json.NewEncoder(hash).Encode(template) // it was decoded from JSON, and a hash takes any write
	if collisions != nil && *collisions != 0 {
		_, _ = fmt.Fprint(hash, *collisions)
	}
	return rand.SafeEncodeString(strconv.FormatUint(uint64(hash.Sum32()), 10))
}

// hashedName joins an owner's name, shortened as far as it must be, and a hash.
func hashedName(owner, hash string) string {
	room := validation.DNS1123SubdomainMaxLength - len(hash) - 1
	return strings.TrimRight(owner[:min(len(owner), room)], ".") + "-" + hash
}

// withLabel returns a copy of labels that has one more.
func withLabel(labels map[string]string, key, value string) map[string]string {
	all := make(map[string]string, len(labels)+1)
	maps.Copy(all, labels)
	all[key] = value
	return all
}

// rounding says which way a percentage becomes a number of Pods.
type rounding bool

const roundUp, roundDown rounding = true, false

// share returns the Pods that a number or a percentage stands for. It is 0 for none.
func share(value *intstr.IntOrString, total int64, way rounding) int64 {
	if value == nil {
		return 0
	}
	// Validation has refused what is neither a number nor a percentage.
	scaled, _ := intstr.GetScaledValueFromIntOrPercent(value, int(total), bool(way))
	return int64(clamp(int64(scaled)))
}

// clamp fits a number of Pods into a field.
func clamp(count int64) int32 { return int32(min(max(count, 0), math.MaxInt32)) }
