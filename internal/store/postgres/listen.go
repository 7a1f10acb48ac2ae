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
	if err := prepareSession(starting, conn); err != nil {
		return err
	}
	if _, err := conn.Exec(starting, fmt.Sprintf(`SET idle_session_timeout = %d; LISTEN %s`, silenceTimeout.Milliseconds(), s.channel())); err != nil {
		return err
	}
	connected()
	for {
		if err := s.beat(ctx, conn); err != nil {
			return err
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
