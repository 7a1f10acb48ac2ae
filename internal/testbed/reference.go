package testbed

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"k8s.io/client-go/util/keyutil"
)

// Reference says how to run kube-apiserver.
type Reference struct {
	// Binaries is the folder with etcd and kube-apiserver.
	Binaries string
	// Controllers adds the collector and the controllers of namespaces, roles and quotas,
	// from kube-controller-manager in the same folder.
	Controllers bool
	// NoSync runs etcd without fsync, as envtest does.
	NoSync bool
	// ServiceAccounts leaves on the admission plugin that envtest disables.
	ServiceAccounts bool
	// Flags are further ones for kube-apiserver.
	Flags []string
}

// Start runs kube-apiserver with its data in dir, and waits until it is ready.
func (r Reference) Start(ctx context.Context, dir string) (*Server, error) {
	s := &Server{Kubeconfig: filepath.Join(dir, "kubeconfig")}
	if err := r.start(ctx, s, dir); err != nil {
		s.Kill()
		return nil, err
	}
	return s, nil
}

func (r Reference) start(ctx context.Context, s *Server, dir string) error {
	const every = 10 * time.Millisecond
	addresses, err := FreeAddresses(3)
	if err != nil {
		return err
	}
	etcdURL, address := "http://"+addresses[0], addresses[2]
	_, port, _ := net.SplitHostPort(address)
	key, tokens := filepath.Join(dir, "sa.key"), filepath.Join(dir, "tokens.csv")
	if err := writeCredentials(s.Kubeconfig, key, tokens, address); err != nil {
		return err
	}
	etcd, err := s.start(dir, filepath.Join(r.Binaries, "etcd"),
		"--data-dir", filepath.Join(dir, "etcd"), "--log-level", "error",
		"--quota-backend-bytes", "8000000000", fmt.Sprint("--unsafe-no-fsync=", r.NoSync),
		"--listen-client-urls", etcdURL, "--advertise-client-urls", etcdURL, "--listen-peer-urls", "http://"+addresses[1])
	if err != nil {
		return err
	}
	healthy := func() bool { return answers(ctx, http.DefaultClient, etcdURL+"/health") }
	if err := etcd.await(ctx, every, healthy); err != nil {
		return err
	}
	// With aggregator routing, a webhook's Service is reached through its endpoints, and never at its cluster IP.
	flags := []string{
		"--etcd-servers", etcdURL, "--cert-dir", filepath.Join(dir, "certs"),
		"--bind-address", "127.0.0.1", "--advertise-address", "127.0.0.1", "--secure-port", port,
		"--endpoint-reconciler-type", "none", "--service-cluster-ip-range", "10.0.0.0/16",
		"--token-auth-file", tokens, "--authorization-mode", "RBAC",
		"--service-account-key-file", key, "--service-account-signing-key-file", key,
		"--service-account-issuer", "https://kubernetes.default.svc",
		"--allow-privileged", "--enable-aggregator-routing",
	}
	apiserver, err := s.start(dir, filepath.Join(r.Binaries, "kube-apiserver"), append(flags, r.flags()...)...)
	if err != nil {
		return err
	}
	if err := s.awaitReady(ctx, apiserver, every); err != nil || !r.Controllers {
		return err
	}
	controllers := []string{"garbagecollector", "namespace", "clusterrole-aggregation", "resourcequota"}
	return ControlPlane{Binaries: r.Binaries, Controllers: controllers}.Join(s, dir)
}

func (r Reference) flags() []string {
	if r.ServiceAccounts {
		return r.Flags
	}
	return append([]string{"--disable-admission-plugins", "ServiceAccount"}, r.Flags...)
}

func writeCredentials(kubeconfig, keyFile, tokenFile, address string) error {
	key, err := keyutil.MakeEllipticPrivateKeyPEM()
	if err != nil {
		return err
	}
	token := rand.Text()
	return errors.Join(
		os.WriteFile(keyFile, key, 0o600),
		os.WriteFile(tokenFile, []byte(token+",coracle-admin,,system:masters\n"), 0o600),
		os.WriteFile(kubeconfig, fmt.Appendf(nil, `{"apiVersion": "v1", "kind": "Config", "current-context": "reference",
			"clusters": [{"name": "reference", "cluster": {"server": "https://%s", "certificate-authority": "certs/apiserver.crt"}}],
			"users": [{"name": "admin", "user": {"token": %q}}],
			"contexts": [{"name": "reference", "context": {"cluster": "reference", "user": "admin"}}]}`, address, token), 0o600))
}

func answers(ctx context.Context, client *http.Client, url string) bool {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return false
	}
	response, err := client.Do(request)
	return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
}
