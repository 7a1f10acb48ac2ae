package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"filippo.io/age"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// The errors here quote no key, as a secret one may have been given by mistake.

func readRecipients(keys, files []string) ([]age.Recipient, error) {
	recipients, err := readKeys(files, age.ParseRecipients, "age public keys, which start with age1")
	for _, key := range keys {
		parsed, err := age.ParseRecipients(strings.NewReader(strings.TrimSpace(key)))
		if err != nil {
			return nil, errors.New("--recipient takes an age public key, which starts with age1")
		}
		recipients = append(recipients, parsed...)
	}
	return recipients, err
}

func readIdentities(files []string) ([]age.Identity, error) {
	return readKeys(files, age.ParseIdentities, "age secret keys, as age-keygen writes them")
}

// readKeys takes files in any of the encodings, and with any of the line ends, that editors and shells give them.
func readKeys[Key any](files []string, parse func(io.Reader) ([]Key, error), what string) ([]Key, error) {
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
			return nil, fmt.Errorf("%s must hold only %s, one to a line", name, what)
		}
		keys = append(keys, parsed...)
	}
	return keys, nil
}
