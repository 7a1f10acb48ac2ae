// Package textfile reads small files of configuration, as editors save them.
package textfile

import (
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Read returns the text of a file in UTF-8, without a byte order mark. With such a mark, the file may be in UTF-16.
// It refuses a file of more than maxMiB mebibytes.
func Read(path string, maxMiB int) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(io.LimitReader(file, int64(maxMiB)<<20+1))
	if err := errors.Join(err, file.Close()); err != nil {
		return nil, err
	}
	if len(data) > maxMiB<<20 {
		return nil, fmt.Errorf("%s is larger than %d MiB", path, maxMiB)
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return text, nil
}
