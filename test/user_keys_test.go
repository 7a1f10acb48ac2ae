package test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"

	"github.com/coracle/coracle"
	"github.com/coracle/coracle/internal/api/auth"
)

func (c *client) robotToken() *client {
	c.t.Helper()
	c.do("POST", defaultNamespace+"/serviceaccounts", "metadata: {name: robot}")
	c.do("POST", rbacPath+"/clusterrolebindings", `{metadata: {name: robot}, roleRef: {kind: ClusterRole, name: view},
		subjects: [{kind: ServiceAccount, namespace: default, name: robot}]}`)
	return c.withToken(c.expect(201, "POST", defaultNamespace+"/serviceaccounts/robot/token", "spec: {}").get("status.token").Str)
}

func TestKeysAreRotatedWithAnOverlap(t *testing.T) {
	onEachStoreWithPeer(t, func(t *testing.T, a, b *client) {
		const watched = defaultNamespace + "/configmaps?watch=1"
		oldToken := a.robotToken().atReplica(b)
		tokenWatch := oldToken.watch(watched)
		a.expect(200, "PUT", keysRoute+"/token-key", "overlapSeconds: 3600")
		newToken := b.robotToken().atReplica(a)
		oldToken.expect(200, "GET", "/apis", "")
		a.expect(200, "PUT", keysRoute+"/token-key", "finish: true")
		oldToken.expect(401, "GET", "/apis", "")
		tokenWatch.expectRevoked()
		newToken.expect(200, "GET", "/apis", "")

		ann, bo := a.addUser("{name: ann, role: view}").atReplica(b), a.addUser("{name: bo, role: view}").atReplica(b)
		boWatch := bo.watch(watched)
		a.expect(200, "PUT", keysRoute+"/authority", "overlapSeconds: 3600")
		admin := a.withIssued(a.expect(200, "PUT", keysRoute+"/authority", "overlapSeconds: 3600"))
		admin.atReplica(b).expect(200, "GET", "/apis", "")
		// A dialer of its own makes client-go open a new connection, which has to verify the new serving certificate.
		reconnect := func(c *client) *client {
			return c.as(func(config *rest.Config) {
				*config = *c.config
				config.Dial = new(net.Dialer).DialContext
			})
		}
		reconnect(ann).expect(200, "GET", "/apis", "")
		equal(t, "who is behind", admin.expect(200, "GET", usersRoute, "").get("users.#(oldAuthority==true)#.name").Raw, `["ann","bo"]`)
		ann = a.withIssued(a.expect(200, "PUT", usersRoute+"/ann", "")).atReplica(b)

		// This overlap ends by itself.
		admin = a.withIssued(admin.expect(200, "PUT", keysRoute+"/authority", "overlapSeconds: 1"))
		boWatch.expectRevoked()
		bo.expect(401, "GET", "/apis", "")
		if _, err := reconnect(ann).try("GET", "/apis", ""); err == nil {
			t.Error("a client that trusts only an ended authority has accepted the server")
		}
		a.withIssued(admin.expect(200, "PUT", usersRoute+"/bo", "")).atReplica(b).expect(200, "GET", "/apis", "")
		a.kubectl("get", "namespaces")
	})
}

func TestNamespacesGetTheNewAuthority(t *testing.T) {
	t.Parallel()
	_, c := ownServer(t, coracle.Config{Simulate: true})
	authority := c.expect(200, "PUT", keysRoute+"/authority", "overlapSeconds: 3600").get("credential.authority").Str
	for _, namespace := range []string{"default", "kube-system"} {
		eventually(t, namespace+" has the new authority", func() bool {
			return c.do("GET", "/api/v1/namespaces/"+namespace+"/configmaps/kube-root-ca.crt", "").get(`data.ca\.crt`).Str == authority
		})
	}
}

func TestTheAdministratorIsRecoveredFromPostgresWhileItServes(t *testing.T) {
	t.Parallel()
	keyFile := filepath.Join(t.TempDir(), "keys")
	check(t, os.WriteFile(keyFile, []byte(base64.StdEncoding.EncodeToString([]byte(rand.Text() + rand.Text())[:32])), 0o600))
	config := coracle.Config{Store: emptyDatabase(t), EncryptionKeyFile: keyFile}
	_, err := coracle.RecoverAdministrator(t.Context(), config.Store, coracle.RecoverOptions{})
	contains(t, fmt.Sprint(err), "no server has used the store")
	running, c := ownServer(t, config)
	ann, robot := c.addUser("{name: ann}"), c.robotToken()
	options := coracle.RecoverOptions{Server: c.config.Host, EncryptionKeyFile: keyFile}
	c.withRESTConfig(must(coracle.RecoverAdministrator(t.Context(), config.Store, options))(t)).expect(200, "GET", usersRoute, "")
	c.expect(401, "GET", "/apis", "")
	ann.expect(200, "GET", "/apis", "")
	robot.expect(200, "GET", "/apis", "")

	options.ReplaceKeys = true
	c.withRESTConfig(must(coracle.RecoverAdministrator(t.Context(), config.Store, options))(t)).expect(200, "GET", usersRoute, "")
	ann.expect(401, "GET", "/apis", "")
	robot.expect(401, "GET", "/apis", "")
	c.withRESTConfig(running.RESTConfig()).expect(200, "GET", usersRoute, "")
}

func TestCredentialsOfTheReleaseWorkUntilTheyAreRevoked(t *testing.T) {
	t.Parallel()
	folder := writeReleasedFolder(t, t.TempDir(), 0)
	earlier, c := ownProcessOf(t, folder.released, folder.dir)
	robot := c.robotToken()
	earlier.Kill()
	_, now := ownServer(t, coracle.Config{DataDir: filepath.Join(folder.dir, "data")})
	c, robot = c.atReplica(now), robot.atReplica(now)
	robot.expect(200, "GET", "/apis", "")
	c.addUser("{name: ann, role: admin, namespace: a}").expect(200, "GET", "/coracle/v1/namespaces/a/configmaps/labelled/history", "")
	admin := c.withIssued(c.expect(200, "PUT", adminRoute, ""))
	c.expect(401, "GET", "/apis", "")
	robot.expect(200, "GET", "/apis", "")
	admin.expect(200, "PUT", keysRoute+"/token-key", "overlapSeconds: 3600")
	robot.expect(200, "GET", "/apis", "")
	admin.expect(200, "DELETE", usersRoute+"/system:serviceaccount:default:robot", "")
	robot.expect(401, "GET", "/apis", "")
}

func TestApprovedRequestsAreSignedAndCanBeRevoked(t *testing.T) {
	onEachStoreWithPeer(t, func(t *testing.T, a, b *client) {
		const requests = "/apis/certificates.k8s.io/v1/certificatesigningrequests"
		newKey := func() *ecdsa.PrivateKey { return must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))(t) }
		submit := func(name string, key *ecdsa.PrivateKey, spec string) {
			subject := &pkix.Name{CommonName: "cy", Organization: []string{"crew"}}
			request := base64.StdEncoding.EncodeToString(must(cert.MakeCSR(key, subject, nil, nil))(t))
			b.expect(201, "POST", requests, fmt.Sprintf("{metadata: {name: %s}, spec: {request: %s, %s}}", name, request, spec))
		}
		approve := func(name string) answer {
			path := requests + "/" + name
			b.expect(200, "PATCH", path+"/approval", `status: {conditions: [{type: Approved, status: "True"}]}`, mergePatch)
			var got answer
			eventually(t, name+" is answered", func() bool {
				got = b.expect(200, "GET", path, "")
				return got.get("status.certificate").Exists() || got.get("status.conditions.1").Exists()
			})
			return got
		}
		holder := func(signed answer, key *ecdsa.PrivateKey) *client {
			return b.as(func(config *rest.Config) {
				config.CertData = must(base64.StdEncoding.DecodeString(signed.get("status.certificate").Str))(t)
				config.KeyData = must(keyutil.MarshalPrivateKeyToPEM(key))(t)
			})
		}
		const forClient = "signerName: kubernetes.io/kube-apiserver-client, usages: [client auth]"
		key := newKey()
		submit("pending", newKey(), forClient)
		submit("first", key, forClient+", expirationSeconds: 3600")
		cy := holder(approve("first"), key)
		equal(t, "the user", cy.whoAmI(), `["cy",["crew","system:authenticated"]]`)
		block, _ := pem.Decode(cy.config.CertData)
		signed := must(x509.ParseCertificate(block.Bytes))(t)
		equal(t, "the lifetime", signed.NotAfter.Sub(signed.NotBefore), 65*time.Minute)
		equal(t, "a request that is not approved", b.expect(200, "GET", requests+"/pending", "").get("status").Raw, "{}")

		submit("server", newKey(), "signerName: kubernetes.io/kube-apiserver-client, usages: [client auth, server auth]")
		equal(t, "the failure", approve("server").get("status.conditions.1.[type,reason,message]").Raw,
			`["Failed","SignerValidationFailure","invalid usage for client certificate: server auth"]`)
		submit("node", newKey(), "signerName: kubernetes.io/kube-apiserver-client-kubelet, usages: [client auth, digital signature]")
		contains(t, approve("node").get("status.conditions.1.message").Str, "subject organization is not system:nodes")

		a.expect(200, "DELETE", usersRoute+"/cy", "")
		cy.expect(401, "GET", "/apis", "")
		submit("restored", key, forClient)
		contains(t, approve("restored").get("status.conditions.1.message").Str, "has been revoked")
		// The approval of a key that was never signed must not come back as that of a new request.
		submit("approved", key, forClient)
		failed := approve("approved").get("metadata.resourceVersion").Int()
		b.expect(200, "DELETE", requests+"/approved", "")
		past := "/coracle/v1/certificatesigningrequests.certificates.k8s.io/approved/"
		revisions := b.expect(200, "GET", past+fmt.Sprint("history?before=", failed), "").get("revisions.#.revision").Array()
		undo := past + "undo?to=" + revisions[len(revisions)-1].Raw
		undone := b.expect(200, "POST", undo+"&latest="+b.expect(200, "GET", undo, "").get("latest").Raw, "")
		contains(t, undone.get("notes.0").Str, "left out the approval")
		equal(t, "the restored request's status", b.expect(200, "GET", requests+"/approved", "").get("status").Raw, "{}")

		key = newKey()
		submit("second", key, forClient)
		holder(approve("second"), key).expect(200, "GET", "/apis", "")
		cy.expect(401, "GET", "/apis", "")
	})
}

func TestDamageBringsNoCredentialBack(t *testing.T) {
	onSpoiledStores(t, func(t *testing.T, s *spoiledStore) {
		ann, bo := s.addUser("name: ann"), s.addUser("name: bo")
		s.expect(200, "DELETE", usersRoute+"/ann", "")
		s.expect(200, "PUT", keysRoute+"/token-key", "overlapSeconds: 0")
		s.flip("barred")
		contains(t, s.storeCommand(2, "repair", s.address()), "brings back revoked credentials")
		s.start()
		ann.atReplica(s.client).expect(401, "GET", "/apis", "")
		bo.atReplica(s.client).expect(200, "GET", "/apis", "")
		s.addUser("name: ann").expect(200, "GET", "/apis", "")
		ann.atReplica(s.client).expect(401, "GET", "/apis", "")

		s.flip("generations")
		contains(t, refusedStart(t, coracle.Config{DataDir: s.dir, Store: s.url}), "--replace-keys")
		must(coracle.RecoverAdministrator(t.Context(), s.address(), coracle.RecoverOptions{ReplaceKeys: true}))(t)
		s.start()
		s.withIssued(s.expect(200, "PUT", usersRoute+"/bo", "")).expect(200, "GET", "/apis", "")
		if s.url != "" {
			check(t, s.database.Exec(t.Context(), s.url, `DELETE FROM coracle_keys WHERE name LIKE 'token-key-%'`))
			contains(t, s.storeCommand(2, "check", s.url), "credentials: read the token-key")
		}
	})
}

func TestCredentialFilesAreReadAgain(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	write := func(name string, content []byte) string {
		path := filepath.Join(dir, name)
		check(t, os.WriteFile(path+".new", content, 0o600))
		check(t, os.Rename(path+".new", path))
		return path
	}
	serveFrom := func(authority *auth.Authority) (certificate, key string) {
		pair := must(authority.Serving(nil))(t)
		return write("tls.crt", slices.Concat(pair.Certificate, authority.PEM)), write("tls.key", pair.Key)
	}
	first, second := must(auth.NewAuthority())(t), must(auth.NewAuthority())(t)
	config := coracle.Config{
		DataDir: t.TempDir(), ClientCAFile: write("ca.crt", first.PEM),
		TokenFile: write("tokens.csv", []byte("one,ann,1,system:masters\nkept,bo,2\n")),
	}
	config.TLSCertFile, config.TLSKeyFile = serveFrom(first)
	running, c := ownServer(t, config)
	certified := func(authority *auth.Authority, name string) *client {
		pair := must(authority.Client(name, "system:masters"))(t)
		return c.as(func(config *rest.Config) { config.CertData, config.KeyData = pair.Certificate, pair.Key })
	}
	const watched = defaultNamespace + "/configmaps?watch=1"
	cy := certified(first, "cy")
	byToken, byCertificate := c.withToken("one").watch(watched), cy.watch(watched)

	write("tokens.csv", []byte("two,ann\n"))
	write("ca.crt", nil)
	write("tls.key", []byte("no key"))
	contains(t, fmt.Sprint(running.Reload()), "line 1", "client CA file", "tls.key")
	c.withToken("one").expect(200, "GET", "/apis", "")
	cy.expect(200, "GET", "/apis", "")
	c.kubectl("get", "namespaces")

	write("tokens.csv", []byte("two,ann,1\nkept,bo,2\n"))
	write("ca.crt", second.PEM)
	byToken.expectRevoked()
	byCertificate.expectRevoked()
	c.withToken("one").expect(401, "GET", "/apis", "")
	c.withToken("two").expect(200, "GET", "/apis", "")
	cy.expect(401, "GET", "/apis", "")

	dee := certified(second, "dee")
	dee.expect(200, "GET", "/apis", "")
	c.expect(200, "DELETE", usersRoute+"/dee", "")
	c.expect(200, "DELETE", usersRoute+"/bo", "")
	c.withToken("kept").expect(401, "GET", "/apis", "")
	c.expect(409, "POST", usersRoute, "name: bo")
	c.addUser("name: dee")
	dee.expect(401, "GET", "/apis", "")

	changed := running.RESTConfigChanged()
	serveFrom(second)
	select {
	case <-changed:
	case <-time.After(patience):
		t.Fatal("the new serving certificate was not noticed")
	}
	contains(t, string(running.RESTConfig().CAData), string(second.PEM))
	c.kubectl("get", "namespaces")
}

func TestPEMFilesAreUsedWholeOrNotAtAll(t *testing.T) {
	t.Parallel()
	first, second := must(auth.NewAuthority())(t), must(auth.NewAuthority())(t)
	serving := must(first.Serving(nil))(t)
	dir := t.TempDir()
	write := func(name string, parts ...[]byte) string {
		path := filepath.Join(dir, name)
		check(t, os.WriteFile(path+".new", slices.Concat(parts...), 0o600))
		check(t, os.Rename(path+".new", path))
		return path
	}
	asNotepadSaves := func(text []byte) []byte { return []byte("\ufeff" + strings.ReplaceAll(string(text), "\n", " \r\n")) }
	inUTF16 := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder()
	running, c := ownServer(t, coracle.Config{
		ClientCAFile: write("ca.crt", asNotepadSaves(first.PEM), asNotepadSaves(second.PEM)),
		TLSCertFile:  write("tls.crt", asNotepadSaves(serving.Certificate), first.PEM),
		TLSKeyFile:   write("tls.key", must(inUTF16.Bytes(serving.Key))(t)),
	})
	expectBothTrusted := func() {
		for _, authority := range []*auth.Authority{first, second} {
			pair := must(authority.Client("ann"))(t)
			c.as(func(config *rest.Config) { config.CertData, config.KeyData = pair.Certificate, pair.Key }).expect(200, "GET", "/apis", "")
		}
	}
	expectBothTrusted()

	write("ca.crt", first.PEM, second.PEM[:100])
	write("tls.crt", serving.Certificate, first.PEM[:100])
	contains(t, fmt.Sprint(running.Reload()), "ca.crt has a PEM block that is cut off", "tls.crt has a PEM block that is cut off")
	expectBothTrusted()
	contains(t, string(running.RESTConfig().CAData), string(first.PEM))
}

func TestAFileThatCouldNotBeUsedIsTriedAgain(t *testing.T) {
	t.Parallel()
	tokens := filepath.Join(t.TempDir(), "tokens.csv")
	write := func(text string) {
		check(t, os.WriteFile(tokens, []byte(text), 0o600))
		check(t, os.Chtimes(tokens, time.Unix(1, 0), time.Unix(1, 0)))
	}
	write("one,ann,1\n")
	running, c := ownServer(t, coracle.Config{TokenFile: tokens})
	write("two,ann;1\n")
	contains(t, fmt.Sprint(running.Reload()), "line 1")
	write("two,ann,1\n")
	eventually(t, "the new token works", func() bool { return c.withToken("two").do("GET", "/apis", "").code == 200 })
}

func TestAHangUpReadsAFileWhoseChangeDoesNotShow(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	tokens := filepath.Join(dir, "tokens.csv")
	check(t, os.WriteFile(tokens, []byte("one,ann,1\n"), 0o600))
	before := must(os.Stat(tokens))(t).ModTime()
	running, c := ownProcess(t, dir, "--token-auth-file", tokens, "--register")
	check(t, os.WriteFile(tokens, []byte("two,ann,1\n"), 0o600))
	check(t, os.Chtimes(tokens, before, before))
	eventually(t, "the new token works", func() bool {
		check(t, running.Processes[0].Process.Signal(syscall.SIGHUP))
		return c.withToken("two").do("GET", "/apis", "").code == 200
	})

	// The server's own controller outlives the credentials that it started with.
	admin := c.withIssued(c.expect(200, "PUT", keysRoute+"/authority", "overlapSeconds: 0"))
	admin.widgets()
	eventually(t, "the CRD is registered", func() bool {
		output, _ := c.run("", "kubectl", "get", "applicationregistrations", "-A", "-o", "json")
		return strings.Contains(output, admin.group())
	})
}
