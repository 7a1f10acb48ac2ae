package test

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"golang.org/x/net/websocket"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/coracle/coracle"
)

func TestLargeAnswersAreCompressedOnRequest(t *testing.T) {
	onEachServer(t, func(t *testing.T, c *client) {
		c.createNamespace(c.id)
		maps := "/api/v1/namespaces/" + c.id + "/configmaps"
		c.expect(201, "POST", maps, "metadata: {name: small}")
		for i := range 4 {
			c.expect(201, "POST", maps, fmt.Sprintf(`{"metadata":{"name":"m%d"},"data":{"k":%q}}`, i, strings.Repeat("x", 900_000)))
		}
		const asked, plain = "Accept-Encoding: br, gzip", "Accept-Encoding: identity"
		equal(t, "a small answer", c.expect(200, "GET", maps+"/small", "", asked).header.Get("Content-Encoding"), "")
		for _, accept := range []string{"application/json", "application/yaml", "application/vnd.kubernetes.protobuf"} {
			for _, path := range []string{maps + "/m0", maps + "?resourceVersionMatch=Exact&resourceVersion=" + c.do("GET", maps, "").version()} {
				whole := c.expect(200, "GET", path, "", plain, "Accept: "+accept)
				equal(t, "unasked", whole.header.Get("Content-Encoding"), "")
				packed := c.expect(200, "GET", path, "", asked, "Accept: "+accept)
				equal(t, "the encoding", packed.header.Get("Content-Encoding"), "gzip")
				unpacked := must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(packed.body)))(t)))(t)
				equal(t, path+" is the same, and smaller", bytes.Equal(unpacked, whole.body) && len(packed.body) < len(unpacked)/10, true)
			}
		}
	})
}

// dialWatch opens a WebSocket with a token in its subprotocols, as a browser does.
func dialWatch(c *client, token, path, accept string) (*websocket.Conn, error) {
	config := must(websocket.NewConfig("wss"+strings.TrimPrefix(c.config.Host, "https")+path, "http://localhost"))(c.t)
	config.TlsConfig = must(rest.TLSConfigFor(rest.AnonymousClientConfig(c.config)))(c.t)
	config.Protocol = []string{"base64url.bearer.authorization.k8s.io." + base64.RawURLEncoding.EncodeToString([]byte(token)), "binary.k8s.io"}
	config.Header.Set("Accept", accept)
	socket, err := config.DialContext(c.t.Context())
	if err == nil {
		c.t.Cleanup(func() { _ = socket.Close() })
	}
	return socket, err
}

// watcherToken returns the token of an account that may watch the ConfigMaps of the test's namespace.
func watcherToken(c *client) string {
	c.createNamespace(c.id)
	home, rbac := "/api/v1/namespaces/"+c.id, "/apis/rbac.authorization.k8s.io/v1/namespaces/"+c.id
	c.expect(201, "POST", home+"/serviceaccounts", "metadata: {name: a}")
	c.expect(201, "POST", rbac+"/roles", `{metadata: {name: r}, rules: [{apiGroups: [""], resources: [configmaps], verbs: [watch]}]}`)
	c.expect(201, "POST", rbac+"/rolebindings", "{metadata: {name: r}, roleRef: {kind: Role, name: r}, subjects: [{kind: ServiceAccount, name: a}]}")
	return c.expect(201, "POST", home+"/serviceaccounts/a/token", "spec: {}").get("status.token").Str
}

func TestAWatchOverWebSocket(t *testing.T) {
	onEachServer(t, func(t *testing.T, c *client) {
		token, home := watcherToken(c), "/api/v1/namespaces/"+c.id
		c.expect(201, "POST", home+"/configmaps", fmt.Sprintf(`{"metadata":{"name":"m"},"data":{"k":%q}}`, strings.Repeat("x", 100_000)))
		var text *websocket.Conn
		eventually(t, "the account may watch", func() bool {
			var err error
			text, err = dialWatch(c, token, home+"/configmaps?watch=1", "application/json")
			return err == nil
		})
		equal(t, "the protocol", fmt.Sprint(text.Config().Protocol), "[binary.k8s.io]")
		binary := must(dialWatch(c, token, home+"/configmaps?watch=1", "application/vnd.kubernetes.protobuf"))(t)
		for _, wanted := range []string{"ADDED", "DELETED"} {
			var message []byte
			check(t, websocket.Message.Receive(text, &message))
			equal(t, "in JSON", gjson.GetBytes(message, "[type,object.metadata.name]").Raw, `["`+wanted+`","m"]`)
			equal(t, "one whole event", gjson.ValidBytes(message), true)
			check(t, websocket.Message.Receive(binary, &message))
			var event metav1.WatchEvent
			check(t, event.Unmarshal(message))
			equal(t, "in protobuf", event.Type, wanted)
			c.do("DELETE", home+"/configmaps/m", "")
		}
		_, err := dialWatch(c, token, home+"/secrets?watch=1", "application/json")
		equal(t, "a watch without the right is refused", err != nil, true)
		_, err = dialWatch(c, token+"x", home+"/configmaps?watch=1", "application/json")
		equal(t, "a wrong token is refused", err != nil, true)

		stranger := c.as(func(config *rest.Config) { *config = *rest.AnonymousClientConfig(config) })
		offer := "Sec-WebSocket-Protocol: base64url.bearer.authorization.k8s.io." + base64.RawURLEncoding.EncodeToString([]byte(token))
		equal(t, "the token without an upgrade", stranger.do("GET", "/api", "", offer).code, stranger.do("GET", "/api", "").code)
	})
}

func TestAWebSocketEndsWithEitherSide(t *testing.T) {
	t.Parallel()
	server, c := ownServer(t, coracle.Config{})
	token, path := watcherToken(c), "/api/v1/namespaces/"+c.id+"/configmaps?watch=1"
	awaitWatches := func(count int) {
		eventually(t, fmt.Sprint(count, " watches are open"), func() bool {
			return bytes.Contains(c.do("GET", "/metrics", "").body, fmt.Appendf(nil, "\ncoracle_watches %d\n", count))
		})
	}
	leaving, staying := must(dialWatch(c, token, path, ""))(t), must(dialWatch(c, token, path, ""))(t)
	awaitWatches(2)
	check(t, leaving.Close())
	awaitWatches(1)
	check(t, server.Close())
	equal(t, "what is left to read", len(must(io.ReadAll(staying))(t)), 0)
}

func TestRequestsAreCountedAsTheReferenceCountsThem(t *testing.T) {
	onEachServer(t, func(t *testing.T, c *client) {
		if strings.HasSuffix(t.Name(), "postgres") {
			_, c = ownServer(t, coracle.Config{}) // as each replica counts its own
		}
		c.createNamespace(c.id)
		const group = "/apis/coordination.k8s.io/v1"
		leases := group + "/namespaces/" + c.id + "/leases"
		c.expect(201, "POST", leases+"?dryRun=All", "metadata: {name: l}")
		c.expect(201, "PUT", leases+"/l", "metadata: {name: l}")
		c.expect(200, "PATCH", leases+"/l?fieldManager=m", "{apiVersion: coordination.k8s.io/v1, kind: Lease}", applyPatch)
		c.expect(200, "PATCH", leases+"/l", "{}", mergePatch)
		c.expect(200, "GET", leases+"/l", "")
		c.expect(200, "GET", group+"/leases", "")
		c.expect(200, "DELETE", leases, "")
		for _, labels := range [][4]string{
			{"201", "All", "resource", "POST"}, {"201", "", "resource", "PUT"}, {"200", "", "resource", "APPLY"},
			{"200", "", "resource", "PATCH"}, {"200", "", "resource", "GET"}, {"200", "", "cluster", "LIST"},
			{"200", "", "namespace", "DELETE"},
		} {
			series := fmt.Sprintf(`apiserver_request_total{code=%q,component="apiserver",dry_run=%q,group="coordination.k8s.io",`+
				`resource="leases",scope=%q,subresource="",verb=%q,version="v1"}`, labels[0], labels[1], labels[2], labels[3])
			eventually(t, series+" is there", func() bool { return strings.Contains(string(c.do("GET", "/metrics", "").body), series) })
		}
	})
}

func TestTheFirstObjectsHaveManagedFields(t *testing.T) {
	onEachServer(t, func(t *testing.T, c *client) {
		for path, fields := range map[string]string{
			defaultNamespace: "f:metadata.f:labels",
			defaultNamespace + "/services/kubernetes":                                 "f:spec.f:ports",
			"/apis/scheduling.k8s.io/v1/priorityclasses/system-node-critical":         "f:value",
			"/apis/rbac.authorization.k8s.io/v1/clusterroles/cluster-admin":           "f:rules",
			"/apis/rbac.authorization.k8s.io/v1/clusterrolebindings/system:discovery": "f:subjects",
		} {
			var got answer
			eventually(t, path+" is there", func() bool {
				got = c.do("GET", path, "")
				return got.code == 200
			})
			owner := got.get(`metadata.managedFields.#(manager=="kube-apiserver")`)
			equal(t, "the owner of "+fields+" in "+path, owner.Get("operation").Str == "Update" && owner.Get("fieldsV1."+fields).Exists(), true)
		}
	})
}

// TestTheFirstObjectsOwnWhatACreateWould sends each again, in a dry run, for the field manager's answer.
func TestTheFirstObjectsOwnWhatACreateWould(t *testing.T) {
	t.Parallel()
	_, c := ownServer(t, coracle.Config{})
	const rbac = "/apis/rbac.authorization.k8s.io/v1/"
	compared := 0
	for _, collection := range []string{
		"/api/v1/namespaces", defaultNamespace + "/services", "/apis/scheduling.k8s.io/v1/priorityclasses",
		rbac + "clusterroles", rbac + "clusterrolebindings",
	} {
		for _, item := range c.expect(200, "GET", collection, "").get("items").Array() {
			var again map[string]any
			check(t, json.Unmarshal([]byte(item.Raw), &again))
			metadata := again["metadata"].(map[string]any)
			again["metadata"] = map[string]any{"name": "again", "labels": metadata["labels"], "annotations": metadata["annotations"]}
			switch {
			case collection == "/api/v1/namespaces":
				delete(again, "spec") // which the server sets
			case strings.HasSuffix(collection, "/services"):
				for _, name := range []string{"clusterIPs", "ipFamilies", "ipFamilyPolicy"} {
					if !item.Get("metadata.managedFields.0.fieldsV1.f:spec.f:" + name).Exists() {
						delete(again["spec"].(map[string]any), name)
					}
				}
			case strings.HasSuffix(collection, "/priorityclasses"):
				again["value"] = 1 // as only the server may have a higher one
			case item.Get("aggregationRule").Exists():
				delete(again, "rules") // which a controller may have written by now
			}
			created := c.expect(201, "POST", collection+"?dryRun=All", string(must(json.Marshal(again))(t)))
			want := created.get("metadata.managedFields.0.fieldsV1").Raw
			got := item.Get(`metadata.managedFields.#(manager=="kube-apiserver").fieldsV1`).Raw
			if item.Get("aggregationRule").Exists() {
				got = strings.Replace(got, `,"f:rules":{}`, "", 1)
			}
			equal(t, "the fields of "+item.Get("metadata.name").Str, got, want)
			compared++
		}
	}
	equal(t, "many are compared", compared > 15, true)
}
