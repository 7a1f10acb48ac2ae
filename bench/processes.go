package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/coracle/coracle/internal/testbed"
)

// memory adds up the resident memory of a server's processes.
func memory(ctx context.Context, name string, server *testbed.Server) (figure, error) {
	total := figure{name: name, unit: " MB"}
	for _, process := range server.Processes {
		output, err := exec.CommandContext(ctx, "ps", "-o", "rss=", "-p", strconv.Itoa(process.Process.Pid)).Output()
		if err != nil {
			return total, fmt.Errorf("ps: %w", err)
		}
		kibibytes, err := strconv.ParseFloat(strings.TrimSpace(string(output)), 64)
		if err != nil {
			return total, err
		}
		total.value += kibibytes * 1024 / 1e6
	}
	return total, nil
}

// withChildren returns the ids of processes and of their children, as PostgreSQL has one for each connection.
func withChildren(processes []*testbed.Process) (ids []string) {
	for _, process := range processes {
		id := strconv.Itoa(process.Process.Pid)
		children, _ := os.ReadFile(filepath.Join("/proc", id, "task", id, "children")) // only Linux has it
		ids = append(append(ids, id), strings.Fields(string(children))...)
	}
	return ids
}

// processorTime adds up what running processes have used, in the kernel too. It is 0 on systems other than Linux.
func processorTime(processes []*testbed.Process) (used time.Duration) {
	for _, text := range withChildren(processes) {
		id, _ := strconv.Atoi(text)
		// This is how clock_getcpuclockid names the clock of a process, which counts nanoseconds.
		const schedulerClock = 2
		var now unix.Timespec
		if unix.ClockGettime(int32(^id<<3|schedulerClock), &now) == nil {
			used += time.Duration(now.Nano())
		}
	}
	return used
}

// startProfile has perf record the call stacks of processes, in a file that is named after a row.
func startProfile(ctx context.Context, folder, row string, processes []*testbed.Process) (stop func() error, err error) {
	if err := os.MkdirAll(folder, 0o755); err != nil {
		return nil, err
	}
	file := filepath.Join(folder, regexp.MustCompile(`\W+`).ReplaceAllString(strings.ToLower(row), "-"))
	// perf records for as long as its command runs, and cat echoes a byte once it does.
	perf := exec.CommandContext(ctx, "perf", "record", "-q", "-g", "-o", file, "-p", strings.Join(withChildren(processes), ","), "--", "cat")
	perf.Stderr = os.Stderr
	input, echo, err := startPiped(perf)
	if err != nil {
		return nil, err
	}
	stop = func() error { return errors.Join(input.Close(), perf.Wait()) }
	probe := []byte{'\n'}
	if _, err = input.Write(probe); err == nil {
		_, err = echo.Read(probe)
	}
	if err != nil {
		return nil, fmt.Errorf("perf: %w", errors.Join(err, stop()))
	}
	return stop, nil
}

func startPiped(command *exec.Cmd) (input io.WriteCloser, output io.Reader, err error) {
	if input, err = command.StdinPipe(); err != nil {
		return nil, nil, err
	}
	if output, err = command.StdoutPipe(); err != nil {
		return nil, nil, err
	}
	return input, output, command.Start()
}
