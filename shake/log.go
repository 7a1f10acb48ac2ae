package shake

import (
	"fmt"
	"strings"
	"sync"
)

const (
	maxLogBytes = 64 << 10
	markPrefix  = "--- shake: "
)

// tail keeps the end of an operator's log.
type tail struct {
	mu   sync.Mutex
	data []byte
}

func (t *tail) Write(data []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.data = append(t.data, data[max(0, len(data)-maxLogBytes):]...)
	if len(t.data) > 2*maxLogBytes {
		t.data = append(t.data[:0], t.data[len(t.data)-maxLogBytes:]...)
	}
	return len(data), nil
}

// mark adds a line of the shake's own.
func (t *tail) mark(format string, args ...any) {
	_, _ = fmt.Fprintf(t, markPrefix+format+"\n", args...) // Write cannot fail
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return strings.ToValidUTF8(string(t.data[max(0, len(t.data)-maxLogBytes):]), "\uFFFD")
}

// untilKilled is the log of one life. A killed process prints nothing more, but a function logs its shutdown.
type untilKilled struct {
	log    *tail
	killed <-chan struct{}
}

func (u untilKilled) Write(data []byte) (int, error) {
	if isClosed(u.killed) {
		return len(data), nil
	}
	return u.log.Write(data)
}
