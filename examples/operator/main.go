// Command operator is a small controller-runtime operator. It publishes each Site's page in a
// ConfigMap that the Site owns, and keeps a directory of hosts. Its tests show coracletest and shake at work.
package main

import (
	"errors"
	"flag"
	"log"
	"log/slog"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/webhook"
)

func main() {
	var serving webhook.Options
	flag.StringVar(&serving.CertDir, "cert-dir", "", "the `folder` with the webhook's tls.crt and tls.key")
	flag.StringVar(&serving.Host, "webhook-host", "", "the `address` on which the webhook listens (default all)")
	flag.IntVar(&serving.Port, "webhook-port", webhook.DefaultPort, "the `port` of the webhook")
	flag.Parse()
	ctrl.SetLogger(logr.FromSlogHandler(slog.Default().Handler()))
	manager, err := newManager(ctrl.GetConfigOrDie(), ctrl.Log, serving, newReconciler)
	if err == nil {
		err = manager.Start(ctrl.SetupSignalHandler())
	}
	if err != nil {
		log.Fatal(err)
	}
}

// reconcilerFactory makes a manager's reconciler. The tests have others, with planted bugs.
type reconcilerFactory func(ctrl.Manager) reconcile.Reconciler

func newReconciler(manager ctrl.Manager) reconcile.Reconciler {
	return reconcile.AsReconciler[*Site](manager.GetClient(), reconciler{manager.GetClient()})
}

func newManager(config *rest.Config, logger logr.Logger, serving webhook.Options, factory reconcilerFactory) (ctrl.Manager, error) {
	scheme, version := runtime.NewScheme(), schema.GroupVersion{Group: "example.coracle.dev", Version: "v1"}
	scheme.AddKnownTypes(version, &Site{}, &SiteList{})
	metav1.AddToGroupVersion(scheme, version)
	if err := corev1.AddToScheme(scheme); err != nil {
		return nil, err
	}
	manager, err := ctrl.NewManager(config, ctrl.Options{
		Scheme: scheme, Logger: logger, WebhookServer: webhook.NewServer(serving), Metrics: metrics.Options{BindAddress: "0"},
		LeaderElection: true, LeaderElectionID: "site-operator", LeaderElectionNamespace: metav1.NamespaceDefault, LeaderElectionReleaseOnCancel: true,
	})
	if err != nil {
		return nil, err
	}
	return manager, errors.Join(
		ctrl.NewWebhookManagedBy(manager, &Site{}).WithValidator(validator{manager.GetAPIReader()}).Complete(),
		// Each test has a manager of its own, so the controller's name is not unique in the process.
		ctrl.NewControllerManagedBy(manager).For(&Site{}).Owns(&corev1.ConfigMap{}).WithOptions(controller.Options{SkipNameValidation: new(true)}).
			Complete(factory(manager)))
}
