package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// All of a store's sessions go to one endpoint. After any failure, the store probes every endpoint of the URL
// concurrently, and moves to the primary. A silent host therefore costs no connection its time limit, and
// the sessions are never split between an old primary and a new one.

// probeGrace is how long the other endpoints have to answer once one has turned out to be a primary.
const probeGrace = 500 * time.Millisecond

var errStandby = errors.New("it is a standby, whose reads may be stale; connect to the primary")

// suspectPrimary asks followPrimary to check that the store is still connected to the right server.
func (s *Store) suspectPrimary() {
	select {
	case s.suspicions <- struct{}{}:
	default:
	}
}

// followPrimary moves the store to another server after a failover, until ctx ends.
func (s *Store) followPrimary(ctx context.Context) {
	for {
		select {
		case <-s.suspicions:
		case <-ctx.Done():
			return
		}
		// If no primary is found, the sessions go on failing, and report why.
		current := s.route.Load()
		found, err := findPrimary(ctx, s.source, current, answerTimeout)
		if err == nil && found.endpoint != current.endpoint {
			current.sever()
			s.route.Store(found)
			s.pool.Reset()
			s.log.Info("moved to another database server", "host", found.String(), "address", found.ip)
		}
		select {
		case <-time.After(heartbeat):
		case <-ctx.Done():
			return
		}
	}
}

// findPrimary returns a route to the best server. current is the route in use, or nil; it wins a tie.
func findPrimary(ctx context.Context, settings source, current *route, timeout time.Duration) (*route, error) {
	endpoints, lookupErr := resolve(ctx, settings, timeout)
	var knownTimeline uint64
	if current != nil {
		endpoints = slices.DeleteFunc(endpoints, func(each endpoint) bool { return each == current.endpoint })
		endpoints = slices.Insert(endpoints, 0, current.endpoint)
		knownTimeline = current.timeline
	}
	if len(endpoints) == 1 && lookupErr == nil {
		return newRoute(endpoints[0]), nil // there is no choice, and each session checks its server
	}
	best := probe{err: errors.New("no host is a primary that can be reached")}
	failures := []error{best.err, lookupErr}
	for _, each := range probeAll(ctx, settings, endpoints, knownTimeline, timeout) {
		failures = append(failures, each.err)
		if each.outranks(best) {
			best = each
		}
	}
	if best.err != nil {
		return nil, errors.Join(failures...)
	}
	found := newRoute(best.endpoint)
	found.timeline = best.timeline
	return found, nil
}

// resolve returns the endpoints of all hosts whose names can be resolved, and the errors of the others.
func resolve(ctx context.Context, settings source, timeout time.Duration) ([]endpoint, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	hosts := settings.hosts()
	addresses := make([][]string, len(hosts))
	failures := make([]error, len(hosts))
	var lookups sync.WaitGroup
	for i, each := range hosts {
		if network, _ := pgconn.NetworkAddress(each.name, each.port); network == "unix" {
			addresses[i] = []string{each.name}
			continue
		}
		lookups.Go(func() { addresses[i], failures[i] = settings.parsed.LookupFunc(ctx, each.name) })
	}
	lookups.Wait()
	var endpoints []endpoint
	for i, each := range hosts {
		for _, ip := range addresses[i] {
			endpoints = append(endpoints, endpoint{each, ip})
		}
	}
	return endpoints, errors.Join(failures...)
}

// probe is what a server says of itself. err is nil only for a primary.
type probe struct {
	endpoint
	writable bool
	timeline uint64
	err      error
}

// outranks prefers the server that takes writes, and then the one that was promoted last.
func (p probe) outranks(other probe) bool {
	switch {
	case p.err != nil || other.err != nil:
		return p.err == nil
	case p.writable != other.writable:
		return p.writable
	}
	return p.timeline > other.timeline
}

// probeAll returns a probe for each endpoint. A primary on an older timeline than
// knownTimeline has been deposed, so its answer does not cut the wait for the others short.
func probeAll(
	ctx context.Context, settings source, endpoints []endpoint, knownTimeline uint64, timeout time.Duration,
) []probe {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	grace := time.AfterFunc(timeout, cancel)
	defer grace.Stop()
	startGrace := sync.OnceFunc(func() { grace.Reset(probeGrace) })
	probes := make([]probe, len(endpoints))
	var probing sync.WaitGroup
	for i, each := range endpoints {
		probing.Go(func() {
			p := &probes[i]
			p.endpoint = each
			if err := p.run(ctx, settings); err != nil {
				p.err = fmt.Errorf("%s: %w", each.host, err)
			} else if p.writable && p.timeline >= knownTimeline {
				startGrace()
			}
		})
	}
	probing.Wait()
	return probes
}

func (p *probe) run(ctx context.Context, settings source) error {
	own := newRoute(p.endpoint)
	defer own.sever()
	conn, err := pgx.ConnectConfig(ctx, own.config(settings))
	if err != nil {
		return err
	}
	defer closeSession(ctx, conn)
	role, err := queryText(ctx, conn, `
		SELECT CASE WHEN pg_is_in_recovery() THEN 'standby' ELSE current_setting('transaction_read_only') END`)
	if err != nil {
		return err
	}
	if role == "standby" {
		return errStandby
	}
	p.writable = role == "off"
	// The name of a WAL file begins with its timeline, in hexadecimal.
	timeline, err := queryText(ctx, conn, `SELECT left(pg_walfile_name(pg_current_wal_lsn()), 8)`)
	switch {
	case refusal(err) != nil:
		return nil // a hosted service may withhold these functions
	case err != nil:
		return err
	}
	p.timeline, err = strconv.ParseUint(timeline, 16, 32)
	return err
}
