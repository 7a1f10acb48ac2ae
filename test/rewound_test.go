package test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/coracle/coracle"
	"github.com/coracle/coracle/internal/testbed"
)

func TestAReplicaAsksForARestartAfterAFailoverHasLostWrites(t *testing.T) {
	t.Parallel()
	const configMaps = defaultNamespace + "/configmaps"
	primary := testbed.OwnPostgres(t, "fsync=off")
	address := must(primary.NewDatabase(t.Context()))(t)
	standby := must(primary.StartStandby(t.Context()))(t)
	t.Cleanup(func() { check(t, standby.Close()) })
	config := coracle.Config{Store: strings.Replace(address, primary.Address, primary.Address+","+standby.Address, 1)}
	check(t, primary.RequireStandby(t.Context(), true))
	_, c := ownServer(t, config)
	kept := c.expect(201, "POST", configMaps, "metadata: {name: kept}")

	check(t, primary.RequireStandby(t.Context(), false))
	standby.Stop()
	events := c.watch(configMaps + "?watch=1&resourceVersion=" + kept.version())
	c.expect(201, "POST", configMaps, "metadata: {name: lost}")
	events.expect("ADDED lost")
	primary.Stop()
	c.expect(http.StatusOK, "GET", "/livez", "") // an outage alone is no reason for a restart
	check(t, standby.Start(t.Context()))
	check(t, standby.Promote(t.Context()))

	// The watch ends though no request has made the replica look at its database.
	for event := events.next(); event.Exists(); event = events.next() {
		equal(t, "the type of an event after the failover", event.Get("type").Str, "ERROR")
	}
	c.expect(http.StatusInternalServerError, "GET", "/livez", "")
	c.expect(http.StatusInternalServerError, "GET", "/readyz", "")
	c.expect(http.StatusServiceUnavailable, "GET", configMaps+"/lost", "")

	_, restarted := ownServer(t, config)
	restarted.expect(http.StatusOK, "GET", "/livez", "")
	restarted.expect(http.StatusOK, "GET", configMaps+"/kept", "")
	restarted.expect(http.StatusNotFound, "GET", configMaps+"/lost", "")
}
