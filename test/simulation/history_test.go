package simulation

import (
	"fmt"
	"slices"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/coracle/coracle"
	"github.com/coracle/coracle/coracletest"
	"github.com/coracle/coracle/history"
)

// undo takes back an object's last change, and returns the steps that it took.
func (c *cluster) undo(ref history.Ref) (taken []string) {
	c.t.Helper()
	past := must(history.New(c.config))(c.t)
	plan := must(past.Plan(c.t.Context(), ref, history.PlanOptions{}))(c.t)
	for _, step := range must(past.Undo(c.t.Context(), plan, nil))(c.t) {
		taken = append(taken, fmt.Sprint(step.Action, " ", step.Resource, "/", step.Name, step.Error))
	}
	slices.Sort(taken)
	return taken
}

func TestUndoLeavesToTheSimulationWhatItMakesAgain(t *testing.T) {
	t.Parallel()
	c := start(t, coracletest.WithSimulation())
	c.apply(`
{apiVersion: v1, kind: Namespace, metadata: {name: shop}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: default, namespace: shop}, imagePullSecrets: [{name: registry}]}
---
{apiVersion: v1, kind: Service, metadata: {name: web, namespace: shop}, spec: {selector: {app: web}, ports: [{port: 80}]}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: shop}, spec: {replicas: 2, selector: {matchLabels: {app: web}},
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: "app:1"}]}}}}
---
{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db, namespace: shop}, spec: {selector: {matchLabels: {app: db}},
  template: {metadata: {labels: {app: db}}, spec: {containers: [{name: app, image: db}]}},
  volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]}}`)
	awaitImages := func(wanted string) {
		t.Helper()
		c.awaitOutput(wanted, `{.items[?(@.status.phase=="Running")].spec.containers[0].image}`, "pods", "-n", "shop")
		c.kubectl("rollout", "status", "-n", "shop", "deployment/web", "statefulset/db")
	}
	awaitImages("db app:1 app:1")
	c.kubectl("set", "image", "-n", "shop", "deployment/web", "app=app:2")
	awaitImages("db app:2 app:2")
	c.undo(history.Ref{Resource: "deployments.apps", Namespace: "shop", Name: "web"})
	awaitImages("db app:1 app:1")

	c.kubectl("label", "-n", "shop", "pvc/data-db-0", "backup=daily")
	c.kubectl("delete", "namespace", "shop")
	wanted := []string{
		"restore deployments.apps/web", "restore namespaces/shop", "restore persistentvolumeclaims/data-db-0",
		"restore serviceaccounts/default", "restore services/web", "restore statefulsets.apps/db",
	}
	if taken := c.undo(history.Ref{Resource: "namespaces", Name: "shop"}); !slices.Equal(taken, wanted) {
		t.Errorf("the undo took the steps %q, want %q", taken, wanted)
	}
	awaitImages("db app:1 app:1")
	c.awaitOutput("daily Bound", "{.metadata.labels.backup} {.status.phase}", "-n", "shop", "pvc/data-db-0")
	c.awaitOutput("registry", "{.imagePullSecrets[0].name}", "-n", "shop", "sa/default")
}

func TestChurnPushesNoPersonsChangeOutOfHistory(t *testing.T) {
	t.Parallel()
	c := start(t, coracletest.WithSimulation(), func(config *coracle.Config) {
		config.DataDir, config.HistoryBytes, config.WatchWindow = t.TempDir(), 64<<10, 200*time.Millisecond
	})
	for _, value := range []string{"first", "second"} {
		c.apply("{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {value: " + value + "}}")
	}
	c.apply(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: 100, selector: {matchLabels: {app: web}},
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: app}]}}}}`)
	c.awaitOutput("100", "{.status.readyReplicas}", "deployment/web")
	running := must(c.CoreV1().Pods("default").List(t.Context(), metav1.ListOptions{}))(t)
	pods := running.Items
	c.kubectl("delete", "deployment/web")

	// A Pod's states take more than a twentieth of the history's size, so all but a few have to go.
	past := must(history.New(c.config))(t)
	eventually(t, "the Pods have left the history", func() bool {
		remembered := 0
		for _, pod := range pods {
			if _, err := past.Get(t.Context(), history.Ref{Resource: "pods", Namespace: "default", Name: pod.Name}, history.Options{}); err == nil {
				remembered++
			}
		}
		return remembered < 50
	})
	wantPastWithoutPods(t, c.config, history.Moment(running.ResourceVersion))
	c.undo(history.Ref{Resource: "configmaps", Namespace: "default", Name: "settings"})
	c.awaitOutput("first", "{.data.value}", "configmap/settings")
	c.undo(history.Ref{Resource: "deployments.apps", Namespace: "default", Name: "web"})
	c.awaitOutput("100", "{.status.readyReplicas}", "deployment/web")
}

// wantPastWithoutPods checks that the Pods which history still has are not passed off as all, and that the rest answers.
func wantPastWithoutPods(t *testing.T, config *rest.Config, at history.Moment) {
	t.Helper()
	config, point, err := history.ConfigAt(t.Context(), config, at)
	if err != nil {
		t.Fatal(err)
	}
	if !slices.Contains(point.Unavailable, "pods") {
		t.Errorf("the unavailable resources are %q", point.Unavailable)
	}
	core := must(kubernetes.NewForConfig(config))(t).CoreV1()
	switch pods, err := core.Pods("default").List(t.Context(), metav1.ListOptions{}); {
	case err == nil && len(pods.Items) != 100: // the feed may still have all the changes
		t.Errorf("the past has %d Pods", len(pods.Items))
	case err != nil && !apierrors.IsResourceExpired(err):
		t.Error(err)
	}
	if settings := must(core.ConfigMaps("default").Get(t.Context(), "settings", metav1.GetOptions{}))(t); settings.Data["value"] != "second" {
		t.Errorf("the past has the settings %v", settings.Data)
	}
}
