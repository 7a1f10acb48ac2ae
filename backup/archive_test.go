package backup

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"filippo.io/age"
	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// formatOne returns an archive that must stay readable, and so is never written anew.
func formatOne(t testing.TB) []byte {
	t.Helper()
	data, err := os.ReadFile("testdata/format-1.tar.gz")
	check(t, err)
	return data
}

func readObjects(ctx context.Context, archive []byte, options ReadOptions) (objects []*unstructured.Unstructured, err error) {
	snapshot, err := Read(ctx, bytes.NewReader(archive), options)
	if err != nil {
		return nil, err
	}
	for object, err := range snapshot.Objects() {
		if err != nil {
			return nil, err
		}
		objects = append(objects, object)
	}
	return objects, snapshot.Close()
}

type entry struct {
	tar.Header
	content string
}

func unpack(t testing.TB, archive []byte) (entries []entry) {
	t.Helper()
	unzipped, err := gzip.NewReader(bytes.NewReader(archive))
	check(t, err)
	for reader := tar.NewReader(unzipped); ; {
		header, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return entries
		}
		check(t, err)
		content, err := io.ReadAll(reader)
		check(t, err)
		entries = append(entries, entry{tar.Header{Name: header.Name}, string(content)})
	}
}

func pack(t testing.TB, entries []entry) []byte {
	t.Helper()
	var out bytes.Buffer
	writer := tar.NewWriter(&out)
	for _, e := range entries {
		e.Size = int64(len(e.content))
		check(t, writer.WriteHeader(&e.Header))
		_, err := io.WriteString(writer, e.content)
		check(t, err)
	}
	check(t, writer.Close())
	return out.Bytes()
}

func zip(t testing.TB, data []byte) []byte {
	t.Helper()
	var out bytes.Buffer
	writer, _ := gzip.NewWriterLevel(&out, gzip.BestSpeed)
	_, err := writer.Write(data)
	check(t, errors.Join(err, writer.Close()))
	return out.Bytes()
}

func TestEveryCutAndFlipIsRefusedOrHarmless(t *testing.T) {
	t.Parallel()
	plain := formatOne(t)
	want, err := readObjects(t.Context(), plain, ReadOptions{})
	check(t, err)
	key, err := age.GenerateX25519Identity()
	check(t, err)
	snapshot, err := Read(t.Context(), bytes.NewReader(plain), ReadOptions{})
	check(t, err)
	var encrypted bytes.Buffer
	check(t, snapshot.Write(t.Context(), &encrypted, key.Recipient()))
	for archive, options := range map[string]ReadOptions{string(plain): {}, encrypted.String(): {Identities: []age.Identity{key}}} {
		if got, err := readObjects(t.Context(), []byte(archive), options); err != nil || !cmp.Equal(got, want) {
			t.Fatalf("the whole archive: %v", err)
		}
		for i := range len(archive) {
			if i%7 != 0 && i > 30 && i < len(archive)-30 {
				continue
			}
			if _, err := readObjects(t.Context(), []byte(archive[:i]), options); err == nil {
				t.Fatalf("the first %d of %d bytes were read", i, len(archive))
			}
			flipped := []byte(archive)
			flipped[i] ^= 4
			// Some bytes, such as gzip's time, mean nothing.
			if got, err := readObjects(t.Context(), flipped, options); err == nil && !cmp.Equal(got, want) {
				t.Fatalf("a change to byte %d was not noticed", i)
			}
		}
	}
	other, err := age.GenerateX25519Identity()
	check(t, err)
	for _, identities := range [][]age.Identity{nil, {other}} {
		if _, err := readObjects(t.Context(), encrypted.Bytes(), ReadOptions{Identities: identities}); !errors.Is(err, ErrEncrypted) {
			t.Errorf("with %d wrong keys: %v", len(identities), err)
		}
	}
}

func TestRepackedArchives(t *testing.T) {
	t.Parallel()
	replace := func(i int, old, with string) func([]entry) []entry {
		return func(e []entry) []entry { e[i].content = strings.Replace(e[i].content, old, with, 1); return e }
	}
	insert := func(name string, kind byte, content string) func([]entry) []entry {
		return func(e []entry) []entry {
			return slices.Insert(e, 1, entry{tar.Header{Name: name, Typeflag: kind}, content})
		}
	}
	const secret = `{"apiVersion": "v1", "kind": "Secret", "metadata": {"namespace": "a", "name": "a"}}`
	for _, c := range []struct {
		change func([]entry) []entry
		want   error
		text   string
	}{
		{insert("objects/", tar.TypeDir, ""), nil, ""},
		{replace(0, `"format": 1`, `"format": 2, "objects": "many"`), ErrTooNew, "upgrade"},
		{replace(0, `"taken"`, ` "taken"`), ErrDamaged, "does not match its checksum"},
		{replace(1, `"uid": "`, `"uid": "0`), ErrDamaged, "does not match its checksum"},
		{replace(1, `"namespace": "`, `"namespace": "../`), ErrDamaged, "may not contain '/'"},
		{func(e []entry) []entry { return e[1:] }, ErrNotArchive, "does not start with"},
		{func(e []entry) []entry { return e[:len(e)-1] }, ErrDamaged, "ends before"},
		{func(e []entry) []entry { return slices.Delete(e, 1, 2) }, ErrDamaged, ""},
		{func(e []entry) []entry { return slices.Insert(e, 1, e[1]) }, ErrDamaged, "comes twice"},
		{func(e []entry) []entry { return append(e, e[1]) }, ErrDamaged, "does not belong"},
		{insert("objects/Secret/a/a.json", tar.TypeReg, secret), ErrDamaged, "has no checksum"},
		{insert("../../a.json", tar.TypeReg, secret), ErrDamaged, "does not belong"},
		{insert("objects/link", tar.TypeSymlink, ""), ErrDamaged, "does not belong"},
		{insert("objects/large", tar.TypeReg, strings.Repeat(" ", 2<<20)), ErrTooLarge, "more than 1048576 bytes"},
		{insert("objects/larger", tar.TypeReg, strings.Repeat(" ", maxEntryBytes+1)), ErrDamaged, "larger than any entry"},
	} {
		_, err := readObjects(t.Context(), zip(t, pack(t, c.change(unpack(t, formatOne(t))))), ReadOptions{MaxBytes: 1 << 20})
		if !errors.Is(err, c.want) || !strings.Contains(fmt.Sprint(err), c.text) {
			t.Errorf("got %v, want %v with %q", err, c.want, c.text)
		}
	}
}

func TestLargeSnapshotLeavesNothingReadable(t *testing.T) {
	scratch, file := t.TempDir(), filepath.Join(t.TempDir(), "archive")
	t.Setenv("TMPDIR", scratch)
	snapshot := newSnapshot()
	var want []*unstructured.Unstructured
	for i := range 20 {
		object := &unstructured.Unstructured{
			Object: map[string]any{"apiVersion": "v1", "kind": "Secret", "text": strings.Repeat(fmt.Sprintf("secret%2d", i), 1<<17)},
		}
		object.SetName(fmt.Sprint(strings.Repeat("n", 250), i))
		want, snapshot.report.Objects = append(want, object), i+1
		check(t, snapshot.add(object))
	}
	spilled, err := io.ReadAll(snapshot.spool.file)
	if err != nil || len(spilled) == 0 || bytes.Contains(spilled, []byte("secret")) {
		t.Fatalf("the temporary file, of %d bytes, must be in use and unreadable: %v", len(spilled), err)
	}
	check(t, snapshot.WriteFile(t.Context(), file))
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if err := snapshot.WriteFile(cancelled, file); !errors.Is(err, context.Canceled) {
		t.Fatalf("a cancelled write: %v", err)
	}
	check(t, snapshot.Close())
	archive, err := os.ReadFile(file)
	check(t, err)
	if got, err := readObjects(t.Context(), archive, ReadOptions{}); err != nil || !cmp.Equal(got, want) {
		t.Fatalf("the first archive did not outlast the failed write: %v", err)
	}
	for folder, count := range map[string]int{scratch: 0, filepath.Dir(file): 1} {
		if left, _ := os.ReadDir(folder); len(left) != count {
			t.Errorf("left behind: %v", left)
		}
	}
}

// FuzzRead takes each input as an archive, and as the tar inside one, which gzip's checksum would otherwise shield.
func FuzzRead(f *testing.F) {
	entries := unpack(f, formatOne(f))
	for _, seed := range [][]byte{formatOne(f), pack(f, entries), pack(f, entries[:2]), []byte("age-encryption.org/v1\n"), nil} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, archive := range [][]byte{data, zip(t, data)} {
			snapshot, err := Read(t.Context(), bytes.NewReader(archive), ReadOptions{MaxBytes: 1 << 20})
			if err != nil {
				if !slices.ContainsFunc([]error{ErrNotArchive, ErrDamaged, ErrTooNew, ErrTooLarge, ErrEncrypted}, func(reason error) bool {
					return errors.Is(err, reason)
				}) {
					t.Fatalf("refused for no known reason: %v", err)
				}
				continue
			}
			var again bytes.Buffer
			check(t, errors.Join(snapshot.Write(t.Context(), &again), snapshot.Close()))
			first, firstErr := readObjects(t.Context(), archive, ReadOptions{})
			second, secondErr := readObjects(t.Context(), again.Bytes(), ReadOptions{})
			check(t, errors.Join(firstErr, secondErr))
			if !cmp.Equal(first, second) {
				t.Fatal(cmp.Diff(first, second))
			}
		}
	})
}
