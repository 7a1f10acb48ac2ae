package coracletest

import (
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/coracle/coracle/internal/manifest"
	"github.com/coracle/coracle/internal/shake/webhooks"
)

// Webhooks is where a test is to serve its webhooks. The fields are those of controller-runtime's webhook.Options.
type Webhooks struct {
	Host string
	Port int
	// CertDir holds tls.crt and tls.key.
	CertDir string
}

// ApplyWebhooks is [Server.Apply] for manifests with admission or conversion webhooks. Each
// one that names a Service is pointed at the returned address instead, and trusts its certificate.
func (s *Server) ApplyWebhooks(paths ...string) Webhooks {
	s.t.Helper()
	documents, err := manifest.Read(paths, nil)
	s.must(err)
	hooks := Webhooks{Host: webhooks.Host, CertDir: s.t.TempDir()}
	authority, err := webhooks.WriteCertificate(hooks.CertDir)
	s.must(err)
	hooks.Port, err = webhooks.FreePort(0)
	s.must(err)

	objects := make([]runtime.Object, len(documents))
	for i, document := range documents {
		webhooks.Redirect(document.Object, hooks.Port, authority)
		objects[i] = document.Object
	}
	s.applyObjects(objects...)
	return hooks
}
