package auth

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coracle/coracle/internal/storage/store"
	"github.com/coracle/coracle/internal/storage/view"
)

// Sessions ends the requests under way whose credentials are revoked, or expire.
type Sessions struct {
	guard *Guard
	cache *view.Cache
	// changes counts the calls of Review, and wake passes them on to Run.
	changes atomic.Int64
	wake    chan struct{}

	mu   sync.Mutex
	open map[*Session]struct{}
	// due is no later than the first expiry of an open session, or zero.
	due time.Time
}

// Session is one authenticated request. That of an anonymous request is nil, and never ends.
type Session struct {
	sessions *Sessions
	proof    *proof
	cancel   context.CancelFunc
	ended    atomic.Bool
}

// NewSessions returns a Sessions, which needs Run to be running.
func NewSessions(guard *Guard, cache *view.Cache) *Sessions {
	return &Sessions{guard: guard, cache: cache, wake: make(chan struct{}, 1), open: map[*Session]struct{}{}}
}

// Review has all sessions checked again. It is called after each change to what is trusted, and does not block.
func (s *Sessions) Review() {
	s.changes.Add(1)
	s.signal()
}

func (s *Sessions) signal() {
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

// Begin returns a context that ends with the caller's credential. The session must be closed.
func (s *Sessions) Begin(ctx context.Context, caller Caller) (context.Context, *Session) {
	if caller.proof == nil {
		return ctx, nil
	}
	session := &Session{sessions: s, proof: caller.proof}
	ctx, session.cancel = context.WithCancel(ctx)
	s.mu.Lock()
	s.open[session] = struct{}{}
	due := earlier(s.due, caller.proof.until)
	sooner := !due.Equal(s.due)
	s.due = due
	s.mu.Unlock()
	// A review since the request was authenticated has missed this session.
	if sooner || s.changes.Load() != caller.reviews {
		s.signal()
	}
	return ctx, session
}

// Close forgets the session.
func (s *Session) Close() {
	if s == nil {
		return
	}
	s.sessions.mu.Lock()
	delete(s.sessions.open, s)
	s.sessions.mu.Unlock()
	s.cancel()
}

// Check refuses a session whose credential has ended. Run finds that a moment after the commit, so a
// stream calls Check before it sends what it has read, and thus sends nothing from after a revocation.
func (s *Session) Check(ctx context.Context) error {
	if s == nil {
		return nil
	}
	valid, err := s.sessions.guard.holds(ctx, s.sessions.cache.Latest(), s.proof)
	if err == nil && !valid {
		return unauthorized()
	}
	return err
}

// Explain returns a 401 in place of the error of a request that was cancelled because its credential ended.
func (s *Session) Explain(err error) error {
	if s != nil && s.ended.Load() && errors.Is(err, context.Canceled) && !errors.Is(err, store.ErrUnknownOutcome) {
		return unauthorized()
	}
	return err
}

// Run checks the sessions after each Review and each expiry, until ctx ends.
func (s *Sessions) Run(ctx context.Context) {
	for {
		select {
		case <-s.wake:
		case <-alarm(s.nextDue()):
		case <-ctx.Done():
			return
		}
		s.sweep(ctx)
	}
}

func (s *Sessions) nextDue() time.Time {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.due
}

// alarm returns a channel that yields at a time, or never if that is zero.
func alarm(at time.Time) <-chan time.Time {
	if at.IsZero() {
		return nil
	}
	return time.After(time.Until(at))
}

func (s *Sessions) sweep(ctx context.Context) {
	const retry = time.Second
	now := time.Now()
	s.mu.Lock()
	open := slices.Collect(maps.Keys(s.open))
	// A deadline that is still ahead stays, or each short request with that certificate would cause a sweep.
	if passed(s.due, now) {
		s.due = time.Time{}
	}
	s.mu.Unlock()
	var due time.Time
	for _, session := range open {
		switch valid, err := s.guard.holds(ctx, s.cache.Latest(), session.proof); {
		case err != nil:
			due = earlier(due, now.Add(retry))
		case valid:
			due = earlier(due, session.proof.until)
		default:
			session.ended.Store(true)
			session.cancel()
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.due = earlier(s.due, due)
}
