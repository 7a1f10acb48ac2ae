package auth

import (
	"context"
	"net"
	"sync/atomic"
)

// connection remembers the signatures that were last verified for a connection, as one costs more than most requests.
// It does not remember whether a credential has expired or been revoked.
type connection struct {
	certificate atomic.Pointer[verification]
	token       atomic.Pointer[signedToken]
}

type connectionKey struct{}

// ConnContext is for the http.Server field of that name.
func ConnContext(ctx context.Context, _ net.Conn) context.Context {
	return context.WithValue(ctx, connectionKey{}, &connection{})
}

// connectionOf returns a new connection for a context that has none.
func connectionOf(ctx context.Context) *connection {
	if known, has := ctx.Value(connectionKey{}).(*connection); has {
		return known
	}
	return &connection{}
}
