package coracletest_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"sync"
	"testing"

	"go.uber.org/goleak"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/coracle/coracle/coracletest"
)

func boats() schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: "example.coracle.dev", Version: "v1", Resource: "boats"}
}

func count(t *testing.T, config *rest.Config, resource schema.GroupVersionResource, namespace string) (int, error) {
	list, err := dynamic.NewForConfigOrDie(config).Resource(resource).Namespace(namespace).List(t.Context(), metav1.ListOptions{})
	if err != nil {
		return 0, err
	}
	return len(list.Items), nil
}

func TestFiftyServersLeaveNothingBehind(t *testing.T) {
	files := t.TempDir()
	t.Setenv("TMPDIR", files)
	t.Setenv("GOTMPDIR", files)
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	const servers = 50
	hosts, all := make(chan string, servers), make(chan struct{})
	var tests, started sync.WaitGroup
	started.Add(servers)
	for i := range servers {
		// Unlike t.Parallel, this has all of them up at the same time, whatever the flags say.
		tests.Go(func() {
			t.Run(fmt.Sprint(i), func(t *testing.T) {
				arrive := sync.OnceFunc(started.Done)
				defer arrive()
				server := coracletest.Start(t, coracletest.WithManifests("../examples/quickstart"))
				hosts <- strings.TrimPrefix(server.RESTConfig().Host, "https://")
				arrive()
				<-all
				config, err := clientcmd.BuildConfigFromFlags("", server.Kubeconfig())
				if err != nil {
					t.Fatal(err)
				}
				client := dynamic.NewForConfigOrDie(config).Resource(boats()).Namespace("default")
				// The watch is left open, for the server to end.
				events, err := client.Watch(context.WithoutCancel(t.Context()), metav1.ListOptions{})
				if err != nil {
					t.Fatal(err)
				}
				tests.Go(func() {
					for range events.ResultChan() { //nolint:revive // it only waits for the end
					}
				})
				// If servers shared anything, only one of them could do this.
				if err := client.Delete(t.Context(), "teifi", metav1.DeleteOptions{}); err != nil {
					t.Error(err)
				}
			})
		})
	}
	started.Wait()
	close(all)
	tests.Wait()
	close(hosts)
	for host := range hosts {
		listener, err := net.Listen("tcp", host)
		if err != nil {
			t.Fatalf("the port is still taken: %v", err)
		}
		_ = listener.Close()
	}
	if left, err := os.ReadDir(files); err != nil || len(left) > 0 {
		t.Errorf("files are left: %v, %v", left, err)
	}
}

func TestWithoutGarbageCollectionADeletedNamespaceKeepsItsContent(t *testing.T) {
	server := coracletest.Start(t, coracletest.WithoutGarbageCollection(), coracletest.WithManifests("../examples/quickstart"))
	core := corev1client.NewForConfigOrDie(server.RESTConfig())
	name := metav1.ObjectMeta{Name: "dock"}
	_, namespaceErr := core.Namespaces().Create(t.Context(), &corev1.Namespace{ObjectMeta: name}, metav1.CreateOptions{})
	_, secretErr := core.Secrets("dock").Create(t.Context(), &corev1.Secret{ObjectMeta: name}, metav1.CreateOptions{})
	if err := errors.Join(namespaceErr, secretErr, core.Namespaces().Delete(t.Context(), "dock", metav1.DeleteOptions{})); err != nil {
		t.Fatal(err)
	}
	// A CRD is emptied in any case, and takes more steps. So once it has gone, the namespace has had its turn.
	crds := dynamic.NewForConfigOrDie(server.RESTConfig()).Resource(schema.GroupVersionResource{
		Group:    "apiextensions.k8s.io",
		Version:  "v1",
		Resource: "customresourcedefinitions",
	})
	events, err := crds.Watch(t.Context(), metav1.ListOptions{})
	if err = errors.Join(err, crds.Delete(t.Context(), boats().GroupResource().String(), metav1.DeleteOptions{})); err != nil {
		t.Fatal(err)
	}
	defer events.Stop()
	for event := range events.ResultChan() {
		if event.Type == watch.Deleted {
			break
		}
	}
	if _, err := core.Secrets("dock").Get(t.Context(), "dock", metav1.GetOptions{}); err != nil {
		t.Error(err)
	}
}

func TestWithStrictApplyAFieldThatAnOlderVersionLacksFails(t *testing.T) {
	apply := func(server *coracletest.Server, version, spec string) error {
		rafts := schema.GroupVersionResource{Group: "example.coracle.dev", Version: version, Resource: "rafts"}
		body := fmt.Appendf(nil, "{apiVersion: %s, kind: Raft, metadata: {name: a}, spec: %s}", rafts.GroupVersion(), spec)
		_, err := dynamic.NewForConfigOrDie(server.RESTConfig()).Resource(rafts).
			Patch(t.Context(), "a", types.ApplyPatchType, body, metav1.PatchOptions{FieldManager: "test"})
		return err
	}
	upgrade := func(options ...coracletest.Option) error {
		server := coracletest.Start(t, options...)
		server.Apply("testdata/rafts.yaml")
		if err := apply(server, "v1", "{logs: 4}"); err != nil {
			t.Fatal(err)
		}
		return apply(server, "v2", "{logs: 4, sails: 1}")
	}
	if err := upgrade(); err != nil {
		t.Errorf("without the option: %v", err)
	}
	const want = ".spec.sails: field not declared in schema"
	if err := upgrade(coracletest.WithStrictApply()); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("want an error with %q, got %v", want, err)
	}
}

func TestUsersHaveOnlyTheirRights(t *testing.T) {
	server := coracletest.Start(t)
	server.Apply("../examples/quickstart")
	listing := rbacv1.PolicyRule{Verbs: []string{"list"}, APIGroups: []string{boats().Group}, Resources: []string{"boats"}}
	everywhere, local := server.User("ann", listing), server.UserIn("default", "bo", listing)
	for name, test := range map[string]struct {
		config    *rest.Config
		resource  schema.GroupVersionResource
		namespace string
		allowed   bool
	}{
		"everywhere":       {everywhere, boats(), "", true},
		"another kind":     {everywhere, corev1.SchemeGroupVersion.WithResource("secrets"), "", false},
		"in the namespace": {local, boats(), "default", true},
		"beyond it":        {local, boats(), "", false},
		"no rules":         {server.User("cy"), boats(), "default", false},
	} {
		found, err := count(t, test.config, test.resource, test.namespace)
		if (found == 2) != test.allowed || apierrors.IsForbidden(err) == test.allowed {
			t.Errorf("%s: got %d objects, %v", name, found, err)
		}
	}
}
