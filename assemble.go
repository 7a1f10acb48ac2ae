package coracle

import (
	"context"
	"crypto/x509"
	"errors"
	"log/slog"
	"time"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/coracle/coracle/internal/admission"
	"github.com/coracle/coracle/internal/auth"
	"github.com/coracle/coracle/internal/cache"
	"github.com/coracle/coracle/internal/catalog"
	"github.com/coracle/coracle/internal/controller"
	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/kind/builtin"
	"github.com/coracle/coracle/internal/kind/custom"
	"github.com/coracle/coracle/internal/openapi"
	"github.com/coracle/coracle/internal/resource"
	"github.com/coracle/coracle/internal/store"
)

// api is everything of a server that lies behind HTTP.
type api struct {
	catalog   *catalog.Catalog
	resources *resource.Service
	guard     *auth.Guard
	log       *slog.Logger
}

// assemble connects the parts, and starts those that run by themselves.
func (s *Server) assemble(ctx context.Context, config Config, objects store.Store, authority *auth.Authority) (*api, error) {
	current, err := cache.New(ctx, objects, config.Logger)
	if err != nil {
		return nil, err
	}
	schemas := openapi.NewDefinitions()
	a := &api{
		log:   config.Logger,
		guard: &auth.Guard{ClientCAs: x509.NewCertPool()},
		catalog: catalog.New(current, builtin.Kinds(builtin.Environment{Schemas: schemas, Claimants: objects.Claimants}),
			custom.Environment{Schemas: schemas, Convert: func(context.Context, *apiextensionsv1.WebhookConversion, *unstructured.Unstructured, string) (*unstructured.Unstructured, error) {
				return nil, errors.New("this server does not call conversion webhooks")
			}}, config.Logger),
		resources: &resource.Service{
			Cache: current, MaxObjectBytes: config.MaxRequestBytes, BookmarkEvery: min(config.WatchWindow/5, time.Minute),
			Admission: &admission.Chain{Mutating: []admission.Step{admission.KeepSystemNamespaces}},
		},
	}
	a.guard.ClientCAs.AppendCertsFromPEM(authority.PEM)
	controllers := controller.New(controller.Config{
		Store: objects, Cache: current, Catalog: a.catalog, Resources: a.resources, Log: config.Logger, WatchWindow: config.WatchWindow,
	})
	s.background(ctx, func(ctx context.Context) { current.Run(ctx, controllers.Observe) })
	s.background(ctx, controllers.Run)

	var seeds []resource.Seed
	for _, name := range []string{metav1.NamespaceDefault, metav1.NamespaceSystem, metav1.NamespacePublic, corev1.NamespaceNodeLease} {
		seeds = append(seeds, resource.Seed{Kind: a.catalog.Builtin(kind.Namespaces), Object: &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}})
	}
	return a, a.resources.Seed(ctx, seeds)
}
