package coracle

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
	"k8s.io/client-go/rest"
	kubeconfig "k8s.io/client-go/tools/clientcmd/api/v1"
	"sigs.k8s.io/yaml"

	"github.com/coracle/coracle/internal/store"
	"github.com/coracle/coracle/internal/store/memory"
	"github.com/coracle/coracle/internal/store/sqlite"
)

// lockDataDir makes the folder, and keeps other servers out. The lock ends with the process, however that ends.
func (s *Server) lockDataDir(dir string) error {
	if dir == "" {
		return nil
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return fmt.Errorf("cannot make the data folder: %w", err)
	}
	lock := flock.New(filepath.Join(dir, "lock"), flock.SetPermissions(0o600))
	locked, err := lock.TryLock()
	if err != nil {
		return fmt.Errorf("cannot lock the data folder: %w", err)
	}
	if !locked {
		return fmt.Errorf("the data folder %s is locked, as it is in use by another server; stop that one, or choose another folder", dir)
	}
	s.closers = append(s.closers, lock.Close)
	return nil
}

func (s *Server) openStore(ctx context.Context, config Config) (store.Store, error) {
	if config.Store == Memory {
		return memory.New(), nil
	}
	opened, err := sqlite.Open(ctx, filepath.Join(config.DataDir, "coracle.db"))
	if err != nil {
		return nil, err
	}
	s.closers = append(s.closers, opened.Close)
	return opened, nil
}

// writeKubeconfig writes by rename, so that whoever waits for the file never reads half of it.
func writeKubeconfig(dir string, client *rest.Config) error {
	if dir == "" {
		return nil
	}
	const name = "coracle"
	data, err := yaml.Marshal(kubeconfig.Config{
		APIVersion: "v1", Kind: "Config", CurrentContext: name,
		Contexts: []kubeconfig.NamedContext{{Name: name, Context: kubeconfig.Context{Cluster: name, AuthInfo: name}}},
		Clusters: []kubeconfig.NamedCluster{{Name: name, Cluster: kubeconfig.Cluster{
			Server: client.Host, TLSServerName: client.ServerName, CertificateAuthorityData: client.CAData,
		}}},
		AuthInfos: []kubeconfig.NamedAuthInfo{{Name: name, AuthInfo: kubeconfig.AuthInfo{
			ClientCertificateData: client.CertData, ClientKeyData: client.KeyData,
		}}},
	})
	if err != nil {
		return err
	}
	draft, err := os.CreateTemp(dir, ".kubeconfig-") // with mode 0600
	if err == nil {
		_, err = draft.Write(data)
		if err = errors.Join(err, draft.Close()); err == nil {
			err = os.Rename(draft.Name(), filepath.Join(dir, "kubeconfig"))
		}
		if err != nil {
			err = errors.Join(err, os.Remove(draft.Name()))
		}
	}
	if err != nil {
		return fmt.Errorf("cannot write the kubeconfig: %w", err)
	}
	return nil
}
