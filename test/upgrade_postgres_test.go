package test

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/coracle/coracle/internal/testbed"
)

// A replica of the release that wrote format 1 runs throughout.
func TestUpgradeOfReplicasOnPostgres(t *testing.T) {
	t.Parallel()
	address := emptyDatabase(t)
	released := releasedBinary(t)
	_, old := ownProcessOf(t, released, t.TempDir(), "--store", address)

	const maps = "/api/v1/namespaces/default/configmaps"
	create := func(c *client, code int, name string) answer {
		t.Helper()
		return c.expect(code, "POST", maps, fmt.Sprintf(`{"metadata":{"name":%q,"labels":{"app":%[1]q}}}`, name))
	}
	first := create(old, 201, "first")
	old.expect(200, "PATCH", maps+"/first", `{"data":{"k":"v"}}`, mergePatch)
	database := must(shared.database())(t)
	expectFormat := func(want int) {
		t.Helper()
		var format int
		check(t, database.Exec(t.Context(), address, `SELECT format FROM coracle_position`, &format))
		equal(t, "the format", format, want)
	}

	// A check and a copy leave the store to the old replica.
	for _, args := range [][]string{{"check", address}, {"copy", address, filepath.Join(t.TempDir(), "copy")}} {
		output, status := coracleCommand(t, "", append([]string{"store"}, args...)...)
		equal(t, "the status of "+args[0]+", which said "+output, status, 0)
		expectFormat(1)
	}

	// So does a new replica that is killed in the middle of its migration.
	proxy := must(testbed.StartProxy(must(url.Parse(address))(t).Host))(t)
	t.Cleanup(proxy.Close)
	starting, kill := context.WithCancel(t.Context())
	defer kill()
	killed := make(chan struct{})
	proxy.Trap("DROP TABLE coracle_1", func() testbed.Verdict {
		kill()
		<-killed
		return testbed.Pass
	})
	_, err := testbed.StartCoracle(starting, must(shared.binary())(t), t.TempDir(), "--store", proxy.URL(address))
	close(killed)
	equal(t, "it was killed at the trap", errors.Is(err, context.Canceled), true)
	expectFormat(1)
	create(old, 201, "second")
	before := old.expect(200, "GET", maps, "")

	process, _ := ownProcess(t, t.TempDir(), "--store", address)
	contains(t, process.Processes[0].Output(), "migrating the store", "migrated the store")
	expectFormat(2)
	upgraded := old.as(func(config *rest.Config) {
		config.Host, config.TLSClientConfig, config.BearerToken = process.Config.Host, old.config.TLSClientConfig, old.config.BearerToken
	})
	equal(t, "the objects, with the old credentials", upgraded.expect(200, "GET", maps, "").get("items").Raw, before.get("items").Raw)
	contains(t, upgraded.expect(200, "GET", maps+"?labelSelector=app%3Dsecond", "").String(), `"name":"second"`)
	event := upgraded.watch(maps + "?watch=true&resourceVersion=" + first.version()).next()
	equal(t, "a change from before the migration", event.Get("object.data.k").Str, "v")

	for _, request := range [][3]string{
		{"GET", maps, ""}, {"GET", maps + "/first", ""}, {"DELETE", maps + "/first", ""}, {"POST", maps, `{"metadata":{"name":"late"}}`},
	} {
		refused := old.do(request[0], request[1], request[2])
		equal(t, fmt.Sprint("the old replica refuses ", request, " with ", refused), refused.code >= 500, true)
	}
	eventually(t, "the old replica asks for a restart", func() bool {
		return strings.Contains(old.do("GET", maps, "").String(), "restart this server")
	})
	create(old, 503, "late")
	equal(t, "the old replica is ready", old.do("GET", "/readyz", "").code == 200, false)
	equal(t, "the objects after that", upgraded.expect(200, "GET", maps, "").get("items").Raw, before.get("items").Raw)
	create(upgraded, 201, "late")

	// The new replica has taken over the background work.
	upgraded.createNamespace("doomed")
	upgraded.expect(200, "DELETE", "/api/v1/namespaces/doomed", "")
	upgraded.awaitGone("/api/v1/namespaces/doomed")

	_, err = testbed.StartCoracle(t.Context(), released, t.TempDir(), "--store", address)
	contains(t, fmt.Sprint(err), "written by a newer Coracle", "it has format 2")
}
