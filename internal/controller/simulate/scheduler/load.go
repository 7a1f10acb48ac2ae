package scheduler

import (
	"maps"
	"math"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	resourcehelpers "k8s.io/component-helpers/resource"

	"github.com/coracle/coracle/internal/podstatus"
)

// demand is what one Pod takes of a Node.
type demand struct {
	// amounts are in thousandths for CPU, and in whole units otherwise.
	amounts    map[corev1.ResourceName]int64
	ports      []hostPort
	controller types.UID
}

// hostPort has an empty address if it is bound to all of a Node's.
type hostPort struct {
	address  string
	protocol corev1.Protocol
	number   int32
}

func (p hostPort) at(address string) hostPort {
	p.address = address
	return p
}

func takesRoom(pod *corev1.Pod) bool { return pod.Spec.NodeName != "" && !podstatus.HasEnded(pod) }

func controllerOf(pod *corev1.Pod) types.UID {
	if owner := metav1.GetControllerOfNoCopy(pod); owner != nil {
		return owner.UID
	}
	return ""
}

func demandOf(pod *corev1.Pod) demand {
	d := demand{amounts: map[corev1.ResourceName]int64{corev1.ResourcePods: 1}, controller: controllerOf(pod)}
	for name, quantity := range resourcehelpers.PodRequests(pod, resourcehelpers.PodResourcesOptions{}) {
		if !quantity.IsZero() {
			d.amounts[name] = amountOf(name, quantity)
		}
	}
	for _, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		for _, port := range container.Ports {
			if port.HostIP == "0.0.0.0" {
				port.HostIP = ""
			}
			if port.HostPort != 0 {
				d.ports = append(d.ports, hostPort{address: port.HostIP, protocol: port.Protocol, number: port.HostPort})
			}
		}
	}
	return d
}

// amountOf caps a quantity, so that sums do not overflow.
func amountOf(name corev1.ResourceName, quantity resource.Quantity) int64 {
	const most = math.MaxInt64 >> 12
	switch {
	case quantity.AsApproximateFloat64() > most:
		return most
	case name == corev1.ResourceCPU:
		return min(quantity.MilliValue(), most)
	default:
		return quantity.Value()
	}
}

// load is what the Pods on one Node take of it.
type load struct {
	amounts map[corev1.ResourceName]int64
	// ports counts each under its address, and again under someAddress.
	ports        map[hostPort]int
	byController map[types.UID]int
}

func newLoad() *load {
	return &load{amounts: map[corev1.ResourceName]int64{}, ports: map[hostPort]int{}, byController: map[types.UID]int{}}
}

// add counts a Pod's demand, or with a sign of -1 takes it off.
func (l *load) add(d demand, sign int) {
	for name, amount := range d.amounts {
		count(l.amounts, name, int64(sign)*amount)
	}
	for _, port := range d.ports {
		count(l.ports, port, sign)
		count(l.ports, port.at(someAddress), sign)
	}
	if d.controller != "" {
		count(l.byController, d.controller, sign)
	}
}

const someAddress = "*"

func (l *load) hasPort(port hostPort) bool {
	if port.address == "" {
		return l.ports[port.at(someAddress)] > 0
	}
	return l.ports[port]+l.ports[port.at("")] > 0
}

func count[K comparable, N int | int64](totals map[K]N, key K, by N) {
	totals[key] += by
	if totals[key] == 0 {
		delete(totals, key)
	}
}

// loads follows the table of Pods, so that a pass need not add them all up.
type loads struct {
	mu     sync.Mutex
	byNode map[string]*load
}

func (l *loads) replace(old, now *corev1.Pod) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.add(old, -1)
	l.add(now, 1)
}

func (l *loads) add(pod *corev1.Pod, sign int) {
	if pod == nil || !takesRoom(pod) {
		return
	}
	if l.byNode == nil {
		l.byNode = map[string]*load{}
	}
	node := pod.Spec.NodeName
	if l.byNode[node] == nil {
		l.byNode[node] = newLoad()
	}
	l.byNode[node].add(demandOf(pod), sign)
	if len(l.byNode[node].amounts) == 0 {
		delete(l.byNode, node)
	}
}

// of returns a copy of a Node's load.
func (l *loads) of(node string) *load {
	l.mu.Lock()
	defer l.mu.Unlock()
	known := l.byNode[node]
	if known == nil {
		return newLoad()
	}
	return &load{amounts: maps.Clone(known.amounts), ports: maps.Clone(known.ports), byController: maps.Clone(known.byController)}
}
