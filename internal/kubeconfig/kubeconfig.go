// Package kubeconfig writes the self-contained, private file through which programs find a server.
package kubeconfig

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"k8s.io/client-go/rest"
	api "k8s.io/client-go/tools/clientcmd/api/v1"
	"sigs.k8s.io/yaml"
)

// Write writes by rename, so that whoever waits for the file never reads half of it.
func Write(path string, client *rest.Config) error {
	const name = "coracle"
	data, err := yaml.Marshal(api.Config{
		APIVersion: "v1", Kind: "Config", CurrentContext: name,
		Contexts: []api.NamedContext{{Name: name, Context: api.Context{Cluster: name, AuthInfo: name}}},
		Clusters: []api.NamedCluster{{Name: name, Cluster: api.Cluster{
			Server: client.Host, TLSServerName: client.ServerName, CertificateAuthorityData: client.CAData,
		}}},
		AuthInfos: []api.NamedAuthInfo{{Name: name, AuthInfo: api.AuthInfo{
			ClientCertificateData: client.CertData, ClientKeyData: client.KeyData,
		}}},
	})
	if err != nil {
		return err
	}
	draft, err := os.CreateTemp(filepath.Dir(path), ".kubeconfig-") // with mode 0600
	if err == nil {
		_, err = draft.Write(data)
		if err = errors.Join(err, draft.Close()); err == nil {
			err = os.Rename(draft.Name(), path)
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
