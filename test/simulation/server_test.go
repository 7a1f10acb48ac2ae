package simulation

import (
	"path/filepath"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/coracle/coracle"
	"github.com/coracle/coracle/internal/testbed"
)

// serve runs a server with a folder of its own, until stop is called or the test ends.
func serve(t *testing.T, config coracle.Config) (c *cluster, stop func()) {
	t.Helper()
	if config.DataDir == "" {
		config.DataDir = t.TempDir()
	}
	server := must(coracle.Start(t.Context(), config))(t)
	stop = func() { check(t, server.Close()) }
	t.Cleanup(stop)
	return connect(t, server.RESTConfig(), filepath.Join(config.DataDir, "kubeconfig")), stop
}

func (c *cluster) requirePodCount(wanted int) {
	c.t.Helper()
	c.kubectl("rollout", "status", "deployment/web")
	if pods := must(c.CoreV1().Pods("default").List(c.t.Context(), metav1.ListOptions{}))(c.t).Items; len(pods) != wanted {
		c.t.Errorf("there are %d Pods, want %d", len(pods), wanted)
	}
}

func TestTheSimulationTakesUpWhatItFindsInTheStore(t *testing.T) {
	t.Parallel()
	config := coracle.Config{DataDir: t.TempDir()}
	c, stop := serve(t, config)
	c.kubectl("create", "deployment", "web", "--image=app", "--replicas=3")
	if found := c.kubectl("get", "nodes,replicasets,storageclasses,serviceaccounts,configmaps", "-A", "-o", "name"); found != "" {
		t.Errorf("without the simulation, there are %s", found)
	}
	if strings.Contains(c.kubectl("get", "--raw", "/api/v1"), "pods/log") {
		t.Error("without the simulation, Pods have logs")
	}
	stop()

	config.Simulate = true
	c, stop = serve(t, config)
	c.requirePodCount(3)
	c.kubectl("delete", "node", "node-3")
	c.kubectl("scale", "deployment/web", "--replicas=300")
	stop()

	c, _ = serve(t, config)
	c.requirePodCount(300)
	c.awaitOutput("node-1 node-2", "{.items[*].metadata.name}", "nodes")
}

func TestTheSimulationFollowsTheLead(t *testing.T) {
	t.Parallel()
	database := testbed.OwnPostgres(t)
	config := coracle.Config{Simulate: true, Store: must(database.NewDatabase(t.Context()))(t)}
	first, stopFirst := serve(t, config)
	first.kubectl("create", "deployment", "web", "--image=app", "--replicas=3")
	first.requirePodCount(3)

	second, _ := serve(t, config)
	second.kubectl("scale", "deployment/web", "--replicas=20")
	second.requirePodCount(20)
	second.kubectl("scale", "deployment/web", "--replicas=100")
	stopFirst()
	second.requirePodCount(100)
}

func TestAMistakenRuleStopsTheStart(t *testing.T) {
	t.Parallel()
	for rule, cause := range map[string]string{
		"crash":              "must be SELECTOR=OUTCOME",
		"app=web":            `there is no outcome "web"`,
		"app=web=fail:never": "the delay",
		"image==crash":       "names no image",
		"nginx:1=crash":      "write image=PATTERN",
		"=crash":             "not a label selector",
	} {
		_, err := coracle.Start(t.Context(), coracle.Config{Simulate: true, SimulateRules: []string{rule}})
		if err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("the rule %q gave %v, want %q", rule, err, cause)
		}
	}
	_, err := coracle.Start(t.Context(), coracle.Config{SimulateRules: []string{"app=web=crash"}})
	if err == nil || !strings.Contains(err.Error(), "--simulate") {
		t.Errorf("a rule without the simulation gave %v", err)
	}
}
