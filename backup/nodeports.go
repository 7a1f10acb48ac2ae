package backup

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// replacedNodePorts lists the slots of a Service in which a restore could not have the chosen node port.
// It tells a later run that the difference is not one to report or to undo.
const replacedNodePorts = "coracle.dev/replaced-node-ports"

// A slot is where a Service has a node port: at one of its ports, such as "80/TCP", or for its health check.
const healthCheckSlot = "health-check"

func slotOf(port map[string]any) string { return fmt.Sprint(port["port"], "/", port["protocol"]) }

// nodePorts returns the node ports of a Service by slot. Any other object has none.
func nodePorts(object *unstructured.Unstructured) map[string]int64 {
	if !refOf(object).is("Service") {
		return nil
	}
	numbers := map[string]int64{}
	for _, port := range records(object, "spec", "ports") {
		if number, _ := port["nodePort"].(int64); number != 0 {
			numbers[slotOf(port)] = number
		}
	}
	if number, _, _ := unstructured.NestedInt64(object.Object, "spec", "healthCheckNodePort"); number != 0 {
		numbers[healthCheckSlot] = number
	}
	return numbers
}

// dropNodePorts leaves it to the server to fill some slots.
func dropNodePorts(service *unstructured.Unstructured, slots []string) {
	for _, port := range records(service, "spec", "ports") {
		if slices.Contains(slots, slotOf(port)) {
			delete(port, "nodePort")
		}
	}
	if slices.Contains(slots, healthCheckSlot) {
		drop(service, []string{"spec"}, "healthCheckNodePort")
	}
}

func replacedSlots(object *unstructured.Unstructured) []string {
	if list := object.GetAnnotations()[replacedNodePorts]; list != "" && refOf(object).is("Service") {
		return strings.Split(list, ",")
	}
	return nil
}

// refusedNodePort returns the node port of a Service that a server found taken or out of its range, or 0.
func refusedNodePort(service *unstructured.Unstructured, err error) int64 {
	status, isStatus := errors.AsType[*apierrors.StatusError](err)
	if !isStatus || !refOf(service).is("Service") {
		return 0
	}
	// The server's allocator refuses a port in these words. For the health check it does so in an internal error.
	const refusal = "provided port is"
	if apierrors.IsInternalError(err) && strings.Contains(err.Error(), refusal) {
		return nodePorts(service)[healthCheckSlot]
	}
	if !apierrors.IsInvalid(err) || status.ErrStatus.Details == nil {
		return 0
	}
	for _, cause := range status.ErrStatus.Details.Causes {
		for i, port := range records(service, "spec", "ports") {
			if cause.Field == fmt.Sprintf("spec.ports[%d].nodePort", i) && strings.Contains(cause.Message, refusal) {
				number, _ := port["nodePort"].(int64)
				return number
			}
		}
	}
	return 0
}

// withFreeNodePorts repeats a write of wanted. Each time, it gives up the one node port that the server has refused.
func withFreeNodePorts(
	outcome *Outcome, wanted *unstructured.Unstructured, write func() (*unstructured.Unstructured, error),
) (*unstructured.Unstructured, error) {
	// A server fills the empty slots at random as it goes, and so can itself take the port of a later slot.
	// A port counts as taken only once it has been refused this often.
	const refusals = 3
	refused := map[int64]int{}
	for {
		live, err := write()
		number := refusedNodePort(wanted, err)
		if number == 0 {
			return live, err
		}
		refused[number]++
		if refused[number] < refusals {
			continue
		}
		slots, numbers := replacedSlots(wanted), nodePorts(wanted)
		for _, slot := range slices.Sorted(maps.Keys(numbers)) {
			if numbers[slot] == number {
				slots = append(slots, slot)
			}
		}
		dropNodePorts(wanted, slots)
		annotate(wanted, replacedNodePorts, strings.Join(slots, ","))
		outcome.note("it gets another node port for %d, which is taken or out of range", number)
	}
}

// create creates an object. A Service does not get a node port that is still to be restored to another.
func (r *restorer) create(
	ctx context.Context, s *step, objects *collection, wanted *unstructured.Unstructured,
) (*unstructured.Unstructured, error) {
	const attempts = 50
	for attempt := 1; ; attempt++ {
		live, err := withFreeNodePorts(s.outcome, wanted, func() (*unstructured.Unstructured, error) {
			live, err := objects.create(ctx, wanted)
			// The Service that holds the port can be this very one.
			if refusedNodePort(wanted, err) != 0 {
				if existing, _ := objects.find(ctx, wanted.GetName()); existing != nil {
					return nil, apierrors.NewAlreadyExists(objects.GroupVersionResource().GroupResource(), wanted.GetName())
				}
			}
			return live, err
		})
		if err != nil || r.DryRun || attempt == attempts || !r.tookAnothersPort(live, wanted) {
			return live, err
		}
		// No request can tell a server which ports to avoid, and that of the health check cannot be changed.
		mistake := metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: new(live.GetUID())}}
		if err := objects.Delete(ctx, live.GetName(), mistake); apierrors.IsForbidden(err) {
			return live, nil
		} else if err != nil {
			return nil, err
		}
		if err := objects.awaitGone(ctx, live); err != nil {
			return nil, err
		}
	}
}

func (r *restorer) tookAnothersPort(live, wanted *unstructured.Unstructured) bool {
	asked := nodePorts(wanted)
	for slot, number := range nodePorts(live) {
		if chooser := r.chosenPorts[number]; asked[slot] == 0 && chooser != nil && chooser.newUID == "" {
			return true
		}
	}
	return false
}
