package coracle

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/coracle/coracle/internal/api/auth"
)

// pollInterval is how often the files are looked at. Polling also notices a swapped link, as in a mounted Secret.
const pollInterval = 500 * time.Millisecond

// Reload reads [Config.TokenFile], [Config.ClientCAFile], [Config.AuthenticationConfigFile], [OIDC.CAFile] and the
// serving certificate again, as the server does by itself about a second after one changes.
// A file that cannot be used is logged and returned, and its last good content stays.
func (s *Server) Reload() error {
	return s.files.reload(func(w *watchedFiles) bool {
		w.failure = "" // so that it is logged again
		return true
	})
}

// reloader reads the files of a server's configuration again when they change.
type reloader struct {
	log *slog.Logger
	// changed is called after a file has been read again.
	changed func()

	mu      sync.Mutex
	watched []*watchedFiles
}

// watchedFiles are files that are read together, such as a certificate and its key.
type watchedFiles struct {
	paths []string
	// load puts the files to use, or changes nothing.
	load func() error
	// loaded is their state before the last load, and polled that at the last poll.
	loaded, polled []os.FileInfo
	// failure is the error of the last load, or empty.
	failure string
}

// watch loads files, and has them loaded again whenever they change. A pipe can be read only once, and is not watched.
func (r *reloader) watch(load func() error, paths ...string) error {
	w := &watchedFiles{paths: paths, load: load}
	w.loaded = w.stat()
	if err := load(); err != nil {
		return err
	}
	if !slices.ContainsFunc(w.loaded, func(info os.FileInfo) bool { return info != nil && !info.Mode().IsRegular() }) {
		r.watched = append(r.watched, w)
	}
	return nil
}

// stat gives nil for a file that is missing.
func (w *watchedFiles) stat() []os.FileInfo {
	states := make([]os.FileInfo, len(w.paths))
	for i, path := range w.paths {
		states[i], _ = os.Stat(path)
	}
	return states
}

func sameState(a, b os.FileInfo) bool {
	if a == nil || b == nil {
		return a == b
	}
	return os.SameFile(a, b) && a.Size() == b.Size() && a.Mode() == b.Mode() && a.ModTime().Equal(b.ModTime())
}

// poll reports whether the files are to be loaded. They must have stayed the same for one interval, which passes over
// a file that is being written. A failed load is repeated, as its cause, such as the file's owner, may not show in the state.
func (w *watchedFiles) poll() bool {
	before := w.polled
	w.polled = w.stat()
	outdated := w.failure != "" || !slices.EqualFunc(w.polled, w.loaded, sameState)
	return outdated && slices.EqualFunc(w.polled, before, sameState)
}

func (r *reloader) run(ctx context.Context) {
	if len(r.watched) == 0 {
		return
	}
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			_ = r.reload((*watchedFiles).poll) // which logs
		case <-ctx.Done():
			return
		}
	}
}

func (r *reloader) reload(due func(*watchedFiles) bool) (failed error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, w := range r.watched {
		if !due(w) {
			continue
		}
		w.loaded = w.stat()
		if err := w.load(); err != nil {
			if err.Error() != w.failure {
				r.log.Error("cannot read a file again; keeping its earlier content", "file", w.paths[0], "error", err)
			}
			w.failure, failed = err.Error(), errors.Join(failed, err)
			continue
		}
		w.failure = ""
		r.changed()
		r.log.Info("read a file again", "file", w.paths[0])
	}
	return failed
}

// watchUsers gives a guard the users of the configured files.
func (r *reloader) watchUsers(config Config, guard *auth.Guard) error {
	loadAuthorities := func() error {
		roots, err := readAuthorities(config.ClientCAFile)
		if err != nil {
			return fmt.Errorf("cannot use the client CA file: %w", err)
		}
		guard.SetClientCAs(roots)
		return nil
	}
	loadTokens := func() error {
		tokens, err := auth.ReadStaticTokens(config.TokenFile)
		if err == nil {
			guard.SetStaticTokens(tokens)
		}
		return err
	}
	if config.ClientCAFile != "" {
		if err := r.watch(loadAuthorities, config.ClientCAFile); err != nil {
			return err
		}
	}
	if config.TokenFile == "" {
		return nil
	}
	return r.watch(loadTokens, config.TokenFile)
}
