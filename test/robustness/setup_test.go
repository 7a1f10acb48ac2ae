package robustness

import (
	"bytes"
	"crypto/rand"
	"encoding/base64"
	"os"
	"path/filepath"

	"github.com/coracle/coracle/internal/storage/seal"
)

const cellsResource, accountsResource = "cells." + group, "accounts." + group

// setup is what differs between the servers of two runs. All keep an audit log, and declare an index for each kind.
type setup struct {
	name string
	// encrypted is a resource to encrypt, if any. The store indexes neither its labels nor its fields.
	encrypted string
	flags     []string
}

func cached(encrypted string) setup { return setup{name: "cache", encrypted: encrypted} }

// barelyCached has room for one of the two kinds, and for an event or two.
func barelyCached(encrypted string) setup {
	return setup{name: "small-cache", encrypted: encrypted, flags: []string{"--cache-size", "12Ki"}}
}

// uncached has every read and every watch go to the store.
func uncached(encrypted string) setup {
	return setup{name: "no-cache", encrypted: encrypted, flags: []string{"--cache-size", "1"}}
}

// setups are those that the rounds of the long run take in turn.
func setups() []setup {
	return []setup{
		cached(cellsResource), barelyCached(accountsResource), uncached(cellsResource),
		cached(accountsResource), barelyCached(cellsResource), uncached(accountsResource),
		{name: "no-history", flags: []string{"--history", "0"}},
	}
}

// makeKey writes a key file, and returns the flags with which a server encrypts a resource under it.
func (c *cluster) makeKey(resource string) (flags []string) {
	key, file := make([]byte, 32), filepath.Join(c.t.TempDir(), "keys")
	rand.Read(key)
	check(c.t, os.WriteFile(file, base64.StdEncoding.AppendEncode(nil, key), 0o600))
	keys, err := seal.Load(file)
	check(c.t, err)
	c.codec.Unlock(keys)
	return []string{"--encryption-key-file", file, "--encrypt-resources", resource}
}

func (p *replica) auditFlags() []string {
	return []string{"--audit-log-path", filepath.Join(p.dir, "audit.log"), "--audit-log-maxsize", "4", "--audit-log-maxbackup", "1"}
}

// expectAuditLog checks that the log has outlasted the faults: it has to note a new request.
func (p *replica) expectAuditLog() {
	p.t.Helper()
	path := cells + "?labelSelector=" + rand.Text()
	eventually(p.t, p.name+" logs a request", func() bool {
		p.do("GET", path, "")
		logged, _ := os.ReadFile(filepath.Join(p.dir, "audit.log")) // it is missing for a moment when it is rotated
		return bytes.Contains(logged, []byte(path))
	})
}

// awaitIndexes waits until the queries of each kind that is not encrypted are answered from its index.
func (c *cluster) awaitIndexes() {
	c.t.Helper()
	for resource, path := range map[string]string{cellsResource: cellsByValue, accountsResource: accountsByBalance} {
		if resource == c.encrypted {
			continue
		}
		eventually(c.t, "the index of "+resource+" is used", func() bool {
			return c.replicas[0].do("GET", path+"&explain=true", "").get("plan.method").Str == "index"
		})
	}
}
