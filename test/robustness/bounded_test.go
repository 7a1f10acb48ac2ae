package robustness

import (
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"strings"
	"testing"
)

// TestTablesStayBounded rewrites one object until many times the bound has been written.
func TestTablesStayBounded(t *testing.T) {
	t.Parallel()
	const (
		valueBytes, writesPerRound, rounds = 32 << 10, 50, 8
		historyBytes                       = 256 << 10
		// The files keep the room that a round took, and the tables of an empty store.
		fileBytes = 3*writesPerRound*valueBytes + historyBytes
	)
	queries := map[storeKind]struct{ replaced, files string }{
		sqlite: {
			`SELECT coalesce(sum(length(value)), 0) FROM log WHERE revision NOT IN (SELECT revision FROM objects)`,
			`SELECT page_count * page_size FROM pragma_page_count, pragma_page_size`,
		},
		postgres: {
			`SELECT coalesce(sum(length(value)), 0) FROM coracle_log WHERE revision NOT IN (SELECT revision FROM coracle_objects)`,
			`SELECT sum(pg_total_relation_size(relid)) FROM pg_stat_user_tables`,
		},
	}
	for kind, query := range queries {
		for flags, kept := range map[string]int{"--history=0": 0, "--history=24h --history-size=256Ki": historyBytes} {
			t.Run(fmt.Sprint(kind, "/", flags), func(t *testing.T) {
				t.Parallel()
				c := startCluster(t, kind, setup{flags: strings.Fields(flags + " --watch-window=100ms")})
				measure := func(query string) (bytes int) {
					check(t, c.tables.QueryRowContext(t.Context(), query).Scan(&bytes))
					return bytes
				}
				method, path, _ := (&operation{verb: patch}).request()
				c.replicas[0].insist((&operation{verb: create}).request())
				noise := make([]byte, valueBytes*3/4)
				for range rounds {
					for i := range writesPerRound {
						rand.Read(noise) // so that PostgreSQL cannot compress it
						c.replicas[i%len(c.replicas)].insist(method, path, fmt.Sprintf(`{"noise":%q}`, base64.StdEncoding.EncodeToString(noise)))
					}
					eventually(t, "the replaced values are within their bound", func() bool { return measure(query.replaced) <= kept })
					if kind == postgres {
						c.exec(`VACUUM`) // in place of a minute's wait for autovacuum
					}
				}
				if replaced := measure(query.replaced); replaced < kept/2 {
					t.Errorf("history has only %d of its %d bytes", replaced, kept)
				}
				if size := measure(query.files); size > fileBytes {
					t.Errorf("the tables take %d bytes after %d were written; want at most %d", size, rounds*writesPerRound*valueBytes, fileBytes)
				}
			})
		}
	}
}
