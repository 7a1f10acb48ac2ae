package seal

import (
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	// none, in place of the first key, has values written in the clear.
	none = "none"

	maxFileBytes = 64 << 10
	howToMake    = `make one with "head -c 32 /dev/urandom | base64"`
)

// ErrMissingKey means that the store needs a key which the keyring lacks.
var ErrMissingKey = errors.New("the store is encrypted")

// Keyring holds the keys of a key file. The zero value stands for no file. It is safe for concurrent use.
type Keyring struct {
	path string
	// writer is the ID of the file's first key, or empty if the file starts with none.
	writer string

	mu   sync.RWMutex
	keys []*Key
}

// Load reads a key file: one key of 32 bytes in base64 to a line. No error shows any of the file's content.
func Load(path string) (*Keyring, error) {
	ring := &Keyring{path: path}
	text, err := readText(path)
	if err == nil {
		err = ring.parse(text)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot use the encryption key file %s: %w", path, err)
	}
	return ring, nil
}

// readText returns a file's text in UTF-8, with no byte order mark. Windows PowerShell saves UTF-16.
func readText(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", errors.Unwrap(err) // the caller names the path
	}
	data, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if err := errors.Join(err, file.Close()); err != nil {
		return "", err
	}
	if len(data) > maxFileBytes {
		return "", fmt.Errorf("it is larger than %d KiB", maxFileBytes>>10)
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return string(text), err
}

func (r *Keyring) parse(text string) error {
	entries := 0
	for i, line := range strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), "\n") {
		entry, _, _ := strings.Cut(line, "#")
		// A file that was joined from others has their byte order marks inside.
		entry = strings.TrimSpace(strings.TrimPrefix(entry, "\ufeff"))
		if entry == "" {
			continue
		}
		entries++
		if entry == none {
			continue
		}
		key, err := parseKey(entry, i+1)
		if err != nil {
			return err
		}
		if entries == 1 {
			r.writer = key.ID
		}
		r.keys = append(r.keys, key)
	}
	if entries == 0 {
		return errors.New("it has no key; " + howToMake)
	}
	return nil
}

// parseKey takes either alphabet of base64, with or without padding.
func parseKey(entry string, line int) (*Key, error) {
	standard := strings.NewReplacer("-", "+", "_", "/").Replace(strings.TrimRight(entry, "="))
	secret, err := base64.RawStdEncoding.DecodeString(standard)
	if err != nil {
		return nil, fmt.Errorf("line %d is not a key in base64; %s", line, howToMake)
	}
	if len(secret) != keySize {
		return nil, fmt.Errorf("the key on line %d has %d bytes, and a key needs %d; %s", line, len(secret), keySize, howToMake)
	}
	return newKey(secret, line)
}

// HasFile reports whether the keyring comes from a file.
func (r *Keyring) HasFile() bool { return r.path != "" }

// Writer returns the ID of the key that the file asks to write with. It is empty for writing in the clear.
func (r *Keyring) Writer() string { return r.writer }

// Keys returns the keys in the order of the file.
func (r *Keyring) Keys() []*Key {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return slices.Clip(r.keys)
}

// Find returns the key that has an ID, or ErrMissingKey. It reads the file again before it gives up,
// so that a server can follow another one that has rotated to a key which was added since its own start.
func (r *Keyring) Find(id string) (*Key, error) {
	if key := withID(r.Keys(), id); key != nil {
		return key, nil
	}
	if !r.HasFile() {
		return nil, fmt.Errorf("%w with the key %s, and no key file is given; name it with --encryption-key-file",
			ErrMissingKey, id)
	}
	key := withID(r.reread(), id)
	if key == nil {
		return nil, fmt.Errorf("%w with the key %s, which is not in the key file %s; add that key to the file, on any line",
			ErrMissingKey, id, r.path)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if withID(r.keys, id) == nil {
		r.keys = append(r.keys, key)
	}
	return key, nil
}

// reread returns the keys that the file has now, if it can be read. A pipe is left alone, as it would block.
func (r *Keyring) reread() []*Key {
	if info, err := os.Stat(r.path); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	current, err := Load(r.path)
	if err != nil {
		return nil
	}
	return current.keys
}

func withID(keys []*Key, id string) *Key {
	for _, key := range keys {
		if key.ID == id {
			return key
		}
	}
	return nil
}
