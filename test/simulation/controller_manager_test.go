package simulation

import (
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/coracle/coracle/coracletest"
	"github.com/coracle/coracle/internal/testbed"
	"github.com/coracle/coracle/trace"
)

// TestRealControllersRunOnCoracle has no simulation: the real controller manager and scheduler do the work.
func TestRealControllersRunOnCoracle(t *testing.T) {
	t.Parallel()
	binaries := testbed.Folder(t, "CORACLE_REFERENCE")
	c := start(t, coracletest.WithKubernetesVersion("1.34"))
	// Left out are those that need a cloud, a signing key, a feature gate or tokens in Secrets.
	others := []string{
		"nodelifecycle", "nodeipam", "ttl", "attachdetach", "persistentvolume-expander", "horizontalpodautoscaling",
		"endpointslicemirroring", "csrapproving", "csrcleaner",
		"resourceclaim-controller", "service-cidr-controller", "validatingadmissionpolicy-status-controller",
		"volumeattributesclass-protection-controller", "bootstrapsigner", "tokencleaner",
	}
	controllers := slices.Concat(testbed.WorkloadControllers(), testbed.BuiltInControllers(), others)
	programs := must(testbed.ControlPlane{
		Binaries:    binaries,
		Controllers: controllers,
		Scheduler:   true,
		Flags:       []string{"--node-monitor-grace-period", "24h", "--allocate-node-cidrs", "--cluster-cidr", "240.0.0.0/12"},
	}.Start(t.TempDir(), c.kubeconfig))(t)
	t.Cleanup(programs.Kill)
	defer func() {
		for _, program := range programs.Processes {
			select {
			case <-program.Exited:
				t.Errorf("%s has ended", program.Path)
			default:
			}
			for _, line := range failuresInLog(program.Output()) {
				t.Errorf("%s: %s", program.Path, line)
			}
		}
	}()
	runStandIns(t, c.config)

	c.server.Apply("testdata/controller-manager.yaml")
	in := func(args ...string) string { return c.kubectl(append([]string{"--namespace", "tour"}, args...)...) }
	waitFor := func(condition string, objects ...string) {
		in(append([]string{"wait", "--timeout", patience.String(), "--for", condition}, objects...)...)
	}
	waitFor("jsonpath={.status.readyReplicas}=2", "deployment/web", "statefulset/db", "rc/old")
	waitFor("jsonpath={.status.numberReady}=2", "daemonset/agent")
	waitFor("condition=Complete", "job/once")
	waitFor("condition=DisruptionAllowed", "pdb/web")
	waitFor("jsonpath={.status.phase}=Bound", "pvc/data-db-1")
	waitFor("jsonpath={.subsets[0].addresses[1].targetRef.kind}=Pod", "endpoints/web")
	waitFor("jsonpath={.status.used.services}=1", "quota/all")
	waitFor("jsonpath={.status.observedGeneration}=1", "validatingadmissionpolicy/tour")
	waitFor("create", "serviceaccount/default", "configmap/kube-root-ca.crt")

	in("set", "image", "deployment/web", "statefulset/db", "daemonset/agent", "main=app:2")
	for _, workload := range []string{"deployment/web", "statefulset/db", "daemonset/agent"} {
		in("rollout", "status", workload)
	}
	in("rollout", "undo", "deployment/web")
	in("rollout", "status", "deployment/web")
	in("delete", "--cascade=foreground", "deployment/web", "statefulset/db")
	in("drain", "worker-1", "--ignore-daemonsets")
	in("delete", "rc,daemonset,job,cronjob,service", "--all", "--cascade=foreground")
	in("delete", "namespace", "tour")

	writes := 0
	for _, r := range c.server.Requests() {
		if !strings.HasPrefix(r.Agent, "kube-") {
			continue
		}
		if r.Revision > 0 {
			writes++
		}
		if r.Code >= http.StatusBadRequest && !refusedOnAnyServer(r) {
			t.Errorf("refused: %s", r)
		}
	}
	if writes == 0 {
		t.Error("the server has recorded no write by the controllers")
	}
	if started := strings.Count(programs.Processes[0].Output(), `"Started controller"`); started != len(controllers) {
		t.Errorf("%d of %d controllers started", started, len(controllers))
	}
}

// failuresInLog returns the lines that tell of a crash, or of an answer that a client could not read. Other errors
// say little of the server: controllers log them whenever their caches lag behind one another.
func failuresInLog(log string) []string {
	return regexp.MustCompile(`(?m)^(F\d{4} |panic: |E\d{4} .*(Failed to watch|decod|unmarshal|panic)).*$`).FindAllString(log, -1)
}

// refusedOnAnyServer recognizes the answers that a controller gets when it acts on a cache that lags behind.
func refusedOnAnyServer(r trace.Request) bool {
	says := func(texts ...string) bool {
		return slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(r.Message, text) })
	}
	switch r.Code {
	case http.StatusConflict:
		return true
	case http.StatusNotFound:
		return says(`" not found`)
	case http.StatusForbidden:
		return says("because it is being terminated", "status unknown for quota", `" not found`)
	case http.StatusUnprocessableEntity:
		return says("may not change podCIDR", "no new finalizers can be added", "metadata.uid")
	}
	return false
}
