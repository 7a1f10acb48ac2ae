package audit

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tidwall/gjson"

	"github.com/coracle/coracle/trace"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// disk takes bytes until its room is used up.
type disk struct {
	mu   sync.Mutex
	room int
	data []byte
}

func (d *disk) Write(data []byte) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	count := min(len(data), d.room)
	d.data, d.room = append(d.data, data[:count]...), d.room-count
	if count < len(data) {
		return count, syscall.ENOSPC
	}
	return count, nil
}

func (*disk) Close() error { return nil }

func openLogTo(t *testing.T, out io.WriteCloser) *Log {
	log, err := OpenLog(LogConfig{Logger: slog.New(slog.DiscardHandler), Open: func() (io.WriteCloser, error) { return out, nil }})
	check(t, err)
	return log
}

func TestAFullDiskTearsNoLineAndMarksWhatIsLost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const sent = 40
		out := &disk{room: 100}
		log := openLogTo(t, out)
		for range sent {
			log.await(t.Context(), log.add(&event{UserAgent: strings.Repeat("x", 1<<20)}))
		}
		if !log.Failing() {
			t.Error("the log does not know that it is failing")
		}
		out.mu.Lock()
		out.room = 1 << 30
		out.mu.Unlock()
		time.Sleep(2 * patience)
		if log.Failing() {
			t.Error("the log has not recovered")
		}
		err := log.Close()
		lines := bytes.Split(bytes.TrimSpace(out.data), []byte("\n"))
		kept, lost := len(lines)-1, int(gjson.GetBytes(lines[len(lines)-1], `annotations.coracle\.dev/lost-events`).Int())
		if kept+lost != sent || kept != bufferBytes>>20-1 || !strings.Contains(fmt.Sprint(err), fmt.Sprint("lacks ", lost)) {
			t.Errorf("%d events were kept and %d marked as lost; Close: %v", kept, lost, err)
		}
		if slices.ContainsFunc(lines, func(line []byte) bool { return !gjson.ValidBytes(line) }) {
			t.Error("a line is torn")
		}
	})
}

func TestALogThatHangsHoldsUpRequestsOnlyOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, unread := io.Pipe()
		log, began := openLogTo(t, unread), time.Now()
		for range 10 {
			log.await(t.Context(), log.add(&event{}))
		}
		if waited := time.Since(began); waited != patience {
			t.Errorf("ten requests have waited %v", waited)
		}
		if err := log.Close(); err == nil {
			t.Error("Close reports no loss")
		}
	})
}

func TestRotationKeepsTheLatestLinesWhole(t *testing.T) {
	dir := t.TempDir()
	path, other := filepath.Join(dir, "audit.log"), filepath.Join(dir, "audit-notes.log")
	check(t, os.WriteFile(path, []byte("torn"), 0o600))
	check(t, os.WriteFile(other, nil, 0o600))
	file, err := OpenFile(path, Rotation{MaxBytes: 20, MaxBackups: 3, Compress: true}, slog.New(slog.DiscardHandler))
	check(t, err)
	if data, _ := os.ReadFile(path); string(data) != "torn\n" {
		t.Errorf("the torn line is now %q", data)
	}
	var lines string
	for i := range 12 {
		lines += fmt.Sprintf("line %02d\n", i)
	}
	_, err = io.WriteString(file, lines)
	check(t, err)
	check(t, file.Close())

	backups, err := filepath.Glob(filepath.Join(dir, "audit-2*"))
	check(t, err)
	var kept []string
	for _, backup := range backups {
		data, err := os.ReadFile(backup)
		check(t, err)
		unzipped, err := gzip.NewReader(bytes.NewReader(data))
		check(t, err)
		data, err = io.ReadAll(unzipped)
		check(t, err)
		kept = append(kept, string(data))
	}
	current, err := os.ReadFile(path)
	check(t, err)
	want := []string{"line 05\nline 06\n", "line 07\nline 08\n", "line 09\nline 10\n", "line 11\n"}
	if got := slices.Concat(kept, []string{string(current)}); !slices.Equal(got, want) {
		t.Errorf("the files hold %q", got)
	}
	_, err = os.Stat(other)
	check(t, err)
}

func TestAFileThatCannotBeRotatedKeepsEveryLine(t *testing.T) {
	// The name of a backup would be too long.
	path := filepath.Join(t.TempDir(), strings.Repeat("a", 250))
	var warnings bytes.Buffer
	file, err := OpenFile(path, Rotation{MaxBytes: 20}, slog.New(slog.NewTextHandler(&warnings, nil)))
	check(t, err)
	lines := strings.Repeat("a line\n", 12)
	_, err = io.WriteString(file, lines)
	check(t, err)
	check(t, file.Close())
	if data, _ := os.ReadFile(path); string(data) != lines || strings.Count(warnings.String(), "cannot rotate") != 1 {
		t.Errorf("the file holds %q, and the warnings are %q", data, &warnings)
	}
}

func TestASlowReaderIsToldHowMuchItMissed(t *testing.T) {
	const sent = 20_000
	var recorder Recorder
	reader, err := recorder.NewReader(trace.Filter{})
	check(t, err)
	defer reader.Close()
	for range sent {
		recorder.publish(&trace.Request{Source: trace.Client})
	}
	events, err := reader.Next(t.Context())
	check(t, err)
	if kept, missed := len(events)-1, events[len(events)-1].Missed; missed == 0 || kept+missed != sent {
		t.Errorf("%d requests were kept and %d missed", kept, missed)
	}
	recorder.publish(&trace.Request{ID: "later", Source: trace.Client})
	if events, _ := reader.Next(t.Context()); len(events) != 1 || events[0].ID != "later" {
		t.Errorf("after the gap: %v", events)
	}
}

func TestOnlyQuickRepeatsAreAHotLoop(t *testing.T) {
	for gap, want := range map[time.Duration]int{100 * time.Millisecond: 30, 2 * time.Second: 0} {
		var loops loopDetector
		request, got := trace.Request{Time: time.Now(), Action: trace.Action{Verb: "update", Resource: "leases", Name: "a"}}, 0
		for range 30 {
			request.Time = request.Time.Add(gap)
			got = loops.observe(&request, "")
		}
		if got != want {
			t.Errorf("30 updates, %v apart, count as %d", gap, got)
		}
	}
}
