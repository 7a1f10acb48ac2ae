package test

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"k8s.io/client-go/rest"

	"github.com/coracle/coracle"
)

// gauge returns the value of a metric without labels.
func (c *client) gauge(name string) int {
	c.t.Helper()
	found := regexp.MustCompile(`(?m)^` + name + ` (\d+)$`).FindSubmatch(c.expect(200, "GET", "/metrics", "").body)
	if found == nil {
		c.t.Fatalf("there is no metric %s", name)
	}
	return must(strconv.Atoi(string(found[1])))(c.t)
}

// pending counts the requests that are being served or are queued, other than the scrape that asks.
func (c *client) pending() int {
	return c.gauge("apiserver_current_inflight_requests") - 1 + c.gauge("apiserver_current_inqueue_requests")
}

// connections returns clients with an open connection each, enough for so many requests at once. Left to itself, a client
// dials for every request that finds no free stream, and Go's server drops a connection that is slow to send its settings.
func (c *client) connections(requests int) []*client {
	const streams = 90
	var all []*client
	for range requests/streams + 1 {
		transport := &http.Transport{TLSClientConfig: must(rest.TLSConfigFor(c.config))(c.t), ForceAttemptHTTP2: true}
		c.t.Cleanup(transport.CloseIdleConnections)
		own := &client{server: &server{name: c.name, config: c.config, http: &http.Client{Transport: transport}}, t: c.t, id: c.id}
		own.expect(200, "GET", "/livez", "")
		all = append(all, own)
	}
	return all
}

// holdSlowPosts starts requests whose bodies never come, until the test ends. Any user may post a review.
func (c *client) holdSlowPosts(count int, header func(i int) string) {
	c.holdPosts(authenticationPath+"/selfsubjectreviews", 2, count, header)
}

func (c *client) holdPosts(path string, length int64, count int, header func(i int) string) {
	ctx, cancel := context.WithCancel(c.t.Context())
	var posting sync.WaitGroup
	clients := c.connections(count)
	for i := range count {
		body, upload := io.Pipe()
		context.AfterFunc(ctx, func() { _ = upload.Close() })
		request := must(http.NewRequestWithContext(ctx, "POST", c.config.Host+path, body))(c.t)
		request.ContentLength = length
		name, value, _ := strings.Cut(header(i), ": ")
		request.Header.Set(name, value)
		posting.Go(func() {
			if response, err := clients[i%len(clients)].http.Do(request); err == nil {
				_ = response.Body.Close()
			}
		})
	}
	c.t.Cleanup(func() {
		cancel()
		posting.Wait()
	})
}

func TestOneUserCannotTakeAllSeats(t *testing.T) {
	t.Parallel()
	for name, header := range map[string]func(int) string{
		"a user with no role":   func(int) string { return "Impersonate-User: greedy" },
		"many service accounts": func(i int) string { return fmt.Sprint("Impersonate-User: system:serviceaccount:greedy:robot-", i) },
		"the administrator":     func(int) string { return "Accept: */*" },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			_, c := ownServer(t, coracle.Config{})
			c.grant("default", "ann", "edit")
			c.expect(201, "POST", defaultLeases, "metadata: {name: leader}")
			c.holdSlowPosts(650, header)
			eventually(t, "all have a seat or wait for one", func() bool { return c.pending() == 650 })
			if seated := c.gauge("apiserver_current_inflight_requests"); seated > 301 {
				t.Errorf("%d of 600 seats are taken", seated)
			}
			c.expect(201, "POST", defaultNamespace+"/configmaps", "metadata: {name: a}", "Impersonate-User: ann")
			c.expect(200, "PATCH", defaultLeases+"/leader", "spec: {holderIdentity: admin}", mergePatch)
		})
	}
}

func TestManyUsersLeaveRoomForTheAdministratorAndForLeases(t *testing.T) {
	t.Parallel()
	_, c := ownServer(t, coracle.Config{MaxInFlight: 64})
	c.grant("default", "user-0", "edit")
	c.holdSlowPosts(100, func(i int) string { return fmt.Sprint("Impersonate-User: user-", i) })
	eventually(t, "all have a seat or wait for one", func() bool { return c.pending() == 100 })
	refused := c.expect(429, "GET", "/api?timeout=400ms", "", "Impersonate-User: user-0")
	equal(t, "Retry-After", refused.header.Get("Retry-After"), "1")
	c.expect(201, "POST", defaultLeases, "metadata: {name: leader}", "Impersonate-User: user-0")
	c.createNamespace("by-the-administrator")
}

func TestWorkersOnOneObjectAreAllServed(t *testing.T) {
	t.Parallel()
	_, c := ownServer(t, coracle.Config{})
	c.grant("default", "operator", "edit")
	c.expect(201, "POST", defaultLeases, "metadata: {name: leader}")
	c.expect(201, "POST", defaultNamespace+"/configmaps", "metadata: {name: hot}")
	var workers sync.WaitGroup
	clients := c.connections(700)
	for i := range 700 {
		path, patch := defaultNamespace+"/configmaps/hot", fmt.Sprintf(`{"data":{"k":"%d"}}`, i)
		if i%50 == 49 {
			path, patch = defaultLeases+"/leader", fmt.Sprintf(`{"spec":{"leaseTransitions":%d}}`, i)
		}
		workers.Go(func() {
			got, err := clients[i%len(clients)].try("PATCH", path, patch, mergePatch, "Impersonate-User: operator")
			if err != nil || got.code != 200 {
				t.Errorf("%s: %s, %v", path, got, err)
			}
		})
	}
	workers.Wait()
}

func TestQueuedBodiesDoNotHoldUpSeatedOnes(t *testing.T) {
	t.Parallel()
	_, c := ownServer(t, coracle.Config{MaxInFlight: 40})
	value := strings.Repeat("x", 200<<10)
	var writers sync.WaitGroup
	for i := range 40 { // on one connection, and more than the user has seats
		writers.Go(func() {
			got, err := c.try("POST", defaultNamespace+"/configmaps", fmt.Sprintf(`{"metadata":{"name":"c%d"},"data":{"k":%q}}`, i, value))
			if err != nil || got.code != 201 {
				t.Errorf("%s, %v", got, err)
			}
		})
	}
	writers.Wait()
}

func TestAnAnswerThatIsNotReadFreesItsSeat(t *testing.T) {
	t.Parallel()
	server, c := ownServer(t, coracle.Config{})
	c.expect(201, "POST", defaultNamespace+"/configmaps", fmt.Sprintf(`{"metadata":{"name":"a"},"data":{"k":%q}}`, strings.Repeat("x", 40<<10)))
	tlsConfig := must(rest.TLSConfigFor(server.RESTConfig()))(t)
	transport := &http.Transport{TLSClientConfig: tlsConfig, ForceAttemptHTTP2: true, HTTP2: &http.HTTP2Config{MaxReceiveBufferPerStream: 1}}
	defer transport.CloseIdleConnections()
	request := must(http.NewRequestWithContext(t.Context(), "GET", c.config.Host+defaultNamespace+"/configmaps/a?timeout=1s", nil))(t)
	response := must(transport.RoundTrip(request))(t) //nolint:bodyclose // it is closed below
	defer func() { _ = response.Body.Close() }()
	eventually(t, "the seat is free", func() bool { return c.pending() == 0 })
	if _, err := io.ReadAll(response.Body); err == nil {
		t.Error("the whole answer was waiting, so the test shows nothing")
	}
}

func TestABodyThatNeverComesFreesItsSeat(t *testing.T) {
	t.Parallel()
	server, c := ownServer(t, coracle.Config{})
	dialer := tls.Dialer{Config: must(rest.TLSConfigFor(server.RESTConfig()))(t)}
	conn := must(dialer.DialContext(t.Context(), "tcp", strings.TrimPrefix(c.config.Host, "https://")))(t)
	defer func() { _ = conn.Close() }()
	check(t, conn.SetDeadline(time.Now().Add(patience)))
	must(io.WriteString(conn, "POST /api/v1/namespaces?timeout=200ms HTTP/1.1\r\nHost: coracle\r\nContent-Length: 100\r\n\r\n{"))(t)
	contains(t, string(must(io.ReadAll(conn))(t)), "504 Gateway Timeout")
}

func TestWatchesAreBoundedForEachUser(t *testing.T) {
	t.Parallel()
	_, c := ownServer(t, coracle.Config{MaxWatchesPerUser: 2})
	const watch, ann = defaultNamespace + "/configmaps?watch=1", "Impersonate-User: ann"
	c.grant("default", "ann", "view")
	c.grant("default", "bob", "view")
	c.watch(watch, ann)
	ctx, leave := context.WithCancel(t.Context())
	second := must(c.open(ctx, "GET", watch, "", ann))(t) //nolint:bodyclose // it is closed below
	contains(t, c.expect(429, "GET", watch, "", ann).get("message").Str, `"ann" has 2 watches open`)
	c.watch(watch, "Impersonate-User: bob")
	for range 3 {
		c.watch(watch)
	}
	leave()
	check(t, second.Body.Close())
	eventually(t, "there is room for another", func() bool { return c.do("GET", watch+"&timeoutSeconds=1", "", ann).code == 200 })
}

func TestMetricsForgetADeletedCRD(t *testing.T) {
	t.Parallel()
	_, c := ownServer(t, coracle.Config{})
	c.expect(201, "POST", c.widgets(), c.widget("a", "", ""))
	mentioned := func() bool { return strings.Contains(string(c.expect(200, "GET", "/metrics", "").body), c.group()) }
	eventually(t, "the kind has series", mentioned)
	c.expect(200, "DELETE", crdsPath+"/widgets."+c.group(), "")
	eventually(t, "they have gone", func() bool { return !mentioned() })
}

func TestOneBusyObjectExpiresNoOtherKindsPages(t *testing.T) {
	t.Parallel()
	_, c := ownServer(t, coracle.Config{History: coracle.NoHistory}) // history would keep every kind's past
	const secrets, maps = defaultNamespace + "/secrets", defaultNamespace + "/configmaps"
	for _, name := range []string{"a", "b"} {
		c.expect(201, "POST", secrets, "metadata: {name: "+name+"}")
	}
	first := c.expect(200, "GET", secrets+"?limit=1", "")
	c.expect(200, "DELETE", secrets+"/b", "")
	busy := fmt.Sprintf(`{"metadata":{"name":"busy"},"data":{"k":%q}}`, strings.Repeat("x", 1000<<10))
	for range 80 { // each round leaves two such values in the watch window, which holds 128 MiB
		c.expect(201, "POST", maps, busy, "Accept: "+metadataOnly)
		c.expect(200, "DELETE", maps+"/busy", "")
	}
	eventually(t, "the busy kind's own past has expired", func() bool {
		return c.do("GET", maps+"?resourceVersionMatch=Exact&resourceVersion="+first.version(), "").code == 410
	})
	equal(t, "the next page", c.expect(200, "GET", secrets+"?continue="+first.get("metadata.continue").Str, "").get("items.#.metadata.name").Raw, `["b"]`)
	c.watch(secrets + "?watch=1&resourceVersion=" + first.version()).expect("DELETED b")
	// This kind is read for the first time.
	c.expect(200, "GET", "/api/v1/limitranges?resourceVersionMatch=Exact&resourceVersion="+first.version(), "")
}

const metadataOnly = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1"

func TestADeepObjectIsNotIndentedToManyTimesItsSize(t *testing.T) {
	t.Parallel()
	_, c := ownServer(t, coracle.Config{})
	const revisions, depth = "/apis/apps/v1/namespaces/default/controllerrevisions", 4000
	deep := strings.Repeat(`{"a":`, depth) + "1" + strings.Repeat("}", depth)
	size := len(c.expect(201, "POST", revisions, `{"metadata":{"name":"deep"},"revision":1,"data":`+deep+"}").body)
	for _, got := range []answer{c.expect(200, "GET", revisions+"/deep?pretty=true", ""), c.expect(200, "GET", revisions, "", "Accept: application/yaml")} {
		equal(t, "the answer is under twice the object's size", len(got.body) < 2*size, true)
	}
}

func TestWideRequestsForLeasesShutNobodyOut(t *testing.T) {
	t.Parallel()
	_, c := ownServer(t, coracle.Config{})
	for i := range 8 {
		user := fmt.Sprint("greedy-", i)
		c.grant("default", user, "edit")
		for _, path := range []string{defaultLeases, defaultNamespace + "/configmaps"} {
			c.holdPosts(path, 3_000_000, 5, func(int) string { return "Impersonate-User: " + user })
		}
	}
	eventually(t, "all have a seat or wait for one", func() bool { return c.pending() == 80 })
	c.grant("default", "ann", "edit")
	c.expect(201, "POST", defaultNamespace+"/configmaps", "metadata: {name: a}", "Impersonate-User: ann")
	c.expect(201, "POST", defaultLeases, "metadata: {name: a}", "Impersonate-User: greedy-0")
}

func TestSmallBodiesThatHideTheirCostAreRefused(t *testing.T) {
	t.Parallel()
	_, c := ownServer(t, coracle.Config{})
	manyNodes := "a: &a [" + strings.Repeat("{a},", 2000) + "]\nb: [" + strings.Repeat("*a,", 70) + "]"
	got := must(c.try("POST", authenticationPath+"/selfsubjectreviews", manyNodes, yamlBody))(t)
	contains(t, got.String(), "400", "excessive aliasing")
	escaped := `{"apiVersion":"v1","kind":"Pod","metadata":{"name":"p"},
		"spec":{"containers":[{"name":"c","image":"i","resources":{"limits":{"cpu":"1\u0065100000"}}}]}}`
	contains(t, c.expect(400, "PATCH", defaultNamespace+"/pods/p?fieldManager=m", escaped, applyPatch).String(), "exponent too large")
}
