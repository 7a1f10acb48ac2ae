package coracle

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"time"
)

// The values of [Config.Store].
const (
	// SQLite keeps the objects in one file in [Config.DataDir].
	SQLite = "sqlite"
	// Memory keeps the objects until the server stops.
	Memory = "memory"
)

// Config describes a server. The zero value is one in memory, on a free loopback port.
type Config struct {
	// DataDir is the server's folder, which is made if need be. It gets the
	// SQLite database, and a file named kubeconfig once the server is ready.
	// Only one server at a time can use it.
	DataDir string
	// Store is [SQLite] or [Memory]. The default is SQLite if DataDir is set.
	Store string

	// Listen is the host and port to serve on. The default is 127.0.0.1:0, where 0 picks a free port.
	Listen string
	// Hosts are further names or addresses by which clients reach the server, for its generated certificate.
	Hosts []string
	// TLSCertFile and TLSKeyFile hold, in PEM, a certificate to serve in place of the generated one.
	TLSCertFile, TLSKeyFile string

	// Apply lists manifests to apply before Start returns: files, folders, or "-" for Stdin.
	Apply []string
	// Stdin is what the path "-" reads.
	Stdin io.Reader

	// MaxRequestBytes bounds a request's body and a stored object. The default is 3 MiB.
	MaxRequestBytes int64
	// MaxInFlight bounds the requests being served at once, other than watches. The default is 600.
	MaxInFlight int
	// WatchWindow is how far back a watch can resume and a list can be paged. The default is 5 minutes.
	WatchWindow time.Duration

	// Logger gets the server's warnings and errors. The default discards them.
	Logger *slog.Logger
}

// withDefaults fills in the defaults, and refuses what cannot work.
func (c Config) withDefaults() (Config, error) {
	const minWatchWindow = 100 * time.Millisecond
	if c.DataDir != "" {
		c.Store = cmp.Or(c.Store, SQLite)
	}
	c.Store = cmp.Or(c.Store, Memory)
	c.Listen = cmp.Or(c.Listen, "127.0.0.1:0")
	c.MaxRequestBytes = cmp.Or(c.MaxRequestBytes, 3<<20)
	c.MaxInFlight = cmp.Or(c.MaxInFlight, 600)
	c.WatchWindow = cmp.Or(c.WatchWindow, 5*time.Minute)
	c.Logger = cmp.Or(c.Logger, slog.New(slog.DiscardHandler))
	switch {
	case c.Store != SQLite && c.Store != Memory:
		// What follows a scheme may be a password.
		name, _, _ := strings.Cut(c.Store, ":")
		return c, fmt.Errorf("there is no store %q; use %s or %s", name, SQLite, Memory)
	case c.Store == SQLite && c.DataDir == "":
		return c, errors.New("the SQLite store needs a data folder")
	case (c.TLSCertFile == "") != (c.TLSKeyFile == ""):
		return c, errors.New("a certificate of your own needs both its file and its key's")
	case c.MaxRequestBytes < 0 || c.MaxRequestBytes > maxValueBytes:
		return c, fmt.Errorf("the request size limit must be between 1 and %d bytes, not %d", maxValueBytes, c.MaxRequestBytes)
	case c.MaxInFlight < 0:
		return c, fmt.Errorf("the limit of requests in flight must be positive, not %d", c.MaxInFlight)
	case c.WatchWindow < minWatchWindow:
		return c, fmt.Errorf("the watch window must be at least %v, not %v", minWatchWindow, c.WatchWindow)
	}
	return c, checkHosts(c.Hosts)
}

// maxValueBytes stays below the largest value that SQLite stores, which is 10⁹ bytes.
const maxValueBytes = 512 << 20
