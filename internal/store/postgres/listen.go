package postgres

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/coracle/coracle/internal/store"
)

// heartbeat is how often the listening session shows that its server is alive. It
// then also reads the revision, so a lost notification delays a change no longer.
const heartbeat = 500 * time.Millisecond

const beatsPerEviction = 2

// leadership is a lock of the listening session, so it ends with that. Only listen touches the fields but wanted.
type leadership struct {
	// wanted takes the channel on which a caller of Lead waits.
	wanted  chan chan (<-chan struct{})
	waiting chan (<-chan struct{})
	// lost is nil unless the session has the lock.
	lost chan struct{}
}

// Lead implements store.Store. It is for one caller at a time.
func (s *Store) Lead(ctx context.Context) (<-chan struct{}, error) {
	granted := make(chan (<-chan struct{}), 1)
	for ask := s.lead.wanted; ; ask = nil {
		select {
		case ask <- granted:
		case lost := <-granted:
			return lost, nil
		case <-s.stopped:
			return nil, store.ErrUnavailable
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (s *Store) channel() string { return "coracle_" + strconv.FormatInt(s.id, 10) }

// listen keeps a session of its own open, for notifications and for the lead, until ctx ends.
func (s *Store) listen(ctx context.Context, config *pgx.ConnConfig) {
	away := false
	for {
		err := s.session(ctx, config, func() {
			if away {
				s.log.Info("the database is back")
			}
			away = false
		})
		if s.lead.lost != nil {
			close(s.lead.lost)
			s.lead.lost = nil
		}
		if ctx.Err() == nil && !away {
			s.log.Warn("lost the database; will keep trying", "error", err)
		}
		away = true
		select {
		case <-time.After(heartbeat):
		case <-ctx.Done():
			return
		}
	}
}

func (s *Store) session(ctx context.Context, config *pgx.ConnConfig, connected func()) error {
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return err
	}
	defer func() {
		closing, cancel := context.WithTimeout(context.WithoutCancel(ctx), heartbeat)
		defer cancel()
		_ = conn.Close(closing) // the session is over in any case
	}()
	starting, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	if err := s.prepareSession(starting, conn); err != nil {
		return err
	}
	if _, err := conn.Exec(starting, fmt.Sprintf(`SET idle_session_timeout = %d; LISTEN %s`, silenceTimeout.Milliseconds(), s.channel())); err != nil {
		return err
	}
	if broken := s.broken.Load(); broken != nil {
		return *broken // and never takes the lead from a server that can work
	}
	connected()
	for beats := 1; ; beats++ {
		if err := s.beat(ctx, conn); err != nil {
			return err
		}
		if beats%beatsPerEviction == 0 {
			s.evict(ctx, conn)
		}
		if err := s.relay(ctx, conn); err != nil {
			return err
		}
	}
}

func (s *Store) beat(ctx context.Context, conn *pgx.Conn) error {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	lead := &s.lead
	select {
	case lead.waiting = <-lead.wanted:
	default:
	}
	var revision int64
	var won bool
	floor := s.Heard()
	err := conn.QueryRow(ctx, `SELECT revision, CASE WHEN $1 THEN pg_try_advisory_lock($2) ELSE false END FROM coracle_position`,
		lead.waiting != nil && lead.lost == nil, s.id).Scan(&revision, &won)
	if err != nil {
		return err
	}
	if won {
		lead.lost = make(chan struct{})
	}
	if lead.lost != nil && lead.waiting != nil {
		lead.waiting <- lead.lost
		lead.waiting = nil
	}
	return s.saw(revision, floor)
}

// evict ends the session of a server that has the lock on the log, and fell silent in the middle of a
// request. To the database such a session is busy and not idle, so none of its own timeouts applies.
func (s *Store) evict(ctx context.Context, conn *pgx.Conn) {
	limited, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	ended, err := conn.Exec(limited, `
		SELECT pg_terminate_backend(pid) FROM pg_stat_get_activity(NULL)
		WHERE backend_xid = (SELECT xmax FROM coracle_position) AND state = 'active' AND wait_event_type = 'Client' AND state_change < now() - $1::interval`,
		silenceTimeout)
	switch {
	case refusal(err) != nil: // the next beat meets any other error
		s.log.Warn("cannot end the session of a silent server", "error", err)
	case ended.RowsAffected() > 0:
		s.log.Warn("ended the session of a server that fell silent during a write")
	}
}

// relay passes on notifications until the next heartbeat is due.
func (s *Store) relay(ctx context.Context, conn *pgx.Conn) error {
	waiting, cancel := context.WithTimeout(ctx, heartbeat)
	defer cancel()
	for {
		notification, err := conn.WaitForNotification(waiting)
		switch {
		case err != nil && waiting.Err() != nil:
			return ctx.Err()
		case err != nil:
			return err
		}
		// Anyone can send one, so it is only a reason to ask.
		if revision, _ := strconv.ParseInt(notification.Payload, 10, 64); revision > s.Heard() {
			if _, err := s.Position(ctx); err != nil {
				return err
			}
		}
	}
}
