//go:build !unix

package main

import (
	"os"
	"syscall"
)

func passedSignals() []os.Signal { return []os.Signal{os.Interrupt, syscall.SIGTERM} }

// Without SIGPIPE and SIGHUP, a write to a closed stream just fails.
func surviveBrokenPipes() {}
func surviveHangUps()     {}
