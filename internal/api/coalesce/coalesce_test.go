package coalesce

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"slices"
	"testing"
	"time"
)

// connect returns a started connection on loopback, and its client's end.
func connect(t *testing.T, stall time.Duration) (server *conn, client net.Conn) {
	t.Helper()
	inner, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	listener := &Listener{Listener: inner, StallTimeout: stall, FlushTimeout: stall}
	defer func() { _ = listener.Close() }()
	if client, err = new(net.Dialer).DialContext(t.Context(), "tcp", inner.Addr().String()); err != nil {
		t.Fatal(err)
	}
	accepted, err := listener.Accept()
	if err != nil {
		t.Fatal(err)
	}
	server = accepted.(*conn)
	server.start()
	t.Cleanup(func() {
		_, _ = client.Close(), server.Close()
		listener.Wait()
	})
	return server, client
}

// flood writes until that fails.
func flood(server *conn) (err error) {
	for piece := make([]byte, 16<<10); err == nil; {
		_, err = server.Write(piece)
	}
	return err
}

func TestAllThatWasWrittenBeforeCloseArrivesInOrder(t *testing.T) {
	server, client := connect(t, time.Minute)
	sent := make([]byte, 8<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(sent)
	failed := make(chan error, 1)
	go func() {
		var err error
		for piece := range slices.Chunk(sent, 5001) {
			if _, err = server.Write(piece); err != nil {
				break
			}
		}
		failed <- errors.Join(err, server.Close())
	}()
	got, err := io.ReadAll(client)
	if err = errors.Join(err, <-failed); err != nil || !bytes.Equal(got, sent) {
		t.Errorf("got %d bytes that differ from the %d that were sent: %v", len(got), len(sent), err)
	}
	if _, err := server.Write([]byte("late")); !errors.Is(err, net.ErrClosed) {
		t.Errorf("a write after Close: %v", err)
	}
}

func TestAClientThatReadsNothingIsCutOff(t *testing.T) {
	server, _ := connect(t, 50*time.Millisecond)
	if err := flood(server); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("the writes ended with %v", err)
	}
	if _, err := server.Read(make([]byte, 1)); !errors.Is(err, net.ErrClosed) {
		t.Errorf("a read then: %v", err)
	}
}

func TestAFullBufferMakesWritesWaitUntilTheirDeadline(t *testing.T) {
	server, _ := connect(t, time.Hour)
	if err := server.SetWriteDeadline(time.Now().Add(50 * time.Millisecond)); err != nil {
		t.Fatal(err)
	}
	if err := flood(server); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("the writes ended with %v", err)
	}
	if batch, _ := server.take(); batch != nil && len(*batch) > 2*bufferBytes {
		t.Errorf("%d bytes were waiting", len(*batch))
	}
}

func TestCloseEndsAReadAndAWriteThatWait(t *testing.T) {
	server, _ := connect(t, time.Hour)
	ended := make(chan error)
	go func() { ended <- flood(server) }()
	go func() {
		_, err := server.Read(make([]byte, 1))
		ended <- err
	}()
	if err := server.Close(); err != nil {
		t.Fatal(err)
	}
	for range 2 {
		if err := <-ended; !errors.Is(err, net.ErrClosed) && !errors.Is(err, os.ErrDeadlineExceeded) {
			t.Errorf("a call ended with %v", err)
		}
	}
}
