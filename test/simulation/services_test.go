package simulation

import (
	"fmt"
	"net/netip"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/coracle/coracle"
	"github.com/coracle/coracle/coracletest"
)

// awaitOutput waits until kubectl get prints what is wanted.
func (c *cluster) awaitOutput(wanted, template string, what ...string) {
	c.t.Helper()
	var got string
	defer func() {
		if got != wanted {
			c.t.Logf("it prints %q", got)
		}
	}()
	eventually(c.t, fmt.Sprintf("kubectl get %v prints %q", what, wanted), func() bool {
		got, _ = c.try("kubectl", slices.Concat([]string{"get", "-o", "jsonpath=" + template}, what)...)
		return got == wanted
	})
}

func TestSlicesFollowAServicesPodsInBothFamilies(t *testing.T) {
	t.Parallel()
	c := start(t, coracletest.WithSimulation(), func(config *coracle.Config) {
		config.SecondaryServiceRange = netip.MustParsePrefix("fd00::/112")
	})
	c.apply(`
{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {type: LoadBalancer, ipFamilyPolicy: RequireDualStack,
  selector: {app: web}, ports: [{port: 80, targetPort: http}]}}
---
{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: web}, spec: {defaultBackend: {service: {name: web, port: {number: 80}}}}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: 130, selector: {matchLabels: {app: web}},
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: app, ports: [{name: http, containerPort: 8080}]}]}}}}`)
	awaitEndpoints := func(wanted ...string) {
		t.Helper()
		eventually(t, fmt.Sprint("the slices are ", wanted), func() bool {
			var got []string
			for _, slice := range must(c.DiscoveryV1().EndpointSlices("default").List(t.Context(), metav1.ListOptions{}))(t).Items {
				summary := fmt.Sprint(slice.AddressType, " ", len(slice.Endpoints))
				for _, port := range slice.Ports {
					summary += fmt.Sprint(" on ", *port.Port)
				}
				got = append(got, summary)
			}
			slices.Sort(got)
			return slices.Equal(got, wanted)
		})
	}
	awaitEndpoints("IPv4 100 on 8080", "IPv4 30 on 8080", "IPv6 100 on 8080", "IPv6 30 on 8080")
	c.kubectl("scale", "deployment/web", "--replicas=0")
	awaitEndpoints("IPv4 0", "IPv6 0")
	c.awaitOutput("240.32.0.1 240.48.0.1", "{.items[*].status.loadBalancer.ingress[0].ip}", "service/web", "ingress/web")
	c.kubectl("delete", "service/web")
	awaitEndpoints()
	c.awaitOutput("", "{.items[*].metadata.name}", "endpoints")
}

// claimFor returns a claim as a YAML document, with further fields in its spec.
func claimFor(name, spec string) string {
	return fmt.Sprintf("\n---\n{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: %s}, "+
		"spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}, %s}}\n", name, spec)
}

func TestClaimsAreBoundExpandedAndReclaimed(t *testing.T) {
	t.Parallel()
	c := start(t, coracletest.WithSimulation())
	c.apply(`
{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: local}, provisioner: kubernetes.io/no-provisioner,
  volumeBindingMode: WaitForFirstConsumer}
---
{apiVersion: v1, kind: PersistentVolume, metadata: {name: disk}, spec: {storageClassName: local, accessModes: [ReadWriteOnce],
  capacity: {storage: 5Gi}, local: {path: /disk}, nodeAffinity: {required: {nodeSelectorTerms: [
    {matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [node-3]}]}]}}}}` +
		claimFor("a-default", "") + claimFor("b-local", "storageClassName: local") + claimFor("c-unknown", "storageClassName: none"))
	const phases = "{.items[*].status.phase}"
	c.awaitOutput("Bound Pending Pending", phases, "pvc")
	c.apply(barePod("db", "", "volumes: [{name: a, persistentVolumeClaim: {claimName: b-local}}, {name: b, ephemeral: "+
		"{volumeClaimTemplate: {spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 3Gi}}}}}}]"))
	if node := c.awaitSummary("db", "Running ready").Spec.NodeName; node != "node-3" {
		t.Errorf("the Pod is on %s, which does not have its disk", node)
	}
	c.kubectl("patch", "pvc/a-default", "-p", `{"spec": {"resources": {"requests": {"storage": "2Gi"}}}}`)
	c.awaitOutput("2Gi 5Gi 3Gi", "{.items[*].status.capacity.storage}", "pvc")
	c.kubectl("delete", "pod/db", "pvc/a-default", "pvc/b-local")
	c.awaitOutput("Released", phases, "pv")
}

func TestAWaitingClaimGetsALaterDefaultClass(t *testing.T) {
	t.Parallel()
	c := start(t, coracletest.WithSimulation())
	c.kubectl("annotate", "storageclass/standard", "storageclass.kubernetes.io/is-default-class-")
	c.apply(claimFor("early", ""))
	c.apply(`{apiVersion: storage.k8s.io/v1, kind: StorageClass, provisioner: example.com/disk,
  metadata: {name: late, annotations: {storageclass.beta.kubernetes.io/is-default-class: "true"}}}`)
	c.awaitOutput("late Bound", "{.spec.storageClassName} {.status.phase}", "pvc/early")
}

func TestANamespaceKeepsItsAccountAndItsAuthority(t *testing.T) {
	t.Parallel()
	c := start(t, coracletest.WithSimulation())
	must(c.CoreV1().Namespaces().Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "team"}}, metav1.CreateOptions{}))(t)
	for range 2 {
		c.awaitOutput("default "+string(c.config.CAData), `{.items[0].metadata.name} {.items[1].data.ca\.crt}`, "sa,cm", "-n", "team")
		c.kubectl("delete", "-n", "team", "sa/default", "cm/kube-root-ca.crt", "--wait=false")
	}
	c.kubectl("delete", "namespace", "team")
}
