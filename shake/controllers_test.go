package shake_test

import (
	"flag"
	"path/filepath"
	"strings"
	"testing"

	"github.com/coracle/coracle"
	"github.com/coracle/coracle/internal/testbed"
	"github.com/coracle/coracle/shake"
)

var controllerFaults = flag.Int("controller-faults", 7, "the `number` of faults to try on the real controllers; 0 for all")

func TestNoFalseAlarmOnTheRealControllers(t *testing.T) {
	t.Parallel()
	binaries := testbed.Folder(t, "CORACLE_REFERENCE")
	report := shake.Test(t, shake.Config{
		Operator: shake.Command(filepath.Join(binaries, "kube-controller-manager"),
			"--kubeconfig={kubeconfig}", "--secure-port=0", "--leader-elect=false", "--controllers=deployment,replicaset,job"),
		Steps:     "testdata/workloads",
		Server:    coracle.Config{KubernetesVersion: "1.34"},
		MaxFaults: *controllerFaults,
	})
	for _, workload := range []string{"deployments", "replicasets", "jobs"} {
		if !strings.Contains(report.String(), "status of "+workload+", so the simulation leaves them") {
			t.Errorf("the simulation has competed for the %s", workload)
		}
	}
}
