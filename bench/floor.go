package main

import (
	"context"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"sync"

	"k8s.io/client-go/rest"

	"github.com/coracle/coracle/internal/testbed"
)

// bareAddress is how the bare server tells its parent where it is.
type bareAddress struct {
	URL         string
	Certificate []byte
}

// journal appends to a file. Writers that wait for the same sync share it.
type journal struct {
	file *os.File
	// mu guards written, and syncing guards synced.
	mu, syncing     sync.Mutex
	written, synced int64
}

func (j *journal) append(data []byte) error {
	j.mu.Lock()
	// The file has its size already, so a sync writes no metadata.
	_, err := j.file.WriteAt(data, j.written%journalBytes)
	j.written += int64(len(data))
	end := j.written
	j.mu.Unlock()
	j.syncing.Lock()
	defer j.syncing.Unlock()
	if err != nil || j.synced >= end {
		return err
	}
	j.mu.Lock()
	j.synced = j.written
	j.mu.Unlock()
	return j.file.Sync()
}

const journalBytes = 4 << 20

// serveBare is the least that a server on Go's HTTP/2 can do: it makes each body durable, and answers with
// fixed bytes. It runs until its input ends.
func serveBare(dir string) error {
	file, err := os.Create(filepath.Join(dir, "journal"))
	if err != nil {
		return err
	}
	if _, err := file.Write(make([]byte, 2*journalBytes)); err != nil {
		return errors.Join(err, file.Close())
	}
	log := &journal{file: file}
	const storedWidgetBytes = 1450
	answer := make([]byte, storedWidgetBytes)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(out http.ResponseWriter, in *http.Request) {
		body, err := io.ReadAll(in.Body)
		if err == nil && len(body) > 0 {
			err = log.append(body)
		}
		if err != nil {
			http.Error(out, err.Error(), http.StatusInternalServerError)
			return
		}
		out.Header().Set("Content-Type", "application/json")
		_, _ = out.Write(answer) // the client reports a failure
	}))
	server.EnableHTTP2 = true
	server.StartTLS()
	defer server.Close()
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	err = errors.Join(file.Sync(), json.NewEncoder(os.Stdout).Encode(bareAddress{URL: server.URL, Certificate: certificate}))
	if err == nil {
		_, err = io.Copy(io.Discard, os.Stdin)
	}
	return errors.Join(err, file.Close())
}

// floor measures the bare server, to show how much of a request's cost lies outside Coracle.
func floor(ctx context.Context, s settings, _ contender, dir string) (_ []figure, err error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	bare := exec.CommandContext(ctx, self, "-serve-bare", dir)
	bare.Stderr = os.Stderr
	input, output, err := startPiped(bare)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, input.Close(), bare.Wait()) }()
	var address bareAddress
	if err := json.NewDecoder(output).Decode(&address); err != nil {
		return nil, err
	}
	c, err := newClient(&rest.Config{Host: address.URL, TLSClientConfig: rest.TLSClientConfig{CAData: address.Certificate}})
	if err != nil {
		return nil, err
	}
	m := s.meter(ctx, &testbed.Process{Cmd: bare})
	m.add(m.throughput(fmt.Sprintf("A bare server: durable write, %d clients", s.clients), s.clients, s.objects, c.create),
		m.throughput(fmt.Sprintf("A bare server: get, %d clients", s.clients), s.clients, 2*s.objects, c.getter(widgetsPath+"/w0")),
		m.latency("A bare server: durable write, one client", s.objects/20, c.create))
	return m.figures, m.err
}
