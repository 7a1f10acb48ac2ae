package robustness

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
)

// startWithStandby starts replicas on a primary with a synchronous standby. Their URL lists the standby first.
func (c *cluster) startWithStandby(flags []string) (url string) {
	// With this default, a commit waits for the standby only if the store insists.
	url = c.startDatabase("fsync=off", "synchronous_commit=local")
	standby, err := c.database.StartStandby(c.t.Context())
	check(c.t, err)
	c.t.Cleanup(func() { check(c.t, standby.Close()) })
	c.standby = standby
	check(c.t, c.database.RequireStandby(c.t.Context(), true))
	both := strings.Replace(url, c.database.Address, standby.Address+","+c.database.Address, 1)
	for i := range 3 {
		c.add(nil, slices.Concat(flags, []string{"--store", fmt.Sprint(both, "&application_name=replica", i)}))
	}
	return url
}

// promoteStandby swaps the roles of the two servers, and waits until the replicas have followed.
func (r *run) promoteStandby() {
	r.t.Helper()
	check(r.t, r.standby.Promote(r.t.Context()))
	r.address = strings.Replace(r.address, r.database.Address, r.standby.Address, 1)
	r.database, r.standby = r.standby, r.database
	r.openTables("pgx", r.address)
	r.awaitReady()
	r.awaitSuccessor(nil)
}

// outlastOldPrimary runs traffic and restarts a replica while the old primary
// is up and takes itself for the primary. Then it makes that the standby.
func (r *run) outlastOldPrimary() {
	r.t.Helper()
	restarted := r.anyReplica()
	restarted.server.Kill()
	restarted.start()
	r.awaitWrites(20)
	check(r.t, r.standby.Follow(r.t.Context(), r.database))
	check(r.t, r.database.RequireStandby(r.t.Context(), true))
	r.awaitWrites(20)
}

func killPrimary(r *run) {
	check(r.t, r.database.Kill(r.t.Context()))
	r.anyReplica().expectNoDatabase()
	r.promoteStandby()
	check(r.t, r.standby.Recover(r.t.Context()))
	r.outlastOldPrimary()
}

func freezePrimary(r *run) {
	check(r.t, r.database.Freeze(r.t.Context()))
	r.anyReplica().expectNoDatabase()
	r.promoteStandby()
	r.standby.Thaw()
	r.outlastOldPrimary()
}

// loseUnconfirmedCommit makes a commit visible on the primary while the standby is down, and then fails over to
// the standby. The checkers would find any client that had been told of that commit.
func loseUnconfirmedCommit(r *run) {
	r.standby.Stop()
	for _, p := range r.replicas {
		eventually(r.t, p.name+" refuses to read", func() bool {
			r.exec(`SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE wait_event = 'SyncRep'`)
			return p.do("GET", cells, "").code == http.StatusServiceUnavailable
		})
	}
	r.database.Stop()
	check(r.t, r.standby.Start(r.t.Context()))
	r.promoteStandby()
	check(r.t, r.standby.Start(r.t.Context()))
	r.outlastOldPrimary()
}
