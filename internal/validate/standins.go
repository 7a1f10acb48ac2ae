package validate

import (
	"context"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"regexp"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utilnet "k8s.io/apimachinery/pkg/util/net"

	"github.com/coracle/coracle/internal/manifest"
)

// This file stands in for what a cluster has and the manifests do not say: namespaces, classes and ranges.

// addNamespace creates a namespace if it is missing, as a cluster would have it.
func (j *judge) addNamespace(ctx context.Context, name string) error {
	_, _, err := j.create(ctx, "/api/v1/namespaces", named(name, nil), false)
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return err
	}
	if slices.Contains(j.Config.EnableAdmissionPlugins, "ServiceAccount") {
		// If the account cannot be made, the Pods that need it say so.
		_, _, _ = j.create(ctx, "/api/v1/namespaces/"+name+"/serviceaccounts", named("default", nil), false)
	}
	return nil
}

func named(name string, fields map[string]any) *unstructured.Unstructured {
	obj := &unstructured.Unstructured{Object: fields}
	obj.SetName(name)
	return obj
}

// class is a kind that a Pod refers to, and that an admission plugin looks up.
type class struct {
	kind, plugin, collection string
	// field is the one in a Pod's spec that has the name.
	field string
	// fitting has the fields of a class that agrees with the Pod.
	fitting map[string]any
}

// submitPod creates a Pod. For that time, each class that it names and the server lacks has a stand-in.
func (j *judge) submitPod(
	ctx context.Context, path string, pod *unstructured.Unstructured, dryRun bool,
) ([]string, error) {
	spec, _ := pod.Object["spec"].(map[string]any)
	runtimeClass := map[string]any{"handler": "stand-in"}
	if spec["overhead"] != nil {
		runtimeClass["overhead"] = map[string]any{"podFixed": spec["overhead"]}
	}
	var assumptions, standIns []string
	for _, c := range []class{
		{
			kind: "PriorityClass", plugin: "Priority", collection: "/apis/scheduling.k8s.io/v1/priorityclasses",
			field:   "priorityClassName",
			fitting: map[string]any{"value": spec["priority"], "preemptionPolicy": spec["preemptionPolicy"]},
		},
		{
			kind: "RuntimeClass", plugin: "RuntimeClass", collection: "/apis/node.k8s.io/v1/runtimeclasses",
			field: "runtimeClassName", fitting: runtimeClass,
		},
	} {
		name, _ := spec[c.field].(string)
		// Whoever names the plugin asks for its verdict.
		if name == "" || slices.Contains(j.Config.EnableAdmissionPlugins, c.plugin) {
			continue
		}
		// This fails if the class exists, or if no cluster could have it. The Pod is then judged without a stand-in.
		if _, _, err := j.create(ctx, c.collection, named(name, c.fitting), false); err == nil {
			standIns = append(standIns, c.collection+"/"+url.PathEscape(name))
			assumptions = append(assumptions,
				fmt.Sprintf("the %s %q is not among the manifests, and is taken to exist", c.kind, name))
		}
	}
	_, warnings, refusal := j.create(ctx, path, pod, dryRun)
	for _, standIn := range standIns {
		if _, _, err := j.send(ctx, http.MethodDelete, standIn, nil); err != nil {
			return nil, err
		}
	}
	if apierrors.IsAlreadyExists(refusal) {
		refusal = nil
	}
	return append(assumptions, warnings...), refusal
}

// The node ports of a cluster that has not chosen others.
const firstUsualNodePort, lastUsualNodePort = 30000, 32767

// nodePortRange returns the usual range, widened no further than the members need: a policy may look at the ports that
// the server picks.
func nodePortRange(members []member) utilnet.PortRange {
	first, last := firstUsualNodePort, lastUsualNodePort
	for _, m := range members {
		for _, port := range m.NodePorts() {
			first, last = min(first, port), max(last, port)
		}
	}
	return utilnet.PortRange{Base: first, Size: last - first + 1}
}

// nodePortWarnings names the node ports that only a widened range holds, unless the cluster's range was given.
func (j *judge) nodePortWarnings(document manifest.Document) []string {
	var warnings []string
	for _, port := range document.NodePorts() {
		if j.Config.NodePortRange.Size == 0 && (port < firstUsualNodePort || port > lastUsualNodePort) {
			warnings = append(warnings, fmt.Sprintf(
				"the node port %d is outside the usual range, %d-%d; the cluster's own is taken to hold it",
				port, firstUsualNodePort, lastUsualNodePort))
		}
	}
	return warnings
}

// serviceRanges returns the server's ranges, one of each family. It picks addresses only from their first 2²⁰,
// and so never one of an addressBook.
func serviceRanges() (primary, secondary netip.Prefix) {
	return netip.MustParsePrefix("10.0.0.0/8"), netip.MustParsePrefix("fd00::/64")
}

// addressBook maps each cluster IP that a Service asks for to one in the server's range of the same family.
// So any address is accepted, and two Services that ask for the same one still collide.
type addressBook map[netip.Addr]netip.Addr

func (b addressBook) translate(service *unstructured.Unstructured) {
	spec, _ := service.Object["spec"].(map[string]any)
	if spec["clusterIP"] != nil {
		spec["clusterIP"] = b.standIn(spec["clusterIP"])
	}
	addresses, _ := spec["clusterIPs"].([]any)
	for i, address := range addresses {
		addresses[i] = b.standIn(address)
	}
}

// standIn leaves for the server to judge whatever is not an address that a range could hold.
func (b addressBook) standIn(value any) any {
	text, _ := value.(string)
	address, err := netip.ParseAddr(text)
	if err != nil || !address.IsGlobalUnicast() || address.Is4In6() || address.Zone() != "" {
		return value
	}
	if _, known := b[address]; !known {
		n := len(b)
		b[address] = netip.AddrFrom4([4]byte{10, 200 + byte(n>>16), byte(n >> 8), byte(n)})
		if address.Is6() {
			b[address] = netip.AddrFrom16([16]byte{0: 0xfd, 11: 200, 13: byte(n >> 16), 14: byte(n >> 8), 15: byte(n)})
		}
	}
	return b[address].String()
}

// restore puts the manifests' own addresses back into a message.
func (b addressBook) restore(message string) string {
	if len(b) == 0 {
		return message
	}
	standIn := regexp.MustCompile(`\b10\.2\d\d\.\d+\.\d+|\bfd00::c8:[0-9a-f]+:[0-9a-f]+`)
	return standIn.ReplaceAllStringFunc(message, func(text string) string {
		for original, address := range b {
			if address.String() == text {
				return original.String()
			}
		}
		return text
	})
}
