package coracletest

import (
	"encoding/base64"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strconv"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/coracle/coracle/internal/api/auth"
	"github.com/coracle/coracle/internal/manifest"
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
	authority, err := auth.NewAuthority()
	s.must(err)
	pair, err := authority.Serving(nil)
	s.must(err)
	hooks := Webhooks{Host: "127.0.0.1", CertDir: s.t.TempDir()}
	s.must(os.WriteFile(filepath.Join(hooks.CertDir, "tls.crt"), pair.Certificate, 0o600))
	s.must(os.WriteFile(filepath.Join(hooks.CertDir, "tls.key"), pair.Key, 0o600))
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.ParseIP(hooks.Host)})
	s.must(err)
	hooks.Port = listener.Addr().(*net.TCPAddr).Port
	s.must(listener.Close())

	objects := make([]runtime.Object, len(documents))
	for i, document := range documents {
		objects[i] = document.Object
		for _, client := range clientConfigs(document.Object) {
			if service, named := client["service"].(map[string]any); named {
				path, _ := service["path"].(string)
				delete(client, "service")
				client["url"] = (&url.URL{
					Scheme: "https",
					Host:   net.JoinHostPort(hooks.Host, strconv.Itoa(hooks.Port)),
					Path:   path,
				}).String()
				client["caBundle"] = base64.StdEncoding.EncodeToString(authority.PEM)
			}
		}
	}
	s.applyObjects(objects...)
	return hooks
}

// clientConfigs returns the clientConfig fields of an object, to be changed in place.
func clientConfigs(obj *unstructured.Unstructured) (found []map[string]any) {
	var holders []any
	switch obj.GroupVersionKind().Group {
	case "admissionregistration.k8s.io":
		holders, _ = obj.Object["webhooks"].([]any)
	case "apiextensions.k8s.io":
		webhook, _, _ := unstructured.NestedFieldNoCopy(obj.Object, "spec", "conversion", "webhook")
		holders = []any{webhook}
	}
	for _, holder := range holders {
		fields, _ := holder.(map[string]any)
		if client, has := fields["clientConfig"].(map[string]any); has {
			found = append(found, client)
		}
	}
	return found
}
