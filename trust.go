package coracle

import (
	"context"
	"log/slog"
	"reflect"
	"slices"
	"sync"
	"time"

	"k8s.io/client-go/rest"

	"github.com/coracle/coracle/internal/api/auth"
	"github.com/coracle/coracle/internal/kubeconfig"
	"github.com/coracle/coracle/internal/storage/feed"
	"github.com/coracle/coracle/internal/storage/store"
	"github.com/coracle/coracle/internal/storage/view"
)

// trust keeps up with revocations and rotations, made on any replica. It has the requests under way checked
// again, and keeps current what the server hands out: its administrator's configuration, and the kubeconfig.
type trust struct {
	identity *identity
	guard    *auth.Guard
	cache    *view.Cache
	log      *slog.Logger
	// authorityChanged, if set, is called when clients have to check the server against something else.
	authorityChanged func()
	wake             chan struct{}
	adminChanged     store.Signal

	mu    sync.Mutex
	keys  *auth.Keys
	admin *rest.Config
	// adminRevoked is set while admin does not work.
	adminRevoked bool
	// kubeconfig is the file to keep current, once the server is ready. It holds written.
	kubeconfig string
	written    *rest.Config
}

func newTrust(ctx context.Context, id *identity, guard *auth.Guard, cache *view.Cache, log *slog.Logger) (*trust, error) {
	t := &trust{identity: id, guard: guard, cache: cache, log: log, wake: make(chan struct{}, 1)}
	if err := t.refresh(ctx); err != nil {
		return nil, err
	}
	_, err := id.generated.Get(t.keys) // so that a name which no certificate can have stops the start
	return t, err
}

// followCredentials starts the work that follows changes to the store's credentials, and to the configured files.
func (s *Server) followCredentials(ctx context.Context, changes *feed.Feed) {
	changes.Observe(s.trust)
	s.files.changed = s.trust.changed
	s.background(ctx, s.trust.run)
	s.background(ctx, s.trust.guard.Sessions.Run)
	s.background(ctx, s.files.run)
}

// Apply implements feed.Subscriber.
func (t *trust) Apply(events []*feed.Event) {
	if slices.ContainsFunc(events, func(event *feed.Event) bool { return auth.IsCredentials(event.Object.Collection) }) {
		t.changed()
	}
}

// Reset implements feed.Subscriber.
func (t *trust) Reset(int64) { t.changed() }

// changed does not block.
func (t *trust) changed() {
	t.guard.Sessions.Review()
	select {
	case t.wake <- struct{}{}:
	default:
	}
}

// run refreshes after each change, and at the end of each overlap, until ctx ends.
func (t *trust) run(ctx context.Context) {
	const retry = 5 * time.Second
	for failed := false; ; {
		var due <-chan time.Time
		keys, _ := t.current()
		if end := keys.OverlapEnd(); failed {
			due = time.After(retry)
		} else if !end.IsZero() {
			due = time.After(time.Until(end))
		}
		select {
		case <-t.wake:
		case <-due:
			t.guard.Sessions.Review()
		case <-ctx.Done():
			return
		}
		err := t.refresh(ctx)
		if err != nil && !failed && ctx.Err() == nil {
			t.log.Error("cannot follow a change of the credentials; will try again", "error", err)
		}
		failed = err != nil
	}
}

// catchUp refreshes for a caller that must not lag behind. It leaves a failure to run, which reports it and tries again.
func (t *trust) catchUp(ctx context.Context) {
	if t.refresh(ctx) != nil {
		t.changed()
	}
}

func (t *trust) refresh(ctx context.Context) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	v := t.cache.Latest()
	keys, err := t.guard.Keyring.At(ctx, v)
	if err != nil {
		return err
	}
	pair, err := t.guard.Keyring.Admin(ctx, v)
	if err != nil {
		return err
	}
	record, _, err := auth.ReadUser(ctx, v, auth.AdminName)
	if err != nil {
		return err
	}
	revoked := record.OnlyListed && len(record.Certificates) == 0
	if revoked && !t.adminRevoked {
		t.log.Warn(`the administrator is revoked, so its kubeconfig does not work; "coracle user recover STORE" issues another`)
	}
	t.keys, t.adminRevoked = keys, revoked
	if last, next := t.admin, t.identity.restConfig(keys, pair); !reflect.DeepEqual(last, next) {
		t.admin = next
		t.adminChanged.Raise()
		if t.authorityChanged != nil && !slices.Equal(last.CAData, next.CAData) {
			t.authorityChanged()
		}
	}
	return t.writeKubeconfig()
}

func (t *trust) writeKubeconfig() error {
	if t.kubeconfig == "" || t.written == t.admin {
		return nil
	}
	err := kubeconfig.Write(t.kubeconfig, t.admin)
	if err == nil {
		t.written = t.admin
	}
	return err
}

// keepKubeconfig writes the administrator's kubeconfig, now and after each change.
func (t *trust) keepKubeconfig(path string) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.kubeconfig = path
	return t.writeKubeconfig()
}

// current returns what the last refresh found. The configuration must not be modified.
func (t *trust) current() (*auth.Keys, *rest.Config) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.keys, t.admin
}

// authority returns what clients check the server's certificate against, in PEM.
func (t *trust) authority() string {
	_, admin := t.current()
	return string(admin.CAData)
}

// recentKeys asks the store first, so that a kubeconfig from a rotation on another replica works here at once.
func (t *trust) recentKeys(ctx context.Context) *auth.Keys {
	if v, err := t.cache.Recent().View(ctx); err == nil {
		if keys, err := t.guard.Keyring.At(ctx, v); err == nil {
			return keys
		}
	}
	keys, _ := t.current()
	return keys
}
