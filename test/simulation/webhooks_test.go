package simulation

import (
	"context"
	"fmt"
	"net"
	"strings"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/coracle/coracle"
	"github.com/coracle/coracle/coracletest"
)

// countConnections listens on loopback, and hangs up on all who connect.
func countConnections(t *testing.T) (port int, connections *atomic.Int64) {
	t.Helper()
	listener := must((&net.ListenConfig{}).Listen(context.WithoutCancel(t.Context()), "tcp", "127.0.0.1:0"))(t)
	connections = &atomic.Int64{}
	done := make(chan struct{})
	go func() {
		defer close(done)
		for connection, err := listener.Accept(); err == nil; connection, err = listener.Accept() {
			connections.Add(1)
			_ = connection.Close()
		}
	}()
	t.Cleanup(func() {
		check(t, listener.Close())
		<-done
	})
	return listener.Addr().(*net.TCPAddr).Port, connections
}

// hookedService is a webhook for Secrets, and its Service. That has a slice as the simulation would mark it,
// but which leads to a port of the test, so that a connection would be seen.
func hookedService(port int) string {
	return fmt.Sprintf(`
{apiVersion: v1, kind: Service, metadata: {name: hook}, spec: {selector: {app: hook}, ports: [{name: https, port: 443}]}}
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: guard}, webhooks: [
  {name: guard.example.com, sideEffects: None, admissionReviewVersions: [v1], failurePolicy: Fail,
   clientConfig: {service: {namespace: default, name: hook}},
   rules: [{operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [secrets]}]}]}
---
{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, addressType: FQDN,
  metadata: {name: trap, labels: {kubernetes.io/service-name: hook}, annotations: {coracle.dev/simulated: "true"}},
  ports: [{name: https, port: %d}], endpoints: [{addresses: [127.0.0.1]}]}`, port)
}

func (c *cluster) createSecret() error {
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{GenerateName: "s-"}}
	_, err := c.CoreV1().Secrets("default").Create(c.t.Context(), secret, metav1.CreateOptions{})
	return err
}

func TestAWebhookBehindSimulatedPodsIsSkippedAndNeverDialled(t *testing.T) {
	t.Parallel()
	port, connections := countConnections(t)
	c := start(t, coracletest.WithSimulation())
	c.apply(hookedService(port))
	if err := c.createSecret(); err == nil || !strings.Contains(err.Error(), "no endpoints available") {
		t.Errorf("with no Pod, the webhook gave %v", err)
	}
	c.apply(barePod("hook", "labels: {app: hook}", ""))
	check(t, c.createSecret())
	c.awaitOutput("hook", "{.subsets[0].addresses[0].targetRef.name}", "endpoints/hook")
	_, err := c.try("kubectl", "create", "secret", "generic", "s", "--warnings-as-errors")
	if err == nil || !strings.Contains(err.Error(), `Warning: the webhook "guard.example.com" was skipped: its Service default/hook`) {
		t.Errorf("the warning is missing from %v", err)
	}

	// What was found of the Service lasts only as long as its Pod.
	c.kubectl("delete", "pod", "hook")
	if err := c.createSecret(); err == nil || !strings.Contains(err.Error(), "no endpoints available") {
		t.Errorf("after its Pod had gone, the webhook gave %v", err)
	}
	c.apply(barePod("hook", "labels: {app: hook}", ""))
	check(t, c.createSecret())

	off := start(t)
	off.apply(hookedService(port) + barePod("hook", "labels: {app: hook}", ""))
	if err := off.createSecret(); err == nil || !strings.Contains(err.Error(), "no endpoints available") {
		t.Errorf("without the simulation, its slice gave %v", err)
	}
	if count := connections.Load(); count != 0 {
		t.Errorf("the endpoint of a simulated slice got %d connections", count)
	}

	// The same slice without its mark is dialled, which shows that the listener would have seen a connection.
	c.kubectl("annotate", "endpointslice/trap", "coracle.dev/simulated-")
	if err := c.createSecret(); err == nil || connections.Load() == 0 {
		t.Errorf("a real endpoint was not dialled: %v", err)
	}
}

func TestAWebhookWithAnAddressIsCalledInASimulation(t *testing.T) {
	t.Parallel()
	port, connections := countConnections(t)
	c := start(t, coracletest.WithSimulation(), func(config *coracle.Config) {
		config.WebhookAddresses = map[string]string{"default/hook": fmt.Sprint("127.0.0.1:", port)}
	})
	c.apply(hookedService(port) + barePod("hook", "labels: {app: hook}", ""))
	if err := c.createSecret(); err == nil || connections.Load() == 0 {
		t.Errorf("the webhook was not called: %v", err)
	}
}
