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
// If there is no room for a second file, it writes over the old one.
func Write(path string, client *rest.Config) error {
	data, err := marshal(clusterName, api.Context{AuthInfo: clusterName}, client)
	if err != nil {
		return err
	}
	if err := replace(path, data); err != nil && overwrite(path, data) != nil {
		return fmt.Errorf("cannot write the kubeconfig: %w", err)
	}
	return nil
}

const clusterName = "coracle"

// MarshalFor returns the kubeconfig of a user. Its entries are named so that those of several users can be merged.
func MarshalFor(user, namespace string, client *rest.Config) ([]byte, error) {
	return marshal(user+"@"+clusterName, api.Context{AuthInfo: user, Namespace: namespace}, client)
}

func marshal(name string, context api.Context, client *rest.Config) ([]byte, error) {
	context.Cluster = clusterName
	return yaml.Marshal(api.Config{
		APIVersion: "v1", Kind: "Config", CurrentContext: name,
		Contexts: []api.NamedContext{{Name: name, Context: context}},
		Clusters: []api.NamedCluster{{Name: clusterName, Cluster: api.Cluster{
			Server: client.Host, TLSServerName: client.ServerName, CertificateAuthorityData: client.CAData,
			DisableCompression: client.DisableCompression, InsecureSkipTLSVerify: client.Insecure,
		}}},
		AuthInfos: []api.NamedAuthInfo{{Name: context.AuthInfo, AuthInfo: api.AuthInfo{
			ClientCertificateData: client.CertData, ClientKeyData: client.KeyData,
		}}},
	})
}

func replace(path string, data []byte) error {
	draft, err := os.CreateTemp(filepath.Dir(path), ".kubeconfig-") // with mode 0600
	if err != nil {
		return err
	}
	_, err = draft.Write(data)
	if err = errors.Join(err, draft.Close()); err == nil {
		err = os.Rename(draft.Name(), path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(draft.Name()))
	}
	return nil
}

// overwrite puts data into the blocks of an earlier kubeconfig, which works on a disk with no free space.
func overwrite(path string, data []byte) error {
	info, err := os.Lstat(path)
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return errors.New("it is not a regular file")
	}
	if err := os.Chmod(path, 0o600); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	// Only what lies past the old end can lack space. It goes first, so that a failure leaves the old content.
	reused := min(info.Size(), int64(len(data)))
	if _, err := file.WriteAt(data[reused:], reused); err != nil {
		return errors.Join(err, file.Truncate(info.Size()), file.Close())
	}
	_, err = file.WriteAt(data[:reused], 0)
	return errors.Join(err, file.Truncate(int64(len(data))), file.Close())
}
