package pods

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// declaredPort is a port, and where a spec has it.
type declaredPort struct {
	corev1.ContainerPort
	container place
	index     int
}

// portGroup names a set of ports that have the same number and protocol in their containers.
type portGroup struct {
	number   int32
	protocol corev1.Protocol
	// hostPort narrows the set, unless it is anyHostPort.
	hostPort int32
	// hostIP narrows it further, unless anyHostIP is set.
	hostIP    string
	anyHostIP bool
}

const anyHostPort = -1

// warnOfPorts warns of each pair of ports that clash. Its groups lead to those pairs alone, so it compares no others.
func (w *warner) warnOfPorts() {
	var ports []declaredPort
	for at, container := range allContainers(w.spec) {
		for i, port := range container.Ports {
			ports = append(ports, declaredPort{port, at, i})
		}
	}
	groups, firstNamed := map[portGroup][]int{}, map[string]int{}
	for i, port := range ports {
		if w.full() {
			return
		}
		if port.HostIP != "" && port.HostPort == 0 {
			w.addf("%s: hostIP set without hostPort: %+v", w.portPath(port), port.ContainerPort)
		}
		all := portGroup{number: port.ContainerPort.ContainerPort, protocol: port.Protocol, hostPort: anyHostPort}
		onHostPort := func(hostPort int32) portGroup { return portGroup{all.number, all.protocol, hostPort, "", true} }
		onAddress := func(ip string) portGroup { return portGroup{all.number, all.protocol, port.HostPort, ip, false} }
		var clashing []int
		switch {
		case port.HostPort == 0:
			clashing = groups[all]
		case port.HostIP == "":
			clashing = slices.Concat(groups[onHostPort(0)], groups[onHostPort(port.HostPort)])
		default:
			clashing = slices.Concat(groups[onHostPort(0)], groups[onAddress("")], groups[onAddress(port.HostIP)])
		}
		slices.Sort(clashing)
		for _, earlier := range clashing {
			other := ports[earlier]
			w.addf("%s: %s port definition with %s", w.portPath(port), clashOf(port, other), w.portPath(other))
		}
		for _, group := range []portGroup{all, onHostPort(port.HostPort), onAddress(port.HostIP)} {
			groups[group] = append(groups[group], i)
		}
		if first, taken := firstNamed[port.Name]; taken {
			w.addf("%s: duplicate port name %q with %s, services and probes that select ports by name will use %[3]s",
				w.portPath(port), port.Name, w.portPath(ports[first]))
		} else if port.Name != "" {
			firstNamed[port.Name] = i
		}
	}
}

func (w *warner) portPath(port declaredPort) *field.Path {
	return w.pathOf(port.container).Child("ports").Index(port.index)
}

func clashOf(a, b declaredPort) string {
	switch {
	case a.HostPort == b.HostPort && a.HostIP == b.HostIP:
		return "duplicate"
	case a.HostPort == 0 || b.HostPort == 0:
		return "overlapping"
	default:
		return "dangerously ambiguous"
	}
}
