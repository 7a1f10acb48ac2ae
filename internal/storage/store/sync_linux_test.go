package store_test

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/coracle/coracle/internal/storage/store"
	"github.com/coracle/coracle/internal/storage/store/storetest"
)

// withFailingSyncs runs work on a thread for which the kernel fails every fsync, while writes still reach their files.
func withFailingSyncs(t *testing.T, work func()) {
	t.Helper()
	filter := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS}, // the number of the system call
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: unix.SYS_FSYNC, Jt: 2},
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: unix.SYS_FDATASYNC, Jt: 1},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(unix.EIO)},
	}
	done := make(chan error)
	go func() {
		// It is never unlocked, so the thread and its filter end with this goroutine.
		runtime.LockOSThread()
		err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
		if err == nil {
			program := &unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
			_, _, errno := unix.Syscall(unix.SYS_PRCTL, unix.PR_SET_SECCOMP, unix.SECCOMP_MODE_FILTER, uintptr(unsafe.Pointer(program)))
			if errno != 0 {
				err = errno
			}
		}
		if err == nil {
			work()
		}
		done <- err
	}()
	check(t, <-done)
}

// objectsAfterCrash counts the objects that a start would find in the files as they are now.
func objectsAfterCrash(t *testing.T, path string) int {
	t.Helper()
	copied := filepath.Join(t.TempDir(), "db")
	for _, suffix := range []string{"", "-wal"} {
		data, err := os.ReadFile(path + suffix)
		check(t, err)
		check(t, os.WriteFile(copied+suffix, data, 0o600))
	}
	return countThings(t, open(t, copied))
}

func countThings(t *testing.T, s store.Store) int {
	t.Helper()
	records, err := storetest.Current(t.Context(), s, store.Collection{Resource: "things"})
	check(t, err)
	return len(records)
}

func TestSQLiteDeniesNoWriteThatACrashBringsBack(t *testing.T) {
	path := filepath.Join(t.TempDir(), "db")
	s := open(t, path)
	commit(t, s, change("a", 0, 10))

	var doubtful, read, next error
	withFailingSyncs(t, func() {
		_, doubtful = s.Commit(t.Context(), []store.Batch{{change("b", 0, 10)}})
		_, read = s.Position(t.Context())
		_, next = s.Commit(t.Context(), []store.Batch{{change("c", 0, 10)}})
	})
	if !errors.Is(doubtful, store.ErrUnknownOutcome) {
		t.Errorf("the commit whose sync failed: got %v, want an unknown outcome", doubtful)
	}
	if !errors.Is(read, store.ErrUnavailable) || !errors.Is(next, store.ErrUnavailable) {
		t.Errorf("while it is in doubt: got %v for a read and %v for a write, want both to be unavailable", read, next)
	}

	// The first read after the fault ends the outage, and what it shows outlasts a crash.
	_, err := s.Position(t.Context())
	check(t, err)
	if shown, recovered := countThings(t, s), objectsAfterCrash(t, path); shown != 1 || recovered != 1 {
		t.Errorf("reads show %d objects, and a crash leaves %d; want 1", shown, recovered)
	}
	commit(t, s, change("b", 0, 10))
}
