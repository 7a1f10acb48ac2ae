package coracletest

import (
	"context"
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/coracle/coracle"
	"github.com/coracle/coracle/internal/simulated"
)

// WithSimulation makes the server behave as a cluster: Deployments become ready and Jobs finish,
// though no container runs. Rules such as "image=nginx=crash" make some Pods fail. See [coracle.Config].
func WithSimulation(rules ...string) Option {
	return func(config *coracle.Config) {
		config.Simulate = true
		config.SimulateRules = append(config.SimulateRules, rules...)
	}
}

// SetOutcome changes what becomes of a simulated Pod that has not ended: "ready", "succeed", "fail", "crash",
// "unready", "pull-error" or "pending", optionally as in "fail after 2s". The Pod's status follows in a moment.
func (s *Server) SetOutcome(namespace, pod, outcome string) {
	s.t.Helper()
	if !s.simulates {
		s.t.Fatal("coracletest: SetOutcome needs a server that was started with WithSimulation")
	}
	client, err := dynamic.NewForConfig(s.RESTConfig())
	s.must(err)
	patch, err := json.Marshal(map[string]metav1.ObjectMeta{
		"metadata": {Annotations: map[string]string{simulated.OutcomeAnnotation: outcome}},
	})
	s.must(err)
	pods := client.Resource(corev1.SchemeGroupVersion.WithResource("pods")).Namespace(namespace)
	patched, err := pods.Patch(context.WithoutCancel(s.t.Context()), pod, types.MergePatchType, patch, metav1.PatchOptions{})
	s.must(err)
	phase, _, _ := unstructured.NestedString(patched.Object, "status", "phase")
	if phase == string(corev1.PodSucceeded) || phase == string(corev1.PodFailed) {
		s.t.Fatalf("coracletest: the Pod %s/%s has already ended, with the phase %s", namespace, pod, phase)
	}
}
