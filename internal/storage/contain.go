package storage

import (
	"errors"
	"log/slog"

	"github.com/coracle/coracle/internal/panics"
)

// Contain runs background work, and turns a panic into a logged error.
func Contain(log *slog.Logger, work func() error) error {
	err := panics.Catch(work)
	if caught, is := errors.AsType[*panics.Error](err); is {
		log.Error("panic in the storage", "panic", caught)
	}
	return err
}
