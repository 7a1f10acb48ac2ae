package simulation

import (
	"fmt"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/coracle/coracle"
	"github.com/coracle/coracle/coracletest"
)

// reserveForAdministrators lets only system:masters write a resource in one way.
func (c *cluster) reserveForAdministrators(operation, resource string) {
	c.t.Helper()
	c.apply(fmt.Sprintf(`
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: reserved}, spec: {
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [%s], resources: [%s]}]},
  validations: [{expression: "'system:masters' in request.userInfo.groups", message: only for administrators}]}}
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: reserved},
  spec: {policyName: reserved, validationActions: [Deny]}}`, operation, resource))
}

func TestAWorkloadsPodsAreNotAdmittedAsAnAdministrators(t *testing.T) {
	t.Parallel()
	c := start(t, coracletest.WithSimulation(), func(config *coracle.Config) {
		config.EnableAdmissionPlugins = []string{"OwnerReferencesPermissionEnforcement"}
	})
	c.reserveForAdministrators("CREATE", "pods")
	c.apply(workloadNamed("Deployment", "web", ""))
	c.awaitEventWith("only for administrators")
	c.kubectl("delete", "validatingadmissionpolicybinding", "reserved")
	c.kubectl("rollout", "status", "deployment/web")
}

func TestAPolicyForNamespacesHoldsUpNoPod(t *testing.T) {
	t.Parallel()
	c := start(t, coracletest.WithSimulation())
	c.reserveForAdministrators("UPDATE", "namespaces")
	c.server.UserIn("default", "system:serviceaccount:default:default",
		rbacv1.PolicyRule{Verbs: []string{"create"}, APIGroups: []string{""}, Resources: []string{"secrets"}})
	c.apply(barePod("maker", "labels: {release: shop}", ""))
	c.awaitSummary("maker", "Running ready")
	c.awaitEventWith("will wait for missing Secrets")
}

func TestAClaimDoesNotChooseTheNameOfANewVolume(t *testing.T) {
	t.Parallel()
	c := start(t, coracletest.WithSimulation())
	c.apply(`{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: local}, provisioner: kubernetes.io/no-provisioner}`)
	for volume, class := range map[string]string{"pvc-reports": "standard", "pvc-00000000-0000-4000-8000-000000000000": "local"} {
		c.apply(strings.Replace(claimFor(class, "volumeName: "+volume+", storageClassName: "+class),
			"metadata: {", "metadata: {annotations: {volume.kubernetes.io/storage-provisioner: any}, ", 1))
		c.awaitEventWith(fmt.Sprintf("volume %q is missing", volume))
	}
	c.awaitOutput("", "{.items[*].metadata.name}", "pv")
}

func TestCopiesOfALargeTemplateStopAtTheNamespacesLimit(t *testing.T) {
	t.Parallel()
	c := start(t, coracletest.WithSimulation())
	labels := map[string]string{"app": "large"}
	must(c.AppsV1().ReplicaSets("default").Create(t.Context(), &appsv1.ReplicaSet{
		ObjectMeta: metav1.ObjectMeta{Name: "large"},
		Spec: appsv1.ReplicaSetSpec{
			Replicas: new(int32(600)), Selector: &metav1.LabelSelector{MatchLabels: labels},
			Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: corev1.PodSpec{
				SchedulerName: "none",
				Containers:    []corev1.Container{{Name: "app", Image: "app", Args: []string{strings.Repeat("x", 1<<20)}}},
			}},
		},
	}, metav1.CreateOptions{}))(t)
	c.awaitEventWith("256 MiB")
	c.kubectl("create", "namespace", "other")
	c.kubectl("create", "deployment", "-n", "other", "web", "--image=app")
	c.kubectl("rollout", "status", "-n", "other", "deployment/web")
	c.kubectl("delete", "replicaset/large")
	c.apply(workloadNamed("Deployment", "web", ""))
	c.kubectl("rollout", "status", "deployment/web")
}

func TestMorePendingPodsThanOnePassTakesAreAllDecidedOn(t *testing.T) {
	t.Parallel()
	c := start(t, coracletest.WithSimulation())
	c.kubectl("cordon", "node-1", "node-2", "node-3")
	c.apply(workloadNamed("ReplicaSet", "crowd", "replicas: 600"))
	awaitMessage := func(wanted string) {
		t.Helper()
		told := map[string]bool{}
		changes := must(c.CoreV1().Pods("default").Watch(t.Context(), metav1.ListOptions{TimeoutSeconds: new(int64(patience.Seconds()))}))(t)
		defer changes.Stop()
		for change := range changes.ResultChan() {
			pod, isPod := change.Object.(*corev1.Pod)
			if isPod && len(pod.Status.Conditions) > 0 && pod.Status.Conditions[0].Message == wanted {
				told[pod.Name] = true
			}
			if len(told) == 600 {
				return
			}
		}
		t.Fatalf("only %d Pods have the message %q", len(told), wanted)
	}
	awaitMessage("0/3 nodes are available: 3 node(s) were unschedulable.")
	c.kubectl("delete", "node", "node-3")
	awaitMessage("0/2 nodes are available: 2 node(s) were unschedulable.")
	c.kubectl("uncordon", "node-1")
	c.awaitField("replicaset/crowd", ".status.readyReplicas", "600")
}

func TestAntiAffinityReachesTheNamespacesThatItNames(t *testing.T) {
	t.Parallel()
	c := start(t, coracletest.WithSimulation())
	c.kubectl("create", "namespace", "other")
	shunning := func(terms string) string {
		return "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [" + terms + "]}}"
	}
	const term = "{topologyKey: topology.kubernetes.io/region, labelSelector: {matchLabels: {app: %s}}, %s},"
	for app, reach := range map[string]string{"own": "", "named": "namespaces: [default]", "selected": "namespaceSelector: {}"} {
		c.apply(barePod(app, "namespace: other", "nodeName: node-1, "+shunning(fmt.Sprintf(term, app, reach))))
		c.apply(barePod(app, "labels: {app: "+app+"}", ""))
	}
	c.apply(barePod("wordy", "", shunning(strings.Repeat(fmt.Sprintf(term, "none", ""), 65))))
	c.awaitSummary("own", "Running ready")
	const barred = "0/3 nodes are available: 3 node(s) didn't satisfy existing pods anti-affinity rules."
	c.awaitOutput(barred+" "+barred, "{.items[*].status.conditions[0].message}", "pod/named", "pod/selected")
	c.awaitEventWith("at most 64 required")
}

func TestPodsThatAreScheduledTogetherGetALocalVolumeEach(t *testing.T) {
	t.Parallel()
	c := start(t, coracletest.WithSimulation())
	c.kubectl("cordon", "node-1", "node-2", "node-3")
	objects := `{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: local},
  provisioner: kubernetes.io/no-provisioner, volumeBindingMode: WaitForFirstConsumer}`
	for i := 1; i <= 3; i++ {
		objects += fmt.Sprintf(`
---
{apiVersion: v1, kind: PersistentVolume, metadata: {name: disk-%[1]d}, spec: {storageClassName: local, accessModes: [ReadWriteOnce],
  capacity: {storage: 1Gi}, local: {path: /disk}, nodeAffinity: {required: {nodeSelectorTerms: [
    {matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [node-%[1]d]}]}]}}}}`, i)
		objects += claimFor(fmt.Sprint("data-", i), "storageClassName: local")
		objects += barePod(fmt.Sprint("db-", i), "", fmt.Sprintf("volumes: [{name: v, persistentVolumeClaim: {claimName: data-%d}}]", i))
	}
	c.apply(objects)
	// One Node opens first, and all three Pods want its one volume.
	c.kubectl("uncordon", "node-1")
	c.awaitSummary("db-1", "Running ready")
	c.kubectl("uncordon", "node-2", "node-3")
	c.awaitOutput("Running Running Running", "{.items[*].status.phase}", "pods")
}

func TestAPodThatIsPutOnATaintedNodeIsNotEvictedAtOnce(t *testing.T) {
	t.Parallel()
	c := start(t, coracletest.WithSimulation())
	c.kubectl("taint", "node", "node-1", "broken=yes:NoExecute")
	began := time.Now()
	c.apply(barePod("stubborn", "", "nodeName: node-1"))
	c.awaitPodGone("stubborn")
	if lived := time.Since(began); lived < time.Second {
		t.Errorf("the Pod went after %v, so its controller would replace it without pause", lived)
	}
}
