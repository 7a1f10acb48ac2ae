package test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/coracle/coracle"
	"github.com/coracle/coracle/internal/testbed"
)

func startSharedDatabase() (*testbed.Postgres, error) {
	database, err := testbed.StartPostgres(context.Background(), "fsync=off")
	if err == nil {
		stopAtExit(func() { _ = database.Close() })
	}
	return database, err
}

// startSharedReplicas returns two replicas as one server, whose Go clients send each request to the other one.
func startSharedReplicas() (*server, error) {
	database, err := shared.database()
	if err != nil {
		return nil, err
	}
	address, err := database.NewDatabase(context.Background())
	if err != nil {
		return nil, err
	}
	var config *rest.Config
	var hosts []string
	var dir string
	for i := range 2 {
		dir = filepath.Join(shared.dir, fmt.Sprint("replica", i))
		running, err := coracle.Start(context.Background(), coracle.Config{
			DataDir: dir, Store: address, CacheBytes: int64(i) * noCache, KubernetesVersion: asReference,
		})
		if err != nil {
			return nil, err
		}
		stopAtExit(func() { _ = running.Close() })
		config = running.RESTConfig()
		hosts = append(hosts, strings.TrimPrefix(config.Host, "https://"))
	}
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return &balancer{next: next, hosts: hosts} })
	return newServer("postgres", config, filepath.Join(dir, "kubeconfig"))
}

type balancer struct {
	next  http.RoundTripper
	hosts []string
	turn  atomic.Int64
}

func (b *balancer) RoundTrip(in *http.Request) (*http.Response, error) {
	out := in.Clone(in.Context())
	out.URL.Host = b.hosts[b.turn.Add(1)%int64(len(b.hosts))]
	return b.next.RoundTrip(out)
}

func emptyDatabase(t *testing.T) string {
	t.Helper()
	database, err := shared.database()
	if errors.Is(err, testbed.ErrNoPostgres) {
		t.Skip(err)
	}
	return must(must(database, err)(t).NewDatabase(t.Context()))(t)
}

func TestReplicasShareCredentialsAndTheirWork(t *testing.T) {
	t.Parallel()
	config := coracle.Config{Store: emptyDatabase(t)}
	first, a := ownServer(t, config)
	widgets := a.widgets()
	owner := a.expect(201, "POST", widgets, a.widget("owner", "", ""))
	a.expect(201, "POST", widgets, a.widget("owned", fmt.Sprintf(`"ownerReferences":[{"apiVersion":"%s/v1","kind":"Widget","name":"owner","uid":%s}]`,
		a.group(), owner.get("metadata.uid").Raw), ""))
	a.expect(201, "POST", defaultNamespace+"/serviceaccounts", "metadata: {name: robot}")
	token := a.expect(201, "POST", defaultNamespace+"/serviceaccounts/robot/token", "spec: {}").get("status.token").Str
	page := a.expect(200, "GET", widgets+"?limit=1", "")

	second, _ := ownServer(t, config)
	b := a.as(func(config *rest.Config) {
		*config = *first.RESTConfig()
		config.Host = second.RESTConfig().Host
	})
	contains(t, b.withToken(token).whoAmI(), "robot")
	check(t, first.Close())
	b.expect(200, "DELETE", widgets+"/owner", "")
	equal(t, "the next page", b.expect(200, "GET", widgets+"?continue="+url.QueryEscape(page.get("metadata.continue").Str), "").get("items.#.metadata.name").Raw, `["owner"]`)
	b.watch(widgets+"?watch=1&resourceVersion="+owner.version()).expect("ADDED owned", "DELETED owner", "DELETED owned")
}

func TestStoreCopyFromALiveServerAndBack(t *testing.T) {
	t.Parallel()
	dir, back, address := t.TempDir(), filepath.Join(t.TempDir(), "back"), emptyDatabase(t)
	_, c := ownServer(t, coracle.Config{DataDir: dir, Apply: []string{quickstart(t)}})
	const boats = "/apis/example.coracle.dev/v1/boats"
	want := string(c.expect(200, "GET", boats, "").body)
	for _, step := range []struct {
		from, to string
		config   coracle.Config
	}{{dir, address, coracle.Config{Store: address}}, {address, back, coracle.Config{DataDir: back}}} {
		output, status := coracleCommand(t, "", "store", "copy", step.from, step.to)
		contains(t, output, "Copied everything")
		equal(t, "status", status, 0)
		_, copied := ownServer(t, step.config)
		equal(t, "the boats, with the first credentials", string(c.atReplica(copied).expect(200, "GET", boats, "").body), want)
	}
	missing := filepath.Join(dir, "missing")
	for problem, stores := range map[string][2]string{
		"is not empty": {dir, address}, "in use by another server": {address, dir}, "no store to copy": {missing, address},
		"nothing to copy": {emptyDatabase(t), missing}, "neither a data folder nor": {dir, strings.Replace(address, "postgres", "mysql", 1)},
	} {
		output, status := coracleCommand(t, "", "store", "copy", stores[0], stores[1])
		contains(t, output, problem)
		equal(t, problem+": status", status, 1)
		equal(t, problem+": the password is shown", strings.Contains(output, testbed.PostgresPassword), false)
	}
	if _, err := os.Stat(missing); !os.IsNotExist(err) {
		t.Errorf("a copy that failed has made a folder: %v", err)
	}
}
