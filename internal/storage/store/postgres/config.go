package postgres

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

const defaultConnections = 8

// IsURL reports whether a store's address is for this package.
func IsURL(address string) bool {
	return strings.HasPrefix(address, "postgres://") || strings.HasPrefix(address, "postgresql://")
}

// parseURL reads a URL and the PG* variables, and fills in the store's defaults.
func parseURL(address string) (*pgxpool.Config, error) {
	config, err := pgxpool.ParseConfig(address)
	if err != nil || hasStrayAt(address) {
		// The library's message quotes the URL, and can hide the password only in a well-formed one.
		return nil, errors.New("the PostgreSQL URL, or a PG* variable, is not valid; " +
			"the form is postgres://user:password@host:port/database?sslmode=..., " +
			"with special characters percent-encoded, and any file that it names must be readable")
	}
	if !strings.Contains(address, "pool_max_conns") {
		config.MaxConns = defaultConnections
	}
	connection := config.ConnConfig
	if connection.ConnectTimeout == 0 {
		connection.ConnectTimeout = answerTimeout
	}
	if connection.RuntimeParams["application_name"] == "" {
		connection.RuntimeParams["application_name"] = "coracle"
	}
	connection.OnNotice = noteCancelledWait
	return config, nil
}

// afterUser returns the part of a URL that follows its user and password, or else its hosts.
func afterUser(address string) string {
	_, rest, _ := strings.Cut(address, "://")
	return rest[strings.IndexAny(rest, "@/")+1:]
}

// hasStrayAt reports whether a password with an @ or a / in it may be read, and shown, as a host or a database.
func hasStrayAt(address string) bool {
	place, _, _ := strings.Cut(afterUser(address), "?")
	return strings.Contains(place, "@")
}

// host is one entry of the URL's list. Its name may be the folder of a Unix socket.
type host struct {
	name string
	port uint16
}

func (h host) String() string { return net.JoinHostPort(h.name, strconv.Itoa(int(h.port))) }

// connectionOptions returns the ways to connect that pgx would try: each host, with and without TLS if both are allowed.
func connectionOptions(config *pgx.ConnConfig) []*pgconn.FallbackConfig {
	first := &pgconn.FallbackConfig{Host: config.Host, Port: config.Port, TLSConfig: config.TLSConfig}
	return append([]*pgconn.FallbackConfig{first}, config.Fallbacks...)
}

// options returns those of connectionOptions that are for this host.
func (h host) options(config *pgx.ConnConfig) []*pgconn.FallbackConfig {
	return slices.DeleteFunc(connectionOptions(config), func(option *pgconn.FallbackConfig) bool {
		return h != host{option.Host, option.Port}
	})
}

// source is where the settings of each new connection come from.
type source struct {
	url string
	// parsed and environment are as they were when the store was opened.
	parsed      *pgx.ConnConfig
	environment []string
}

func newSource(address string, parsed *pgx.ConnConfig) source {
	return source{url: address, parsed: parsed, environment: postgresEnvironment()}
}

func postgresEnvironment() []string {
	variables := slices.DeleteFunc(os.Environ(), func(variable string) bool { return !strings.HasPrefix(variable, "PG") })
	slices.Sort(variables)
	return variables
}

func (s source) hosts() []host {
	var hosts []host
	for _, option := range connectionOptions(s.parsed) {
		hosts = append(hosts, host{option.Host, option.Port})
	}
	return slices.Compact(hosts)
}

// String says which database this is, without its password.
func (s source) String() string {
	var hosts []string
	for _, each := range s.hosts() {
		hosts = append(hosts, each.String())
	}
	return fmt.Sprintf("PostgreSQL database %q at %s", s.parsed.Database, strings.Join(hosts, ","))
}

// configFor returns the settings for a connection to one host. The password file and the TLS files are read
// again each time, so that they can be rotated. What was read at the start stands in for a missing file.
func (s source) configFor(h host) *pgx.ConnConfig {
	config := s.reparse(s.url, h)
	if config == nil {
		config = s.parsed.Copy()
	}
	// Like libpq, prefer the host's own line of the password file. pgx gives all hosts the first one's.
	if own := s.reparse(s.urlFor(h), h); own != nil {
		config.Password = cmp.Or(own.Password, config.Password)
	}
	config.Password = cmp.Or(config.Password, s.parsed.Password)
	options := h.options(config)
	config.Host, config.Port = h.name, h.port
	config.TLSConfig, config.Fallbacks = options[0].TLSConfig, options[1:]
	return config
}

// reparse returns nil if a file cannot be read, or if the settings may now be meant for another database:
// a program that embeds the store can change its PG* variables, and anyone can edit a service file.
func (s source) reparse(address string, h host) *pgx.ConnConfig {
	if !slices.Equal(postgresEnvironment(), s.environment) {
		return nil
	}
	config, err := parseURL(address)
	if err != nil || config.ConnConfig.Database != s.parsed.Database || len(h.options(config.ConnConfig)) == 0 {
		return nil
	}
	return config.ConnConfig
}

// urlFor narrows the URL to one host, by parameters that override its list.
func (s source) urlFor(h host) string {
	separator := "?"
	if strings.Contains(afterUser(s.url), "?") {
		separator = "&"
	}
	name := strings.ReplaceAll(url.QueryEscape(h.name), "+", "%20")
	return fmt.Sprintf("%s%shost=%s&port=%d", s.url, separator, name, h.port)
}
