package audit

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	auditinternal "k8s.io/apiserver/pkg/apis/audit"
	upstream "k8s.io/apiserver/pkg/audit"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/authorization/authorizer"

	"github.com/coracle/coracle/internal/printable"
)

// The modes of a log have kube-apiserver's names.
const (
	// modeBlocking ends a request only once its events are written, as long as the log keeps up.
	modeBlocking = "blocking"
	// modeBatch never makes a request wait.
	modeBatch = "batch"
	// modeStrict also refuses requests while the log does not keep up.
	modeStrict = "blocking-strict"
)

const (
	// bufferBytes bounds the events that are not yet written. Further ones are dropped and counted.
	bufferBytes = 16 << 20
	// patience is how long a write may take before the log counts as failing, and the pause before a failed one is retried.
	patience = time.Second
	// batchDelay is how long modeBatch gathers events for one write.
	batchDelay = 10 * time.Millisecond
)

// LogConfig describes an audit log.
type LogConfig struct {
	PolicyFile string
	// Mode is "blocking", which is the default, "batch" or "blocking-strict".
	Mode   string
	Logger *slog.Logger
	// Open returns where the events go. It is called once the rest is known to be valid.
	Open func() (io.WriteCloser, error)
}

// Log writes audit events from one goroutine, so that concurrent requests share a write and none can be stuck in one.
type Log struct {
	policy upstream.PolicyRuleEvaluator
	mode   string
	logger *slog.Logger
	out    io.WriteCloser

	// wake tells the writer of new events. stop ends it, and stopped is closed once it has ended.
	wake, stop, stopped chan struct{}
	logged, lost        atomic.Int64

	mu      sync.Mutex
	pending []byte
	// written is closed when the events in pending have been written, or when their write has failed.
	written chan struct{}
	// writing is the size of the events that the writer has taken, and since is when it began on them.
	writing int
	since   time.Time
	// failure is that of the last write.
	failure error
	// gap counts the events that were dropped since the log last said so.
	gap int64
}

// OpenLog returns a log, which must be closed.
func OpenLog(config LogConfig) (*Log, error) {
	l := &Log{
		mode: cmp.Or(config.Mode, modeBlocking), logger: config.Logger, written: make(chan struct{}),
		wake: make(chan struct{}, 1), stop: make(chan struct{}), stopped: make(chan struct{}),
	}
	if l.mode != modeBlocking && l.mode != modeBatch && l.mode != modeStrict {
		return nil, fmt.Errorf("the audit log has no mode %q; use %s, %s or %s", l.mode, modeBlocking, modeBatch, modeStrict)
	}
	var err error
	if l.policy, err = loadPolicy(config.PolicyFile); err != nil {
		return nil, err
	}
	if l.out, err = config.Open(); err != nil {
		return nil, fmt.Errorf("cannot open the audit log: %w", err)
	}
	go l.run()
	return l, nil
}

// Counts returns how many events the log has taken, and how many it has dropped.
func (l *Log) Counts() (logged, lost int64) { return l.logged.Load(), l.lost.Load() }

// add queues an event, and returns a channel for await. That is nil if the event is dropped.
func (l *Log) add(e *event) (written <-chan struct{}) {
	line, err := json.Marshal(e)
	// A log is read on terminals, and encoding/json escapes no control character from DEL upwards.
	if slices.ContainsFunc(line, func(b byte) bool { return b > '~' }) {
		line = printable.JSON(line)
	}
	l.mu.Lock()
	if err != nil || l.writing+len(l.pending)+len(line) >= bufferBytes {
		l.gap++
		l.lost.Add(1)
	} else {
		l.pending = append(append(l.pending, line...), '\n')
		l.logged.Add(1)
		written = l.written
	}
	l.mu.Unlock()
	select {
	case l.wake <- struct{}{}:
	default:
	}
	return written
}

// await waits until an event, and so every earlier one, is written. It does not wait for a log that is failing.
func (l *Log) await(ctx context.Context, written <-chan struct{}) {
	if written == nil || l.Failing() {
		return
	}
	timer := time.NewTimer(patience)
	defer timer.Stop()
	select {
	case <-written:
	case <-timer.C:
	case <-ctx.Done():
	}
}

// Failing reports whether the log is out of order: a write has failed or hangs, or events are being dropped.
func (l *Log) Failing() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.failure != nil || l.gap > 0 || (l.writing > 0 && time.Since(l.since) >= patience)
}

func (l *Log) run() {
	defer close(l.stopped)
	var spare []byte
	for stopping := false; !stopping; {
		select {
		case <-l.wake:
			if l.mode == modeBatch {
				l.pause(batchDelay)
			}
		case <-l.stop:
			stopping = true
		}
		events, written := l.take(spare[:0])
		if !l.write(events, sync.OnceFunc(func() { close(written) })) {
			return
		}
		const keptBytes = 256 << 10
		spare = nil
		if cap(events) <= keptBytes {
			spare = events
		}
	}
}

// pause reports whether it has lasted its time, and was not ended by Close.
func (l *Log) pause(length time.Duration) bool {
	select {
	case <-time.After(length):
		return true
	case <-l.stop:
		return false
	}
}

// take swaps the pending events for an empty buffer. If some were dropped, it adds an event that marks the gap.
func (l *Log) take(empty []byte) (events []byte, written chan struct{}) {
	l.mu.Lock()
	gap := l.gap
	events, written = l.pending, l.written
	if gap > 0 {
		events = append(events, gapLine(gap)...)
	}
	l.pending, l.written, l.gap = empty, make(chan struct{}), 0
	l.writing, l.since = len(events), time.Now()
	l.mu.Unlock()
	if gap > 0 {
		l.logger.Error("the audit log has lost events, as it could not be written fast enough", "events", gap)
	}
	return events, written
}

func gapLine(lost int64) []byte {
	now := time.Now()
	marker := newEvent(auditinternal.LevelMetadata, auditinternal.StageResponseComplete, newID(), now, authorizer.AttributesRecord{})
	marker.StageTimestamp, marker.User.Username = timestamp(now), user.APIServerUser
	marker.Annotations = map[string]string{"coracle.dev/lost-events": strconv.FormatInt(lost, 10)}
	line, _ := json.Marshal(marker) // it has only strings
	return append(line, '\n')
}

// write tries until the events are written or the log is closed. Each try goes on where the last one stopped,
// so a full disk tears no line. It calls release after the first try.
func (l *Log) write(events []byte, release func()) (done bool) {
	for {
		var count int
		var err error
		if len(events) > 0 {
			count, err = l.out.Write(events)
		}
		events = events[count:]
		l.mu.Lock()
		earlier := l.failure
		l.failure, l.writing = err, len(events)
		l.mu.Unlock()
		release()
		switch {
		case err != nil && earlier == nil:
			l.logger.Error("cannot write the audit log; will keep trying", "error", err)
		case err == nil && earlier != nil:
			l.logger.Info("the audit log is being written again")
		}
		if err == nil {
			return true
		}
		if !l.pause(patience) {
			return false
		}
	}
}

// Close writes the remaining events. It fails if the log lacks any, and gives up on a write that hangs.
func (l *Log) Close() error {
	close(l.stop)
	select {
	case <-l.stopped:
	case <-time.After(2 * patience):
		_ = l.out.Close() // which ends a write to a pipe
		return errors.New("the audit log lacks its last events, as a write to it hangs")
	}
	var incomplete error
	switch lost := l.lost.Load(); {
	case l.failure != nil:
		incomplete = fmt.Errorf("the audit log lacks its last events: %w", l.failure)
	case lost > 0:
		incomplete = fmt.Errorf("the audit log lacks %d events, which could not be written in time", lost)
	}
	return errors.Join(incomplete, l.out.Close())
}
