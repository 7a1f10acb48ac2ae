// Package simulate makes a server behave as a cluster does: workloads get Pods, and Pods get Nodes and become ready.
// No container runs. The packages below this one each add their controllers to one [cluster.Cluster].
package simulate

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/coracle/coracle/internal/api/verbs"
	"github.com/coracle/coracle/internal/controller"
	"github.com/coracle/coracle/internal/controller/simulate/batch"
	"github.com/coracle/coracle/internal/controller/simulate/cluster"
	"github.com/coracle/coracle/internal/controller/simulate/kubelet"
	"github.com/coracle/coracle/internal/controller/simulate/network"
	"github.com/coracle/coracle/internal/controller/simulate/outcome"
	"github.com/coracle/coracle/internal/controller/simulate/scheduler"
	"github.com/coracle/coracle/internal/controller/simulate/volume"
	"github.com/coracle/coracle/internal/controller/simulate/workload"
	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/storage/view"
)

// Simulation is the simulated cluster of one server.
type Simulation struct {
	Server cluster.Server
	Rules  outcome.Rules
	// Authority returns what clients check the server's certificate against, in PEM.
	// It is asked once in each term.
	Authority func() string
	// Without names the workloads that get no controller.
	Without []string
}

// Controllers returns the controllers for one term of the lead.
func (s *Simulation) Controllers(runner controller.Runner) controller.Extension {
	c := cluster.New(runner, s.Server)
	furnishNamespaces(c, s.Authority())
	scheduler.Register(c)
	kubelet.Register(c, s.Rules)
	network.Register(c)
	volume.Register(c)
	workload.Register(c, s.Without)
	batch.Register(c, s.Without)
	return c
}

// Seeds returns the objects that are to exist once the server is ready. It has
// the default Nodes only if there is no Node, and likewise the default StorageClass.
func (s *Simulation) Seeds(ctx context.Context) (seeds []verbs.Seed, _ error) {
	v, err := s.Server.Cache.Current(ctx)
	if err != nil {
		return nil, err
	}
	kinds := s.Server.Catalog
	nodes, classes := kinds.Builtin("nodes"), kinds.Builtin("storageclasses.storage.k8s.io")
	defaults := map[*kind.Kind][]kind.Object{classes: {volume.DefaultClass()}}
	for _, node := range kubelet.DefaultNodes(s.Server) {
		defaults[nodes] = append(defaults[nodes], node)
	}
	for _, k := range []*kind.Kind{nodes, classes} {
		existing, err := v.Count(ctx, view.Query{Collection: k.Collection})
		if err != nil {
			return nil, err
		}
		if existing > 0 {
			continue
		}
		for _, obj := range defaults[k] {
			seeds = append(seeds, verbs.Seed{Kind: k, Object: obj})
		}
	}
	return append(seeds,
		verbs.Seed{Kind: kinds.Builtin("serviceaccounts"), Object: defaultAccount(metav1.NamespaceDefault)},
		verbs.Seed{Kind: kinds.Builtin("configmaps"), Object: rootAuthority(metav1.NamespaceDefault, s.Authority())},
	), nil
}
