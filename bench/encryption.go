package main

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/coracle/coracle/internal/testbed"
)

// encryptionCost compares the writes of Secrets with and without a key, in turns.
// The Secrets have no labels, as encryption would spare the store the work of indexing those.
func encryptionCost(ctx context.Context, s settings, _ contender, dir string) ([]figure, error) {
	keyFile := filepath.Join(dir, "keys")
	if err := os.WriteFile(keyFile, []byte(randomBase64(32)), 0o600); err != nil {
		return nil, err
	}
	var runs [][]figure
	for range 5 {
		sealed, err := secretWrites(ctx, s, s.coracle("--encryption-key-file", keyFile), dir, "encrypted")
		if err != nil {
			return nil, err
		}
		plain, err := secretWrites(ctx, s, s.coracle(), dir, "in the clear")
		if err != nil {
			return nil, err
		}
		runs = append(runs, []figure{sealed[0], plain[0], sealed[1], plain[1]})
	}
	middle := medians(runs)
	return append(middle,
		times("Encrypted creates, as a share of clear ones", middle[0], middle[1]),
		times("Encrypted updates, as a share of clear ones", middle[2], middle[3])), nil
}

// secretWrites creates Secrets with 1 KiB of data, and then updates each.
func secretWrites(ctx context.Context, s settings, start contender, dir, how string) ([]figure, error) {
	const secrets = "/api/v1/namespaces/default/secrets"
	const secret = `{"apiVersion":"v1","kind":"Secret","metadata":{"name":"s%d"},"data":{"value":%q}}`
	first, second := randomBase64(1<<10), randomBase64(1<<10)
	m := &meter{ctx: ctx}
	err := withServer(ctx, start, dir, func(_ *testbed.Server, c client, _ time.Time) error {
		m.add(m.throughput("Creates of Secrets, "+how, s.clients, s.objects, func(ctx context.Context, i int) error {
			return c.do(ctx, "POST", secrets, fmt.Sprintf(secret, i, first))
		}))
		m.add(m.throughput("Updates of Secrets, "+how, s.clients, s.objects, func(ctx context.Context, i int) error {
			return c.do(ctx, "PUT", fmt.Sprint(secrets, "/s", i), fmt.Sprintf(secret, i, second))
		}))
		return m.err
	})
	return m.figures, err
}

func randomBase64(size int) string {
	data := make([]byte, size)
	_, _ = rand.Read(data) // it never fails
	return base64.StdEncoding.EncodeToString(data)
}
