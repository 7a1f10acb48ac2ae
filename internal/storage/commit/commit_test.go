package commit

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/coracle/coracle/internal/storage/feed"
	"github.com/coracle/coracle/internal/storage/store"
	"github.com/coracle/coracle/internal/storage/store/memory"
)

// syncTime is how long a commit of a slowDisk takes, on the fake clock of synctest.
const syncTime = time.Second

// slowDisk is a store that notes the size of each commit.
type slowDisk struct {
	*memory.Store
	mu     sync.Mutex
	groups []int
}

func (s *slowDisk) Commit(ctx context.Context, batches []store.Batch) ([]store.Outcome, error) {
	s.mu.Lock()
	s.groups = append(s.groups, len(batches))
	s.mu.Unlock()
	time.Sleep(syncTime)
	return s.Store.Commit(ctx, batches)
}

type running struct {
	*Committer
	disk *slowDisk
	stop context.CancelFunc
}

func start(t *testing.T) running {
	t.Helper()
	disk, logger := &slowDisk{Store: memory.New()}, slog.New(slog.DiscardHandler)
	changes, err := feed.New(t.Context(), feed.Config{Log: disk, Logger: logger, Window: time.Minute, Bytes: 1 << 20})
	if err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancel(t.Context())
	r := running{Committer: New(disk, changes, logger), disk: disk, stop: stop}
	go r.Run(ctx)
	return r
}

// create returns once its write is being committed, or waits for that. The function that it returns gives the outcome.
func (r running) create(ctx context.Context, name string) (wait func() error) {
	outcome := make(chan error, 1)
	go func() {
		_, err := r.Commit(ctx, store.Batch{{Key: store.Key{Name: name}, Op: store.Created}})
		outcome <- err
	}()
	synctest.Wait()
	return sync.OnceValue(func() error { return <-outcome })
}

func (r running) expect(t *testing.T, wait func() error, want error, groups ...int) {
	t.Helper()
	if err := wait(); !errors.Is(err, want) {
		t.Errorf("got %v, want %v", err, want)
	}
	synctest.Wait()
	r.disk.mu.Lock()
	defer r.disk.mu.Unlock()
	if !slices.Equal(r.disk.groups, groups) {
		t.Errorf("the commits have had %v batches, want %v", r.disk.groups, groups)
	}
}

func TestACallerCanLeaveOnlyBeforeItsCommitBegins(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t)
		ctx, leave := context.WithCancel(t.Context())
		begun, waiting, staying := r.create(ctx, "a"), r.create(ctx, "b"), r.create(t.Context(), "c")
		leave()
		r.expect(t, waiting, context.Canceled, 1)
		r.expect(t, begun, nil, 1, 1)
		r.expect(t, staying, nil, 1, 1)
		r.expect(t, r.create(ctx, "d"), context.Canceled, 1, 1)
	})
}

func TestAStopFinishesTheCommitInHandAndRefusesTheRest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t)
		begun, waiting := r.create(t.Context(), "a"), r.create(t.Context(), "b")
		r.stop()
		r.expect(t, begun, nil, 1)
		r.expect(t, waiting, ErrStopped, 1)
		r.expect(t, r.create(t.Context(), "c"), ErrStopped, 1)
	})
}

func TestOnlyBusyWritersWaitForEachOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, names := start(t), 0
		timeCreates := func(count int, want time.Duration, groups ...int) {
			t.Helper()
			began := time.Now()
			var last func() error
			for range count {
				names++
				last = r.create(t.Context(), fmt.Sprint(names))
			}
			r.expect(t, last, nil, groups...)
			if took := time.Since(began); took != want {
				t.Errorf("%d creates took %v, want %v", count, took, want)
			}
			r.disk.mu.Lock()
			defer r.disk.mu.Unlock()
			r.disk.groups = nil
		}
		timeCreates(1, syncTime, 1)
		timeCreates(1+maxGroup+fullGroup, 3*syncTime, 1, maxGroup, fullGroup)
		timeCreates(fullGroup, syncTime, fullGroup)
		timeCreates(2, commitDelay+syncTime, 2)
	})
}
