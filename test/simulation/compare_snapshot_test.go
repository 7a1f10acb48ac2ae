package simulation

import (
	"cmp"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/coracle/coracle/internal/simulated"
)

// settledState is a side's objects, without what must differ between two clusters.
type settledState struct {
	// objects are sorted by label, and then by text.
	objects []settledObject
	// busy names an object on which a controller has more to do, if there is one.
	busy string
	// newestRevision is when the latest ReplicaSet, ControllerRevision or Job was created.
	newestRevision time.Time
}

type settledObject struct {
	kind, name string
	// target is what a step's pattern is matched with. label is the same on both sides, and need not be unique.
	target, label string
	text          string
}

func (s settledState) textByLabel() map[string]string {
	texts, seen := map[string]string{}, map[string]int{}
	for _, object := range s.objects {
		label := object.label
		seen[label]++
		if seen[label] > 1 {
			label = fmt.Sprintf("%s (%d)", label, seen[label])
		}
		texts[label] = object.text
	}
	return texts
}

func (s *side) snapshot() settledState {
	var state settledState
	var items []unstructured.Unstructured
	for kind := range comparedKinds() {
		items = append(items, must(s.resource(kind).List(s.t.Context(), s.scope(kind)))(s.t).Items...)
	}
	for _, item := range items {
		kind, object := strings.ToLower(item.GetKind()), gjson.ParseBytes(must(item.MarshalJSON())(s.t))
		if awaitsController(kind, object) {
			state.busy = kind + "/" + item.GetName()
		}
		s.learnHash(kind, item)
		created := item.GetCreationTimestamp().Time
		if slices.Contains([]string{"replicaset", "controllerrevision", "job"}, kind) && created.After(state.newestRevision) {
			state.newestRevision = created
		}
	}
	names := s.nameReplacer(items)
	for _, item := range items {
		kind, name := strings.ToLower(item.GetKind()), item.GetName()
		label := kind + "/" + names.Replace(name)
		object := settledObject{kind: kind, name: name, target: label, label: label}
		if kind == "node" {
			object.target = kind + "/" + strings.TrimPrefix(name, s.namespace+"-")
		}
		dropWhatMustDiffer(kind, item.Object)
		if !s.scenario.Alone {
			forEachMap(item.Object, dropNodeCounts)
		}
		var replaced map[string]any
		check(s.t, json.Unmarshal([]byte(maskRandomValues(names.Replace(string(must(item.MarshalJSON())(s.t))))), &replaced))
		sortUnorderedLists(replaced)
		object.text = string(must(yaml.Marshal(replaced))(s.t))
		state.objects = append(state.objects, object)
	}
	if s.scenario.Events {
		state.objects = append(state.objects, s.eventReasons(names)...)
	}
	slices.SortFunc(state.objects, func(a, b settledObject) int {
		return cmp.Or(cmp.Compare(a.label, b.label), cmp.Compare(a.text, b.text), cmp.Compare(a.target, b.target))
	})
	return state
}

// eventReasons returns each reason for which a workload has had an Event. How often depends on timing.
func (s *side) eventReasons(names *strings.Replacer) []settledObject {
	var reasons []settledObject
	for _, event := range must(s.CoreV1().Events(s.namespace).List(s.t.Context(), metav1.ListOptions{}))(s.t).Items {
		kind := strings.ToLower(event.InvolvedObject.Kind)
		if !slices.Contains([]string{"apps", "batch"}, comparedKinds()[kind].Group) && kind != "replicationcontroller" {
			continue
		}
		label := fmt.Sprintf("event %s %s on %s/%s", event.Type, event.Reason, kind, names.Replace(event.InvolvedObject.Name))
		reason := settledObject{label: label, text: "recorded\n"}
		if !slices.Contains(reasons, reason) {
			reasons = append(reasons, reason)
		}
	}
	return reasons
}

// learnHash notes the hash by which a controller names a template. A checksum of the template takes its place.
func (s *side) learnHash(kind string, item unstructured.Unstructured) {
	labels := item.GetLabels()
	var hash string
	var template any
	switch kind {
	case "replicaset":
		hash = labels["pod-template-hash"]
		template, _, _ = unstructured.NestedFieldNoCopy(item.Object, "spec", "template")
	case "controllerrevision":
		hash, template = cmp.Or(labels["controller-revision-hash"], labels["controller.kubernetes.io/hash"]), item.Object["data"]
	}
	if hash != "" && s.hashes[hash] == "" {
		text := strings.ReplaceAll(string(must(json.Marshal(template))(s.t)), hash, "")
		s.hashes[hash] = fmt.Sprintf("HASH%04x", uint16(crc32.ChecksumIEEE([]byte(text))))
	}
}

// nameReplacer replaces hashes and generated names, and gives the two equal Nodes one name.
func (s *side) nameReplacer(items []unstructured.Unstructured) *strings.Replacer {
	pairs := []string{s.namespace + "-node-1", "node-a", s.namespace + "-node-2", "node-a", s.namespace + "-node-", "node-"}
	for hash, checksum := range s.hashes {
		pairs = append(pairs, hash, checksum)
	}
	hashes := strings.NewReplacer(pairs...)
	const suffixLength = 5
	for _, item := range items {
		prefix := item.GetGenerateName()
		if prefix != "" && len(item.GetName()) == len(prefix)+suffixLength {
			pairs = append(pairs, item.GetName(), hashes.Replace(prefix)+"?????")
		}
	}
	return strings.NewReplacer(pairs...)
}

var randomValues = regexp.MustCompile(`([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})` +
	`|(\d{4}-\d\d-\d\dT[\d:.]+Z)|(\b\d+\.\d+\.\d+\.\d+\b)|("nodePort":\d+)|("resourceVersion":"\d+")`)

func maskRandomValues(text string) string {
	masks := []string{"UID", "TIME", "ADDRESS", `"nodePort":"PORT"`, `"resourceVersion":"REVISION"`}
	return randomValues.ReplaceAllStringFunc(text, func(value string) string {
		return masks[slices.Index(randomValues.FindStringSubmatch(value)[1:], value)]
	})
}

// dropWhatMustDiffer removes the fields that depend on timing, on the choice among equal Nodes, or on a stand-in.
func dropWhatMustDiffer(kind string, object map[string]any) {
	drop := func(path ...string) { unstructured.RemoveNestedField(object, path...) }
	drop("metadata", "resourceVersion")
	drop("metadata", "managedFields")
	switch kind {
	case "node":
		drop("status")
		drop("metadata")
	case "pod":
		dropFromPod(object)
	case "daemonset", "poddisruptionbudget":
		drop("metadata", "labels", resyncLabel)
	case "deployment":
		forEachMap(object["status"], maskLastProgress)
	case "replicaset":
		// A Deployment scales its ReplicaSets in as many steps as its Pods' timing makes for.
		drop("metadata", "generation")
		drop("status", "observedGeneration")
	case "service":
		// kube-apiserver has no controller for load balancers.
		drop("status")
	case "endpoints", "endpointslice":
		drop("metadata", "generation")
		drop("metadata", "annotations", "endpoints.kubernetes.io/last-change-trigger-time")
		drop("metadata", "annotations", simulated.EndpointsAnnotation)
		forEachMap(object, maskNode)
		forEachMap(object["subsets"], func(subset map[string]any) { sortList(subset["ports"]) })
	}
	for _, name := range []string{"annotations", "labels"} {
		if entries, _, _ := unstructured.NestedMap(object, "metadata", name); len(entries) == 0 {
			drop("metadata", name)
		}
	}
}

// preemptionReport ends the real scheduler's message with what it tried in order to make room.
var preemptionReport = regexp.MustCompile(` (no new claims to deallocate|preemption:).*|\. not found$`)

// dropFromPod keeps of the status what controllers read or write. The rest would be compared with the stand-in kubelet.
func dropFromPod(pod map[string]any) {
	spec, status := pod["spec"].(map[string]any), pod["status"].(map[string]any)
	group, _, _ := unstructured.NestedString(spec, "nodeSelector", "group")
	if group == "" && spec["affinity"] == nil {
		maskNode(spec)
	}
	var conditions []any
	all, _ := status["conditions"].([]any)
	for _, condition := range all {
		fields := condition.(map[string]any)
		kept := map[string]any{"type": fields["type"], "status": fields["status"]}
		switch fields["type"] {
		case "PodScheduled", "DisruptionTarget":
			message, _ := fields["message"].(string)
			kept["reason"], kept["message"] = fields["reason"], strings.TrimSuffix(preemptionReport.ReplaceAllString(message, ""), ".")
		case "Ready":
		default:
			continue
		}
		conditions = append(conditions, kept)
	}
	pod["status"] = map[string]any{"phase": status["phase"], "qosClass": status["qosClass"], "conditions": conditions}
	// Pods that end in the same state are equal to a ReplicaSet, so either may outlast the other.
	unstructured.RemoveNestedField(pod, "metadata", "annotations", simulated.OutcomeAnnotation)
}

// dropNodeCounts removes the scheduler's message, which on a shared reference counts other scenarios' Nodes.
func dropNodeCounts(fields map[string]any) {
	if fields["reason"] == "Unschedulable" {
		delete(fields, "message")
	}
}

// maskLastProgress hides which step of an unfinished rollout a Deployment's condition names. That depends on
// whether the real controller has seen its new ReplicaSet before that had Pods.
func maskLastProgress(condition map[string]any) {
	switch condition["reason"] {
	case "NewReplicaSetCreated", "FoundNewReplicaSet", "ReplicaSetUpdated":
		condition["reason"] = "UNFINISHED"
		delete(condition, "message")
	}
}

func maskNode(fields map[string]any) {
	if fields["nodeName"] != nil {
		fields["nodeName"] = "NODE"
	}
}

func sortUnorderedLists(object map[string]any) {
	forEachMap(object, func(fields map[string]any) {
		for _, name := range []string{"conditions", "endpoints", "subsets", "addresses", "notReadyAddresses", "active"} {
			sortList(fields[name])
		}
	})
}

func sortList(value any) {
	list, _ := value.([]any)
	slices.SortFunc(list, func(a, b any) int { return cmp.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
}

// forEachMap visits the maps in a JSON value, the inner ones first.
func forEachMap(value any, visit func(map[string]any)) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			forEachMap(item, visit)
		}
	case map[string]any:
		for _, field := range value {
			forEachMap(field, visit)
		}
		visit(value)
	}
}
