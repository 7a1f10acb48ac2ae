package coracle

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"k8s.io/client-go/rest"

	"github.com/coracle/coracle/internal/api/audit"
	"github.com/coracle/coracle/internal/api/auth"
	"github.com/coracle/coracle/internal/storage/store/postgres"
)

// Server is a running API server.
type Server struct {
	identity *identity
	trust    *trust
	files    *reloader
	api      *api
	recorder *audit.Recorder
	// closers release what Start acquired, in reverse.
	closers []func() error
	close   func() error
}

// Start runs a server, and returns once it answers and has applied [Config.Apply].
// The context bounds only the start: the server runs until [Server.Close].
// A start that fails leaves nothing running.
func Start(ctx context.Context, config Config) (*Server, error) {
	s := newServer()
	if err := s.start(ctx, config); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func newServer() *Server {
	s := &Server{}
	s.close = sync.OnceValue(func() error {
		var err error
		for _, release := range slices.Backward(s.closers) {
			err = errors.Join(err, release())
		}
		return err
	})
	return s
}

func (s *Server) start(ctx context.Context, config Config) error {
	storeNamed := config.Store != ""
	config, err := config.withDefaults()
	if err != nil {
		return err
	}
	simulation, err := config.simulation()
	if err != nil {
		return err
	}
	documents, err := readManifests(config.Apply, config.Stdin, config.Logger)
	if err != nil {
		return err
	}
	guard := &auth.Guard{}
	s.files = &reloader{log: config.Logger}
	if err := s.files.watchUsers(config, guard); err != nil {
		return err
	}
	if guard.Providers, err = s.startProviders(ctx, config); err != nil {
		return err
	}
	var atRest encryption
	if atRest.keys, err = loadKeys(config.EncryptionKeyFile); err != nil {
		return err
	}
	if err := s.lockDataDir(config.DataDir); err != nil {
		return err
	}
	last := readLastUse(config.DataDir)
	if !storeNamed {
		if err := last.checkDefault(); err != nil {
			return err
		}
	}
	listener, err := s.listen(ctx, config.Listen)
	if err != nil {
		return err
	}
	if s.recorder, err = s.newRecorder(ctx, config); err != nil {
		return err
	}
	objects, err := s.openStore(ctx, config)
	if err != nil {
		return err
	}
	if err := atRest.unlock(ctx, objects); err != nil {
		return err
	}
	if postgres.IsURL(config.Store) {
		if err := last.checkMove(ctx, objects); err != nil {
			return err
		}
	}
	last.record(config)
	if err := atRest.apply(ctx, config); err != nil {
		return err
	}
	if guard.Keyring, err = auth.OpenKeyring(ctx, objects); err != nil {
		return err
	}
	if s.identity, err = newIdentity(config, listener.Addr(), s.files); err != nil {
		return err
	}
	if s.api, err = s.assemble(ctx, config, objects, guard, simulation); err != nil {
		return err
	}
	if err := s.api.apply(ctx, documents); err != nil {
		return err
	}
	if err := warnOfUndefined(ctx, config, objects); err != nil {
		return err
	}
	if database, is := objects.(interface{ Conceal() }); is {
		database.Conceal()
	}
	s.serve(config, listener)
	if config.DataDir == "" {
		return nil
	}
	return s.trust.keepKubeconfig(filepath.Join(config.DataDir, kubeconfigName))
}

// RESTConfig returns a new configuration for a client that may do everything. It has no rate limit.
// It has the administrator's latest certificate, and so does not work while that user is revoked.
func (s *Server) RESTConfig() *rest.Config {
	ctx, cancel := context.WithTimeout(context.Background(), credentialsTimeout)
	defer cancel()
	s.trust.recentKeys(ctx) // for what other replicas have rotated
	s.trust.catchUp(ctx)
	keys, admin := s.trust.current()
	return s.identity.restConfig(keys, auth.Pair{Certificate: admin.CertData, Key: admin.KeyData})
}

// credentialsTimeout bounds the wait for the store in the methods that return credentials, which take no context.
const credentialsTimeout = 10 * time.Second

// RESTConfigChanged returns a channel that is closed when [Server.RESTConfig] next has something else to
// return: after a rotation of the administrator or the authority, or a change of the serving certificate's file.
func (s *Server) RESTConfigChanged() <-chan struct{} { return s.trust.adminChanged.Next() }

// RESTConfigFor returns a configuration with a new client certificate for a
// user, who may do only what RBAC grants to that name and those groups.
func (s *Server) RESTConfigFor(user string, groups ...string) (*rest.Config, error) {
	if user == "" {
		return nil, errors.New("a user needs a name")
	}
	ctx, cancel := context.WithTimeout(context.Background(), credentialsTimeout)
	defer cancel()
	credentials, err := s.api.users.Certify(ctx, user, groups)
	if err != nil {
		return nil, err
	}
	return s.identity.restConfig(s.trust.recentKeys(ctx), credentials), nil
}

// Apply applies the manifests in files and folders, as [Config.Apply] does at the start.
func (s *Server) Apply(ctx context.Context, paths ...string) error {
	documents, err := readManifests(paths, nil, s.api.log)
	if err != nil {
		return err
	}
	return s.api.apply(ctx, documents)
}

// Close finishes the writes under way, ends the watches and releases the port
// and the store. Further calls return the same result.
func (s *Server) Close() error { return s.close() }

// background runs work until Close, which waits for it.
func (s *Server) background(ctx context.Context, work func(context.Context)) {
	ctx, stop := context.WithCancel(context.WithoutCancel(ctx))
	var running sync.WaitGroup
	running.Go(func() { work(ctx) })
	s.closers = append(s.closers, func() error {
		stop()
		running.Wait()
		return nil
	})
}
