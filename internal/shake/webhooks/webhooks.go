// Package webhooks points the webhooks of manifests at a program on this machine.
package webhooks

import (
	"encoding/base64"
	"errors"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strconv"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/coracle/coracle/internal/api/auth"
)

// Host is where the webhooks are served.
const Host = "127.0.0.1"

// FreePort returns a port of Host that nothing listens on: the wanted one, or any if that is 0.
func FreePort(wanted int) (int, error) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.ParseIP(Host), Port: wanted})
	if err != nil {
		return 0, err
	}
	return listener.Addr().(*net.TCPAddr).Port, listener.Close()
}

// WriteCertificate puts a new tls.crt and tls.key into a folder, and returns their authority in PEM.
func WriteCertificate(dir string) ([]byte, error) {
	authority, err := auth.NewAuthority()
	if err != nil {
		return nil, err
	}
	pair, err := authority.Serving(nil)
	if err != nil {
		return nil, err
	}
	return authority.PEM, errors.Join(
		os.MkdirAll(dir, 0o700),
		os.WriteFile(filepath.Join(dir, "tls.crt"), pair.Certificate, 0o600),
		os.WriteFile(filepath.Join(dir, "tls.key"), pair.Key, 0o600))
}

// Redirect points each webhook of an object that names a Service at a port of Host, and makes it trust an authority.
func Redirect(obj *unstructured.Unstructured, port int, authority []byte) {
	for _, client := range serviceClients(obj) {
		service, _ := client["service"].(map[string]any)
		path, _ := service["path"].(string)
		delete(client, "service")
		client["url"] = (&url.URL{Scheme: "https", Host: net.JoinHostPort(Host, strconv.Itoa(port)), Path: path}).String()
		client["caBundle"] = base64.StdEncoding.EncodeToString(authority)
	}
}

// NamesService tells whether Redirect would change an object.
func NamesService(obj *unstructured.Unstructured) bool { return len(serviceClients(obj)) > 0 }

// serviceClients returns the clientConfig fields of an object that name a Service, to be changed in place.
func serviceClients(obj *unstructured.Unstructured) (found []map[string]any) {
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
		client, _ := fields["clientConfig"].(map[string]any)
		if _, named := client["service"].(map[string]any); named {
			found = append(found, client)
		}
	}
	return found
}
