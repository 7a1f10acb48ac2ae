package kubelet

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/coracle/coracle/internal/controller/simulate/cluster"
	"github.com/coracle/coracle/internal/simulated"
)

// DefaultNodes returns the Nodes that a cluster starts with, ready, and each in a zone of its own.
func DefaultNodes(server cluster.Server) []*corev1.Node {
	var nodes []*corev1.Node
	for number, zone := range []string{"zone-a", "zone-b", "zone-c"} {
		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{
			Name:   fmt.Sprintf("node-%d", number+1),
			Labels: map[string]string{corev1.LabelTopologyRegion: "simulated", corev1.LabelTopologyZone: zone},
		}}
		var addresses []string
		for _, ipv6 := range server.IPv6 {
			addresses = append(addresses, simulated.Nodes.Address(number, ipv6).String())
		}
		labelNode(node)
		describeNode(node, addresses, server.Version)
		nodes = append(nodes, node)
	}
	return nodes
}

// nodeKeeper fills in what a Node lacks, and keeps its taints in line with its state. It changes nothing
// that the Node states, so a test can give one any size, or make it fail by setting its Ready condition.
type nodeKeeper struct {
	*cluster.Cluster
	addresses *cluster.Pool[*corev1.Node]
}

func keepNodes(c *cluster.Cluster) {
	k := &nodeKeeper{Cluster: c, addresses: cluster.NewPool(c.Nodes, simulated.Nodes, func(node *corev1.Node) string {
		if addresses := internalAddresses(node); len(addresses) > 0 {
			return addresses[0]
		}
		return ""
	})}
	c.Nodes.Feed(c.Loop("register a simulated Node", k.reconcile))
}

func (k *nodeKeeper) reconcile(ctx context.Context, key cluster.Key) (_ time.Duration, err error) {
	node, nodes := k.Nodes.Get(key), k.Nodes.As("")
	if node == nil {
		return 0, nil
	}
	var addresses []string
	if len(internalAddresses(node)) == 0 {
		if addresses, err = k.addresses.Take(); err != nil {
			return 0, err
		}
	}
	wanted := node.DeepCopy()
	describeNode(wanted, addresses, k.Version)
	if !equality.Semantic.DeepEqual(wanted.Status, node.Status) {
		return 0, nodes.UpdateStatus(ctx, node, func(live *corev1.Node) {
			labelNode(live)
			describeNode(live, addresses, k.Version)
		})
	}
	labelNode(wanted)
	taintNode(wanted)
	if maps.Equal(wanted.Labels, node.Labels) && equality.Semantic.DeepEqual(wanted.Spec.Taints, node.Spec.Taints) {
		return 0, nil
	}
	return 0, nodes.Update(ctx, node, func(live *corev1.Node) {
		labelNode(live)
		taintNode(live)
	})
}

func labelNode(node *corev1.Node) {
	defaults := map[string]string{corev1.LabelOSStable: "linux", corev1.LabelArchStable: "amd64"}
	if len(node.Name) <= validation.LabelValueMaxLength {
		defaults[corev1.LabelHostname] = node.Name
	}
	maps.Copy(defaults, node.Labels)
	node.Labels = defaults
}

func describeNode(node *corev1.Node, addresses []string, version string) {
	status := &node.Status
	capacity := corev1.ResourceList{
		corev1.ResourceCPU: resource.MustParse("64"), corev1.ResourceMemory: resource.MustParse("256Gi"),
		corev1.ResourceEphemeralStorage: resource.MustParse("1Ti"), corev1.ResourcePods: resource.MustParse("1k"),
	}
	maps.Copy(capacity, status.Allocatable)
	maps.Copy(capacity, status.Capacity)
	allocatable := maps.Clone(capacity)
	maps.Copy(allocatable, status.Allocatable)
	status.Capacity, status.Allocatable = capacity, allocatable

	if len(addresses) > 0 && len(internalAddresses(node)) == 0 {
		for _, address := range addresses {
			status.Addresses = append(status.Addresses, corev1.NodeAddress{Type: corev1.NodeInternalIP, Address: address})
		}
		if host := (corev1.NodeAddress{Type: corev1.NodeHostName, Address: node.Name}); !slices.Contains(status.Addresses, host) {
			status.Addresses = append(status.Addresses, host)
		}
	}
	info := &status.NodeInfo
	info.KubeletVersion = cmp.Or(info.KubeletVersion, version)
	info.OperatingSystem = cmp.Or(info.OperatingSystem, node.Labels[corev1.LabelOSStable], "linux")
	info.Architecture = cmp.Or(info.Architecture, node.Labels[corev1.LabelArchStable], "amd64")
	info.ContainerRuntimeVersion = cmp.Or(info.ContainerRuntimeVersion, runtimeName+"://1")

	for _, healthy := range []corev1.NodeCondition{
		{Type: corev1.NodeMemoryPressure, Status: corev1.ConditionFalse, Reason: "KubeletHasSufficientMemory"},
		{Type: corev1.NodeDiskPressure, Status: corev1.ConditionFalse, Reason: "KubeletHasNoDiskPressure"},
		{Type: corev1.NodePIDPressure, Status: corev1.ConditionFalse, Reason: "KubeletHasSufficientPID"},
		{Type: corev1.NodeReady, Status: corev1.ConditionTrue, Reason: "KubeletReady"},
	} {
		if nodeCondition(node, healthy.Type) == "" {
			healthy.LastHeartbeatTime, healthy.LastTransitionTime = metav1.Now(), metav1.Now()
			status.Conditions = append(status.Conditions, healthy)
		}
	}
}

// taintNode sets the taints that stand for a Node's conditions and for its cordon.
func taintNode(node *corev1.Node) {
	set := func(key string, effect corev1.TaintEffect, wanted bool) {
		i := slices.IndexFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == key && taint.Effect == effect })
		switch {
		case wanted && i < 0:
			node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: key, Effect: effect, TimeAdded: new(metav1.Now())})
		case !wanted && i >= 0:
			node.Spec.Taints = slices.Delete(node.Spec.Taints, i, i+1)
		}
	}
	ready := nodeCondition(node, corev1.NodeReady)
	for _, effect := range []corev1.TaintEffect{corev1.TaintEffectNoSchedule, corev1.TaintEffectNoExecute} {
		set(corev1.TaintNodeNotReady, effect, ready == corev1.ConditionFalse)
		set(corev1.TaintNodeUnreachable, effect, ready == corev1.ConditionUnknown)
	}
	holds := func(condition corev1.NodeConditionType) bool {
		return nodeCondition(node, condition) == corev1.ConditionTrue
	}
	set(corev1.TaintNodeMemoryPressure, corev1.TaintEffectNoSchedule, holds(corev1.NodeMemoryPressure))
	set(corev1.TaintNodeDiskPressure, corev1.TaintEffectNoSchedule, holds(corev1.NodeDiskPressure))
	set(corev1.TaintNodePIDPressure, corev1.TaintEffectNoSchedule, holds(corev1.NodePIDPressure))
	set(corev1.TaintNodeNetworkUnavailable, corev1.TaintEffectNoSchedule, holds(corev1.NodeNetworkUnavailable))
	set(corev1.TaintNodeUnschedulable, corev1.TaintEffectNoSchedule, node.Spec.Unschedulable)
}

// nodeCondition returns the status of a Node's condition, which is empty if the Node lacks it.
func nodeCondition(node *corev1.Node, wanted corev1.NodeConditionType) corev1.ConditionStatus {
	for _, condition := range node.Status.Conditions {
		if condition.Type == wanted {
			return cmp.Or(condition.Status, corev1.ConditionUnknown)
		}
	}
	return ""
}

// internalAddresses returns a Node's first internal address of each family.
func internalAddresses(node *corev1.Node) (addresses []string) {
	var first netip.Addr
	for _, stated := range node.Status.Addresses {
		address, err := netip.ParseAddr(stated.Address)
		switch {
		case stated.Type != corev1.NodeInternalIP || err != nil:
		case !first.IsValid():
			first, addresses = address, []string{address.String()}
		case address.Is4() != first.Is4():
			return append(addresses, address.String())
		}
	}
	return addresses
}
