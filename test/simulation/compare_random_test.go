package simulation

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

// scenarioWriter makes up a scenario. It avoids the steps whose result the real controllers leave to chance.
type scenarioWriter struct {
	t      *testing.T
	random *rand.Rand
	steps  []scenarioStep
	// runs counts the times that a CronJob has been made due.
	runs int
}

// randomWorkload is one of the workloads that a random scenario acts on. Its name is its kind's, with a number.
type randomWorkload struct {
	kind, name string
	// group is that of the Nodes which it runs on. A DaemonSet with none runs on all.
	group    string
	manifest string
	indexed  bool
}

func (w randomWorkload) target() string { return w.kind + "/" + w.name }

func randomScenario(t *testing.T, seed uint64) scenario {
	const length = 22
	w := &scenarioWriter{t: t, random: rand.New(rand.NewPCG(seed, 0))}
	// Any four seeds in a row have every kind.
	kinds := []string{"deployment", "job", "statefulset", "replicaset", "daemonset", "cronjob", "replicationcontroller", "pod"}
	workloads := []randomWorkload{w.workload(kinds[seed%4*2], 1), w.workload(kinds[seed%4*2+1], 2)}
	workloads = append(workloads, w.workload(w.oneOf("deployment", "deployment", "statefulset", "daemonset", "job"), 3))
	for len(w.steps) < length {
		workload := workloads[w.random.IntN(len(workloads))]
		switch n := w.random.IntN(20); {
		case n < 11:
			w.changeWorkload(workload)
		case n < 15:
			w.changePod(workload)
		case n < 18:
			w.changeNode()
		default:
			w.deleteAndCreate(workload)
		}
	}
	return scenario{name: fmt.Sprint("seed-", seed), Steps: w.steps}
}

func (w *scenarioWriter) oneOf(choices ...string) string { return choices[w.random.IntN(len(choices))] }

// add appends a step, given as the content of a YAML flow mapping. The writer does not follow the state, so a step
// may find no target or be refused.
func (w *scenarioWriter) add(format string, args ...any) {
	step, text := scenarioStep{MayFail: true}, "{"+fmt.Sprintf(format, args...)+"}"
	if err := yaml.UnmarshalStrict([]byte(strings.Join(strings.Fields(text), " ")), &step); err != nil {
		w.t.Fatalf("%s: %v", text, err)
	}
	w.steps = append(w.steps, step)
}

func (w *scenarioWriter) patchSpec(target, format string, args ...any) {
	w.add("patch: %s, with: {spec: {%s}}", target, fmt.Sprintf(format, args...))
}

// serverOutcome chooses what becomes of a workload's long-running Pods.
func (w *scenarioWriter) serverOutcome(of randomWorkload) string {
	// A DaemonSet's rollout that fails stops at a Node of chance, so it needs Nodes that are equal.
	if of.kind == "daemonset" && of.group == "" {
		return "ready"
	}
	return w.oneOf("ready", "ready", "ready", "ready", "ready", "unready", "crash", "pull-error")
}

func (w *scenarioWriter) template(of randomWorkload, outcome, restartPolicy string) string {
	selector := "group: " + of.group
	if of.group == "" {
		selector = ""
	}
	return fmt.Sprintf(`metadata: {labels: {app: %s}, annotations: {coracle.dev/simulate: %s}},
		spec: {restartPolicy: %s, nodeSelector: {%s}, tolerations: [%s], containers: [%s]}`,
		of.name, outcome, restartPolicy, selector, w.oneOf("", "", "", "{key: dedicated, operator: Exists}"), randomContainer("1"))
}

func randomContainer(version string) string {
	return fmt.Sprintf(`{name: main, image: "app:%s", ports: [{name: http, containerPort: 8080}]}`, version)
}

// workload creates a workload, perhaps with a Service or a budget.
func (w *scenarioWriter) workload(kind string, number int) randomWorkload {
	of := randomWorkload{kind: kind, name: fmt.Sprint(kind, number), group: w.oneOf("a", "b")}
	if kind == "daemonset" {
		of.group = w.oneOf("a", "")
	}
	template := w.template(of, w.serverOutcome(of), "Always")
	selected := fmt.Sprintf("selector: {matchLabels: {app: %s}}, template: {%s}", of.name, template)
	replicas := fmt.Sprintf("replicas: %d, ", 1+w.random.IntN(5))
	history := "revisionHistoryLimit: " + w.oneOf("10", "10", "1", "0") + w.oneOf("", "", "", ", minReadySeconds: 1")
	manifest := func(apiVersion, kind string, spec ...string) string {
		return fmt.Sprintf("apiVersion: %s, kind: %s, metadata: {name: %s}, spec: {%s}",
			apiVersion, kind, of.name, strings.Join(spec, ", "))
	}
	switch kind {
	case "pod":
		template = w.template(of, w.oneOf("ready", "ready", "succeed", "fail", "pending"), w.oneOf("Always", "OnFailure", "Never"))
		of.manifest = "apiVersion: v1, kind: Pod, " + strings.Replace(template, "metadata: {", "metadata: {name: "+of.name+"-0, ", 1)
	case "replicaset":
		of.manifest = manifest("apps/v1", "ReplicaSet", replicas+selected)
	case "replicationcontroller":
		of.manifest = manifest("v1", "ReplicationController", replicas+"template: {"+template+"}")
	case "deployment":
		of.manifest = manifest("apps/v1", "Deployment", replicas+selected, history, w.deploymentStrategy())
	case "statefulset":
		of.manifest = manifest("apps/v1", "StatefulSet", replicas+selected, history, "serviceName: "+of.name, w.statefulSetPolicies())
	case "daemonset":
		of.manifest = manifest("apps/v1", "DaemonSet", selected, history, "updateStrategy: "+w.oneOf("{}", "{type: OnDelete}",
			"{rollingUpdate: {maxUnavailable: 2}}", "{rollingUpdate: {maxUnavailable: 0, maxSurge: 1}}"))
	case "job":
		of.indexed = w.random.IntN(3) == 0
		of.manifest = manifest("batch/v1", "Job", w.jobSpec(of))
	case "cronjob":
		of.manifest = manifest("batch/v1", "CronJob", `schedule: "0 0 28 1 *", jobTemplate: {spec: {`+w.jobSpec(of)+"}}",
			"concurrencyPolicy: "+w.oneOf("Allow", "Forbid", "Replace"), "successfulJobsHistoryLimit: "+w.oneOf("0", "1", "3"))
	}
	w.add("create: {%s}", of.manifest)
	switch w.random.IntN(5) {
	case 0, 1:
		w.add("create: {%s}", manifest("v1", "Service", "selector: {app: "+of.name+"}",
			"ports: [{port: 80, targetPort: "+w.oneOf("http", "9090")+"}]",
			w.oneOf("type: ClusterIP", "type: LoadBalancer", "clusterIP: None", "publishNotReadyAddresses: true")))
	case 2:
		w.add("create: {%s}", manifest("policy/v1", "PodDisruptionBudget", "selector: {matchLabels: {app: "+of.name+"}}",
			w.oneOf("minAvailable: 1", "minAvailable: 2", "minAvailable: 50%", "maxUnavailable: 1", "maxUnavailable: 30%"),
			"unhealthyPodEvictionPolicy: "+w.oneOf("null", "AlwaysAllow")))
	}
	return of
}

func (w *scenarioWriter) deploymentStrategy() string {
	return "strategy: " + w.oneOf("{}", "{}", "{type: Recreate}", "{rollingUpdate: {maxSurge: 0, maxUnavailable: 1}}",
		"{rollingUpdate: {maxSurge: 2, maxUnavailable: 0}}", "{rollingUpdate: {maxSurge: 50%, maxUnavailable: 50%}}")
}

func (w *scenarioWriter) statefulSetPolicies() string {
	return fmt.Sprintf(`podManagementPolicy: %s, updateStrategy: %s,
		persistentVolumeClaimRetentionPolicy: {whenDeleted: %s, whenScaled: %s}, volumeClaimTemplates: [%s]`,
		w.oneOf("OrderedReady", "OrderedReady", "Parallel"), w.oneOf("{}", "{}", "{}", "{type: OnDelete}"),
		w.oneOf("Retain", "Delete"), w.oneOf("Retain", "Delete"),
		w.oneOf("", "{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}"))
}

// jobSpec allows one failure at most, as each further one doubles a back-off that starts at ten seconds.
func (w *scenarioWriter) jobSpec(of randomWorkload) string {
	outcome, parallelism := w.oneOf("ready", "ready", "ready", "succeed", "fail"), 1+w.random.IntN(3)
	if outcome == "fail" {
		parallelism = 1 // Of Pods that fail together, some may be deleted before they end.
	}
	completions := w.oneOf("completions: 1", "completions: 3", "completions: 4", "completions: null")
	if of.indexed {
		completions = "completions: 3, completionMode: Indexed"
	}
	failures := w.oneOf("backoffLimit: 0", "backoffLimit: 0", "backoffLimit: 1", "backoffLimit: 1, podReplacementPolicy: Failed",
		"backoffLimit: 1, podFailurePolicy: {rules: [{action: FailJob, onExitCodes: {operator: In, values: [1]}}]}",
		"backoffLimit: 0, podFailurePolicy: {rules: [{action: Ignore, onPodConditions: [{type: DisruptionTarget}]}]}")
	if of.indexed {
		failures = w.oneOf(failures, "backoffLimitPerIndex: 0", "backoffLimitPerIndex: 0, maxFailedIndexes: 1")
	}
	if of.indexed && outcome == "ready" {
		failures += w.oneOf("", ", successPolicy: {rules: [{succeededCount: 2}]}")
	}
	return fmt.Sprintf("%s, parallelism: %d, %s, suspend: %s, template: {%s}", completions, parallelism,
		failures, w.oneOf("false", "false", "false", "true"), w.template(of, outcome, "Never"))
}

func (w *scenarioWriter) changeWorkload(of randomWorkload) {
	target := of.target()
	actions := map[string][]string{
		"deployment":            {"scale", "scale", "template", "template", "template", "undo", "pause", "annotate", "strategy"},
		"statefulset":           {"scale", "scale", "template", "template", "template", "undo", "partition", "ordinals", "retention"},
		"daemonset":             {"template", "template", "undo", "annotate"},
		"replicaset":            {"scale", "scale", "outcome"},
		"replicationcontroller": {"scale", "scale", "outcome"},
		"job":                   {"end", "end", "end", "suspend", "parallelism", "expire"},
		"cronjob":               {"run", "run", "run", "end", "end", "suspend"},
		"pod":                   {"end"},
	}
	switch w.oneOf(actions[of.kind]...) {
	case "scale":
		w.patchSpec(target, "replicas: %d", w.random.IntN(7))
	case "template":
		w.patchSpec(target, "template: {metadata: {annotations: {coracle.dev/simulate: %s}}, spec: {containers: [%s]}}",
			w.serverOutcome(of), randomContainer(w.oneOf("1", "2", "3")))
	case "outcome":
		w.patchSpec(target, "template: {metadata: {annotations: {coracle.dev/simulate: %s}}}", w.serverOutcome(of))
	case "strategy":
		w.patchSpec(target, "revisionHistoryLimit: %d, strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: %s, maxUnavailable: %s}}",
			w.random.IntN(3), w.oneOf("1", "3", "100%"), w.oneOf("0", "2", "40%"))
	case "ordinals":
		w.patchSpec(target, "ordinals: {start: %d}", w.random.IntN(3))
	case "retention":
		w.patchSpec(target, "persistentVolumeClaimRetentionPolicy: {whenDeleted: %s, whenScaled: %s}",
			w.oneOf("Retain", "Delete"), w.oneOf("Retain", "Delete"))
	case "undo":
		w.add("rollout: undo %s", target)
	case "pause":
		w.patchSpec(target, "paused: true")
		w.changeWorkload(of)
		w.patchSpec(target, "paused: false")
	case "annotate":
		w.add("patch: %s, with: {metadata: {annotations: {kubernetes.io/change-cause: step-%d}}}", target, len(w.steps))
	case "partition":
		w.patchSpec(target, "updateStrategy: {type: RollingUpdate, rollingUpdate: {partition: %d}}", w.random.IntN(4))
	case "end":
		w.add(`patch: "pod/%s-*", having: "phase: Running", with: {metadata: {annotations: {coracle.dev/simulate: %s}}}`,
			of.name, w.oneOf("succeed", "succeed", "succeed", "fail"))
	case "suspend":
		w.patchSpec(target, "suspend: %s", w.oneOf("true", "false"))
	case "parallelism":
		// Which index a smaller parallelism stops is a matter of chance.
		if !of.indexed {
			w.patchSpec(target, "parallelism: %d", w.random.IntN(2))
		}
	case "expire":
		w.patchSpec(target, "ttlSecondsAfterFinished: 0")
	case "run":
		// A last run in the distant past makes the latest time of the schedule due. Each new schedule is a day
		// earlier, so it names a new Job, and is not due by itself.
		w.runs++
		w.patchSpec(target, `schedule: "0 0 %d 1 *"`, 28-w.runs)
		w.add(`patch: %s, subresource: status, with: {status: {lastScheduleTime: "2020-06-01T00:00:00Z"}}`, target)
	}
}

func (w *scenarioWriter) changePod(of randomWorkload) {
	pods := fmt.Sprintf(`"pod/%s-*"`, of.name)
	switch w.oneOf("delete", "evict", "release", "adopt", "unready", "ready", "linger") {
	case "delete":
		w.add("delete: %s", pods)
	case "linger":
		// A finalizer holds a deleted Pod during a change to its workload. A Job's Pods have their own, which the patch would drop.
		if of.kind == "job" || of.kind == "cronjob" {
			break
		}
		w.add("patch: %s, with: {metadata: {finalizers: [example.com/hold]}}", pods)
		w.add("delete: %s, having: example.com/hold", pods)
		w.changeWorkload(of)
		w.add("patch: %s, having: example.com/hold, with: {metadata: {finalizers: null}}", pods)
	case "evict":
		w.add("evict: %s", pods)
	case "release":
		w.add("patch: %s, with: {metadata: {labels: {app: stray}}}", pods)
		if w.random.IntN(2) == 0 {
			break
		}
		fallthrough
	case "adopt":
		w.add(`patch: %s, having: "app: stray", with: {metadata: {labels: {app: %s}}}`, pods, of.name)
	case "unready":
		w.add(`patch: %s, having: "phase: Running", with: {metadata: {annotations: {coracle.dev/simulate: unready}}}`, pods)
	case "ready":
		w.add(`patch: %s, all: true, with: {metadata: {annotations: {coracle.dev/simulate: ready}}}`, pods)
	}
}

// changeNode keeps the two Nodes of group a equal. Only the third evicts, as a Pod that left one of those two could
// land on the other before that has its taint.
func (w *scenarioWriter) changeNode() {
	nodes, change := `"node/node-[12]"`, w.oneOf("unschedulable: true", "taints: [{key: dedicated, effect: NoSchedule}]")
	if w.random.IntN(2) == 0 {
		nodes, change = "node/node-3", w.oneOf(change, "taints: [{key: dedicated, effect: NoExecute}]")
	}
	if w.random.IntN(3) == 0 {
		nodes, change = `"node/*"`, "unschedulable: null, taints: null"
	}
	w.add("patch: %s, all: true, with: {spec: {%s}}", nodes, change)
	if w.random.IntN(6) == 0 {
		w.add("patch: node/node-3, with: {metadata: {labels: {group: %s}}}", w.oneOf("b", "c"))
	}
}

func (w *scenarioWriter) deleteAndCreate(of randomWorkload) {
	target := of.target()
	if of.kind == "pod" {
		target += "-0"
	}
	w.add("delete: %s, cascade: %s", target, w.oneOf("Background", "Foreground", "Orphan"))
	w.add("create: {%s}", of.manifest)
}
