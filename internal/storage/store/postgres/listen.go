package postgres

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/coracle/coracle/internal/storage/store"
)

// heartbeat is how often the listening session shows that its server is alive. It
// then also reads the revision, so a lost notification delays a change no longer.
const heartbeat = 500 * time.Millisecond

// beatsPerEviction is how often the listening session looks for a silent writer.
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

// listen keeps a session of its own open, for notifications and for the lead. It begins with conn, and goes on
// until ctx ends or the store is broken: such a store never takes the lead from a server that can work.
func (s *Store) listen(ctx context.Context, conn *pgx.Conn) {
	for conn != nil {
		err := s.attend(ctx, conn)
		if s.lead.lost != nil {
			close(s.lead.lost)
			s.lead.lost = nil
		}
		closeSession(ctx, conn)
		s.replication.trusted.Store(0)
		if ctx.Err() != nil || s.broken.Load() != nil {
			return
		}
		s.log.Warn("lost the database; will keep trying", "error", err)
		conn = s.reconnect(ctx)
	}
}

// reconnect returns a new session, or nil once ctx has ended or the store is broken.
func (s *Store) reconnect(ctx context.Context) *pgx.Conn {
	for {
		s.suspectPrimary()
		select {
		case <-time.After(heartbeat):
		case <-s.brokenSignal:
			return nil
		case <-ctx.Done():
			return nil
		}
		conn, err := s.connect(ctx)
		if errors.Is(err, errPooled) && !s.pooled.Swap(true) {
			s.log.Error("cannot use the database", "error", err)
		}
		if err != nil {
			continue
		}
		if s.pooled.Load() {
			s.pool.Reset() // its sessions have lost their settings
			s.pooled.Store(false)
		}
		s.log.Info("the database is back")
		return conn
	}
}

// attend does the work of the listening session until that fails.
func (s *Store) attend(ctx context.Context, conn *pgx.Conn) error {
	process, err := s.subscribe(ctx, conn)
	if err != nil {
		return err
	}
	for beats := 1; ; beats++ {
		if err := s.beat(ctx, conn, process); err != nil {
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

// subscribe asks for the store's notifications, and returns the ID of the server process that will send them.
func (s *Store) subscribe(ctx context.Context, conn *pgx.Conn) (process int64, err error) {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	_, err = conn.Exec(ctx, fmt.Sprintf(`SET idle_session_timeout = %d; LISTEN %s`, silenceTimeout.Milliseconds(), s.channel()))
	if err == nil {
		err = conn.QueryRow(ctx, `SELECT pg_backend_pid()`).Scan(&process)
	}
	return process, err
}

// beat checks the log and the session, and tries for the lead if that is wanted.
func (s *Store) beat(ctx context.Context, conn *pgx.Conn, process int64) error {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	if err := s.recognize(ctx, conn); err != nil {
		return err
	}
	lead := &s.lead
	select {
	case lead.waiting = <-lead.wanted:
	default:
	}
	var revision, servedBy int64
	var format int
	var won bool
	var sealing []byte
	floor := s.Heard()
	err := conn.QueryRow(ctx, `
		SELECT format, latest, pg_backend_pid(), CASE WHEN $1 THEN pg_try_advisory_lock($2) ELSE false END,
			`+s.layout.storedSealing()+`
		FROM `+s.layout.position+` p`,
		lead.waiting != nil && lead.lost == nil, s.id).Scan(&format, &revision, &servedBy, &won, &sealing)
	if err != nil {
		return err
	}
	if servedBy != process {
		return errPooled
	}
	if err := s.checkPosition(format, revision, floor); err != nil {
		return err
	}
	if _, err := s.sealer(sealing); err != nil {
		return err
	}
	if won {
		lead.lost = make(chan struct{})
	}
	if lead.lost != nil && lead.waiting != nil {
		lead.waiting <- lead.lost
		lead.waiting = nil
	}
	s.announce(revision)
	return nil
}

// evict ends the session of a server that has the lock on the log, and fell silent in the middle of a
// request. To the database such a session is busy and not idle, so none of its own timeouts applies.
func (s *Store) evict(ctx context.Context, conn *pgx.Conn) {
	limited, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	ended, err := conn.Exec(limited, `
		SELECT pg_terminate_backend(pid) FROM pg_stat_get_activity(NULL)
		WHERE backend_xid = (SELECT xmax FROM coracle_position)
			AND state = 'active' AND wait_event_type = 'Client' AND state_change < now() - $1::interval`,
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
		revision, _ := strconv.ParseInt(notification.Payload, 10, 64)
		s.announce(revision)
	}
}
