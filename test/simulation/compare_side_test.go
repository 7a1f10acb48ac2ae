package simulation

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
)

// comparedKinds returns the kinds that a scenario can use, by their names in lower case. No kind that makes
// kube-apiserver dial out may be among them.
func comparedKinds() map[string]schema.GroupVersionResource {
	kinds := map[string]schema.GroupVersionResource{"endpoints": {Version: "v1", Resource: "endpoints"}}
	for group, names := range map[string][]string{
		"":                 {"node", "pod", "replicationcontroller", "service", "persistentvolumeclaim", "resourcequota"},
		"apps":             {"deployment", "replicaset", "statefulset", "daemonset", "controllerrevision"},
		"batch":            {"job", "cronjob"},
		"policy":           {"poddisruptionbudget"},
		"discovery.k8s.io": {"endpointslice"},
	} {
		for _, name := range names {
			kinds[name] = schema.GroupVersionResource{Group: group, Version: "v1", Resource: name + "s"}
		}
	}
	return kinds
}

// poolLabel ties Nodes to a scenario, so that many scenarios can share kube-apiserver. Its value is their namespace.
const poolLabel = "pool"

// side is one scenario's part of one cluster: a namespace, and three Nodes.
type side struct {
	*cluster
	objects   dynamic.Interface
	namespace string
	scenario  scenario
	// hashes maps each template hash that the cluster has chosen to one that is the same on both sides.
	hashes map[string]string
	// changed is when an object last changed.
	changed atomic.Pointer[time.Time]
	// state is the latest snapshot.
	state settledState
}

func newSide(c *cluster, of scenario) *side {
	t := c.t
	s := &side{
		cluster: c, objects: must(dynamic.NewForConfig(c.config))(t),
		namespace: "in-" + of.name, scenario: of, hashes: map[string]string{},
	}
	s.touch()
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.namespace}}
	must(c.CoreV1().Namespaces().Create(t.Context(), namespace, metav1.CreateOptions{}))(t)
	t.Cleanup(func() {
		ctx := context.WithoutCancel(t.Context())
		check(t, c.CoreV1().Nodes().DeleteCollection(ctx, metav1.DeleteOptions{}, s.scope("node")))
		check(t, c.CoreV1().Namespaces().Delete(ctx, s.namespace, metav1.DeleteOptions{}))
	})
	s.createNode("node-1", "a")
	s.createNode("node-2", "a")
	s.createNode("node-3", "b")
	eventually(t, "the namespace has its default ServiceAccount", func() bool {
		_, err := c.CoreV1().ServiceAccounts(s.namespace).Get(t.Context(), "default", metav1.GetOptions{})
		return err == nil
	})
	s.watchForChanges()
	return s
}

func (s *side) createNode(name, group string) {
	name = fmt.Sprintf("%s-%s", s.namespace, name)
	capacity := corev1.ResourceList{
		"cpu": resource.MustParse("8"), "memory": resource.MustParse("32Gi"), "pods": resource.MustParse("110"),
	}
	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{
			Name: name, Labels: map[string]string{poolLabel: s.namespace, "group": group, corev1.LabelHostname: name},
		},
		Status: corev1.NodeStatus{
			Capacity: capacity, Allocatable: capacity,
			Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
		},
	}
	must(s.CoreV1().Nodes().Create(s.t.Context(), node, metav1.CreateOptions{}))(s.t)
}

func (s *side) resource(kind string) dynamic.ResourceInterface {
	name, known := comparedKinds()[kind]
	if !known {
		s.t.Fatalf("a scenario cannot use the kind %q", kind)
	}
	if kind == "node" {
		return s.objects.Resource(name)
	}
	return s.objects.Resource(name).Namespace(s.namespace)
}

// scope selects the scenario's objects among those that resource reaches.
func (s *side) scope(kind string) metav1.ListOptions {
	if kind == "node" {
		return metav1.ListOptions{LabelSelector: poolLabel + "=" + s.namespace}
	}
	return metav1.ListOptions{}
}

func (s *side) touch() { s.changed.Store(new(time.Now())) }

func (s *side) watchForChanges() {
	var watching sync.WaitGroup
	s.t.Cleanup(watching.Wait)
	for kind := range comparedKinds() {
		options := s.scope(kind)
		options.ResourceVersion = "0"
		watcher := must(s.resource(kind).Watch(s.t.Context(), options))(s.t)
		watching.Go(func() {
			for range watcher.ResultChan() {
				s.touch()
			}
		})
	}
}
