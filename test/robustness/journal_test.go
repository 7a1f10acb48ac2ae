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
	const note = `INSERT INTO journal SELECT NEW.revision, definition, NEW.path, NEW.op, NEW.encoding, NEW.value
		FROM %s WHERE id = NEW.collection AND resource = '` + cellsResource + `'`
	switch c.kind {
	case memory:
		return c.watchAsJournal()
	case sqlite:
		c.exec(`CREATE TABLE journal (revision, definition, name, op, encoding, value);
			CREATE TRIGGER journal AFTER INSERT ON log BEGIN ` + fmt.Sprintf(note, "collections") + `; END`)
	case postgres, replicated:
		c.exec(`CREATE TABLE journal (revision bigint, definition text, name bytea, op bigint, encoding bigint, value bytea);
			CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql
			AS $$ BEGIN ` + fmt.Sprintf(note, "coracle_collections") + `; RETURN NEW; END $$;
			CREATE TRIGGER journal BEFORE INSERT ON coracle_log FOR EACH ROW EXECUTE FUNCTION note()`)
	}
	return func(int64) []event { return c.readJournal() }
}

func (c *cluster) readJournal() (events []event) {
	kinds := map[store.Op]watch.EventType{store.Created: watch.Added, store.Updated: watch.Modified, store.Deleted: watch.Deleted}
	rows, err := c.tables.QueryContext(c.t.Context(), `SELECT * FROM journal ORDER BY revision`)
	check(c.t, err)
	for rows.Next() {
		var r store.Record
		var encoding store.Encoding
		r.Resource = cellsResource
		check(c.t, rows.Scan(&r.Revision, &r.Definition, &r.Name, &r.Op, &encoding, &r.Value))
		if r.IsSealed() != (c.encrypted == cellsResource) {
			c.t.Fatalf("revision %d has the encoding %d, while the servers encrypt %q", r.Revision, encoding, c.encrypted)
		}
		_, err := c.codec.Decode(&r, encoding, true)
		check(c.t, err)
		key, state := cellOf(gjson.ParseBytes(r.Value))
		events = append(events, event{kinds[r.Op], key, state})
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
