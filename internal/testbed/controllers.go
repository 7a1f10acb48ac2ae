package testbed

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// requestsPerSecond is a rate limit for a controller's client that no server on one machine can reach.
const requestsPerSecond = 100_000

// WorkloadControllers names the controllers that make Pods and follow them, which are those that the simulation
// stands in for. None of them dials anything but the API server.
func WorkloadControllers() []string {
	return []string{
		"deployment", "replicaset", "replicationcontroller", "statefulset", "daemonset", "job", "cronjob",
		"ttl-after-finished", "disruption", "endpoint", "endpointslice", "serviceaccount", "root-ca-cert-publisher",
		"persistentvolume-binder", "ephemeral-volume", "podgc", "taint-eviction-controller",
	}
}

// BuiltInControllers names the controllers whose work Coracle always does itself, and kube-apiserver does not.
func BuiltInControllers() []string {
	return []string{
		"garbagecollector", "namespace", "clusterrole-aggregation", "resourcequota", "pvc-protection", "pv-protection",
	}
}

// ControlPlane says how to run the real kube-controller-manager and kube-scheduler against any server.
// They listen on no port, and their clients have no effective rate limit.
//
// Once Pods have addresses, kube-apiserver would dial them for a webhook, an APIService, logs or exec.
// A test that adds a stand-in kubelet to kube-apiserver must use none of those.
type ControlPlane struct {
	// Binaries is the folder with both programs.
	Binaries string
	// Controllers are the names for the controller manager's --controllers.
	Controllers []string
	// Scheduler adds kube-scheduler.
	Scheduler bool
	// Flags are further ones for the controller manager.
	Flags []string
}

// Start runs the programs with their logs in dir, and does not wait for them to begin work.
// The server's Kill ends them. The returned processes are the controller manager and then any scheduler.
func (c ControlPlane) Start(dir, kubeconfig string) (*Server, error) {
	s := &Server{Kubeconfig: kubeconfig}
	if err := c.Join(s, dir); err != nil {
		s.Kill()
		return nil, err
	}
	return s, nil
}

// Join is Start for a server of this package: the programs become part of its processes.
func (c ControlPlane) Join(s *Server, dir string) error {
	rate := fmt.Sprint(requestsPerSecond)
	flags := append([]string{
		"--kubeconfig", s.Kubeconfig, "--secure-port", "0", "--leader-elect=false",
		"--controllers", strings.Join(c.Controllers, ","), "--kube-api-qps", rate, "--kube-api-burst", rate,
		// The volume controllers would otherwise make a folder of the system's, and run the programs in it.
		"--flex-volume-plugin-dir", filepath.Join(dir, "volume-plugins"),
	}, c.Flags...)
	_, err := s.start(dir, filepath.Join(c.Binaries, "kube-controller-manager"), flags...)
	if err != nil || !c.Scheduler {
		return err
	}
	settings := filepath.Join(dir, "scheduler.json")
	err = os.WriteFile(settings, fmt.Appendf(nil, `{
		"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration",
		"clientConnection": {"kubeconfig": %q, "qps": %s, "burst": %[2]s},
		"leaderElection": {"leaderElect": false},
		"podInitialBackoffSeconds": 1, "podMaxBackoffSeconds": 1}`, s.Kubeconfig, rate), 0o600)
	if err != nil {
		return err
	}
	_, err = s.start(dir, filepath.Join(c.Binaries, "kube-scheduler"), "--config", settings, "--secure-port", "0")
	return err
}
