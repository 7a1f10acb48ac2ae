package shake

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/client-go/rest"

	"github.com/coracle/coracle"
	"github.com/coracle/coracle/internal/manifest"
	"github.com/coracle/coracle/internal/shake/admin"
	"github.com/coracle/coracle/internal/shake/proxy"
	"github.com/coracle/coracle/internal/shake/webhooks"
)

// bed is the fresh server of one run, and the proxy through which the operator reaches it.
type bed struct {
	dir    string
	server *coracle.Server
	admin  *admin.Client
	proxy  *proxy.Proxy

	webhookPort int
	// webhookAuthority has signed the certificate in the folder "certificate".
	webhookAuthority []byte
}

// open fills in a bed. Whether or not it fails, close releases what it has acquired.
func (b *bed) open(ctx context.Context, s *scenario) (err error) {
	if b.dir, err = os.MkdirTemp("", "coracle-shake-"); err != nil {
		return err
	}
	if b.webhookAuthority, err = webhooks.WriteCertificate(b.certificateDir()); err != nil {
		return err
	}
	if b.server, err = coracle.Start(ctx, s.Server); err != nil {
		return err
	}
	if b.admin, err = admin.New(b.server.RESTConfig()); err != nil {
		return err
	}
	user, err := b.configFor(s.User)
	if err != nil {
		return err
	}
	if b.proxy, err = proxy.Start(ctx, user, b.admin); err != nil {
		return err
	}
	if err := b.chooseWebhookPort(s); err != nil {
		return err
	}
	if s.setupPaths != nil {
		return b.server.Apply(ctx, s.setupPaths...)
	}
	return b.apply(ctx, s.setup)
}

func (b *bed) certificateDir() string { return filepath.Join(b.dir, "certificate") }

func (b *bed) chooseWebhookPort(s *scenario) (err error) {
	b.webhookPort = s.WebhookPort
	if s.hasWebhooks || b.webhookPort == 0 {
		b.webhookPort, err = webhooks.FreePort(s.WebhookPort)
	}
	if err != nil {
		return fmt.Errorf("the port for the operator's webhooks is not free: %w", err)
	}
	return nil
}

func (b *bed) configFor(user string) (*rest.Config, error) {
	if user == "" {
		return b.server.RESTConfig(), nil
	}
	var groups []string
	if namespace, _, err := serviceaccount.SplitUsername(user); err == nil {
		groups = serviceaccount.MakeGroupNames(namespace)
	}
	return b.server.RESTConfigFor(user, groups...)
}

// apply is for documents that no file has as they are.
func (b *bed) apply(ctx context.Context, documents []manifest.Document) error {
	if len(documents) == 0 {
		return nil
	}
	var objects []*unstructured.Unstructured
	for _, document := range documents {
		obj := document.Object.DeepCopy()
		webhooks.Redirect(obj, b.webhookPort, b.webhookAuthority)
		objects = append(objects, obj)
	}
	data, err := json.Marshal(map[string]any{"apiVersion": "v1", "kind": "List", "items": objects})
	if err != nil {
		return err
	}
	path := filepath.Join(b.dir, "manifests.json")
	if err := os.WriteFile(path, data, 0o600); err != nil {
		return err
	}
	return b.server.Apply(ctx, path)
}

func (b *bed) close() (err error) {
	if b.proxy != nil {
		b.proxy.Close()
	}
	if b.admin != nil {
		b.admin.Close()
	}
	if b.server != nil {
		err = b.server.Close()
	}
	if b.dir != "" {
		err = errors.Join(err, os.RemoveAll(b.dir))
	}
	return err
}
