package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"sync"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/coracle/coracle/trace"
)

// traceFile takes the requests of a run, a line of JSON each. It has no buffer, so a killed run loses none.
type traceFile struct {
	mu   sync.Mutex
	file *os.File
	// failure is that of the first write that failed. Nothing is written after it.
	failure error
}

func createTraceFile(path string) (*traceFile, error) {
	if path == "-" {
		return nil, errors.New("--trace needs a file, as standard output is the command's")
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return nil, fmt.Errorf("cannot write the trace: %w", err)
	}
	return &traceFile{file: file}, nil
}

func (f *traceFile) add(r trace.Request) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.failure == nil {
		f.failure = json.NewEncoder(jsonWriter{f.file}).Encode(r)
	}
}

func (f *traceFile) close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := errors.Join(f.failure, f.file.Close()); err != nil {
		return fmt.Errorf("the trace is incomplete: %w", err)
	}
	return nil
}

// readTrace calls use with each event of a trace's file, or of standard input for "-".
func readTrace(command *cobra.Command, path string, use func(trace.Event) error) error {
	const longestLine = 16 << 20
	in := command.InOrStdin()
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer func() { _ = file.Close() }()
		in = file
	}
	// PowerShell saves redirected output with a byte order mark, and in UTF-16.
	lines := bufio.NewScanner(transform.NewReader(in, unicode.BOMOverride(transform.Nop)))
	lines.Buffer(nil, longestLine)
	for number := 1; lines.Scan(); number++ {
		if len(bytes.TrimSpace(lines.Bytes())) == 0 {
			continue
		}
		var event trace.Event
		err := json.Unmarshal(lines.Bytes(), &event)
		if err == nil && event.Missed == 0 && event.Ended == "" && (event.Request == nil || event.Source == "") {
			err = errors.New("it describes no request")
		}
		if err != nil {
			return fmt.Errorf("%s:%d is no line of a trace from run --trace or trace -o json: %w", path, number, err)
		}
		if err := use(event); err != nil {
			return err
		}
	}
	if err := lines.Err(); err != nil {
		return fmt.Errorf("read %s: %w", path, err)
	}
	return nil
}
