package robustness

import (
	"net/http"
	"strings"
	"time"
)

// killInSQLiteCompaction has a trigger keep compaction busy in the middle of its transaction.
func killInSQLiteCompaction(r *run) {
	r.exec(`CREATE TRIGGER snare AFTER DELETE ON log BEGIN
		SELECT count(*) FROM (WITH RECURSIVE forever (n) AS (SELECT 1 UNION ALL SELECT n FROM forever) SELECT n FROM forever); END`)
	r.awaitStalledWrites()
	r.replicas[0].server.Kill()
	r.exec(`DROP TRIGGER snare`)
	r.replicas[0].start()
}

// awaitStalledWrites waits until the server answers reads, and leaves writes waiting.
func (r *run) awaitStalledWrites() {
	r.t.Helper()
	eventually(r.t, "writes stall", func() bool {
		before, longerThanAWrite := r.acknowledged.Load(), 2*time.Duration(r.writeLimit.Load())
		return !within(longerThanAWrite, func() bool { return r.acknowledged.Load() > before }) && r.replicas[0].do("GET", cells, "").code == http.StatusOK
	})
}

// lockSQLite has another program hold the write lock, as a careless backup might.
func lockSQLite(r *run) {
	conn, err := r.tables.Conn(r.t.Context())
	check(r.t, err)
	defer func() { check(r.t, conn.Close()) }()
	_, err = conn.ExecContext(r.t.Context(), `BEGIN IMMEDIATE`)
	check(r.t, err)
	r.awaitStalledWrites()
}

func fillSQLiteDisk(r *run) {
	p := r.replicas[0]
	check(r.t, p.server.Processes[0].FillDisk(r.t.Context(), true))
	eventually(r.t, "writes are refused for a full disk", func() bool { return strings.Contains(p.probe().body, "the disk is full") })
	r.awaitStalledWrites()
	check(r.t, p.server.Processes[0].FillDisk(r.t.Context(), false))
}
