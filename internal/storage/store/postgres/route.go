package postgres

import (
	"context"
	"net"

	"github.com/jackc/pgx/v5"
)

// endpoint is one of the addresses that a host's name resolves to.
type endpoint struct {
	host
	ip string
}

// route makes connections to one endpoint, and can close them all at once. Left to pgx, a connection
// to a silent server would keep its place in the pool, and hold up Close, for 15 seconds.
type route struct {
	endpoint
	// timeline is the server's when it was probed, or 0. Each promotion of a standby begins a higher one.
	timeline uint64

	severed context.Context
	// sever closes the route's sockets, and refuses new ones.
	sever context.CancelFunc
}

func newRoute(to endpoint) *route {
	r := &route{endpoint: to}
	r.severed, r.sever = context.WithCancel(context.Background())
	return r
}

// config returns the settings of a new connection along the route.
func (r *route) config(settings source) *pgx.ConnConfig {
	config := settings.configFor(r.host)
	config.LookupFunc = func(context.Context, string) ([]string, error) { return []string{r.ip}, nil }
	dial := config.DialFunc
	config.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
		if r.severed.Err() != nil {
			return nil, net.ErrClosed
		}
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		stop := context.AfterFunc(r.severed, cancel)
		defer stop()
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return &socket{Conn: conn, forget: context.AfterFunc(r.severed, func() { _ = conn.Close() })}, nil
	}
	return config
}

// socket is a connection that its route closes when it is severed.
type socket struct {
	net.Conn
	forget func() bool
}

// Close implements net.Conn.
func (s *socket) Close() error {
	s.forget()
	return s.Conn.Close()
}
