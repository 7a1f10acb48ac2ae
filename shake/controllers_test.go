package shake_test

import (
	"context"
	"flag"
	"path/filepath"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	appsv1client "k8s.io/client-go/kubernetes/typed/apps/v1"

	"github.com/coracle/coracle"
	"github.com/coracle/coracle/internal/testbed"
	"github.com/coracle/coracle/internal/testbed/copier"
	"github.com/coracle/coracle/shake"
)

var controllerFaults = flag.Int("controller-faults", 7, "the `number` of faults to try on the real controllers; 0 for all")

func TestNoFalseAlarmOnTheRealControllers(t *testing.T) {
	t.Parallel()
	binaries := testbed.Folder(t, "CORACLE_REFERENCE")
	shake.Test(t, shake.Config{
		Operator: shake.Command(filepath.Join(binaries, "kube-controller-manager"),
			"--kubeconfig={kubeconfig}", "--secure-port=0", "--leader-elect=false", "--controllers=deployment,replicaset,job"),
		Steps: "testdata/workloads",
		// Unless it is told, the simulation can finish a Job before a slow controller has written anything.
		Server:    coracle.Config{KubernetesVersion: "1.34", SimulateWithout: []string{"deployments", "replicasets", "jobs"}},
		MaxFaults: *controllerFaults,
	})
}

func TestTheSimulationLeavesAWorkloadWhoseStatusTheOperatorWrites(t *testing.T) {
	t.Parallel()
	const deployment = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {selector: {matchLabels: {app: web}},
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: main, image: app}]}}}}`
	// Unless it is left alone, the simulation sets this field back to the generation.
	patch := []byte(`{"status": {"observedGeneration": 7}}`)
	config := copying(copier.Copier{})
	config.Steps = writeFiles(t, map[string]string{"1.yaml": deployment})
	config.Operator = func(ctx context.Context, env shake.Environment) error {
		client, err := appsv1client.NewForConfig(env.Config)
		if err != nil {
			return err
		}
		deployments := client.Deployments(metav1.NamespaceDefault)
		wait.UntilWithContext(ctx, func(ctx context.Context) {
			// The next pass is the retry.
			if web, err := deployments.Get(ctx, "web", metav1.GetOptions{}); err == nil && web.Status.ObservedGeneration != 7 {
				_, _ = deployments.Patch(ctx, "web", types.MergePatchType, patch, metav1.PatchOptions{}, "status")
			}
		}, 40*time.Millisecond)
		return nil
	}
	report := shake.Test(t, config)
	if !strings.Contains(report.String(), "status of deployments, so the simulation leaves them") {
		t.Errorf("the notes are %q", report.Notes)
	}
}
