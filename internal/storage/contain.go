package storage

import (
	"fmt"
	"log/slog"
	"runtime/debug"
)

// Contain runs background work, and turns a panic into a logged error, as it would end the program that embeds the server.
func Contain(log *slog.Logger, work func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			log.Error("panic in the storage", "cause", cause, "stack", string(debug.Stack()))
			err = fmt.Errorf("panic: %v", cause)
		}
	}()
	return work()
}
