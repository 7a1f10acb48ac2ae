// Package panics turns a panic into an error. A server may be embedded in an application,
// which a panic in any of the server's goroutines would end.
package panics

import (
	"fmt"
	"log/slog"
	"runtime/debug"
)

// Error is a panic that has been recovered. Its text has the cause, and a log that is given it has the stack too.
type Error struct {
	cause any
	stack []byte
}

func (e *Error) Error() string { return fmt.Sprint("panic: ", e.cause) }

// LogValue implements slog.LogValuer.
func (e *Error) LogValue() slog.Value {
	return slog.GroupValue(slog.Any("cause", e.cause), slog.String("stack", string(e.stack)))
}

// Catch returns the error of work, or its panic as an *Error.
func Catch(work func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = &Error{cause: cause, stack: debug.Stack()}
		}
	}()
	return work()
}
