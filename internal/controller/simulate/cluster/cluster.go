// Package cluster is what the simulation's controllers work on: the objects of a cluster as Go values, and writes to
// them through the verbs.
//
// The tables are brought up to date before each reconcile, so a controller always sees its own earlier writes, and
// needs no record of what it expects. They live for one term of the lead, and all in them is read from the store.
package cluster

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/coracle/coracle/internal/api/catalog"
	"github.com/coracle/coracle/internal/api/verbs"
	"github.com/coracle/coracle/internal/controller"
	"github.com/coracle/coracle/internal/storage"
	"github.com/coracle/coracle/internal/storage/store"
	"github.com/coracle/coracle/internal/storage/view"
)

// Server is the parts of a server that the simulation reads and writes through.
type Server struct {
	Cache   *view.Cache
	Catalog *catalog.Catalog
	Verbs   *verbs.Service
	// Version is the one that the server reports, such as "v1.34.0".
	Version string
	// IPv6 tells of each of the cluster's address families, the primary one first, whether it is IPv6.
	IPv6 []bool
}

// Cluster has a table for each kind that the controllers act on.
type Cluster struct {
	Server

	Namespaces             *Table[*corev1.Namespace]
	Nodes                  *Table[*corev1.Node]
	Pods                   *Table[*corev1.Pod]
	Deployments            *Table[*appsv1.Deployment]
	ReplicaSets            *Table[*appsv1.ReplicaSet]
	ReplicationControllers *Table[*corev1.ReplicationController]
	StatefulSets           *Table[*appsv1.StatefulSet]
	DaemonSets             *Table[*appsv1.DaemonSet]
	Revisions              *Table[*appsv1.ControllerRevision]
	Jobs                   *Table[*batchv1.Job]
	CronJobs               *Table[*batchv1.CronJob]
	Budgets                *Table[*policyv1.PodDisruptionBudget]
	Services               *Table[*corev1.Service]
	EndpointSlices         *Table[*discoveryv1.EndpointSlice]
	Claims                 *Table[*corev1.PersistentVolumeClaim]
	Volumes                *Table[*corev1.PersistentVolume]
	StorageClasses         *Table[*storagev1.StorageClass]

	// These are only looked up by name, and are not held in memory.
	ConfigMaps      *Resource[*corev1.ConfigMap]
	Secrets         *Resource[*corev1.Secret]
	ServiceAccounts *Resource[*corev1.ServiceAccount]
	Endpoints       *Resource[*corev1.Endpoints] //nolint:staticcheck // clusters still keep them
	Ingresses       *Resource[*networkingv1.Ingress]

	runner controller.Runner
	events *recorder
	// followed has the tables and resources by their names in the store.
	followed map[string]follower
	updates  controller.Queue[struct{}]

	// observed has the latest change of each object that the tables have yet to take.
	observedMu sync.Mutex
	observed   map[store.Key]*storage.Object
	// doubtful is set after a write whose outcome is unknown.
	doubtful atomic.Bool

	// syncing admits one caller at a time to the work of sync, and guards loadedAt.
	syncing  sync.Mutex
	loadedAt int64
	// mu guards the content of all tables and indexes, and bytesIn.
	mu sync.RWMutex
	// bytesIn has the stored size of the tables' objects, by namespace.
	bytesIn map[string]int
}

// New returns a cluster whose tables are filled once it starts. Loops, indexes and handlers must be added before that.
func New(runner controller.Runner, server Server) *Cluster {
	c := &Cluster{Server: server, runner: runner, followed: map[string]follower{}, bytesIn: map[string]int{}}
	c.Namespaces = newTable[corev1.Namespace](c, "namespaces")
	c.Nodes = newTable[corev1.Node](c, "nodes")
	c.Pods = newTable[corev1.Pod](c, "pods")
	keepEchoes(c.Pods, sharePod)
	c.Deployments = newTable[appsv1.Deployment](c, "deployments.apps")
	c.ReplicaSets = newTable[appsv1.ReplicaSet](c, "replicasets.apps")
	c.ReplicationControllers = newTable[corev1.ReplicationController](c, "replicationcontrollers")
	c.StatefulSets = newTable[appsv1.StatefulSet](c, "statefulsets.apps")
	c.DaemonSets = newTable[appsv1.DaemonSet](c, "daemonsets.apps")
	c.Revisions = newTable[appsv1.ControllerRevision](c, "controllerrevisions.apps")
	c.Jobs = newTable[batchv1.Job](c, "jobs.batch")
	c.CronJobs = newTable[batchv1.CronJob](c, "cronjobs.batch")
	c.Budgets = newTable[policyv1.PodDisruptionBudget](c, "poddisruptionbudgets.policy")
	c.Services = newTable[corev1.Service](c, "services")
	c.EndpointSlices = newTable[discoveryv1.EndpointSlice](c, "endpointslices.discovery.k8s.io")
	c.Claims = newTable[corev1.PersistentVolumeClaim](c, "persistentvolumeclaims")
	c.Volumes = newTable[corev1.PersistentVolume](c, "persistentvolumes")
	c.StorageClasses = newTable[storagev1.StorageClass](c, "storageclasses.storage.k8s.io")
	c.ConfigMaps = newResource[corev1.ConfigMap](c, "configmaps")
	c.Secrets = newResource[corev1.Secret](c, "secrets")
	c.ServiceAccounts = newResource[corev1.ServiceAccount](c, "serviceaccounts")
	c.Endpoints = newResource[corev1.Endpoints](c, "endpoints") //nolint:staticcheck // as above
	c.Ingresses = newResource[networkingv1.Ingress](c, "ingresses.networking.k8s.io")
	c.events = newRecorder(c)
	c.updates = controller.NewQueue(runner, "read the simulated cluster", 1,
		func(ctx context.Context, _ struct{}) (time.Duration, error) { return 0, c.sync(ctx) })
	return c
}

// Start implements controller.Extension.
func (c *Cluster) Start() { c.updates.Add(struct{}{}) }

// Key names an object of a known kind.
type Key = types.NamespacedName

// KeyOf returns the key of an object.
func KeyOf(obj metav1.Object) Key { return Key{Namespace: obj.GetNamespace(), Name: obj.GetName()} }

// Loop is the queue of one controller.
type Loop = controller.Queue[Key]

// Loop returns a queue that calls reconcile with the tables up to date. See controller.NewQueue.
func (c *Cluster) Loop(purpose string, reconcile controller.Reconcile[Key]) Loop {
	// So many keys can run that their writes share commits, and that those stuck on a webhook hold up no others.
	const workers = 64
	return controller.NewQueue(c.runner, purpose, workers, func(ctx context.Context, key Key) (time.Duration, error) {
		if err := c.sync(ctx); err != nil {
			return 0, err
		}
		return reconcile(ctx, key)
	})
}

// Each runs a write for every item, enough at a time that they share commits. It returns the first error.
func Each[T any](ctx context.Context, c *Cluster, items []T, write func(context.Context, T) error) error {
	return controller.Each(ctx, c.runner, items, write)
}

// SlowStart runs a write for each number below count, in batches that grow, so that a refusal costs few writes.
func SlowStart(ctx context.Context, c *Cluster, count int, write func(ctx context.Context, i int) error) error {
	for done := 0; done < count; {
		var batch []int
		for end := min(max(8*done, 1), count); done < end; done++ {
			batch = append(batch, done)
		}
		if err := Each(ctx, c, batch, write); err != nil {
			return err
		}
	}
	return nil
}
