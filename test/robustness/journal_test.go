package robustness

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/coracle/coracle/internal/storage/store"
)

// keepJournal starts to note every change to the cells, out of compaction's reach. In a database, a trigger
// copies the log's rows within their own transaction, so the journal owes nothing to the code that is tested.
// The returned function gives the journal, at least as far as a revision.
func (c *cluster) keepJournal() func(through int64) []event {
	const isCell = `NEW.collection IN (SELECT id FROM coracle_collections WHERE resource = 'cells.` + group + `')`
	const note = `INSERT INTO journal SELECT NEW.revision, NEW.op, NEW.value WHERE ` + isCell
	switch c.kind {
	case memory:
		return c.watchAsJournal()
	case sqlite:
		c.keepSQLiteJournal()
	case postgres, replicated:
		c.exec(`CREATE TABLE journal (revision bigint, op bigint, value bytea);
			CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN ` + note + `; RETURN NEW; END $$;
			CREATE TRIGGER journal BEFORE INSERT ON coracle_log FOR EACH ROW EXECUTE FUNCTION note()`)
	}
	return func(int64) []event { return c.readJournal() }
}

func (c *cluster) readJournal() (events []event) {
	kinds := map[store.Op]watch.EventType{store.Created: watch.Added, store.Updated: watch.Modified, store.Deleted: watch.Deleted}
	rows, err := c.tables.QueryContext(c.t.Context(), `SELECT op, value FROM journal ORDER BY revision`)
	check(c.t, err)
	for rows.Next() {
		var op store.Op
		var value []byte
		check(c.t, rows.Scan(&op, &value))
		key, state := cellOf(gjson.ParseBytes(value))
		events = append(events, event{kinds[op], key, state})
	}
	check(c.t, rows.Err())
	return events
}

// watchAsJournal serves the store that nothing outside its server can read. The checkers hold it to the clients' answers.
func (c *cluster) watchAsJournal() func(through int64) []event {
	ctx, stop := context.WithCancel(c.t.Context())
	s := &stream{bookmarks: true, after: c.replicas[0].insist("GET", cells, "").revision()}
	response, err := c.replicas[0].endpoint.Load().open(ctx, "GET", s.path(), "")
	var reached atomic.Int64
	var reading sync.WaitGroup
	c.t.Cleanup(func() { stop(); reading.Wait() })
	check(c.t, err)
	reading.Go(func() {
		s.read(response, func() bool { reached.Store(s.position()); return true })
	})
	return func(through int64) []event {
		eventually(c.t, fmt.Sprint("the journal reaches ", through), func() bool { return reached.Load() >= through })
		stop()
		reading.Wait()
		return s.changes()
	}
}
