package controller

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/coracle/coracle/internal/storage/store"
)

func TestNothingWaitsOnBehalfOfAnObjectThatHasGone(t *testing.T) {
	w := runningWorld(t)
	w.create(configMap, "held", hold+","+ownedBy(w.create(configMap, "owner", "", "")), "")
	w.mountClaim()
	w.delete(configMap, "owner", foreground)
	w.delete(claim, "claim", background)
	w.settle()
	want(t, "waiting owners", keysIn(controllerOf[*ownerFinalizer](w).owners), 1)
	want(t, "waiting claims", keysIn(controllerOf[*volumeProtector](w).deleted), 1)

	// What each waits for never happens.
	w.patch(configMap, "owner", `"finalizers":null`)
	w.patch(claim, "claim", `"finalizers":null`)
	w.wantNoWorkLeft()
}

func TestReleasingTheContentOfATerminatingParentTakesFewPasses(t *testing.T) {
	const count = 500
	for parentType, parent := range map[string]string{namespace: "a", definition: widgets, configMap: "owner"} {
		t.Run(parent, func(t *testing.T) {
			w := runningWorld(t)
			w.defineWidgets()
			w.fill(widget, "w", count, hold+","+ownedBy(w.create(configMap, "owner", "", "")), "")
			w.delete(parentType, parent, foreground)
			w.pass(auditDelay)
			w.store.read.Store(0)
			for i := range count {
				want(t, "the parent stays", w.get(parentType, parent) != nil, true)
				w.patch(widget, fmt.Sprintf("w%05d", i), `"finalizers":null`)
				w.settle()
			}
			want(t, "the parent goes with no time passing", w.get(parentType, parent) == nil, true)
			w.wantNoWorkLeft()
			// A pass at each release would read 125,000 objects.
			if read := w.store.read.Load(); read > 30*count {
				t.Errorf("the controllers read %d objects", read)
			}
		})
	}
}

// panickingStore panics at the first call of each method that a goroutine of the controller starts with.
type panickingStore struct {
	store.Store
	led, asked atomic.Bool
}

func (s *panickingStore) Lead(ctx context.Context) (<-chan struct{}, error) {
	if !s.led.Swap(true) {
		panic("in Lead")
	}
	return s.Store.Lead(ctx)
}

func (s *panickingStore) Search(ctx context.Context, filter store.Filter, after int64, limit int) ([]store.Match, error) {
	if !s.asked.Swap(true) {
		panic("in Search")
	}
	return s.Store.Search(ctx, filter, after, limit)
}

// panickingLog keeps each message, and then panics.
type panickingLog struct {
	slog.Handler
	messages sync.Map
}

func (l *panickingLog) Handle(_ context.Context, record slog.Record) error {
	l.messages.Store(record.Message, true)
	panic("in the logger")
}

func TestWorkGoesOnAfterPanics(t *testing.T) {
	w := idleWorld(t)
	w.create(configMap, "dependent", ownedBy(w.create(configMap, "owner", "", "")), "")
	w.delete(configMap, "owner", background)
	w.stop()
	log := &panickingLog{Handler: slog.NewTextHandler(t.Output(), nil)}
	w.store.Store = &panickingStore{Store: w.store.Store}
	w.boot(log)
	w.launch()
	ticker := time.NewTicker(time.Millisecond)
	defer ticker.Stop()
	for ; w.manager.term.Load() == nil; <-ticker.C {
		w.clock.step(time.Second)
	}
	w.awaitTerm(nil)
	w.untilGone(configMap, "dependent")
	_, logged := log.messages.Load("cannot take the lead; will try again")
	want(t, "logged", logged, true)
}

func TestMissedChangesAreFoundInTheStore(t *testing.T) {
	w := runningWorld(t)
	w.create(configMap, "dependent", ownedBy(w.create(configMap, "owner", "", "")), "")
	w.pass(auditDelay)
	blind := w.manager.term.Swap(nil)
	w.delete(configMap, "owner", background)
	w.manager.term.Store(blind)
	w.pass(time.Second)
	want(t, "kept", w.get(configMap, "dependent") != nil, true)
	w.manager.Reset(0)
	w.awaitTerm(blind)
	want(t, "gone", w.get(configMap, "dependent") == nil, true)
}
