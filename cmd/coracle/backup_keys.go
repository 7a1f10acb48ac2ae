package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"filippo.io/age"
	"filippo.io/age/armor"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// The errors here quote no key, as a secret one may have been given by mistake.

// The advice for plugin, SSH and encrypted keys, which only the age command can use.
const (
	encryptWithAge = "pipe the archive through age: coracle backup - | age -r KEY >FILE"
	decryptWithAge = "pipe the archive through age: age -d -i KEYFILE FILE | coracle restore -"
)

// foreignKey describes a line that starts a key which only the age command can use. For any other it returns "".
func foreignKey(line string) string {
	// A key's type ends at its last 1, as Bech32 data has none. A native key has 62 characters, also with a typo.
	const nativeLength = 62
	keyType := line[:max(0, strings.LastIndex(line, "1"))]
	switch {
	case strings.HasPrefix(line, "AGE-PLUGIN-"),
		strings.HasPrefix(keyType, "age1") && keyType != "age1pq" && len(line) != nativeLength:
		return "the key of an age plugin"
	case strings.HasPrefix(line, "ssh-"), strings.HasPrefix(line, "-----BEGIN") && strings.Contains(line, "PRIVATE KEY"):
		return "an SSH key"
	case strings.HasPrefix(line, "age-encryption.org/"), line == armor.Header:
		return "a key that is itself encrypted"
	}
	return ""
}

func readRecipients(keys, files []string) ([]age.Recipient, error) {
	recipients, err := readKeys(files, age.ParseRecipients, "age public keys, which start with age1",
		encryptWithAge)
	if err != nil {
		return nil, err
	}
	for _, key := range keys {
		parsed, err := age.ParseRecipients(strings.NewReader(strings.TrimSpace(key)))
		if err != nil {
			if kind := foreignKey(strings.TrimSpace(key)); kind != "" {
				return nil, fmt.Errorf("--recipient is %s, which coracle cannot use; %s", kind, encryptWithAge)
			}
			return nil, errors.New("--recipient takes an age public key, which starts with age1")
		}
		recipients = append(recipients, parsed...)
	}
	return recipients, nil
}

func readIdentities(files []string) ([]age.Identity, error) {
	return readKeys(files, age.ParseIdentities, "age secret keys, as age-keygen writes them", decryptWithAge)
}

// readKeys takes files in any of the encodings, and with any of the line ends, that editors and shells give them.
func readKeys[Key any](files []string, parse func(io.Reader) ([]Key, error), what, advice string) ([]Key, error) {
	const mostBytes = 1 << 20
	var keys []Key
	for _, name := range files {
		file, err := os.Open(name)
		if err != nil {
			return nil, err
		}
		data, err := io.ReadAll(transform.NewReader(io.LimitReader(file, mostBytes), unicode.BOMOverride(transform.Nop)))
		if err := errors.Join(err, file.Close()); err != nil {
			return nil, err
		}
		// Keys are ASCII, so without its zero bytes unmarked UTF-16 or UTF-32 reads the same.
		lines := strings.Split(
			strings.NewReplacer("\r", "\n", "\x00", "", "\uFEFF", "", "\x1a", "").Replace(string(data)),
			"\n")
		for i := range lines {
			lines[i] = strings.TrimSpace(lines[i])
		}
		parsed, err := parse(strings.NewReader(strings.Join(lines, "\n")))
		if err != nil {
			for _, line := range lines {
				if kind := foreignKey(line); kind != "" {
					return nil, fmt.Errorf("%s holds %s, which coracle cannot use; %s", name, kind, advice)
				}
			}
			return nil, fmt.Errorf("%s must hold only %s, one to a line", name, what)
		}
		keys = append(keys, parsed...)
	}
	return keys, nil
}
