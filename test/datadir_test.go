package test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/keyutil"

	"github.com/coracle/coracle"
)

func TestAFolderDoesNotChangeItsStoreUnasked(t *testing.T) {
	t.Parallel()
	dir, database := t.TempDir(), emptyDatabase(t)
	run := func(store string, use func(c *client)) {
		server, c := ownServer(t, coracle.Config{DataDir: dir, Store: store})
		use(c)
		check(t, server.Close())
	}
	hasOwn := func(c *client) { c.expect(200, "GET", "/api/v1/namespaces/own", "") }
	run("", func(c *client) { c.createNamespace("own") })
	contains(t, refusedStart(t, coracle.Config{DataDir: dir, Store: database}), "holds a SQLite store", "coracle store copy")
	check(t, coracle.CopyStore(t.Context(), dir, database, nil))
	run(database, hasOwn)
	contains(t, refusedStart(t, coracle.Config{DataDir: dir}), "last used with PostgreSQL", "--store sqlite")
	run(coracle.SQLite, hasOwn)
	run("", hasOwn)

	// The first release left no record in a folder that it used with PostgreSQL.
	dir = t.TempDir()
	run(database, hasOwn)
	check(t, os.Remove(filepath.Join(dir, "store")))
	contains(t, refusedStart(t, coracle.Config{DataDir: dir}), "a store other than SQLite")
	run(database, hasOwn)
}

// issuedCertificate returns, in PEM, a root, and a serving certificate that it has signed with that one's key.
func issuedCertificate(t *testing.T) (root, leaf, key []byte) {
	rootKey, leafKey := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))(t), must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))(t)
	until := time.Now().Add(time.Hour)
	authority := &x509.Certificate{Subject: pkix.Name{CommonName: "root"}, NotAfter: until, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign}
	serving := &x509.Certificate{Subject: pkix.Name{CommonName: "server"}, NotAfter: until, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	sign := func(template *x509.Certificate, key *ecdsa.PrivateKey) []byte {
		template.NotBefore = time.Now().Add(-time.Hour)
		der := must(x509.CreateCertificate(rand.Reader, template, authority, &key.PublicKey, rootKey))(t)
		return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
	}
	return sign(authority, rootKey), sign(serving, leafKey), must(keyutil.MarshalPrivateKeyToPEM(leafKey))(t)
}

// Python's TLS is OpenSSL's, which unlike Go's wants a chain to end at a root.
func TestOpenSSLTrustsTheKubeconfig(t *testing.T) {
	t.Parallel()
	root, leaf, key := issuedCertificate(t)
	for name, chain := range map[string][]byte{"generated": nil, "leaf": leaf, "chain": []byte(string(leaf) + string(root))} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			write := func(name string, content []byte) string {
				check(t, os.WriteFile(filepath.Join(dir, name), content, 0o600))
				return filepath.Join(dir, name)
			}
			var config coracle.Config
			if chain != nil {
				config.TLSCertFile, config.TLSKeyFile = write("tls.crt", chain), write("tls.key", key)
			}
			server, c := ownServer(t, config)
			c.expect(200, "GET", "/api", "")
			given := server.RESTConfig()
			args := []string{"s_client", "-connect", strings.TrimPrefix(given.Host, "https://"), "-verify_return_error", "-CAfile", write("ca.crt", given.CAData)}
			if given.ServerName != "" {
				args = append(args, "-servername", given.ServerName, "-verify_hostname", given.ServerName)
			} else {
				args = append(args, "-verify_ip", "127.0.0.1")
			}
			if output, err := exec.CommandContext(t.Context(), tool(t, "openssl"), args...).CombinedOutput(); err != nil {
				t.Errorf("%v: %.600s", err, output)
			}
			if chain != nil {
				c.as(func(config *rest.Config) { config.CAData, config.ServerName = root, "" }).expect(200, "GET", "/version", "")
			}
		})
	}
}
