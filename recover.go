package coracle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/client-go/rest"

	"github.com/coracle/coracle/internal/api/auth"
	"github.com/coracle/coracle/internal/api/auth/rbac"
	"github.com/coracle/coracle/internal/api/users"
	"github.com/coracle/coracle/internal/api/verbs"
	"github.com/coracle/coracle/internal/kubeconfig"
	"github.com/coracle/coracle/internal/storage/store"
)

// RecoverOptions are the choices of [RecoverAdministrator].
type RecoverOptions struct {
	// Server is the URL for the new configuration. The default is that
	// in the data folder's kubeconfig, or else https://127.0.0.1:6443.
	Server string
	// ReplaceKeys also replaces the authority and the token key, with no overlap.
	// That ends every certificate and every service-account token of the store.
	ReplaceKeys bool
	// EncryptionKeyFile has the keys of an encrypted store.
	EncryptionKeyFile string
}

// RecoverAdministrator ends the administrator's certificates, and returns a configuration with a new one. It needs no
// credentials but the store: a data folder, whose server must be stopped, or a postgres:// URL, whose servers may run.
func RecoverAdministrator(ctx context.Context, address string, options RecoverOptions) (_ *rest.Config, err error) {
	config, err := locateStore(address)
	if err != nil {
		return nil, err
	}
	if err := requireDatabase(config); err != nil {
		return nil, fmt.Errorf("there is no store to recover: %w", err)
	}
	last := readLastUse(config.DataDir)
	if last.kind == postgresKind {
		return nil, fmt.Errorf("the data folder %s was last used with PostgreSQL; give that database's URL", config.DataDir)
	}
	config.EncryptionKeyFile = options.EncryptionKeyFile
	holder := newServer()
	defer func() { err = errors.Join(err, holder.Close()) }()
	registry, err := holder.openRegistry(ctx, config)
	if err != nil {
		return nil, err
	}
	by := registry.OwnRequest()
	by.Agent = "coracle-recover"
	if options.ReplaceKeys {
		for _, name := range []string{auth.TokenKey, auth.AuthorityKey} {
			if _, err := registry.RotateKey(ctx, by, name, users.KeyRotation{}); err != nil {
				return nil, err
			}
		}
	}
	outcome, err := registry.Rotate(ctx, by, auth.AdminName, users.Rotation{})
	if err != nil {
		return nil, err
	}
	issued := outcome.Credential
	known := kubeconfig.Parse(last.kubeconfig)
	if known.Host == "" {
		known.Host, known.CAData = "https://127.0.0.1:6443", []byte(issued.Authority)
	}
	known.Host = cmp.Or(options.Server, known.Host)
	return kubeconfig.Reissue(known, issued.Certificate, issued.PrivateKey, issued.Authority), nil
}

// openRegistry opens a store for changes to its users and keys. It starts no controller, so nothing else is written.
func (s *Server) openRegistry(ctx context.Context, config Config) (*users.Registry, error) {
	keys, err := loadKeys(config.EncryptionKeyFile)
	if err != nil {
		return nil, err
	}
	if err := s.lockDataDir(config.DataDir); err != nil {
		return nil, err
	}
	// To open a store for writing creates or migrates it, so a wrong address is refused first.
	switch err := requireUnused(ctx, config); {
	case err == nil:
		return nil, errors.New("there is nothing to recover: no server has used the store")
	case !errors.Is(err, store.ErrNotEmpty):
		return nil, err
	}
	opened, err := s.openDurable(ctx, config)
	if err != nil {
		return nil, err
	}
	if err := (&encryption{keys: keys}).unlock(ctx, opened); err != nil {
		return nil, err
	}
	keyring, err := auth.OpenKeyring(ctx, opened)
	if err != nil {
		return nil, err
	}
	config.CacheBytes, config.WatchWindow = 1<<20, time.Minute
	parts, err := s.assembleStorage(ctx, config, opened)
	if err != nil {
		return nil, err
	}
	s.background(ctx, parts.committer.Run)
	return &users.Registry{
		Resources: &verbs.Service{Cache: parts.cache, Feed: parts.feed, Committer: parts.committer},
		Guard:     &auth.Guard{Keyring: keyring, Roles: rbac.New(parts.cache)},
	}, nil
}
