package simulation

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/coracle/coracle/coracletest"
)

// barePod returns a Pod as one line of YAML. The two parts are further fields of its metadata and of its spec.
func barePod(name, metadata, spec string) string {
	if !strings.Contains(spec, "containers:") {
		spec = "containers: [{name: app, image: example.com/app:1}], " + spec
	}
	return fmt.Sprintf("\n---\n{apiVersion: v1, kind: Pod, metadata: {name: %s, %s}, spec: {%s}}\n", name, metadata, spec)
}

func fated(outcome string) string {
	return fmt.Sprintf("annotations: {coracle.dev/simulate: %q}", outcome)
}

func (c *cluster) podNamed(name string) *corev1.Pod {
	c.t.Helper()
	return must(c.CoreV1().Pods("default").Get(c.t.Context(), name, metav1.GetOptions{}))(c.t)
}

// summaryOf returns a Pod's phase, and why it is not ready: its condition's reason, or that of a container that waits.
func summaryOf(pod *corev1.Pod) string {
	detail := ""
	for _, condition := range pod.Status.Conditions {
		switch {
		case condition.Type == corev1.PodReady && condition.Status == corev1.ConditionTrue:
			detail = "ready"
		case condition.Type == corev1.PodReady:
			detail = condition.Reason
		case condition.Type == corev1.PodScheduled && condition.Status == corev1.ConditionFalse:
			return string(pod.Status.Phase) + " " + condition.Message
		}
	}
	for _, container := range pod.Status.ContainerStatuses {
		if container.State.Waiting != nil {
			detail = container.State.Waiting.Reason
		}
	}
	return string(pod.Status.Phase) + " " + detail
}

// awaitSummary waits until summaryOf a Pod is the wanted one.
func (c *cluster) awaitSummary(name, wanted string) (pod *corev1.Pod) {
	c.t.Helper()
	defer func() {
		if pod != nil && summaryOf(pod) != wanted {
			c.t.Logf("it is %q", summaryOf(pod))
		}
	}()
	eventually(c.t, fmt.Sprintf("the Pod %s is %q", name, wanted), func() bool {
		pod = c.podNamed(name)
		return summaryOf(pod) == wanted
	})
	return pod
}

func (c *cluster) awaitPodGone(name string) {
	c.t.Helper()
	eventually(c.t, "the Pod "+name+" has gone", func() bool {
		_, err := c.CoreV1().Pods("default").Get(c.t.Context(), name, metav1.GetOptions{})
		return apierrors.IsNotFound(err)
	})
}

func TestAPodFollowsItsOutcome(t *testing.T) {
	t.Parallel()
	c := start(t, coracletest.WithSimulation("image=broken=pull-error", "tier in (flaky)=crash", "image=example.com/slow*=unready"))
	const never = "restartPolicy: Never"
	image := func(name string) string { return "containers: [{name: app, image: '" + name + "'}]" }
	cases := []struct{ metadata, spec, wanted string }{
		{"", "", "Running ready"},
		{"", never, "Succeeded PodCompleted"},
		{"", "restartPolicy: OnFailure", "Succeeded PodCompleted"},
		{fated("ready"), never, "Running ready"},
		{fated("succeed"), "", "Succeeded PodCompleted"},
		{fated("fail"), "", "Failed PodFailed"},
		{fated("fail:10ms"), never, "Failed PodFailed"},
		{fated("fail after 1h"), never, "Running ready"},
		{fated("ready after 1h"), "", "Running ContainersNotReady"},
		{fated("ready after 1h"), "initContainers: [{name: init, image: init}]", "Pending PodInitializing"},
		{fated("ready after 10ms"), "initContainers: [{name: init, image: init}]", "Running ready"},
		{fated("crash"), "", "Running CrashLoopBackOff"},
		{fated("crash"), never, "Failed PodFailed"},
		{fated("unready"), "", "Running ContainersNotReady"},
		{fated("pull-error"), "", "Pending ImagePullBackOff"},
		{fated("pending"), "", "Pending ContainerCreating"},
		{"", "activeDeadlineSeconds: 1", "Failed PodFailed"},
		{"", image("example.com:5000/team/broken:2"), "Pending ImagePullBackOff"},
		{"", image("unbroken"), "Running ready"},
		{"", image("broken/other"), "Running ready"},
		{"", image("example.com/slower:1"), "Running ContainersNotReady"},
		{"labels: {tier: flaky}", "", "Running CrashLoopBackOff"},
		{"labels: {tier: flaky}, " + fated("ready"), "", "Running ready"},
	}
	var manifests string
	for i, each := range cases {
		manifests += barePod(fmt.Sprint("p", i), each.metadata, each.spec)
	}
	c.apply(manifests)
	holders := map[string]string{}
	for i, each := range cases {
		pod := c.awaitSummary(fmt.Sprint("p", i), each.wanted)
		if other, taken := holders[pod.Status.PodIP]; taken && pod.Status.PodIP != "" {
			t.Errorf("%s and %s both have the address %s", other, pod.Name, pod.Status.PodIP)
		}
		holders[pod.Status.PodIP] = pod.Name
	}
}

func TestATestChangesALivePodsOutcome(t *testing.T) {
	t.Parallel()
	c := start(t, coracletest.WithSimulation())
	c.apply(barePod("web", "", ""))
	c.awaitSummary("web", "Running ready")
	c.server.SetOutcome("default", "web", "crash")
	eventually(t, "it has been restarted three times", func() bool { return c.podNamed("web").Status.ContainerStatuses[0].RestartCount >= 3 })
	if log := c.kubectl("logs", "web", "--previous"); !strings.Contains(log, "exited with code 1") {
		t.Errorf("the log of the crash is %q", log)
	}
	c.server.SetOutcome("default", "web", "ready")
	c.awaitSummary("web", "Running ready")
	c.server.SetOutcome("default", "web", "fail")
	c.awaitSummary("web", "Failed PodFailed")
}

func TestAMistakenOutcomeIsToldAtOnce(t *testing.T) {
	t.Parallel()
	c := start(t, coracletest.WithSimulation())
	_, err := c.try("kubectl", "run", "web", "--image", "app", "--annotations", "coracle.dev/simulate=explode")
	if err == nil || !strings.Contains(err.Error(), `there is no outcome "explode"`) {
		t.Errorf("an unknown outcome gave %v", err)
	}
	c.kubectl("create", "deployment", "web", "--image", "app")
	_, err = c.try("kubectl", "annotate", "deployment/web", "coracle.dev/simulate=crash", "--warnings-as-errors")
	if err == nil || !strings.Contains(err.Error(), "move it to spec.template.metadata.annotations") {
		t.Errorf("an outcome on the Deployment itself gave %v", err)
	}
}

func TestAPodWaitsForWhatItNeeds(t *testing.T) {
	t.Parallel()
	c := start(t, coracletest.WithSimulation())
	c.apply(barePod("mounts", "", "volumes: [{name: v, secret: {secretName: s}}]") +
		barePod("reads", "", "containers: [{name: app, image: app, env: [{name: A, valueFrom: {configMapKeyRef: {name: m, key: k}}}]}]") +
		barePod("optional", "", "volumes: [{name: v, configMap: {name: none, optional: true}}]") +
		barePod("claims", "", "volumes: [{name: v, persistentVolumeClaim: {claimName: data}}]") +
		barePod("gated", "", "readinessGates: [{conditionType: example.com/open}]") +
		"---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: m}, data: {other: x}}")
	c.awaitSummary("mounts", "Pending ContainerCreating")
	c.awaitSummary("reads", "Pending CreateContainerConfigError")
	c.awaitSummary("optional", "Running ready")
	c.awaitSummary("claims", `Pending 0/3 nodes are available: persistentvolumeclaim "data" not found.`)
	c.awaitSummary("gated", "Running ReadinessGatesNotReady")
	eventually(t, "an Event names the Secret", func() bool { return strings.Contains(c.kubectl("describe", "pod/mounts"), `secret "s" not found`) })

	c.apply(`{apiVersion: v1, kind: Secret, metadata: {name: s}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: m}, data: {k: x}}` + claimFor("data", ""))
	open := []byte(`{"status": {"conditions": [{"type": "example.com/open", "status": "True"}]}}`)
	must(c.CoreV1().Pods("default").Patch(t.Context(), "gated", types.StrategicMergePatchType, open, metav1.PatchOptions{}, "status"))(t)
	for _, name := range []string{"mounts", "reads", "claims", "gated"} {
		c.awaitSummary(name, "Running ready")
	}
}

func TestASecretThatAReleaseWritesItselfHoldsUpNoPodOfIt(t *testing.T) {
	t.Parallel()
	c := start(t, coracletest.WithSimulation())
	const mounts = "volumes: [{name: v, secret: {secretName: generated}}]"
	of := func(release string) string { return "labels: {app.kubernetes.io/instance: " + release + "}" }
	c.server.UserIn("default", "system:serviceaccount:default:maker",
		rbacv1.PolicyRule{Verbs: []string{"create"}, APIGroups: []string{""}, Resources: []string{"secrets"}})
	c.apply(barePod("one", of("one"), mounts) + barePod("two", of("two"), mounts))
	c.awaitSummary("one", "Pending ContainerCreating")
	c.apply(barePod("powerless", of("two"), "serviceAccountName: other, restartPolicy: Never"))
	c.awaitSummary("powerless", "Succeeded PodCompleted")
	c.apply(barePod("hook", of("one"), "serviceAccountName: maker, restartPolicy: Never"))
	c.awaitSummary("one", "Running ready")
	c.kubectl("delete", "pod", "hook")
	c.apply(barePod("later", of("one"), mounts) + barePod("other", of("two"), mounts))
	c.awaitSummary("later", "Running ready")
	c.awaitSummary("other", "Pending ContainerCreating")
}

func TestADeletedPodStopsBeforeItGoes(t *testing.T) {
	t.Parallel()
	c := start(t, coracletest.WithSimulation())
	c.apply(barePod("web", "finalizers: [example.com/keep]", ""))
	c.awaitSummary("web", "Running ready")
	c.kubectl("delete", "pod", "web", "--wait=false")
	c.awaitSummary("web", "Succeeded PodCompleted")
	c.kubectl("patch", "pod", "web", "--type=merge", "-p", `{"metadata": {"finalizers": null}}`)
	c.awaitPodGone("web")
}

func TestPodsLeaveANodeThatFails(t *testing.T) {
	t.Parallel()
	c := start(t, coracletest.WithSimulation())
	const brief = "tolerations: [{key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 0}]"
	c.apply(barePod("patient", "", "nodeName: node-1") + barePod("brief", "", "nodeName: node-1, "+brief) +
		barePod("tainted", "", "nodeName: node-2") + barePod("orphan", "", "nodeName: node-3"))
	for _, name := range []string{"patient", "brief", "tainted", "orphan"} {
		c.awaitSummary(name, "Running ready")
	}
	c.kubectl("patch", "node", "node-1", "--subresource=status", "-p", `{"status": {"conditions": [{"type": "Ready", "status": "False"}]}}`)
	c.kubectl("taint", "node", "node-2", "broken=yes:NoExecute")
	c.kubectl("delete", "node", "node-3")
	for _, name := range []string{"brief", "tainted", "orphan"} {
		c.awaitPodGone(name)
	}
	c.awaitSummary("patient", "Running ")
	c.kubectl("patch", "node", "node-1", "--subresource=status", "-p", `{"status": {"conditions": [{"type": "Ready", "status": "True"}]}}`)
	c.awaitSummary("patient", "Running ready")
}

func TestLogsNeedTheirRight(t *testing.T) {
	t.Parallel()
	c := start(t, coracletest.WithSimulation())
	c.apply(barePod("web", "", "") + barePod("stuck", fated("pull-error"), ""))
	c.awaitSummary("web", "Running ready")
	c.awaitSummary("stuck", "Pending ImagePullBackOff")
	if log := c.kubectl("logs", "-f", "web"); strings.Count(log, "\n") != 1 || !strings.Contains(log, "runs nothing") {
		t.Errorf("the log is %q", log)
	}
	read := func(as *cluster, pod string, options corev1.PodLogOptions) error {
		_, err := as.CoreV1().Pods("default").GetLogs(pod, &options).DoRaw(t.Context())
		return err
	}
	holding := func(name, resource string) *cluster {
		return connect(t, c.server.User(name, rbacv1.PolicyRule{Verbs: []string{"get"}, APIGroups: []string{""}, Resources: []string{resource}}), "")
	}
	check(t, read(holding("ann", "pods/log"), "web", corev1.PodLogOptions{}))
	if err := read(holding("bob", "pods"), "web", corev1.PodLogOptions{}); !apierrors.IsForbidden(err) {
		t.Errorf("a user without the right got %v", err)
	}
	for pod, options := range map[string]corev1.PodLogOptions{"stuck": {}, "web": {Container: "other"}} {
		if err := read(c, pod, options); !apierrors.IsBadRequest(err) {
			t.Errorf("the log of %s with %v gave %v", pod, options, err)
		}
	}
}
