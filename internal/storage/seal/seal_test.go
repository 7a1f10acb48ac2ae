package seal_test

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/coracle/coracle/internal/storage/seal"
)

// encoded returns a key whose base64 has both of the characters in which the two alphabets differ.
func encoded(fill byte) string {
	return base64.StdEncoding.EncodeToString(append([]byte{0xfb, 0xff, 0xff}, bytes.Repeat([]byte{fill}, 29)...))
}

func write(t *testing.T, path, text string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func load(t *testing.T, text string) *seal.Keyring {
	t.Helper()
	ring, err := seal.Load(write(t, filepath.Join(t.TempDir(), "keys"), text))
	if err != nil {
		t.Fatal(err)
	}
	return ring
}

func TestAKeyFileAsPeopleSaveIt(t *testing.T) {
	first, second := encoded(1), encoded(2)
	want := load(t, first+"\n"+second+"\n").Keys()
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(first + "\r\n" + second + "\r\n")
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"no last newline": first + "\n" + second,
		"CRLF and a BOM":  "\ufeff" + first + "\r\n" + second + "\r\n",
		"joined files":    "\ufeff" + first + "\r\n\ufeff" + second + "\r\n",
		"CR":              first + "\r" + second,
		"UTF-16":          wide,
		"comments":        "# keys\n\n\t" + first + "  # new\n \n#" + encoded(3) + "\n" + second + " \n",
		"URL alphabet":    strings.NewReplacer("+", "-", "/", "_", "=", "").Replace(first + "\n" + second),
	} {
		ring := load(t, text)
		if got := ring.Keys(); len(got) != 2 || ring.Writer() != want[0].ID || got[1].ID != want[1].ID {
			t.Errorf("%s: got %d keys, of which %q writes", name, len(got), ring.Writer())
		}
	}
	if off := load(t, "# off\nnone\n"+first); off.Writer() != "" || off.Keys()[0].Line != 3 {
		t.Errorf("after none, %q writes, and the key is on line %d", off.Writer(), off.Keys()[0].Line)
	}
}

func TestABadKeyFileIsExplainedAndNotShown(t *testing.T) {
	for text, want := range map[string]string{
		"# nothing\n":                       "has no key",
		encoded(1) + "\nkey: " + encoded(2): "line 2 is not a key",
		encoded(1)[:24]:                     "line 1 has 18 bytes",
		strings.Repeat("ab", 32):            "line 1 has 48 bytes",
		strings.Repeat(encoded(1), 2000):    "larger than",
	} {
		_, err := seal.Load(write(t, filepath.Join(t.TempDir(), "keys"), text))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), encoded(1)[:8]) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAValueOpensOnlyUnchangedAndInItsPlace(t *testing.T) {
	keys := load(t, encoded(1)+"\n"+encoded(2)).Keys()
	value, place := []byte("value"), []byte("place")
	sealed := keys[0].Seal(value, place)
	if opened, err := keys[0].Open(sealed, place); err != nil || !bytes.Equal(opened, value) {
		t.Fatalf("got %q, %v", opened, err)
	}
	if len(sealed) != len(value)+seal.Overhead || bytes.Equal(sealed, keys[0].Seal(value, place)) {
		t.Errorf("%x has the wrong size, or its nonce came twice", sealed)
	}
	refuse := func(what string, key *seal.Key, sealed, place []byte) {
		if _, err := key.Open(sealed, place); !errors.Is(err, seal.ErrNotAuthentic) {
			t.Errorf("%s: got %v", what, err)
		}
	}
	refuse("another place", keys[0], sealed, []byte("other"))
	refuse("another key", keys[1], sealed, place)
	for i := range sealed {
		changed := bytes.Clone(sealed)
		changed[i] ^= 1
		refuse("changed to "+hex.EncodeToString(changed), keys[0], changed, place)
		refuse("cut short", keys[0], sealed[:i], place)
	}
}

func TestAKeyThatWasAddedToTheFileIsFound(t *testing.T) {
	path := write(t, filepath.Join(t.TempDir(), "keys"), encoded(1))
	ring, err := seal.Load(path)
	if err != nil {
		t.Fatal(err)
	}
	added := load(t, encoded(2)).Writer()
	if _, err := ring.Find(added); !errors.Is(err, seal.ErrMissingKey) {
		t.Fatalf("got %v", err)
	}
	write(t, path, encoded(2))
	for _, id := range []string{added, ring.Writer()} {
		if _, err := ring.Find(id); err != nil {
			t.Error(err)
		}
	}
}
