//go:build unix

package main

import (
	"os"
	"os/signal"
	"syscall"
)

// passedSignals are those that coracle run hands on to its command. Under nohup, SIGHUP
// is left alone: the command inherits that it is ignored only as long as nothing catches it.
func passedSignals() []os.Signal {
	passed := []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGQUIT, syscall.SIGUSR1, syscall.SIGUSR2}
	if !signal.Ignored(syscall.SIGHUP) {
		passed = append(passed, syscall.SIGHUP)
	}
	return passed
}

// surviveBrokenPipes makes a write to a closed standard output or error fail, where it would end the process.
// The signal is caught and dropped rather than ignored, as a child process would inherit that.
func surviveBrokenPipes() { signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) }

// surviveHangUps keeps the process running when its terminal closes, or when a supervisor asks it to reload.
func surviveHangUps() { signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP) }
