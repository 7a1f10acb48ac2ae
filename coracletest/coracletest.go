// Package coracletest gives a test a Kubernetes API server of its own, in the
// test's process and in a few milliseconds. It has validation, garbage
// collection, RBAC and webhooks, and leaves nothing behind.
//
// Every function and method here fails the test if it cannot do its work.
package coracletest

import (
	"context"
	"encoding/json"
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/client-go/rest"

	"github.com/coracle/coracle"
	"github.com/coracle/coracle/internal/kubeconfig"
)

// Server is the API server of one test.
type Server struct {
	t         testing.TB
	server    *coracle.Server
	simulates bool
	requests  *requestLog
}

// Option changes how a server starts.
type Option func(*coracle.Config)

// WithManifests applies the objects in files and folders before [Start] returns. CRDs among them are served by then.
func WithManifests(paths ...string) Option {
	return func(config *coracle.Config) { config.Apply = append(config.Apply, paths...) }
}

// WithoutGarbageCollection leaves the dependents of a deleted owner, and the content of a deleted
// namespace, as envtest does.
func WithoutGarbageCollection() Option {
	return func(config *coracle.Config) { config.KeepGarbage = true }
}

// WithKubernetesVersion makes the server stand for a release, such as "1.34". See [coracle.Config].
func WithKubernetesVersion(version string) Option {
	return func(config *coracle.Config) { config.KubernetesVersion = version }
}

// WithStrictApply makes a server-side apply across the versions of a CRD fail wherever kube-apiserver's does.
// A test of an upgrade needs it. See [coracle.Config].
func WithStrictApply() Option {
	return func(config *coracle.Config) { config.StrictApply = true }
}

// Start runs a server in memory, on a loopback port, until the test ends. The server logs to the test,
// and prints the last requests that it refused if the test fails.
// For a setting that has no option here, pass a function that changes the [coracle.Config].
func Start(t testing.TB, options ...Option) *Server {
	t.Helper()
	config := coracle.Config{Logger: slog.New(slog.NewTextHandler(t.Output(), nil))}
	for _, option := range options {
		option(&config)
	}
	requests := &requestLog{next: config.Trace}
	config.Trace = requests.add
	server, err := coracle.Start(context.WithoutCancel(t.Context()), config)
	s := &Server{t: t, server: server, simulates: config.Simulate, requests: requests}
	s.must(err)
	t.Cleanup(func() {
		if err := server.Close(); err != nil {
			t.Errorf("coracletest: %v", err)
		}
		if t.Failed() {
			requests.printRefused(t.Output())
		}
	})
	return s
}

func (s *Server) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatalf("coracletest: %v", err)
	}
}

// RESTConfig returns a new configuration for a client that may do everything.
func (s *Server) RESTConfig() *rest.Config { return s.server.RESTConfig() }

// Kubeconfig returns the path of a kubeconfig for that same client, for the programs that the test runs.
func (s *Server) Kubeconfig() string {
	s.t.Helper()
	return s.writeKubeconfig(s.RESTConfig())
}

func (s *Server) writeKubeconfig(config *rest.Config) string {
	s.t.Helper()
	path := filepath.Join(s.t.TempDir(), "kubeconfig")
	s.must(kubeconfig.Write(path, config))
	return path
}

// Apply applies the objects in files and folders, server-side.
func (s *Server) Apply(paths ...string) {
	s.t.Helper()
	s.must(s.server.Apply(context.WithoutCancel(s.t.Context()), paths...))
}

func (s *Server) applyObjects(objects ...runtime.Object) {
	s.t.Helper()
	data, err := json.Marshal(map[string]any{"apiVersion": "v1", "kind": "List", "items": objects})
	s.must(err)
	path := filepath.Join(s.t.TempDir(), "objects.json")
	s.must(os.WriteFile(path, data, 0o600))
	s.Apply(path)
}

// User returns a configuration for a user who holds the rules in all namespaces. With no
// rules, the user has what the bindings on the server grant to the name. That can be the
// name of a service account: "system:serviceaccount:NAMESPACE:NAME".
func (s *Server) User(name string, rules ...rbacv1.PolicyRule) *rest.Config {
	s.t.Helper()
	return s.UserIn("", name, rules...)
}

// UserIn is [Server.User] for rules that hold in one namespace, which must exist.
func (s *Server) UserIn(namespace, name string, rules ...rbacv1.PolicyRule) *rest.Config {
	s.t.Helper()
	var groups []string
	if home, _, err := serviceaccount.SplitUsername(name); err == nil {
		groups = serviceaccount.MakeGroupNames(home)
	}
	config, err := s.server.RESTConfigFor(name, groups...)
	s.must(err)
	if len(rules) == 0 {
		return config
	}
	typeOf := func(kind string) metav1.TypeMeta {
		if namespace == "" {
			kind = "Cluster" + kind
		}
		return metav1.TypeMeta{APIVersion: rbacv1.SchemeGroupVersion.String(), Kind: kind}
	}
	metadata := metav1.ObjectMeta{Namespace: namespace, Name: "coracletest-" + rand.String(10)}
	s.applyObjects(&rbacv1.Role{TypeMeta: typeOf("Role"), ObjectMeta: metadata, Rules: rules}, &rbacv1.RoleBinding{
		TypeMeta: typeOf("RoleBinding"), ObjectMeta: metadata,
		RoleRef:  rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: typeOf("Role").Kind, Name: metadata.Name},
		Subjects: []rbacv1.Subject{{APIGroup: rbacv1.GroupName, Kind: rbacv1.UserKind, Name: name}},
	})
	return config
}
