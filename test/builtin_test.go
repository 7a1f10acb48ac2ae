package test

import (
	"fmt"
	"net/netip"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/coracle/coracle"
)

func TestConcurrentServicesGetDistinctAddresses(t *testing.T) {
	t.Parallel()
	_, c := ownServer(t, coracle.Config{ServiceRange: netip.MustParsePrefix("10.9.0.0/28")})
	equal(t, "the API's own", c.expect(200, "GET", defaultNamespace+"/services/kubernetes", "").get("spec.clusterIP").Str, "10.9.0.1")
	service := func(i int) string {
		return fmt.Sprintf(`{"metadata":{"name":"s%d"},"spec":{"type":"NodePort","ports":[{"port":80}]}}`, i)
	}
	const room = 13
	var creating sync.WaitGroup
	for i := range room {
		creating.Go(func() {
			if got, err := c.try("POST", defaultNamespace+"/services", service(i)); err != nil || got.code != 201 {
				t.Errorf("create: %s, %v", got, err)
			}
		})
	}
	creating.Wait()
	distinct := map[string]bool{}
	for _, value := range c.expect(200, "GET", defaultNamespace+"/services", "").get("[items.#.spec.clusterIP,items.#.spec.ports.0.nodePort].@flatten").Array() {
		distinct[value.String()] = true
	}
	equal(t, "addresses and ports", len(distinct), 2*room+1)
	contains(t, c.expect(500, "POST", defaultNamespace+"/services", service(room)).get("message").Str, "range is full")
	c.expect(200, "DELETE", defaultNamespace+"/services/s0", "")
	c.expect(201, "POST", defaultNamespace+"/services", service(room))
}

func TestEventsExpire(t *testing.T) {
	t.Parallel()
	_, c := ownServer(t, coracle.Config{EventLifetime: time.Millisecond, WatchWindow: time.Second})
	c.expect(201, "POST", defaultNamespace+"/configmaps", "metadata: {name: stays}")
	c.expect(201, "POST", defaultNamespace+"/events", "{metadata: {name: e}, involvedObject: {namespace: default}}")
	c.awaitGone(defaultNamespace + "/events/e")
	c.expect(200, "GET", defaultNamespace+"/configmaps/stays", "")
}

func TestClaimStaysWhileAPodOnANodeUsesIt(t *testing.T) {
	t.Parallel()
	_, c := ownServer(t, coracle.Config{})
	c.expect(201, "POST", "/apis/storage.k8s.io/v1/storageclasses", `{metadata: {name: usual, annotations: {storageclass.kubernetes.io/is-default-class: "true"}}, provisioner: p}`)
	const claims = defaultNamespace + "/persistentvolumeclaims"
	for _, name := range []string{"used", "spare"} {
		claim := c.expect(201, "POST", claims, "{metadata: {name: "+name+"}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}")
		equal(t, "the class", claim.get("spec.storageClassName").Str, "usual")
	}
	c.expect(201, "POST", defaultNamespace+"/pods",
		"{metadata: {name: p}, spec: {nodeName: node, containers: [{name: c, image: i}], volumes: [{name: v, persistentVolumeClaim: {claimName: used}}]}}")
	c.expect(200, "DELETE", claims+"/used", "")
	c.expect(200, "DELETE", claims+"/spare", "")
	c.awaitGone(claims + "/spare")
	c.expect(200, "GET", claims+"/used", "")
	c.expect(200, "DELETE", defaultNamespace+"/pods/p?gracePeriodSeconds=0", "")
	c.awaitGone(claims + "/used")
}

func TestCollectionResumesAfterARestart(t *testing.T) {
	t.Parallel()
	// With the collector off, the store is left as a crash right after each delete would leave it.
	config := coracle.Config{DataDir: t.TempDir(), KeepGarbage: true}
	first, c := ownServer(t, config)
	const maps = defaultNamespace + "/configmaps"
	for _, policy := range []string{"Background", "Foreground", "Orphan"} {
		name := strings.ToLower(policy)
		owner := c.expect(201, "POST", maps, "metadata: {name: "+name+"}")
		c.expect(201, "POST", maps, fmt.Sprintf("metadata: {name: %s-child, ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: %[1]s, uid: %s, blockOwnerDeletion: true}]}",
			name, owner.get("metadata.uid").Str))
		c.expect(200, "DELETE", maps+"/"+name+"?propagationPolicy="+policy, "")
	}
	c.createNamespace("doomed")
	c.expect(201, "POST", "/api/v1/namespaces/doomed/secrets", "metadata: {name: s}")
	c.expect(200, "DELETE", "/api/v1/namespaces/doomed", "")
	equal(t, "left with the collector off", c.expect(200, "GET", maps, "").get("items.#").Int(), 5)
	check(t, first.Close())

	config.KeepGarbage = false
	_, c = ownServer(t, config)
	c.awaitGone("/api/v1/namespaces/doomed")
	eventually(t, "only the orphan is left", func() bool {
		return c.do("GET", maps, "").get("items.#.metadata.[name,ownerReferences]").Raw == `[["orphan-child"]]`
	})
}
