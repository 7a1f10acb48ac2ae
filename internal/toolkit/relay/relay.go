// Package relay serves, on loopback, whatever a REST configuration reaches, for a program that takes only a kubeconfig.
// The program gets a token that is good for the relay alone, and never the configuration's own credentials.
package relay

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/subtle"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/json"
	"encoding/pem"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"net/http/httputil"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	api "k8s.io/client-go/tools/clientcmd/api"
)

// Relay is a running reverse proxy.
type Relay struct {
	server      *http.Server
	address     string
	token       string
	certificate []byte
	ended       chan error
}

// Start listens on a free port. It uses TLS, without which client-go sends no token. The relay must be closed.
func Start(ctx context.Context, config *rest.Config) (*Relay, error) {
	upstream, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return nil, err
	}
	transport, err := rest.TransportFor(config)
	if err != nil {
		return nil, err
	}
	pair, err := selfSigned()
	if err != nil {
		return nil, err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	// The program owns the terminal, and hears of each failure in its answer.
	quiet := slog.NewLogLogger(slog.DiscardHandler, slog.LevelError)
	proxy := &httputil.ReverseProxy{
		Transport: transport, ErrorLog: quiet,
		Rewrite: func(r *httputil.ProxyRequest) {
			// The path stays as it is: the configuration's transport adds its own prefix where that is missing.
			r.Out.URL.Scheme, r.Out.URL.Host, r.Out.Host = upstream.Scheme, upstream.Host, ""
			r.Out.Header.Del("Authorization")
		},
		ErrorHandler: func(out http.ResponseWriter, _ *http.Request, err error) {
			refuse(out, apierrors.NewServiceUnavailable(err.Error()))
		},
	}
	r := &Relay{address: listener.Addr().String(), token: rand.Text(), ended: make(chan error, 1)}
	r.certificate = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: pair.Certificate[0]})
	r.server = &http.Server{
		Handler: r.requireToken(proxy), ErrorLog: quiet, ReadHeaderTimeout: time.Minute,
		TLSConfig: &tls.Config{Certificates: []tls.Certificate{pair}, MinVersion: tls.VersionTLS12},
	}
	go func() { r.ended <- r.server.ServeTLS(listener, "", "") }()
	return r, nil
}

// requireToken keeps the machine's other users from borrowing the configuration's credentials.
func (r *Relay) requireToken(next http.Handler) http.Handler {
	return http.HandlerFunc(func(out http.ResponseWriter, in *http.Request) {
		if subtle.ConstantTimeCompare([]byte(in.Header.Get("Authorization")), []byte("Bearer "+r.token)) != 1 {
			refuse(out, apierrors.NewUnauthorized("Unauthorized"))
			return
		}
		next.ServeHTTP(out, in)
	})
}

func refuse(out http.ResponseWriter, refusal *apierrors.StatusError) {
	status := refusal.Status()
	status.APIVersion, status.Kind = "v1", "Status"
	out.Header().Set("Content-Type", "application/json")
	out.WriteHeader(int(status.Code))
	_ = json.NewEncoder(out).Encode(status) // if the program has gone, there is nobody to tell
}

func selfSigned() (tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return tls.Certificate{}, err
	}
	now := time.Now()
	template := &x509.Certificate{
		Subject:   pkix.Name{CommonName: "coracle-relay"},
		NotBefore: now.Add(-time.Hour), NotAfter: now.AddDate(1, 0, 0), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		KeyUsage: x509.KeyUsageDigitalSignature | x509.KeyUsageCertSign, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		IsCA: true, BasicConstraintsValid: true,
	}
	signed, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	return tls.Certificate{Certificate: [][]byte{signed}, PrivateKey: key}, err
}

// WriteKubeconfig writes a file that only its owner can read, with one context of the given name.
func (r *Relay) WriteKubeconfig(path, name, namespace string) error {
	return clientcmd.WriteToFile(api.Config{
		CurrentContext: name,
		Contexts:       map[string]*api.Context{name: {Cluster: name, AuthInfo: name, Namespace: namespace}},
		Clusters:       map[string]*api.Cluster{name: {Server: "https://" + r.address, CertificateAuthorityData: r.certificate}},
		AuthInfos:      map[string]*api.AuthInfo{name: {Token: r.token}},
	}, path)
}

// Close ends the relay, and the requests in flight.
func (r *Relay) Close() error {
	err := r.server.Close()
	if served := <-r.ended; !errors.Is(served, http.ErrServerClosed) {
		return errors.Join(err, served)
	}
	return err
}
