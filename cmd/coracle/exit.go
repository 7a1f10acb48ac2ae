package main

import (
	"errors"
	"fmt"
)

// exitError ends the program with a particular status. Without a cause, it adds no message.
type exitError struct {
	status int
	cause  error
}

func (e *exitError) Error() string { return fmt.Sprint("exit status ", e.status) }

// withFailure adds a failure to an outcome that may be an exitError. That keeps its status, and both are printed.
// After errors.Join, main would print only the exitError's cause.
func withFailure(outcome, failure error) error {
	exit, exited := errors.AsType[*exitError](outcome)
	if exited && failure != nil {
		return &exitError{status: exit.status, cause: errors.Join(exit.cause, failure)}
	}
	return errors.Join(outcome, failure)
}
