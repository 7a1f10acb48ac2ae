package simulation

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"github.com/coracle/coracle/coracletest"
	"github.com/coracle/coracle/internal/testbed"
	"github.com/coracle/coracle/internal/testbed/standin"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the seed of the first random scenario")
	seedCount = flag.Uint64("seeds", 4, "how many random scenarios to run")
	stallTime = flag.Duration("stall", 30*time.Second, "how long a difference must last unchanged to be reported")
)

// scenario is a sequence of steps that the simulation and the real controllers both take. After each step, their
// objects must settle in the same state. testdata/scenarios/README.md describes the fields.
type scenario struct {
	name   string
	Alone  bool           `json:"alone,omitempty"`
	Events bool           `json:"events,omitempty"`
	Steps  []scenarioStep `json:"steps"`
}

func TestAgainstRealControllers(t *testing.T) {
	t.Parallel()
	reference := startReferenceCluster(t)
	scenarios := fixedScenarios(t)
	for i := range *seedCount {
		scenarios = append(scenarios, randomScenario(t, *firstSeed+i))
	}
	for _, s := range scenarios {
		t.Run(s.name, func(t *testing.T) {
			// Parallel subtests start only when the others have all ended.
			if !s.Alone {
				t.Parallel()
			}
			// The real controllers race each other, and on a busy machine now and then settle in a state that they do
			// not repeat. So a difference counts only if a second run has one too.
			first := s.run(t, "first", reference)
			if first == "" {
				return
			}
			t.Logf("the first run differed %s", first)
			if second := s.run(t, "second", reference); second != "" {
				t.Errorf("the second run differed %s", second)
			}
		})
	}
}

func fixedScenarios(t *testing.T) []scenario {
	var scenarios []scenario
	for _, path := range must(filepath.Glob("testdata/scenarios/*.yaml"))(t) {
		s := scenario{name: strings.TrimSuffix(filepath.Base(path), ".yaml")}
		if err := yaml.UnmarshalStrict(must(os.ReadFile(path))(t), &s); err != nil {
			t.Fatalf("%s: %v", path, err)
		}
		scenarios = append(scenarios, s)
	}
	return scenarios
}

// run takes the steps in a namespace of their own, and describes the first difference, if there is one.
func (s scenario) run(t *testing.T, name string, reference *testbed.Server) (difference string) {
	s.name += "-" + name
	t.Run(name, func(t *testing.T) {
		difference = s.compare(t, startCompared(t), connect(t, reference.Config, reference.Kubeconfig))
	})
	return difference
}

func (s scenario) compare(t *testing.T, simulation, reference *cluster) (difference string) {
	if s.Alone {
		check(t, simulation.CoreV1().Nodes().DeleteCollection(t.Context(), metav1.DeleteOptions{}, metav1.ListOptions{}))
	}
	both := sides{ours: newSide(simulation, s), theirs: newSide(reference, s)}
	if problem := both.settle(t, scenarioStep{}, briefQuiet); problem != "" {
		return "before the first step: " + problem
	}
	for i, step := range s.Steps {
		quiet := briefQuiet
		if i == len(s.Steps)-1 {
			quiet = finalQuiet
		}
		problem := both.take(t, step)
		if problem == "" {
			problem = both.settle(t, step, quiet)
		}
		if problem != "" {
			return fmt.Sprintf("after the last of these steps:\n%s\n%s", describeSteps(t, s.Steps[:i+1]), problem)
		}
	}
	return ""
}

// describeSteps prints steps so that they can be saved as a fixed scenario.
func describeSteps(t *testing.T, steps []scenarioStep) string {
	text := "steps:\n"
	for _, step := range steps {
		text += fmt.Sprintf("- %s\n", must(json.Marshal(step))(t))
	}
	return text
}

// startCompared runs a simulation that stands for kube-apiserver's release.
func startCompared(t *testing.T) *cluster {
	return start(t, coracletest.WithSimulation(), coracletest.WithKubernetesVersion("1.34"))
}

// startReferenceCluster runs kube-apiserver with the real controllers, and stand-ins for kubelets and a provisioner.
func startReferenceCluster(t *testing.T) *testbed.Server {
	binaries, dir := testbed.Folder(t, "CORACLE_REFERENCE"), t.TempDir()
	reference := must(testbed.Reference{Binaries: binaries, NoSync: true}.Start(t.Context(), dir))(t)
	t.Cleanup(reference.Kill)
	check(t, testbed.ControlPlane{
		Binaries:    binaries,
		Controllers: slices.Concat(testbed.WorkloadControllers(), testbed.BuiltInControllers(), []string{"nodelifecycle"}),
		Scheduler:   true,
		// The stand-in kubelet sends no heartbeats. The binder finds a new volume's claim only in its periodic pass.
		Flags: []string{"--node-monitor-grace-period", "24h", "--pvclaimbinder-sync-period", "1s"},
	}.Join(reference, dir))
	runStandIns(t, reference.Config)

	class := must(startCompared(t).StorageV1().StorageClasses().Get(t.Context(), "standard", metav1.GetOptions{}))(t)
	class.ObjectMeta = metav1.ObjectMeta{Name: class.Name, Annotations: class.Annotations}
	classes := connect(t, reference.Config, reference.Kubeconfig).StorageV1().StorageClasses()
	must(classes.Create(t.Context(), class, metav1.CreateOptions{}))(t)
	return reference
}

// runStandIns runs the stand-in kubelet and provisioner until the test ends.
func runStandIns(t *testing.T, config *rest.Config) {
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	for _, run := range []func(context.Context, *rest.Config) error{standin.Kubelet, standin.Provisioner} {
		running.Go(func() {
			if err := run(t.Context(), config); err != nil {
				t.Error(err)
			}
		})
	}
}
