// Package postgres is a store in a PostgreSQL database, which any number of servers can share.
package postgres

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"golang.org/x/time/rate"

	"github.com/coracle/coracle/internal/storage/store"
)

const (
	// oldestServer is the first version of PostgreSQL that can end an idle session.
	oldestServer = 14

	// A database that takes longer than answerTimeout to connect, or for a small query, counts as away.
	answerTimeout = 3 * time.Second
	// The database ends the session of a server that is silent for this long while it has the lock or the lead.
	silenceTimeout = 5 * time.Second
	// workTimeout bounds the queries that may carry megabytes, or wait for a silent server's lock.
	workTimeout = 15 * time.Second
	// closeTimeout bounds the wait for the database to end a session.
	closeTimeout = time.Second
)

// Store implements store.Durable.
type Store struct {
	// concealing is set by Conceal, and causes limits how often it logs.
	concealing atomic.Bool
	causes     rate.Sometimes

	pool *pgxpool.Pool
	log  *slog.Logger
	// name says which database this is, without its password.
	name string
	// schema holds the tables. id tells them from other stores' in the database, for notifications and for the lead.
	schema string
	id     int64
	// layout is that of the current format, unless OpenToRead has found an earlier one.
	layout  layout
	queries *versionQueries
	codec   store.Codec

	source source
	// route leads to the primary. After Open, only followPrimary changes it, when suspicions asks it to look.
	route       atomic.Pointer[route]
	suspicions  chan struct{}
	replication replication
	// pooled is set while the database is behind a pooler that shares sessions.
	pooled atomic.Bool

	heard   atomic.Int64
	changed store.Signal
	// asks takes the callers of Position, and announced a revision that is worth a query with no caller.
	asks      chan chan positionAnswer
	announced chan int64
	// inDoubt is set after a commit of unknown outcome, until its transaction is known to have ended.
	inDoubt atomic.Bool
	// broken is set for good once the log has been seen to go backwards, or to have another format.
	broken       atomic.Pointer[error]
	brokenSignal chan struct{}
	landmark     atomic.Pointer[landmark]
	lead         leadership

	stop    context.CancelFunc
	stopped <-chan struct{}
	running sync.WaitGroup
}

// Open connects to the primary among a URL's hosts, and creates the tables in the current schema if they
// are not there. It migrates a store of an earlier format, which only ctx limits.
// The PG* variables give what the URL leaves out. No error shows a password.
func Open(ctx context.Context, url string, log *slog.Logger) (*Store, error) {
	return open(ctx, url, log, true)
}

// OpenToRead is Open for the source of a copy, and for a check. It leaves a store in the format that it has, as
// an older server may be using it. Such a store offers only Position, Export, Faults, Inspect and existing secrets.
func OpenToRead(ctx context.Context, url string, log *slog.Logger) (*Store, error) {
	return open(ctx, url, log, false)
}

func open(ctx context.Context, url string, log *slog.Logger, mayMigrate bool) (*Store, error) {
	config, err := parseURL(url)
	if err != nil {
		return nil, err
	}
	settings := newSource(url, config.ConnConfig)
	s := &Store{causes: rate.Sometimes{Interval: 5 * time.Second},
		log: log, name: settings.String(), source: settings, queries: newVersionQueries(),
		suspicions:   make(chan struct{}, 1),
		asks:         make(chan chan positionAnswer),
		announced:    make(chan int64, 1),
		brokenSignal: make(chan struct{}),
		lead:         leadership{wanted: make(chan chan (<-chan struct{}), 1)},
	}
	primary, err := findPrimary(ctx, settings, nil, config.ConnConfig.ConnectTimeout)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s.name, err)
	}
	s.route.Store(primary)
	if err := s.start(ctx, config, mayMigrate); err != nil {
		primary.sever()
		return nil, fmt.Errorf("%s: %w", s.name, err)
	}
	return s, nil
}

// start installs the tables from a first session, which goes on to be the one that listens.
func (s *Store) start(ctx context.Context, config *pgxpool.Config, mayMigrate bool) error {
	conn, err := s.connect(ctx)
	if err != nil {
		return err
	}
	config.BeforeConnect = func(_ context.Context, connection *pgx.ConnConfig) error {
		*connection = *s.route.Load().config(s.source)
		return nil
	}
	config.AfterConnect = s.prepareSession
	err = s.install(ctx, conn, mayMigrate)
	if err == nil {
		s.pool, err = pgxpool.NewWithConfig(context.WithoutCancel(ctx), config)
	}
	if err != nil {
		closeSession(ctx, conn)
		return err
	}
	ctx, s.stop = context.WithCancel(context.WithoutCancel(ctx))
	s.stopped = ctx.Done()
	s.background(func() { s.answerPositions(ctx) })
	s.background(func() { s.listen(ctx, conn) })
	s.background(func() { s.followPrimary(ctx) })
	return nil
}

// Close implements store.Store.
func (s *Store) Close() error {
	s.stop()
	s.running.Wait()
	sever := s.route.Load().sever
	defer sever()
	impatience := time.AfterFunc(closeTimeout, sever)
	defer impatience.Stop()
	s.pool.Close()
	return nil
}
