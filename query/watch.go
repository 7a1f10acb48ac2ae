package query

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"time"

	"github.com/tidwall/gjson"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/watch"
)

// reconnectPause keeps a watch from calling in a tight loop on a server that ends each one at once.
const reconnectPause = time.Second

// Event is a change to the result of a query.
type Event[T any] struct {
	// Type is Added for an object that has begun to match, Modified for one that still does, and Deleted for one that
	// has gone or matches no longer. The Object of the last is its last state that matched.
	Type   watch.EventType `json:"type"`
	Object T               `json:"object"`
}

// Watch yields each object that matches as Added, and then every change to the result, until an error or the end of
// ctx, which it yields as an error too. When the server ends a request, the next one goes on from the same revision.
// The query must have no order, no limit and no token.
func Watch[T any](ctx context.Context, c *Client, q Query) iter.Seq2[Event[T], error] {
	return watchAs[T](ctx, c, q, objectsType)
}

// WatchTable is [Watch] with a Table of one row for each object.
func (c *Client) WatchTable(ctx context.Context, q Query) iter.Seq2[Event[metav1.Table], error] {
	return watchAs[metav1.Table](ctx, c, q, tableType)
}

func watchAs[T any](ctx context.Context, c *Client, q Query, accept string) iter.Seq2[Event[T], error] {
	return func(yield func(Event[T], error) bool) {
		w := &watcher[T]{client: c, query: q, accept: accept, yield: yield}
		if err := w.run(ctx); !errors.Is(err, errStopped) {
			yield(Event[T]{}, err)
		}
	}
}

// errStopped means that the caller has left its loop.
var errStopped = errors.New("the watch was stopped")

type watcher[T any] struct {
	client *Client
	query  Query
	accept string
	yield  func(Event[T], error) bool
	// position is the resourceVersion up to which the caller has everything. It is empty during the initial events,
	// whose versions are in no order.
	position string
	// columns are those of the latest Table that has defined any.
	columns []metav1.TableColumnDefinition
}

func (w *watcher[T]) run(ctx context.Context) error {
	for {
		next := time.After(reconnectPause)
		if err := w.follow(ctx); err != nil {
			return err
		}
		select {
		case <-next:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// follow makes one request. It returns nil if another can go on from where this one has ended.
func (w *watcher[T]) follow(ctx context.Context) error {
	request := w.client.request(w.query, w.accept).Param("watch", "true").Param("allowWatchBookmarks", "true")
	if w.position != "" {
		request.Param("resourceVersion", w.position)
	}
	stream, err := request.Stream(ctx)
	if err != nil {
		return explain(w.query, err)
	}
	defer func() { _ = stream.Close() }() // nothing more is wanted from it
	for events := json.NewDecoder(stream); ; {
		var event Event[json.RawMessage]
		switch err := events.Decode(&event); {
		case ctx.Err() != nil:
			return ctx.Err()
		case errors.Is(err, io.EOF) && w.position != "":
			return nil
		case err != nil:
			return fmt.Errorf("the watch was cut off: %w", err)
		}
		if err := w.deliver(event); err != nil {
			return err
		}
	}
}

func (w *watcher[T]) deliver(raw Event[json.RawMessage]) error {
	if raw.Type == watch.Error {
		failure := &apierrors.StatusError{}
		if err := json.Unmarshal(raw.Object, &failure.ErrStatus); err != nil {
			return fmt.Errorf("read the error that has ended the watch: %w", err)
		}
		return failure
	}
	event := Event[T]{Type: raw.Type}
	if err := utiljson.Unmarshal(raw.Object, &event.Object); err != nil && raw.Type != watch.Bookmark {
		return fmt.Errorf("read an event of the watch: %w", err)
	}
	// The first bookmark marks the end of the initial events.
	if w.position != "" || raw.Type == watch.Bookmark {
		w.position = gjson.GetBytes(raw.Object, "metadata.resourceVersion").Str
	}
	// The server defines the columns only in its first event, which may be a bookmark.
	if table, is := any(&event.Object).(*metav1.Table); is {
		if len(table.ColumnDefinitions) > 0 {
			w.columns = table.ColumnDefinitions
		}
		table.ColumnDefinitions = w.columns
	}
	if raw.Type != watch.Bookmark && !w.yield(event, nil) {
		return errStopped
	}
	return nil
}
