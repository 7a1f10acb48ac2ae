package simulation

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/coracle/coracle/coracletest"
)

// workloadNamed returns the manifest of a workload of the apps group. The spec has further fields, in flow style.
func workloadNamed(kind, name, spec string) string {
	return fmt.Sprintf(`
apiVersion: apps/v1
kind: %s
metadata: {name: %[2]s}
spec: {selector: {matchLabels: {app: %[2]s}},
  template: {metadata: {labels: {app: %[2]s}}, spec: {containers: [{name: main, image: "app:1"}]}}, %[3]s}
`, kind, name, spec)
}

// awaitField waits until a JSONPath of an object has a value.
func (c *cluster) awaitField(object, path, value string) {
	c.t.Helper()
	c.kubectl("wait", object, fmt.Sprintf("--for=jsonpath={%s}=%s", path, value), "--timeout", patience.String())
}

func (c *cluster) podsInDefault() []corev1.Pod {
	c.t.Helper()
	return must(c.CoreV1().Pods("default").List(c.t.Context(), metav1.ListOptions{}))(c.t).Items
}

// awaitEventWith waits for an Event in the default namespace whose message has a text.
func (c *cluster) awaitEventWith(text string) {
	c.t.Helper()
	eventually(c.t, "an Event says "+text, func() bool {
		events := must(c.CoreV1().Events("default").List(c.t.Context(), metav1.ListOptions{}))(c.t).Items
		return slices.ContainsFunc(events, func(event corev1.Event) bool { return strings.Contains(event.Message, text) })
	})
}

// replayPods runs an action, and then shows a visitor each change to a Pod that it brought about, with all the Pods
// that existed after that change.
func (c *cluster) replayPods(action func(), visit func(change watch.EventType, pod *corev1.Pod, all map[string]*corev1.Pod)) {
	c.t.Helper()
	pods, all := c.CoreV1().Pods("default"), map[string]*corev1.Pod{}
	before := must(pods.List(c.t.Context(), metav1.ListOptions{}))(c.t)
	for _, pod := range before.Items {
		all[pod.Name] = &pod
	}
	action()
	const last = "end-of-replay"
	c.apply("{apiVersion: v1, kind: Pod, metadata: {name: " + last + "}, spec: {containers: [{name: main, image: app}]}}")
	watcher := must(pods.Watch(c.t.Context(), metav1.ListOptions{ResourceVersion: before.ResourceVersion}))(c.t)
	defer watcher.Stop()
	for change := range watcher.ResultChan() {
		pod := change.Object.(*corev1.Pod)
		if pod.Name == last {
			return
		}
		all[pod.Name] = pod
		if change.Type == watch.Deleted {
			delete(all, pod.Name)
		}
		visit(change.Type, pod, all)
	}
	c.t.Fatal("the watch ended early")
}

func isServing(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

func TestRolloutCommands(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"Deployment", "StatefulSet", "DaemonSet"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			c, target := start(t, coracletest.WithSimulation()), strings.ToLower(kind)+"/web"
			expectImage := func(image string) {
				t.Helper()
				c.kubectl("rollout", "status", target)
				pods := slices.DeleteFunc(c.podsInDefault(), func(pod corev1.Pod) bool { return !isServing(&pod) })
				differs := func(pod corev1.Pod) bool { return pod.Spec.Containers[0].Image != image }
				if len(pods) == 0 || slices.ContainsFunc(pods, differs) {
					t.Fatalf("the Pods should all have %s:\n%s", image, c.kubectl("get", "pods", "-o", "yaml"))
				}
			}
			c.apply(workloadNamed(kind, "web", ""))
			expectImage("app:1")
			c.kubectl("set", "image", target, "main=app:2")
			expectImage("app:2")
			if out := c.kubectl("rollout", "undo", target, "--to-revision=2"); !strings.Contains(out, "skipped rollback") {
				t.Errorf("kubectl does not recognize the current revision: %s", out)
			}
			c.kubectl("rollout", "undo", target)
			expectImage("app:1")
			c.kubectl("rollout", "restart", target)
			expectImage("app:1")
			history := strings.Join(strings.Fields(c.kubectl("rollout", "history", target)), " ")
			if !strings.HasSuffix(history, "CHANGE-CAUSE 2 <none> 3 <none> 4 <none>") {
				t.Errorf("the history is %s", history)
			}
		})
	}
}

func TestUpdatesKeepTheirBounds(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		kind, spec string
		// The update must reach, and not pass, the most Pods that are not being deleted, and the fewest that serve.
		most, fewest int
	}{
		"surge":        {"Deployment", "replicas: 10, strategy: {rollingUpdate: {maxSurge: 25%, maxUnavailable: 0}}", 13, 10},
		"unavailable":  {"Deployment", "replicas: 10, strategy: {rollingUpdate: {maxSurge: 0, maxUnavailable: 25%}}", 10, 8},
		"recreate":     {"Deployment", "replicas: 10, strategy: {type: Recreate}", 10, 0},
		"stateful":     {"StatefulSet", "replicas: 6, podManagementPolicy: Parallel", 6, 5},
		"statefulMany": {"StatefulSet", "replicas: 6, updateStrategy: {rollingUpdate: {maxUnavailable: 3}}", 6, 3},
		"daemon":       {"DaemonSet", "", 3, 2},
		"daemonSurge":  {"DaemonSet", "updateStrategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}", 4, 3},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := start(t, coracletest.WithSimulation(), coracletest.WithKubernetesVersion("1.37"))
			manifest, target := workloadNamed(test.kind, "web", test.spec), strings.ToLower(test.kind)+"/web"
			c.apply(manifest)
			c.kubectl("rollout", "status", target)
			update := func() {
				c.apply(strings.Replace(manifest, "app:1", "app:2", 1))
				c.kubectl("rollout", "status", target)
			}
			most, fewest := 0, len(c.podsInDefault())
			c.replayPods(update, func(change watch.EventType, changed *corev1.Pod, all map[string]*corev1.Pod) {
				active, serving := 0, 0
				for _, pod := range all {
					if pod.DeletionTimestamp == nil {
						active++
					}
					if isServing(pod) {
						serving++
					}
					isOld := pod.Spec.Containers[0].Image == "app:1"
					if name == "recreate" && change == watch.Added && isOld && pod.Status.Phase == corev1.PodRunning {
						t.Errorf("%s was created while %s ran", changed.Name, pod.Name)
					}
				}
				most, fewest = max(most, active), min(fewest, serving)
			})
			if most != test.most || fewest != test.fewest {
				t.Errorf("there were up to %d Pods, and at least %d served; want %d and %d",
					most, fewest, test.most, test.fewest)
			}
		})
	}
}

func TestStatefulSetKeepsItsOrder(t *testing.T) {
	t.Parallel()
	c := start(t, coracletest.WithSimulation())
	live := func() {
		c.apply(workloadNamed("StatefulSet", "db", "replicas: 3"))
		c.kubectl("rollout", "status", "statefulset/db")
		c.kubectl("rollout", "restart", "statefulset/db")
		c.kubectl("rollout", "status", "statefulset/db")
		c.kubectl("scale", "statefulset/db", "--replicas=0")
		eventually(t, "the Pods have gone", func() bool { return len(c.podsInDefault()) == 0 })
	}
	var steps []string
	c.replayPods(live, func(change watch.EventType, changed *corev1.Pod, all map[string]*corev1.Pod) {
		if change == watch.Modified {
			return
		}
		steps = append(steps, map[watch.EventType]string{watch.Added: "+", watch.Deleted: "-"}[change]+changed.Name)
		for _, pod := range all {
			if pod != changed && !isServing(pod) {
				t.Errorf("%s did not wait for %s", steps, pod.Name)
			}
		}
	})
	const want = "+db-0 +db-1 +db-2 -db-2 +db-2 -db-1 +db-1 -db-0 +db-0 -db-2 -db-1 -db-0"
	if got := strings.Join(steps, " "); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestQuotaShowsAsReplicaFailure(t *testing.T) {
	t.Parallel()
	c := start(t, coracletest.WithSimulation())
	c.kubectl("create", "quota", "few", "--hard=pods=2")
	c.awaitField("quota/few", ".status.hard.pods", "2")
	c.apply(workloadNamed("Deployment", "web", "replicas: 3, progressDeadlineSeconds: 1"))
	_, err := c.try("kubectl", "rollout", "status", "deployment/web")
	if err == nil || !strings.Contains(err.Error(), "progress deadline") {
		t.Fatalf("the rollout should pass its deadline, but: %v", err)
	}
	message := c.kubectl("get", "deployment/web", "-o", `jsonpath={.status.conditions[?(@.type=="ReplicaFailure")].message}`)
	if !strings.Contains(message, "exceeded quota: few") {
		t.Errorf("the failure is %q", message)
	}
	c.kubectl("delete", "quota", "few")
	c.awaitField("deployment/web", `.status.conditions[?(@.type=="Progressing")].reason`, "NewReplicaSetAvailable")
}

func TestTerminatingReplicasFollowTheRelease(t *testing.T) {
	t.Parallel()
	for version, want := range map[string]string{"1.34": "", "1.35": "0"} {
		c := start(t, coracletest.WithSimulation(), coracletest.WithKubernetesVersion(version))
		c.apply(workloadNamed("Deployment", "web", ""))
		c.kubectl("rollout", "status", "deployment/web")
		got := c.kubectl("get", "deployments,replicasets", "-o", "jsonpath={range .items[*]}{.status.terminatingReplicas}{end}")
		if got != want+want {
			t.Errorf("as %s, the Deployment and its ReplicaSet have %q", version, got)
		}
	}
}

func TestEnormousWorkloadsStayWithinBounds(t *testing.T) {
	t.Parallel()
	c := start(t, coracletest.WithSimulation())
	c.kubectl("create", "quota", "few", "--hard=pods=5")
	c.awaitField("quota/few", ".status.hard.pods", "5")
	const most = "2147483647"
	for target, manifest := range map[string]string{
		"deployment/a": workloadNamed("Deployment", "a", "replicas: "+most+", strategy: {rollingUpdate: {maxSurge: 900%}}"),
		"statefulset/b": workloadNamed("StatefulSet", "b",
			"replicas: "+most+", ordinals: {start: "+most+"}, podManagementPolicy: Parallel"),
		"job/c": jobNamed("c", "ready",
			"completionMode: Indexed, completions: "+most+", parallelism: 100000, activeDeadlineSeconds: 9223372036854775807"),
	} {
		c.apply(manifest)
		eventually(t, target+" has filled the quota", func() bool { return len(c.podsInDefault()) == 5 })
		c.kubectl("delete", target, "--cascade=foreground")
		eventually(t, "its Pods have gone", func() bool { return len(c.podsInDefault()) == 0 })
	}
}

func TestDrainRespectsABudget(t *testing.T) {
	t.Parallel()
	c := start(t, coracletest.WithSimulation())
	c.apply(workloadNamed("StatefulSet", "db", "replicas: 3"))
	c.apply(workloadNamed("DaemonSet", "agent", ""))
	c.kubectl("create", "pdb", "db", "--selector=app=db", "--max-unavailable=1")
	c.awaitField("pdb/db", ".status.disruptionsAllowed", "1")
	node := c.kubectl("get", "pod/db-0", "-o", "jsonpath={.spec.nodeName}")
	c.kubectl("drain", node, "--ignore-daemonsets")
	// The new Pod has the name of the evicted one, and must not be taken for it.
	c.awaitField("pdb/db", ".status.disruptionsAllowed", "1")

	// The unready Pod is on another Node. On the drained one it could be evicted first,
	// and its ready replacement would then rightly give the budget back.
	pods := must(c.CoreV1().Pods("default").List(t.Context(), metav1.ListOptions{LabelSelector: "app=db"}))(t).Items
	healthy := pods[0]
	elsewhere := slices.IndexFunc(pods, func(pod corev1.Pod) bool { return pod.Spec.NodeName != healthy.Spec.NodeName })
	if elsewhere < 0 {
		t.Fatalf("all the Pods are on %s", healthy.Spec.NodeName)
	}
	c.server.SetOutcome("default", pods[elsewhere].Name, "unready")
	c.awaitField("pdb/db", ".status.disruptionsAllowed", "0")
	_, err := c.try("kubectl", "drain", healthy.Spec.NodeName, "--ignore-daemonsets", "--timeout=1s")
	if err == nil || !strings.Contains(err.Error(), "disruption budget") {
		t.Errorf("the budget should stop the drain, but: %v", err)
	}
	after := must(c.CoreV1().Pods("default").Get(t.Context(), healthy.Name, metav1.GetOptions{}))(t)
	if after.UID != healthy.UID || !isServing(after) {
		t.Errorf("%s was evicted", healthy.Name)
	}
}

func TestBudgetReadsTheScaleOfACustomController(t *testing.T) {
	t.Parallel()
	c := start(t, coracletest.WithSimulation())
	c.apply(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: fleets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Fleet, plural: fleets}
  versions:
  - name: v1
    served: true
    storage: true
    schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
    subresources: {scale: {specReplicasPath: .spec.size, statusReplicasPath: .status.size}}
---
{apiVersion: example.com/v1, kind: Fleet, metadata: {name: boats}, spec: {size: 7}}
`)
	uid := c.kubectl("get", "fleet/boats", "-o", "jsonpath={.metadata.uid}")
	c.apply(`
apiVersion: v1
kind: Pod
metadata:
  name: boat
  labels: {app: boat}
  ownerReferences:
  - {apiVersion: example.com/v1, kind: Fleet, name: boats, controller: true, uid: ` + uid + `}
spec: {containers: [{name: main, image: app}]}
`)
	c.kubectl("create", "pdb", "boats", "--selector=app=boat", "--min-available=50%")
	c.awaitField("pdb/boats", ".status.desiredHealthy", "4")
}

func TestANamespaceFullOfWorkloadsCanBeDeleted(t *testing.T) {
	t.Parallel()
	c := start(t, coracletest.WithSimulation())
	c.kubectl("create", "namespace", "doomed")
	manifests := strings.Join([]string{
		workloadNamed("Deployment", "web", "replicas: 2"),
		workloadNamed("DaemonSet", "agent", ""),
		workloadNamed("StatefulSet", "db", "volumeClaimTemplates: [{metadata: {name: data}, "+
			"spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]"),
		jobNamed("work", "ready", "parallelism: 2"),
	}, "\n---\n")
	c.apply(strings.ReplaceAll(manifests, "\nmetadata: {", "\nmetadata: {namespace: doomed, "))
	eventually(t, "all the Pods serve", func() bool {
		pods := must(c.CoreV1().Pods("doomed").List(t.Context(), metav1.ListOptions{}))(t).Items
		return len(slices.DeleteFunc(pods, func(pod corev1.Pod) bool { return !isServing(&pod) })) == 8
	})
	c.kubectl("delete", "namespace", "doomed")
}
